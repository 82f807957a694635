//! What runs have not finished, or could not reach.

use std::collections::HashSet;
use std::time::Duration;

use super::{each_page, report};
use crate::disposition::pass::Pass;
use crate::disposition::record::{Disposition, Stage};
use crate::disposition::unmarked;
use crate::error::Result;
use crate::record::{DISPOSED, Id, Layout, Moment};
use crate::store::Query;

/// A nightly job that has missed two nights.
const OVERDUE: Duration = Duration::from_hours(48);

pub async fn stuck(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    unmarked::report(pass, layout).await?;
    let open = Query::by("stage", [Stage::Marked, Stage::Claimed]).and_by("collection", [&layout.documents]);
    each_page(pass, &layout.dispositions, open, async |rows| {
        for row in rows {
            let disposition = Disposition::parse(layout, row)?;
            let end_of_grace = Moment::from(disposition.at).plus(pass.grace(layout));
            let reason = match disposition.claimed_at {
                Some(at) => format!("It was claimed on {}, and is not finished", Moment::from(at)),
                None if end_of_grace.plus(OVERDUE) > pass.now() => continue,
                None => format!("Its grace ended on {end_of_grace}, and no run has claimed it"),
            };
            report(pass, "stuck", Some((layout, disposition.id())), reason);
        }
        Ok(())
    })
    .await
}

/// Rows that no run will ever look for: written late, or naming their record in another type.
pub async fn derived(pass: &Pass<'_>, layout: &Layout) -> Result<()> {
    for (derived, (collection, path)) in layout.derived.iter().filter_map(|it| Some((it, it.rows()?))) {
        each_page(pass, collection, Query::all().reading([path]), async |rows| {
            let owners: HashSet<Id> = rows.iter().flat_map(|row| derived.owners_of(row)).collect();
            let query = Query::by_id(owners).reading(layout.lifecycle.iter().map(|it| &it.state));
            let mut living = pass.job.store.find(&layout.documents, &query).await?;
            living.retain(|document| {
                layout.lifecycle.as_ref().is_none_or(|it| it.state_of(document) != Some(DISPOSED))
            });
            let living: HashSet<Id> = living.iter().map(Id::of).collect();
            for row in &rows {
                let mut owners = derived.owners_of(row);
                if !owners.iter().any(|owner| living.contains(owner)) {
                    let reason = format!(
                        "The `{path}` of the row `{}` in `{collection}` names no living record",
                        Id::of(row)
                    );
                    report(pass, "orphaned_copy", owners.pop().map(|id| (layout, id)), reason);
                }
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}
