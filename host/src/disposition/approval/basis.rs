//! A digest of a record as a reviewer finds it: its document, its versions and its terms. What
//! Dispono writes is left out, and so are holds, which come and go without changing the record.

use std::collections::HashMap;

use bson::{Bson, Document};
use serde_json::json;

use crate::disposition::case::Case;
use crate::disposition::whole::{self, Whole};
use crate::policy::sha256;
use crate::record::{Id, Layout, field};
use crate::store::{Read, StoreResult};

pub async fn of_records(
    layout: &Layout,
    reader: &dyn Read,
    cases: &[&Case],
) -> StoreResult<HashMap<Id, String>> {
    // Whole, so that declaring one more attribute does not change the digest.
    let mut records = whole::read(layout, reader, cases).await?;
    let digest = |case: &&Case| {
        let Whole { mut document, versions } = records.remove(&case.id)?;
        layout.holds.iter().for_each(|path| drop(field::unset(&mut document, path)));
        let versions: Vec<String> = versions.iter().map(of_row).collect();
        let facts = case.reading.facts.as_ref().ok()?;
        let all =
            json!([layout.documents, of_row(&document), versions, facts.due, facts.action, facts.schedules]);
        Some((case.id.clone(), sha256(all.to_string().as_bytes())))
    };
    Ok(cases.iter().filter_map(digest).collect())
}

fn of_row(row: &Document) -> String {
    sha256(Id::new(in_order(row)).bytes())
}

/// A restore can put fields back in another order.
fn in_order(fields: &Document) -> Document {
    let inner = |(name, value): (&String, &Bson)| {
        (name.clone(), value.as_document().map_or_else(|| value.clone(), |it| in_order(it).into()))
    };
    let mut fields: Vec<(String, Bson)> = fields.iter().map(inner).collect();
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    fields.into_iter().collect()
}
