//! Which content store, or which shelf, a config names.

use std::path::PathBuf;
use std::sync::Arc;

use super::folder::Folder;
use super::gridfs::{self, GridFs};
use super::s3::Bucket;
use super::{BucketAddress, ContentStore, Shelf};
use crate::store::Store;

#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Bucket(BucketAddress),
    GridFs(String),
}

impl Location {
    /// Reaches nothing until it is used.
    pub fn content(&self, store: &Arc<dyn Store>) -> Box<dyn ContentStore> {
        match self {
            Self::Folder(root) => Box::new(Folder::new(root.clone())),
            Self::Bucket(address) => Box::new(Bucket::new(address.clone())),
            Self::GridFs(bucket) => Box::new(GridFs::new(store.clone(), bucket)),
        }
    }

    /// A shelf is outside the database.
    pub fn shelf(&self) -> Option<Box<dyn Shelf>> {
        match self {
            Self::Folder(root) => Some(Box::new(Folder::new(root.clone()))),
            Self::Bucket(address) => Some(Box::new(Bucket::new(address.clone()))),
            Self::GridFs(_) => None,
        }
    }

    pub fn collections(&self) -> Vec<String> {
        if let Self::GridFs(bucket) = self { gridfs::collections(bucket).into() } else { Vec::new() }
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        if let Self::Folder(root) = self { Some(root) } else { None }
    }
}
