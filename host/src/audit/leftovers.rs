//! What runs have not finished.

use std::time::Duration;

use super::{each_page, report};
use crate::disposition::pass::Pass;
use crate::disposition::record::{Disposition, Stage};
use crate::disposition::unmarked;
use crate::error::Result;
use crate::record::{Layout, Moment};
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
