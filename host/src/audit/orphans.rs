//! Derived rows that no run will ever look for. Their collection may serve records of other kinds too, so a
//! row is an orphan only where the record that it names is known to have been disposed of.

use std::collections::HashSet;

use bson::{Bson, Document};

use super::{each_page, report};
use crate::disposition::pass::Pass;
use crate::disposition::record::{self, Stage};
use crate::error::Result;
use crate::log::Event;
use crate::record::derived::{Derived, plain_text};
use crate::record::{DISPOSED, Id, Layout, field};
use crate::store::Query;

/// Which of some ids are those of records.
struct Records {
    /// Those that a run has yet to finish, too.
    living: HashSet<Id>,
    disposed: HashSet<Id>,
}

pub async fn check(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    for (derived, (collection, path)) in layout.derived.iter().filter_map(|it| Some((it, it.rows()?))) {
        let (mut unknown, mut example) = (0, None);
        each_page(pass, collection, Query::all().reading([path]), async |rows| {
            let ids =
                rows.iter().flat_map(|row| [derived.owners_of(row), in_other_types(row, path)].concat());
            let records = Records::among(pass, layout, ids.collect()).await?;
            for row in &rows {
                if !judge(pass, layout, derived, row, &records) {
                    unknown += 1;
                    example.get_or_insert_with(|| Id::of(row));
                }
            }
            Ok(())
        })
        .await?;
        if let Some(example) = example {
            let message = format!(
                "rows of `{collection}`, such as `{example}`, whose `{path}` names no record of `{}`: {unknown}",
                layout.documents
            );
            let hint = "no run touches them. They may belong to records of another kind";
            pass.tell(&Event::warning("unknown_owner", message, hint));
        }
    }
    Ok(())
}

/// Reports the row if something is wrong with it. Returns whether its record is known.
fn judge(pass: &Pass, layout: &Layout, derived: &Derived, row: &Document, records: &Records) -> bool {
    let (owners, Some((collection, path))) = (derived.owners_of(row), derived.rows()) else { return true };
    let is_known = |id: &&Id| records.living.contains(id) || records.disposed.contains(id);
    let subject = format!("The row `{}` in `{collection}`", Id::of(row));
    if owners.iter().any(|id| records.living.contains(id)) {
        return true;
    }
    // Text has several readings, so it is the values that are counted, and not the owners.
    let disposed = Vec::from_iter(owners.iter().filter(is_known));
    if let Some(owner) = disposed.first().filter(|_| disposed.len() >= field::reach(row, path).len()) {
        let reason = format!("{subject} is still there, although the record was disposed of");
        report(pass, "orphaned_copy", Some((layout, (*owner).clone())), reason);
        return true;
    }
    let others = in_other_types(row, path);
    let Some(meant) = others.iter().filter(|id| !owners.contains(id)).find(is_known) else { return false };
    let reason = format!("{subject} has the record's id in another type in `{path}`, so no run finds it");
    report(pass, "mistyped_copy", Some((layout, meant.clone())), reason);
    true
}

fn in_other_types(row: &Document, path: &str) -> Vec<Id> {
    field::reach(row, path).into_iter().filter_map(plain_text).flat_map(|text| Id::readings(&text)).collect()
}

impl Records {
    async fn among(pass: &Pass<'_>, layout: &Layout, ids: HashSet<Id>) -> Result<Self> {
        let (store, ids) = (&*pass.job.store, Vec::from_iter(ids.into_iter().map(Bson::from)));
        let query = Query::by_id(&ids).reading(layout.lifecycle.iter().map(|it| &it.state));
        let is_a_stub =
            |it: &Document| layout.lifecycle.as_ref().is_some_and(|own| own.state_of(it) == Some(DISPOSED));
        let (stubs, living): (Vec<_>, Vec<_>) =
            store.find(&layout.documents, &query).await?.into_iter().partition(is_a_stub);
        let [disposed, living] = [stubs, living].map(|documents| documents.iter().map(Id::of).collect());
        let mut records = Self { living, disposed };
        if layout.lifecycle.is_none() {
            let gone = ids.into_iter().filter(|id| !records.living.contains(&Id::new(id)));
            for (id, rows) in record::rows_about(store, layout, &Vec::from_iter(gone)).await? {
                if rows.iter().any(|row| Stage::Claimed.is_that_of(row)) {
                    records.living.insert(id);
                } else if rows.iter().any(|row| Stage::Disposed.is_that_of(row)) {
                    records.disposed.insert(id);
                }
            }
        }
        Ok(records)
    }
}
