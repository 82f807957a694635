//! How each record stands that an erasure request covers. Its words are fit for the person who asked.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::TryStreamExt;
use serde::Serialize;

use super::approvals::{self, Purpose};
use super::case::Case;
use super::demands::{self, Demands};
use super::reads;
use super::records::{Undecided, by_policies_and_holds, documents_of};
use crate::base::{Id, Moment, Result};
use crate::ledger::covers::{Cover, Ending};
use crate::ledger::erasures::{Request, State, Wait};
use crate::ledger::{Disposition, Stage, dispositions};
use crate::log::search::Search;
use crate::policy::{HOST_PREFIX, Outcome, RuleVerdict, Ruling};
use crate::record::subject::OnErasure;
use crate::store::{StoreResult, ids_of};
use crate::work::{Context, Settled, View, batch};

/// The serialised form is part of `--json`.
#[derive(Clone, Serialize)]
pub struct Standing {
    pub collection: String,
    pub id: Id,
    pub standing: Kind,
    /// Those that were redacted, or are to be.
    pub fields: Vec<String>,
    /// Why it is kept.
    pub why: Option<String>,
    /// When it went, or when it was marked.
    pub at: Option<Moment>,
    /// Until when it is kept, or what a redaction has left of it.
    pub until: Option<Moment>,
    /// The reason of its decision, which may name a hold or other people.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Kind {
    Destroyed,
    Transferred,
    Redacted,
    Gone,
    /// It is claimed, and some of its copies are left.
    Unfinished,
    ToDestroy,
    ToRedact,
    InReview,
    InDoubt,
    Kept,
    Cancelled,
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Destroyed => "destroyed",
            Kind::Transferred => "transferred",
            Kind::Redacted => "redacted",
            Kind::Gone => "gone",
            Kind::Unfinished => "unfinished",
            Kind::ToDestroy => "to_destroy",
            Kind::ToRedact => "to_redact",
            Kind::InReview => "needs_approval",
            Kind::InDoubt => "error",
            Kind::Kept => "kept",
            Kind::Cancelled => "cancelled",
        }
    }
}

impl Kind {
    /// Whether more may still go.
    pub fn is_open(self) -> bool {
        (Self::Unfinished..=Self::InDoubt).contains(&self)
    }
}

/// One for each of `covers`, in no order. Neither they nor the `request` need be stored yet.
pub async fn of_all(context: &Context<'_>, request: &Request, covers: &[Cover]) -> Result<Vec<Standing>> {
    let all = RefCell::new(Vec::new());
    let mut others = Vec::from_iter(covers);
    for layout in context.job.layouts.iter().filter(|it| it.erasure.is_some()) {
        let own: HashMap<&Id, &Cover> =
            others.extract_if(.., |it| it.collection == layout.documents).map(|it| (&it.id, it)).collect();
        let look = async |ids: &[Id]| {
            // The rate is for the work itself.
            context.pace.refund(ids.len());
            of_some(context.view(layout), request, ids.iter().map(|id| own[id]).collect()).await
        };
        batch::run(context, ids_of(own.keys().copied().cloned()), look, async |settled| {
            all.borrow_mut().extend(match settled {
                Settled::Done(standings) => standings,
                Settled::Refused(id, cause) => vec![Standing::in_doubt(own[&id], cause.to_string())],
            });
            Ok(())
        })
        .await?;
    }
    let unmapped = |cover: &Cover| {
        Standing::ended(request, cover)
            .unwrap_or_else(|| Standing::in_doubt(cover, "Its collection no longer has a `subject`".into()))
    };
    Ok(all.take().into_iter().chain(others.into_iter().map(unmapped)).collect())
}

/// The grace that those of `standings` which are still to go have before them.
pub fn wait_for(context: &Context, standings: &[Standing]) -> Wait {
    let mut wait = Wait::default();
    for it in standings.iter().filter(|it| it.standing.is_open() && it.standing != Kind::Unfinished) {
        let layout = context.job.layouts.iter().find(|layout| layout.documents == it.collection);
        let grace = layout.map(|layout| context.job.grace(layout)).unwrap_or_default();
        match it.at {
            Some(marked) => wait.grace_ends = wait.grace_ends.max(Some(marked.plus(grace).into())),
            None => wait.grace_seconds = wait.grace_seconds.max(grace.as_secs() as i64),
        }
    }
    wait
}

async fn of_some(view: View<'_>, request: &Request, covers: Vec<&Cover>) -> StoreResult<Vec<Standing>> {
    let ids = Vec::from_iter(covers.iter().map(|it| it.id.clone()));
    let histories = dispositions::histories(view.reader, view.layout, &ids).await?;
    let open = Vec::from_iter(covers.iter().filter(|it| it.ending.is_none()).map(|it| it.id.clone()));
    let mut stored: HashMap<_, _> =
        documents_of(view, &open).await?.into_iter().map(|it| (Id::of(&it), it)).collect();
    let (mut standings, mut records, mut decided) = (Vec::new(), Vec::new(), Vec::new());
    for cover in covers {
        let rows =
            Vec::from_iter(histories.get(&cover.id).into_iter().flat_map(|it| it.readable(view.layout)));
        let is_own = |it: &&Disposition| it.redaction.is_none() || it.request.is_some();
        let at = |stage| rows.iter().filter(is_own).find(|it| it.stage == stage);
        let document = stored.remove(&cover.id).filter(|it| demands::still_covers(view.layout, cover, it));
        match (at(Stage::Claimed), Standing::ended(request, cover), document) {
            (Some(_), ..) => standings.push(Standing::new(cover, Kind::Unfinished)),
            (_, Some(ended), _) => standings.push(ended),
            (.., None) => standings.push(Standing::new(cover, Kind::Gone)),
            (.., Some(mut document)) => {
                let mark =
                    at(Stage::Marked).inspect(|mark| _ = mark.undo(view.layout, &mut document)).cloned();
                let asked = demands::asked(view, cover, request.opened_at.into(), &document);
                let demands = Demands { asked, ignores_age: true, ..Demands::default() };
                records.push(Undecided { document, family: Default::default(), demands, mark });
                decided.push(cover);
            }
        }
    }
    let families = reads::parents(view, Vec::from_iter(records.iter().map(|it| &it.document))).await?;
    records.iter_mut().zip(families).for_each(|(record, family)| record.family = family);
    let mut cases = by_policies_and_holds(view, records).await?;
    approvals::weigh(view, &mut cases, Purpose::Decide).await?;
    keep_for_the_last_error(view, &mut cases).await?;
    standings
        .extend(decided.into_iter().zip(&cases).map(|(cover, case)| Standing::decided(view, cover, case)));
    Ok(standings)
}

/// A run checks more than the rules, such as validators and files, and only its log has what it found.
async fn keep_for_the_last_error(view: View<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let unmarked = Case::ids(cases.iter().filter(|it| it.goes() && it.disposition.is_none()));
    if unmarked.is_empty() {
        return Ok(());
    }
    let search = Search::among(&view.layout.documents, unmarked).with("kind", ["decision"]);
    let latest: HashMap<_, _> =
        search.read(&*view.job.store).await?.map_ok(|it| (it.id(), it)).try_collect().await?;
    for case in cases {
        if let Some(entry) = latest.get(&Some(case.id.clone())).filter(|it| it.text("decision") == "error") {
            case.decision.fail("last-run", format!("At the last run: {}", entry.text("reason")));
        }
    }
    Ok(())
}

impl Standing {
    fn new(cover: &Cover, standing: Kind) -> Self {
        let (fields, why, at, until, reason) = Default::default();
        Self {
            collection: cover.collection.clone(),
            id: cover.id.clone(),
            standing,
            fields,
            why,
            at,
            until,
            reason,
        }
    }

    fn in_doubt(cover: &Cover, reason: String) -> Self {
        Self { reason: Some(reason), ..Self::new(cover, Kind::InDoubt) }
    }

    fn ended(request: &Request, cover: &Cover) -> Option<Self> {
        let kind = match cover.ending.or((request.state == State::Cancelled).then_some(Ending::Cancelled))? {
            Ending::Destroyed => Kind::Destroyed,
            Ending::Transferred => Kind::Transferred,
            Ending::Redacted => Kind::Redacted,
            Ending::Gone => return Some(Self::new(cover, Kind::Gone)),
            Ending::Cancelled => return Some(Self::new(cover, Kind::Cancelled)),
        };
        Some(Self {
            fields: cover.fields.clone(),
            at: Some(cover.at.into()),
            until: cover.until.map(Into::into),
            ..Self::new(cover, kind)
        })
    }

    fn decided(view: View<'_>, cover: &Cover, case: &Case) -> Self {
        let until = case.reading.due().filter(|due| *due > view.as_of);
        let declared = match case.demands.asked.as_ref().map(|it| &it.action) {
            Some(OnErasure::Keep(why)) => Some(why.clone()),
            _ => None,
        };
        let kept = |why| Self { why: Some(why), until, ..Self::new(cover, Kind::Kept) };
        let standing = match (case.decision.outcome, &case.redaction, declared) {
            (Outcome::Dispose, Some(it), _) => Self {
                fields: it.field_names(view.layout),
                until: it.own_due,
                ..Self::new(cover, Kind::ToRedact)
            },
            (Outcome::Dispose, ..) => Self::new(cover, Kind::ToDestroy),
            (.., Some(why)) => kept(why),
            (Outcome::NeedsApproval, ..) => Self::new(cover, Kind::InReview),
            (Outcome::Error, ..) => Self::new(cover, Kind::InDoubt),
            (Outcome::Blocked, ..) => {
                Self { until: None, ..kept("The law requires us to keep them.".into()) }
            }
            (Outcome::Retain, ..) => kept(why_retained(view, case)),
        };
        let at = case.disposition.as_ref().filter(|_| case.goes()).map(|mark| mark.at.into());
        Self { at, reason: Some(case.decision.reason.clone()), ..standing }
    }
}

/// Of the reasons, only a Cedar rule's is passed on: it is the same for every record, and so tells of no one.
fn why_retained(view: View<'_>, case: &Case) -> String {
    let grounds = || case.decision.grounds.iter().filter(|it| it.verdict == RuleVerdict::Retain);
    let has = |names: &[&str]| {
        grounds().any(|it| it.rule.strip_prefix(HOST_PREFIX).is_some_and(|it| names.contains(&it)))
    };
    let schedule = case.reading.terms.as_ref().and_then(|terms| terms.schedules.first());
    let is_authored = |it: &&Ruling| {
        it.guest.is_none()
            && !it.rule.starts_with(HOST_PREFIX)
            && **it != Ruling::new(&it.rule, RuleVerdict::Retain, None)
    };
    match (schedule, grounds().find(is_authored)) {
        _ if has(&["permanent", "made-permanent"]) => "They must be kept permanently.".into(),
        (Some(id), _) if has(&["not-due", "awaiting-event", "unresolved"]) => {
            let rows = view.job.bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows);
            let words = rows.filter(|row| row.id == *id).flat_map(|row| [&row.title, &row.authority]);
            let words = words.filter(|it| !it.is_empty()).map(|it| format!(", {it}")).collect::<String>();
            format!("Our retention schedule requires us to keep them: {id}{words}.")
        }
        (_, Some(ruling)) => ruling.reason.clone(),
        _ if has(&["children"]) => "Other records that we must keep depend on them.".into(),
        _ if has(&["state"]) => "They are still in use.".into(),
        _ if has(&["rejected", "extended"]) => {
            "A reviewer has decided that they must be kept for now.".into()
        }
        _ => "Our retention rules require us to keep them.".into(),
    }
}
