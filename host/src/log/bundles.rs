//! The store's copy of each bundle that ever ran. Not every guest can be built again bit for bit.

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};
use tempfile::TempDir;

use crate::base::{Error, Result};
use crate::content::is_plain;
use crate::policy::{Bundle, BundleFile, policy_hash, sha256};
use crate::store::{FORMAT, Query, Scan, Store, StoreResult, Write, atomically, check_format};

pub const BUNDLES: &str = "dispono_bundles";
pub const PARTS: &str = "dispono_bundle_parts";
/// A component can be larger than a row may be.
const PART_BYTES: usize = 4 << 20;

/// The bundle's own row comes last, so a bundle that has one is whole.
pub async fn keep(store: &dyn Store, bundle: &Bundle) -> StoreResult<()> {
    if !store.find(BUNDLES, &Query::by_id([&*bundle.hash]).ids_only()).await?.is_empty() {
        return Ok(());
    }
    let put = async |collection, row: Document| {
        atomically(store, async |tx| tx.write(collection, Write::Put(vec![row.clone()])).await).await
    };
    for file in &bundle.files {
        for (number, bytes) in file.bytes.chunks(PART_BYTES).enumerate() {
            let data = Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() };
            let id = format!("{}-{number}", file.sha256);
            put(PARTS, doc! { "_id": id, "format": FORMAT, "data": data }).await?;
        }
    }
    let listed = |file: &BundleFile| {
        let parts = file.bytes.len().div_ceil(PART_BYTES) as i32;
        doc! { "name": &file.name, "sha256": &file.sha256, "parts": parts }
    };
    let files: Vec<Document> = bundle.files.iter().map(listed).collect();
    put(BUNDLES, doc! { "_id": &*bundle.hash, "format": FORMAT, "files": files }).await
}

/// A policy hash as a person types it.
pub fn hash_from(typed: &str) -> Result<String> {
    let text = typed.trim().to_lowercase();
    let digits = text.strip_prefix("sha256:").unwrap_or(&text);
    if digits.len() != 64 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::input("a policy hash is `sha256:` and 64 hex digits")
            .hint("`dispono policy check` prints it"));
    }
    Ok(format!("sha256:{digits}"))
}

/// Each file's name and bytes, which together have `hash`.
pub async fn fetch(store: &dyn Scan, hash: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let row = store.find(BUNDLES, &Query::by_id([hash])).await?.pop();
    let row = row.ok_or_else(|| {
        Error::input(format!("the store has no bundle {hash:.80}"))
            .hint("it keeps each one that `init` or a run was given")
    })?;
    check_format(BUNDLES, &row)?;
    let mut files = Vec::new();
    for file in row.get_array("files").into_iter().flatten().filter_map(Bson::as_document) {
        let mut bytes = Vec::new();
        for number in 0..file.get_i32("parts").unwrap_or(0) {
            let id = format!("{}-{number}", file.get_str("sha256").unwrap_or_default());
            let Some(part) = store.find(PARTS, &Query::by_id([id])).await?.pop() else { break };
            bytes.extend(part.get_binary_generic("data").into_iter().flatten());
        }
        files.push((file.get_str("name").unwrap_or_default().to_owned(), bytes));
    }
    let are_plain = files.iter().all(|(name, _)| is_plain(name) && !name.contains(['/', '\n']));
    if !are_plain || policy_hash(files.iter().map(|(name, bytes)| (name.as_str(), sha256(bytes)))) != hash {
        return Err(Error::input(format!(
            "the store's copy of the bundle {hash:.80} does not have that hash"
        )));
    }
    Ok(files)
}

pub async fn unpack(store: &dyn Scan, hash: &str) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(Error::unfinished)?;
    for (name, bytes) in fetch(store, hash).await? {
        std::fs::write(folder.path().join(name), bytes).map_err(Error::unfinished)?;
    }
    Ok(folder)
}
