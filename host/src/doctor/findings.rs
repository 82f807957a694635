//! Reading a collection a page at a time, and reporting what is wrong in it.

use crate::base::{Id, Result};
use crate::log::{Event, Subject};
use crate::record::{Document, Layout};
use crate::store::{Query, each_page};
use crate::work::Context;

const ROWS_AT_ONCE: usize = 1000;

pub fn report(
    context: &Context,
    finding: &'static str,
    about: Option<(&Layout, Id)>,
    reason: impl std::fmt::Display,
) {
    context.tell(&Event::finding(finding, about.map(|(layout, id)| Subject::new(layout, id)), reason));
}

pub async fn each_page_of(
    context: &Context<'_>,
    collection: &str,
    query: Query,
    visit: impl AsyncFnMut(Vec<Document>) -> Result<()>,
) -> Result<()> {
    each_page(context.job.store.scan(collection, query).await?, ROWS_AT_ONCE, visit).await
}
