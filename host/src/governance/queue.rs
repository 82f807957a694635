//! The records that await approval. They are decided afresh, so the queue needs no run and is never stale.

use std::cell::{Cell, RefCell};

use schemars::JsonSchema;
use serde::Serialize;

use super::check_code;
use super::queue_filter::{Filter, admits};
use crate::base::{Error, Id, Moment, Result, quoted};
use crate::decide::{self, Case, Purpose, Question};
use crate::disposition::find;
use crate::ledger::{Stage, dispositions};
use crate::log::Subject;
use crate::policy::{Decision, Outcome};
use crate::record::{Layout, field};
use crate::store::{Query, StoreResult, by_id};
use crate::work::{Context, Settled, batch};

const DAY_MILLIS: i64 = 86_400_000;

/// The serialised form is part of `--json`.
#[derive(Serialize, JsonSchema)]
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
    #[serde(skip)]
    pub created: Option<Moment>,
    /// `destroy`, `transfer` or `redact`.
    #[serde(skip)]
    pub method: &'static str,
}

/// Which records a list has.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    AwaitingApproval,
    /// Also those that will go with no further approval, and the marked ones.
    AllThatWillGo,
}

/// How records are put on a list.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub scope: Scope,
    pub listed_at: Moment,
    pub filter: &'a Filter,
    /// The paths of further fields to read.
    pub fields: &'a [String],
}

/// Gives `visit` the queue, a page at a time. Returns how many records the filter has left out, and
/// warnings about its values.
pub async fn list(
    context: &Context<'_>,
    listing: Listing<'_>,
    visit: &dyn Fn(Vec<Waiting>) -> Result<()>,
) -> Result<(u64, Vec<Error>)> {
    let (left_out, seen) = (Cell::new(0), RefCell::new(Filter::default()));
    each_batch(context, listing.scope, async |layout, mut cases| {
        cases.retain(|case| listing.scope.has(case));
        cases.iter().for_each(|case| seen.borrow_mut().widen_to(case));
        let page = listing.page(context, layout, &cases).await?;
        left_out.update(|count| count + (cases.len() - page.len()) as u64);
        visit(page)
    })
    .await?;
    Ok((left_out.get(), listing.filter.check(context.job, seen.into_inner()).await?))
}

/// Decides every due record and, for all that will go, every marked one.
pub async fn each_batch(
    context: &Context<'_>,
    scope: Scope,
    visit: impl AsyncFn(&Layout, Vec<Case>) -> Result<()>,
) -> Result<()> {
    for layout in &context.job.layouts {
        let view = context.view(layout);
        let then = async |settled| match settled {
            Settled::Done(cases) => visit(layout, cases).await,
            Settled::Refused(id, cause) => {
                visit(layout, vec![Case::failed(context, id, &cause.to_string())]).await
            }
        };
        let unmarked = async |ids: &[Id]| decide::unmarked(view, ids, Purpose::Review).await;
        batch::run(context, find::due(context, layout, true).await?, unmarked, &then).await?;
        if scope == Scope::AllThatWillGo {
            let marked = async |keys: &[Id]| decide::marked(view, keys, Purpose::Review).await;
            batch::run(
                context,
                dispositions::keys_at(&*context.job.store, layout, Stage::Marked).await?,
                marked,
                &then,
            )
            .await?;
        }
    }
    Ok(())
}

impl Scope {
    fn has(self, case: &Case) -> bool {
        case.decision.outcome == Outcome::NeedsApproval || self == Self::AllThatWillGo && case.goes()
    }
}

impl Listing<'_> {
    /// Those of `cases` that belong on the list, the longest waiting first.
    pub async fn page(
        self,
        context: &Context<'_>,
        layout: &Layout,
        cases: &[Case],
    ) -> StoreResult<Vec<Waiting>> {
        let listed = cases.iter().filter(|case| self.scope.has(case));
        let mut page = Vec::from_iter(
            listed.filter_map(|case| self.filter.admit(context, layout, case, self.listed_at)),
        );
        add_fields(context, layout, &mut page, self.fields).await?;
        page.sort_by_key(|waiting| waiting.waiting_since);
        Ok(page)
    }
}

impl Filter {
    fn widen_to(&mut self, case: &Case) {
        self.roles.extend(case.decision.roles.iter().cloned());
        if let Ok(facts) = &case.reading.facts {
            self.classes.insert(facts.class.clone());
            self.schedules.extend(facts.schedules.iter().cloned());
        }
    }

    fn admit(&self, context: &Context, layout: &Layout, case: &Case, listed_at: Moment) -> Option<Waiting> {
        let facts = case.reading.facts.as_ref().ok()?;
        let is_open =
            |question: &&Question| question.approval.is_none() && admits(&self.roles, &question.role);
        let open: Vec<&Question> = case.questions.iter().filter(is_open).collect();
        let has_schedule =
            self.schedules.is_empty() || facts.schedules.iter().any(|id| admits(&self.schedules, id));
        if open.is_empty() && !case.goes() || !admits(&self.classes, &facts.class) || !has_schedule {
            return None;
        }
        let answered = case.answers.iter().flat_map(|answers| {
            answers.rejections.iter().map(|it| it.until).chain(answers.restoration.iter().map(|it| it.at))
        });
        let waiting_since = answered.map(Moment::from).chain(facts.due).max()?;
        let number = layout.registration_number.as_ref().and_then(|path| field::id(&case.document, path));
        let only = case
            .redaction
            .as_ref()
            .map(|_| format!("Only to redact {}. ", quoted(&facts.redacts)))
            .unwrap_or_default();
        Some(Waiting {
            subject: case.subject(layout),
            registration_number: number.map(|number| number.to_string()),
            class: facts.class.clone(),
            schedules: facts.schedules.clone(),
            decision: Decision { reason: format!("{only}{}", case.decision.reason), ..case.decision.clone() },
            waiting_since,
            waiting_days: (context.as_of.millis() - waiting_since.millis()).max(0) / DAY_MILLIS,
            check: check_code::check(&open, listed_at),
            fields: Vec::new(),
            created: facts.created,
            method: match () {
                _ if case.redaction.is_some() => "redact",
                _ if facts.action == "transfer" => "transfer",
                _ => "destroy",
            },
        })
    }
}

async fn add_fields(
    context: &Context<'_>,
    layout: &Layout,
    page: &mut [Waiting],
    paths: &[String],
) -> StoreResult<()> {
    let ids = page.iter().filter(|_| !paths.is_empty()).map(|waiting| waiting.subject.id.clone());
    let documents = by_id(&*context.job.store, &layout.documents, Query::by_id(ids).reading(paths)).await?;
    for waiting in page {
        let values = |path: &String| {
            let values = documents.get(&waiting.subject.id).into_iter().flat_map(|it| field::reach(it, path));
            values.map(field::in_words).collect::<Vec<_>>().join(", ")
        };
        waiting.fields = paths.iter().map(values).collect();
    }
    Ok(())
}
