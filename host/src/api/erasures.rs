//! Requests to be forgotten.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::decide::standing::{Kind, Standing};
pub use crate::evidence::report::erasure::Group;
pub use crate::governance::erasure::petition::Typed;
pub use crate::governance::erasure::search::Near;
pub use crate::ledger::erasures::{Lateness, State};

use super::files;
use super::session::Session;
use crate::base::table::TableFile;
use crate::base::{Actor, Error, Id, Moment, Remedy, Result};
use crate::decide::standing;
use crate::evidence::report::erasure as report;
use crate::governance;
use crate::governance::erasure::{requests, search};
use crate::ledger::covers;
use crate::ledger::erasures::{self, Request};
use crate::store::Access;
use crate::work::{Context, Editor};

pub struct Open {
    pub typed: Typed,
    /// A table of requests, in place of `typed.subjects`.
    pub file: Option<TableFile>,
    pub is_a_dry_run: bool,
}

/// What became of one request that was typed.
pub enum Opened {
    /// Or, in a dry run, it would be.
    New(Account, Vec<Near>),
    Already(Summary),
    NoMatch(Vec<Near>),
    Refused(Error),
}

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    pub request: String,
    pub state: State,
    /// Only while it is open.
    pub subjects: Vec<Id>,
    pub reason: String,
    pub actor: Actor,
    pub received: Moment,
    pub deadline: Moment,
    pub ended: Option<Moment>,
    pub lateness: Option<Lateness>,
    /// The subject's records that came after it, as of when it was done.
    pub later: i64,
}

pub struct Account {
    pub summary: Summary,
    pub groups: Vec<Group>,
    pub records: Vec<Standing>,
}

/// `on_request` hears of each, with its line if it is from a file.
pub async fn open(
    session: &Session,
    request: Open,
    on_request: &dyn Fn(Option<usize>, Opened),
) -> Result<()> {
    let Open { typed, file, is_a_dry_run } = request;
    let rows = file.map(|file| typed.for_each_row_of(&file)).transpose()?;
    let work = async {
        let job = session.open_job(if is_a_dry_run { Access::Read } else { Access::Write }).await?;
        let editor = Editor::start(&job, &|_, _| {}).await?;
        search::require_fit(&editor).await?;
        let Some(rows) = rows else {
            return open_one(&editor, &typed, is_a_dry_run).await.map(|it| on_request(None, it));
        };
        for (line, typed) in rows {
            session.progress(|| format!("line {line}"));
            let opened = async { open_one(&editor, &typed?, is_a_dry_run).await }.await;
            match opened {
                Err(cause) if cause.remedy == Remedy::RunAgain => return Err(cause),
                opened => on_request(Some(line), opened.unwrap_or_else(Opened::Refused)),
            }
        }
        Ok(())
    };
    if is_a_dry_run { work.await } else { session.seal_after(work).await }
}

pub(super) async fn open_one(editor: &Editor<'_>, typed: &Typed, is_a_dry_run: bool) -> Result<Opened> {
    let now = editor.store_time();
    let it = typed.checked(&editor.job.bundle.vocabulary, now)?;
    let mut request =
        Request::new(it.subjects, it.reason, editor.author.actor.clone(), [now, it.received, it.deadline]);
    let search::Found { covers, near } = search::records_of(editor, &request).await?;
    if let Some(open) = requests::open_for_all(&*editor.job.store, &request, &covers).await? {
        return Ok(Opened::Already(Summary::of(open, now)));
    }
    if covers.is_empty() {
        return Ok(Opened::NoMatch(near));
    }
    let records = standing::of_all(editor, &request, &covers).await?;
    request.wait = standing::wait_for(editor, &records);
    if !is_a_dry_run {
        requests::open(editor, &request, &covers).await?;
    }
    Ok(Opened::New(Account::of(request, records, now), near))
}

pub async fn list(session: &Session, with_the_ended: bool) -> Result<Vec<Summary>> {
    let (_, store) = session.open(Access::Read).await?;
    let now = store.now().await?;
    Ok(erasures::list(&*store, with_the_ended).await?.into_iter().map(|it| Summary::of(it, now)).collect())
}

/// Writes the page for the person to `out`, or else under the request's id. Returns that path too.
pub async fn show(session: &Session, name: &str, out: Option<PathBuf>) -> Result<(Account, PathBuf)> {
    let job = session.open_job(Access::Read).await?;
    let (context, request) =
        (Context::start(&job, &|_, _| {}).await?, requests::named(&*job.store, name).await?);
    let out = out.unwrap_or_else(|| format!("erasure-{}.html", request.id).into());
    files::require_a_page(&out)?;
    let account = Account::read(&context, request.clone()).await?;
    let page = report::page(
        &request,
        &account.groups,
        &job.layouts,
        (context.store_time(), &job.bundle.vocabulary.zone),
    )?;
    files::replace(&out, page.as_bytes()).map(|()| (account, out))
}

pub async fn cancel(session: &Session, name: &str, reason: &str) -> Result<Account> {
    let reason = governance::reason(reason)?;
    let work = async {
        let job = session.open_job(Access::Write).await?;
        let (editor, request) =
            (Editor::start(&job, &|_, _| {}).await?, requests::named(&*job.store, name).await?);
        requests::require_in_force(&*job.store, &request).await?;
        requests::cancel(&editor, &request, &reason).await?;
        Account::read(&editor, requests::named(&*job.store, &request.id).await?).await
    };
    session.seal_after(work).await
}

impl Account {
    pub(super) async fn read(context: &Context<'_>, request: Request) -> Result<Self> {
        let covers = covers::of_request(&*context.job.store, &request.id).await?;
        let records = standing::of_all(context, &request, &covers).await?;
        Ok(Self::of(request, records, context.store_time()))
    }

    fn of(request: Request, mut records: Vec<Standing>, now: Moment) -> Self {
        records.sort_by(|a, b| {
            (a.standing, &a.collection, a.id.bytes()).cmp(&(b.standing, &b.collection, b.id.bytes()))
        });
        Self { summary: Summary::of(request, now), groups: report::grouped(&records), records }
    }

    pub fn needs_a_person(&self) -> bool {
        self.summary.lateness.is_some() || self.groups.iter().any(|it| it.standing == Kind::InDoubt)
    }
}

impl Summary {
    fn of(request: Request, now: Moment) -> Self {
        Self {
            lateness: request.lateness(now),
            request: request.id,
            state: request.state,
            subjects: request.subjects,
            reason: request.reason,
            actor: request.by,
            received: request.received_at.into(),
            deadline: request.deadline.into(),
            ended: request.ended_at.map(Into::into),
            later: request.later,
        }
    }
}
