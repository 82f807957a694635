//! Checks that change no record: `doctor`, the store against the log, and the log against its policies.

pub mod agreement;
mod counts;
mod documents;
pub mod fit;
mod leftovers;
mod orphans;
pub mod replay;
mod set_up;
pub mod ttl;
mod versions;

use bson::Document;
use futures_util::TryStreamExt;

use self::fit::{Depth, Fit};
use crate::disposition::Mode;
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::log::{Event, Subject};
use crate::record::{Id, Layout};
use crate::store::Query;

const ROWS_AT_ONCE: usize = 1000;

/// Tells `pass` of each finding, and `progress` of each check. Unless it previews, it mends indexes and counts.
pub async fn examine(
    pass: &Pass<'_>,
    fit: Fit,
    mode: Mode,
    checks_content: bool,
    progress: &dyn Fn(&str),
) -> Result<()> {
    progress("the set-up");
    set_up::indexes(pass, mode).await?;
    set_up::database(pass).await?;
    let is_paired = set_up::locations(pass).await?;
    progress("the mapping against the documents");
    fit.examine(pass.job, Depth::Whole).await?.iter().for_each(|event| pass.tell(event));
    for layout in &pass.job.layouts {
        progress("the documents");
        documents::check(pass, layout).await?;
        progress("the versions and their content");
        versions::check(pass, layout, checks_content && is_paired).await?;
        versions::check_pointers(pass, layout).await?;
        progress("the counts");
        counts::check(pass, layout, mode).await?;
        progress("what earlier runs left");
        leftovers::stuck(pass, layout).await?;
        orphans::check(pass, layout).await?;
    }
    Ok(())
}

fn report(pass: &Pass, finding: &'static str, about: Option<(&Layout, Id)>, reason: impl std::fmt::Display) {
    pass.tell(&Event::finding(finding, about.map(|(layout, id)| Subject::new(layout, id)), reason));
}

async fn each_page(
    pass: &Pass<'_>,
    collection: &str,
    query: Query,
    mut visit: impl AsyncFnMut(Vec<Document>) -> Result<()>,
) -> Result<()> {
    let mut pages = pass.job.store.scan(collection, query).await?.try_chunks(ROWS_AT_ONCE);
    while let Some(rows) = pages.try_next().await.map_err(|failure| failure.1)? {
        visit(rows).await?;
    }
    Ok(())
}
