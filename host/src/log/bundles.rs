//! The store's copy of each bundle that ever ran. Not every guest can be built again bit for bit.

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};

use crate::policy::{Bundle, BundleFile};
use crate::store::{FORMAT, Query, Store, StoreResult, Write, atomically};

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
