//! The records that await approval. They are decided afresh, so the queue needs no run and is never stale.

use std::cell::{Cell, RefCell};

use bson::Bson;
use serde::Serialize;

use super::queue_filter::{Filter, admits};
use super::review_list;
use crate::disposition::approval::{Purpose, Question};
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::case::{self, Case};
use crate::disposition::pass::Pass;
use crate::disposition::{find, mark};
use crate::error::{Error, Result};
use crate::log::Subject;
use crate::policy::{Decision, Outcome};
use crate::record::{Id, Layout, Moment, field};
use crate::store::{Query, StoreResult};

const DAY_MILLIS: i64 = 86_400_000;

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub subject: Subject,
    pub registration_number: Option<String>,
    pub class: String,
    pub schedules: Vec<String>,
    #[serde(flatten)]
    pub decision: Decision,
    /// When it came due, was restored, or was to be asked about again.
    pub waiting_since: Moment,
    pub waiting_days: i64,
    /// Stands for the record as it is listed.
    pub check: String,
    /// The values of the fields that were asked for, in their order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
}

/// Gives `visit` the queue, a page at a time. Returns how many records the filter has left out, and
/// warnings about its values.
pub async fn list(
    pass: &Pass<'_>,
    filter: &Filter,
    fields: &[String],
    visit: &dyn Fn(Vec<Waiting>) -> Result<()>,
) -> Result<(u64, Vec<Error>)> {
    let (left_out, seen) = (Cell::new(0), RefCell::new(Filter::default()));
    for layout in &pass.job.layouts {
        let look = async |ids: &[Bson]| {
            let mut cases = mark::unmarked(pass, layout, &*pass.job.store, ids, Purpose::Review).await?;
            cases.retain(|case| case.decision.outcome == Outcome::NeedsApproval);
            cases.iter().for_each(|case| seen.borrow_mut().widen_to(case));
            let mut page: Vec<Waiting> =
                cases.iter().filter_map(|case| filter.admit(pass, layout, case)).collect();
            add_fields(pass, layout, &mut page, fields).await?;
            page.sort_by_key(|waiting| waiting.waiting_since);
            left_out.update(|count| count + (cases.len() - page.len()) as u64);
            Ok(page)
        };
        let one_batch = async |mut batch: Batch| {
            while let Some(settled) = batch.next(pass, &look).await? {
                // One that cannot be read is an `error`, which `plan` and `run` report.
                if let Settled::Done(page) = settled {
                    visit(page)?;
                }
            }
            Ok(())
        };
        batch::for_each(pass, find::due(pass, layout).await?, one_batch).await?;
    }
    Ok((left_out.get(), filter.check(pass.job, seen.into_inner()).await?))
}

impl Filter {
    fn widen_to(&mut self, case: &Case) {
        self.roles.extend(case.decision.roles.iter().cloned());
        if let Ok(facts) = &case.reading.facts {
            self.classes.insert(facts.class.clone());
            self.schedules.extend(facts.schedules.iter().cloned());
        }
    }

    fn admit(&self, pass: &Pass, layout: &Layout, case: &Case) -> Option<Waiting> {
        let facts = case.reading.facts.as_ref().ok()?;
        let is_open =
            |question: &&Question| question.approval.is_none() && admits(&self.roles, &question.role);
        let open: Vec<&Question> = case.standing.questions.iter().filter(is_open).collect();
        let has_schedule =
            self.schedules.is_empty() || facts.schedules.iter().any(|id| admits(&self.schedules, id));
        if open.is_empty() || !admits(&self.classes, &facts.class) || !has_schedule {
            return None;
        }
        let answered = case.standing.answers.iter().flat_map(|answers| {
            answers.rejections.iter().map(|it| it.until).chain(answers.restoration.iter().map(|it| it.at))
        });
        let waiting_since = answered.map(Moment::from).chain(facts.due).max()?;
        let number =
            layout.registration_number.as_ref().and_then(|path| field::get(&case.document, path).ok()?);
        Some(Waiting {
            subject: case.subject(layout),
            registration_number: number.map(|number| Id::new(number).to_string()),
            class: facts.class.clone(),
            schedules: facts.schedules.clone(),
            decision: case.decision.clone(),
            waiting_since,
            waiting_days: (pass.as_of.millis() - waiting_since.millis()).max(0) / DAY_MILLIS,
            check: review_list::check(&open, pass.stamp()),
            fields: Vec::new(),
        })
    }
}

async fn add_fields(
    pass: &Pass<'_>,
    layout: &Layout,
    page: &mut [Waiting],
    paths: &[String],
) -> StoreResult<()> {
    let ids = page.iter().filter(|_| !paths.is_empty()).map(|waiting| waiting.subject.id.clone());
    let documents =
        case::by_id(pass.job.store.find(&layout.documents, &Query::by_id(ids).reading(paths)).await?);
    let in_words = |value: &Bson| match value {
        Bson::DateTime(at) => Moment::from(*at).to_string(),
        Bson::Null => String::new(),
        other => Id::new(other).to_string(),
    };
    for waiting in page {
        let values = |path: &String| {
            let values = documents.get(&waiting.subject.id).into_iter().flat_map(|it| field::reach(it, path));
            values.map(in_words).collect::<Vec<_>>().join(", ")
        };
        waiting.fields = paths.iter().map(values).collect();
    }
    Ok(())
}
