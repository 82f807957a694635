//! The filters of the review queue, and whether their values name anything.

use std::collections::BTreeSet;

use crate::base::names::folded;
use crate::base::{Error, Result, did_you_mean};
use crate::record::Layout;
use crate::schedule::REVIEWER;
use crate::store::Query;
use crate::work::ReadOnlyJob;

/// An empty set lets everything pass.
#[derive(Default)]
pub struct Filter {
    pub roles: BTreeSet<String>,
    pub classes: BTreeSet<String>,
    pub schedules: BTreeSet<String>,
}

impl Filter {
    /// Fails where none of a flag's values names anything, and otherwise returns a warning for each that
    /// does not. `seen` has the names on the records that await approval.
    pub async fn check(&self, job: &ReadOnlyJob, mut seen: Self) -> Result<Vec<Error>> {
        let rows = || job.bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows);
        seen.roles.extend(job.bundle.roles().chain([REVIEWER]).map(String::from));
        seen.roles.extend(job.review.roles.keys().cloned());
        seen.classes.extend(rows().flat_map(|schedule| schedule.classes.clone()));
        seen.classes
            .extend(job.layouts.iter().filter(|it| it.class.is_none()).map(|it| it.documents.clone()));
        seen.schedules.extend(rows().map(|schedule| schedule.id.clone()));
        Ok([
            unknown(job, "role", &self.roles, &seen.roles, |_| None).await?,
            unknown(job, "class", &self.classes, &seen.classes, |layout| layout.class.as_ref()).await?,
            unknown(job, "schedule", &self.schedules, &seen.schedules, |layout| layout.schedule.as_ref())
                .await?,
        ]
        .into_iter()
        .flatten()
        .collect())
    }
}

pub fn admits(wanted: &BTreeSet<String>, name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|it| folded(it) == folded(name))
}

async fn unknown(
    job: &ReadOnlyJob,
    what: &str,
    typed: &BTreeSet<String>,
    known: &BTreeSet<String>,
    path_in: fn(&Layout) -> Option<&String>,
) -> Result<Vec<Error>> {
    let (mut unknown, known) = (Vec::new(), Vec::from_iter(known.iter().map(String::as_str)));
    for name in typed.iter().filter(|name| !known.iter().any(|it| folded(it) == folded(name))) {
        let mut is_stored = false;
        for (layout, path) in job.layouts.iter().filter_map(|layout| Some((layout, path_in(layout)?))) {
            let query = Query::by(path, [name.clone(), name.to_lowercase(), name.to_uppercase()]);
            is_stored |= !job.store.find(&layout.documents, &query.ids_only().at_most(1)).await?.is_empty();
        }
        let error = Error::input(format!("there is no {what} `{name}`")).hint(did_you_mean(name, &known));
        unknown.extend((!is_stored).then_some(error));
    }
    if !typed.is_empty() && unknown.len() == typed.len() { Err(unknown.swap_remove(0)) } else { Ok(unknown) }
}
