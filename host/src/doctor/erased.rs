//! Records that were erased on request, and are there again. The log no longer knows whose they were, but has their ids.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use jiff::tz::TimeZone;

use super::findings::report;
use crate::base::{Id, Moment, Result};
use crate::decide;
use crate::log::search::{Logged, Search};
use crate::record::{Document, Layout};
use crate::work::Context;

const RECORDS_AT_ONCE: usize = 100;

pub async fn check(context: &Context<'_>, layout: &Layout) -> Result<()> {
    if layout.erasure.is_none() {
        return Ok(());
    }
    let search = Search { has_a_request: true, ..Search::default() }.with("collection", [&layout.documents]);
    let mut entries = search
        .with("kind", ["disposed", "redacted"])
        .read(&*context.job.store)
        .await?
        .try_chunks(RECORDS_AT_ONCE);
    while let Some(entries) = entries.try_next().await.map_err(|failure| failure.1)? {
        let entries: HashMap<Id, Logged> =
            entries.into_iter().filter_map(|it| Some((it.id()?, it))).collect();
        for document in
            decide::documents_of(context.view(layout), &Vec::from_iter(entries.keys().cloned())).await?
        {
            let id = Id::of(&document);
            let Some((entry, sign)) =
                entries.get(&id).and_then(|it| Some((it, sign_of_life(context, layout, &document, it)?)))
            else {
                continue;
            };
            let reason = format!(
                "It was erased on {} for the request `{}`, and {sign}: a backup may have brought it back",
                entry.text("at"),
                entry.text("request")
            );
            report(context, "erased_record", Some((layout, id)), reason);
        }
    }
    Ok(())
}

fn sign_of_life(context: &Context, layout: &Layout, document: &Document, entry: &Logged) -> Option<String> {
    let erased_at = Moment::parse(entry.text("at"), &TimeZone::UTC).ok();
    let date =
        layout.dating.date.read(document, &context.job.bundle.vocabulary.zone).ok().and_then(|it| it.date());
    // A date from which a period runs tells a newcomer with the same id. A date of expiry does not.
    let is_another = layout.reuses_ids() && !layout.dating.after.is_zero() && date > erased_at;
    if is_another || layout.is_stub(document) {
        return None;
    }
    let Some(names) = entry.entry["fields"].as_array() else { return Some("is there again".into()) };
    let mut own = layout
        .redacted_fields()
        .filter(|it| it.at.of.is_none() && names.iter().any(|name| *name == it.at.path));
    own.find(|it| it.apply(&mut document.clone()).is_ok_and(|taken| !taken.is_empty()))
        .map(|it| format!("has `{}` again", it.at))
}
