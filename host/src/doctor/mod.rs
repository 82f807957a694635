//! How the job is doing, and what would make a run wrong or slow. Nothing here changes a record.

mod counts;
mod documents;
mod erased;
mod findings;
pub mod fit;
mod leftovers;
pub mod metrics;
mod orphans;
mod parts;
mod set_up;
pub mod status;
mod versions;

use self::fit::{Depth, Fit};
use crate::base::Result;
use crate::content::FileWriter;
use crate::work::{Context, Editor};

/// Tells `context` of each finding, and `progress` of each check. With an `editor`, it mends indexes and counts.
pub async fn examine(
    context: &Context<'_>,
    archive: Option<&dyn FileWriter>,
    fit: Fit,
    editor: Option<&Editor<'_>>,
    checks_content: bool,
    progress: &dyn Fn(&str),
) -> Result<()> {
    progress("the set-up");
    set_up::indexes(context, editor).await?;
    set_up::database(context).await?;
    let is_paired = set_up::locations(context, archive).await?;
    progress("the mapping against the documents");
    fit.examine(context.job, Depth::Whole).await?.iter().for_each(|event| context.tell(event));
    for layout in &context.job.layouts {
        progress("the documents");
        documents::check(context, layout).await?;
        progress("the versions and their content");
        versions::check(context, layout, checks_content && is_paired).await?;
        versions::check_pointers(context, layout).await?;
        parts::check(context, layout, checks_content && is_paired).await?;
        progress("the counts");
        counts::check(context, layout, editor).await?;
        progress("what earlier runs left");
        leftovers::stuck(context, layout).await?;
        orphans::check(context, layout).await?;
        erased::check(context, layout).await?;
    }
    Ok(())
}
