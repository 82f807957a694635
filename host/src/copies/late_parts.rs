//! Parts that arrived while their owner was being deleted. No transaction can fence an insert, so they stay.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::paused::Paused;
use super::shared_parts;
use super::survivors::Leaving;
use crate::base::Id;
use crate::log::Event;
use crate::record::Document;
use crate::record::parts::PartRow;
use crate::store::StoreResult;
use crate::store::records::parts::{Found, Search, Source};
use crate::work::View;

/// A row that has gone, with the record that it belonged to.
pub struct Owner {
    pub record: Id,
    /// The position of its part in the layout. None for the record's own document.
    pub level: Option<usize>,
    pub fields: Arc<Document>,
}

pub async fn findings(view: View<'_>, paused: &Paused, owners: &[Owner]) -> StoreResult<Vec<Event>> {
    let (positions, mut findings) = (Vec::from_iter(0..owners.len()), Vec::new());
    for (number, part) in view.layout.parts.iter().enumerate() {
        let members = owners.iter().zip(positions.chunks(1)).filter(|(owner, _)| owner.level == part.owner);
        let members = Vec::from_iter(members.map(|(owner, position)| (&*owner.fields, position)));
        // By owner, one such row and their count.
        let mut late: BTreeMap<usize, (Id, u64)> = BTreeMap::new();
        let note = async |found: Vec<Found>| {
            let row = |it: &Found| PartRow {
                part: number,
                collection: part.collection.clone(),
                id: Id::of(&it.row),
                fields: it.row.clone(),
                keys: Vec::new(),
                is_shared: false,
                has_a_later_owner: false,
            };
            let mut rows = Vec::from_iter(found.iter().map(row));
            shared_parts::mark(view, paused, rows.iter_mut().collect(), Leaving::new()).await?;
            for (row, found) in rows.into_iter().zip(found).filter(|(row, _)| !row.is_shared) {
                late.entry(found.records[0]).or_insert((row.id, 0)).1 += 1;
            }
            StoreResult::Ok(())
        };
        Search::under(part, &members).each_page(&Source::Whole(&*view.job.store), note).await?;
        findings.extend(late.into_iter().map(|(owner, (row, count))| {
            let reason = format!(
                "Rows of `{}` that arrived while it was being deleted, and stay: {count}, such as `{row}`",
                part.collection
            );
            Event::finding("late_part", Some(view.subject(owners[owner].record.clone())), reason)
        }));
    }
    Ok(findings)
}
