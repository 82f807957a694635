//! What runs have not finished.

use std::time::Duration;

use futures_util::TryStreamExt;

use super::findings::report;
use crate::base::{Moment, Result};
use crate::disposition::find;
use crate::ledger::{Stage, dispositions};
use crate::record::Layout;
use crate::work::Context;

/// A nightly job that has missed two nights.
const OVERDUE: Duration = Duration::from_hours(48);

pub async fn stuck(context: &Context<'_>, layout: &Layout) -> Result<()> {
    find::report_the_unmarked(context, layout).await?;
    let open = dispositions::at(&layout.documents, &[Stage::Marked, Stage::Claimed]);
    let mut open = dispositions::scan(&*context.job.store, layout, open).await?;
    while let Some(disposition) = open.try_next().await? {
        let end_of_grace = Moment::from(disposition.at).plus(context.job.grace(layout));
        let reason = match disposition.claimed_at {
            Some(at) => format!("It was claimed on {}, and is not finished", Moment::from(at)),
            None if end_of_grace.plus(OVERDUE) > context.now() => continue,
            None => format!("Its grace ended on {end_of_grace}, and no run has claimed it"),
        };
        report(context, "stuck", Some((layout, disposition.id)), reason);
    }
    Ok(())
}
