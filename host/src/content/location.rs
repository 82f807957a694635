//! The place that a config names for content, for the archive or for checkpoints.

use std::path::PathBuf;
use std::sync::Arc;

use super::folder::Folder;
use super::gridfs::{GridFs, GridFsKeys};
use super::nowhere::Nowhere;
use super::s3::Bucket;
use super::{BucketAddress, ContentStore, FileWriter};
use crate::store::Store;

#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Bucket(BucketAddress),
    GridFs { bucket: String, keys: GridFsKeys },
    Nowhere,
}

impl Location {
    /// Reaches nothing until it is used.
    pub fn content(&self, store: &Arc<dyn Store>) -> Box<dyn ContentStore> {
        match self {
            Self::Folder(root) => Box::new(Folder::new(root.clone())),
            Self::Bucket(address) => Box::new(Bucket::new(address.clone())),
            Self::GridFs { bucket, keys } => Box::new(GridFs::new(store.clone(), bucket, *keys)),
            Self::Nowhere => Box::new(Nowhere),
        }
    }

    /// `None` for a place inside the database, where no archive or checkpoint may be.
    pub fn file_writer(&self) -> Option<Box<dyn FileWriter>> {
        match self {
            Self::Folder(root) => Some(Box::new(Folder::new(root.clone()))),
            Self::Bucket(address) => Some(Box::new(Bucket::new(address.clone()))),
            Self::GridFs { .. } | Self::Nowhere => None,
        }
    }

    pub fn lies_in(&self, other: &Self) -> bool {
        let real =
            |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        match (self, other) {
            (Self::Folder(inner), Self::Folder(outer)) => real(inner).starts_with(real(outer)),
            (Self::Bucket(inner), Self::Bucket(outer)) => {
                inner.bucket == outer.bucket && inner.prefix.starts_with(&outer.prefix)
            }
            (Self::GridFs { bucket: inner, .. }, Self::GridFs { bucket: outer, .. }) => inner == outer,
            (Self::Folder(_) | Self::Bucket(_) | Self::GridFs { .. } | Self::Nowhere, _) => false,
        }
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        if let Self::Folder(root) = self { Some(root) } else { None }
    }
}
