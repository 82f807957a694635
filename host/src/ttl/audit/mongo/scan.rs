//! Reading the documents that one TTL setting covers.

use bson::{Bson, Document, RawDocumentBuf, doc};
use futures_util::{Stream, StreamExt};
use mongodb::Database;

use crate::record::field;
use crate::store::StoreResult;
use crate::ttl::audit::settings::{TtlKind, TtlSetting};
use crate::ttl::audit::{Request, Sample};

/// None where the whole collection is no larger than the sample would be.
pub async fn sample(database: &Database, collection: &str, size: Option<u64>) -> StoreResult<Option<Sample>> {
    let Some(size) = size else { return Ok(None) };
    let of = database.collection::<Document>(collection).estimated_document_count().await?;
    let words = format!("{size} of about {of} documents, at random");
    Ok((size < of).then_some(Sample { size, of, words }))
}

pub async fn documents(
    database: &Database,
    setting: &TtlSetting,
    all: &[TtlSetting],
    sample: Option<&Sample>,
    request: &Request<'_>,
) -> StoreResult<impl Stream<Item = StoreResult<Document>> + use<>> {
    // Whole top-level fields, since paths can overlap, and a projection takes no positions.
    let paths = request.hold_fields.iter().chain([&setting.field]);
    let fields: Document = paths.map(|path| (field::root(path).to_owned(), Bson::Int32(1))).collect();
    // Only as the first stage does `$sample` spare the server from reading everything.
    let mut pipeline =
        Vec::from_iter(sample.map(|sample| doc! { "$sample": { "size": sample.size as i64 } }));
    pipeline.extend([doc! { "$match": covered_by(setting, all) }, doc! { "$project": fields }]);
    let mut command =
        doc! { "aggregate": &setting.collection, "pipeline": pipeline, "allowDiskUse": true, "cursor": {} };
    // A time series has one collation, which no query can change.
    if setting.kind == TtlKind::Index {
        command.insert("collation", setting.collation.clone().unwrap_or(doc! { "locale": "simple" }));
    }
    let rows = database.run_cursor_command(command).await?.with_type::<RawDocumentBuf>();
    Ok(rows.map(|row| Ok(Document::try_from(row?)?)))
}

/// A document with no date for this setting is left out where another one expires it.
fn covered_by(setting: &TtlSetting, all: &[TtlSetting]) -> Document {
    let filter = |setting: &TtlSetting| setting.partial_filter.clone().unwrap_or_default();
    let dated = |setting: &TtlSetting| doc! { &setting.field: { "$type": "date" } };
    let others = all.iter().filter(|other| {
        let works = other.is_usable && other.seconds.is_some();
        works && other.collection == setting.collection && other.field != setting.field
    });
    let expired_otherwise =
        Vec::from_iter(others.map(|other| doc! { "$and": [filter(other), dated(other)] }));
    if expired_otherwise.is_empty() {
        return filter(setting);
    }
    doc! { "$and": [filter(setting), { "$or": [dated(setting), { "$nor": expired_otherwise }] }] }
}
