//! The whole job on sample records: a new folder with an embedded store, a hold, an approval, a real run, and
//! one erasure.

mod visitors;

pub use visitors::PUBLISHED;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

pub use crate::policy::Outcome;

use super::erasures::{self, Account, Opened, Typed};
use super::files;
use super::session::{ActingAs, Session};
use crate::authoring::sample::{PERSON, Sample, further_profile};
use crate::base::{Actor, Error, Id, Result};
use crate::config::{Config, Environment};
use crate::disposition::{self, set_up};
use crate::evidence::history;
use crate::governance::erasure::requests;
use crate::governance::queue_filter::Filter;
use crate::governance::reply::{Reply, ReviewAnswer};
use crate::governance::{coverage, holds, queue, replies, reply_check};
use crate::ledger::holds::HoldScope;
use crate::log::{Event, Step, Tally};
use crate::policy::{Bundle, Condition};
use crate::store::{Access, Store, Write, atomically};
use crate::work::{Editor, Job};

const FILES: [(&str, &[u8]); 4] = [
    ("dispono.toml", include_bytes!("dispono.toml")),
    ("policies/bundle.toml", include_bytes!("bundle.toml")),
    ("policies/paperwork.cedar", include_bytes!("paperwork.cedar")),
    ("policies/patient-files.wasm", include_bytes!("../../../policies/patient-files/patient-files.wasm")),
];
const HOLD: &str = "case-114";
const CONDITION: &str = r#"resource.class == "email" && resource has dossier && resource.dossier == "D-07""#;
const REASON: &str = "Discovery order";
const TICKET: &str = "Ticket 88";

/// What happens before the run, in this order.
pub enum Preparation<'a> {
    Folder { path: &'a Path, records: usize, files: usize },
    Hold { name: &'a str, condition: &'a str, reason: &'a str, covers: u64 },
    Approval { id: &'a str, waiting: usize },
}

pub struct Demo {
    pub config: PathBuf,
    pub run: String,
    pub tally: Tally,
    /// By outcome and rules.
    pub decisions: BTreeMap<(Outcome, Vec<String>), Example>,
    /// A record that the run destroyed, and one that a hold kept.
    pub destroyed: Option<history::Status>,
    pub held: Option<Id>,
    pub erasure: Option<Erasure>,
}

/// A request that a second run has carried out.
pub struct Erasure {
    pub subject: &'static str,
    pub reason: &'static str,
    pub account: Account,
}

/// How many records got one decision, with the first of them and its entry in the log.
pub struct Example {
    pub count: u64,
    pub id: Id,
    pub entry: Value,
}

/// Without a `folder` to make, it makes a temporary one, and keeps it.
pub async fn run(session: &Session, folder: Option<PathBuf>, on_step: &dyn Fn(Preparation)) -> Result<Demo> {
    let folder = match folder {
        Some(folder) => files::new_folder(&folder).map(|()| folder)?,
        None => tempfile::Builder::new().prefix("dispono-demo-").tempdir().map_err(Error::unfinished)?.keep(),
    };
    let session = session_in(session, folder.join("dispono.toml"));
    let sample = Sample::new();
    let job = set_up(&session, &folder, &sample).await.map_err(Error::midway)?;
    on_step(Preparation::Folder {
        path: &folder,
        records: sample.documents.len(),
        files: sample.files.len(),
    });
    hold_and_approve(&job, on_step).await.map_err(Error::midway)?;

    let decisions = RefCell::new(BTreeMap::new());
    let watcher = |event: &Event, _: &Tally| {
        if let Event::Decision(decided) = event
            && matches!(decided.step, Some(Step::Keep | Step::Mark))
        {
            let kind = (decided.decision.outcome, decided.decision.rules.clone());
            let first = || Example { count: 0, id: decided.subject.id.clone(), entry: json!(event) };
            decisions.borrow_mut().entry(kind).or_insert_with(first).count += 1;
        }
    };
    let (run, tally) = disposition::run(&job, None, &watcher).await?;
    let decisions = decisions.into_inner();
    let example = |outcome| decisions.iter().find(|(kind, _)| kind.0 == outcome).map(|(_, it)| it.id.clone());
    let (mut destroyed, held) = (None, example(Outcome::Blocked));
    if let Some((layout, id)) = job.layouts.first().zip(example(Outcome::Dispose)) {
        destroyed = Some(history::status(&*job.store, layout, id, Some(&job.bundle.vocabulary)).await?);
    }
    let erasure = erase(&job).await.map_err(Error::midway)?;
    Ok(Demo { config: session.config_path, run, tally, decisions, destroyed, held, erasure })
}

/// A demo for the console, where every role can be tried, and some records are in their grace.
pub async fn for_visitors(session: &Session, folder: Option<PathBuf>) -> Result<Session> {
    let session = session_in(session, run(session, folder, &|_| {}).await?.config);
    visitors::change_files(&session.config_path)?;
    let config = Config::load(&session.config_path, Environment::Ignored)?;
    let (store, bundle) = (config.store.open(Access::Write).await?.into(), Bundle::load(&config.policies)?);
    let job = session.job(Actor::of_the_system(), config, Arc::new(bundle), store);
    set_up::write(&job, &mut set_up::examine(&job).await?, false).await?;
    atomically(&*job.store, async |tx| tx.write("profiles", Write::Insert(vec![further_profile()])).await)
        .await?;
    let editor = Editor::start(&job, &|_, _| {}).await?;
    for id in waiting_for_legal(&editor).await?.into_iter().take(2) {
        approve(&editor, id).await?;
    }
    disposition::run(&job, None, &|_, _| {}).await.map(|_| session)
}

/// The demo's store has no users, so its config names whoever runs it.
fn session_in(session: &Session, config_path: PathBuf) -> Session {
    let (stop, observer) = (session.stop.clone(), session.observer.clone());
    Session { config_path, acting_as: ActingAs::Named(Actor::of_the_system()), stop, observer, shared: None }
}

async fn erase(job: &Job) -> Result<Option<Erasure>> {
    let editor = Editor::start(job, &|_, _| {}).await?;
    let typed = Typed { subjects: vec![PERSON.into()], reason: Some(TICKET.into()), ..Typed::default() };
    let Opened::New(opened, _) = erasures::open_one(&editor, &typed, false).await? else { return Ok(None) };
    disposition::run(job, None, &|_, _| {}).await?;
    let account =
        Account::read(&editor, requests::named(&*job.store, &opened.summary.request).await?).await?;
    Ok(Some(Erasure { subject: PERSON, reason: TICKET, account }))
}

async fn set_up(session: &Session, folder: &Path, sample: &Sample) -> Result<Job> {
    files::write_all(folder, &FILES)?;
    grant_roles(&session.config_path)?;
    // Whatever the environment says, the demo never reaches a real store.
    let config = Config::load(&session.config_path, Environment::Ignored)?;
    files::write_all(&folder.join("content"), &sample.files)?;
    let store: Arc<dyn Store> = config.store.open(Access::Create).await?.into();
    atomically(&*store, async |tx| {
        for (collection, rows) in sample.collections() {
            tx.write(collection, Write::Insert(rows)).await?;
        }
        Ok(())
    })
    .await?;
    let bundle = Arc::new(Bundle::load(&config.policies)?);
    let job = session.job(session.actor(&*store).await?, config, bundle, store);
    set_up::write(&job, &mut set_up::examine(&job).await?, false).await?;
    Ok(job)
}

/// Lets whoever runs the demo approve in every role.
fn grant_roles(config: &Path) -> Result<()> {
    let user = toml::Value::from(Actor::of_the_system().name);
    let roles = format!("\n[roles]\nlegal = [{user}]\nreviewer = [{user}]\n");
    let written = std::fs::read_to_string(config).and_then(|text| std::fs::write(config, text + &roles));
    written.map_err(|cause| Error::file(config, cause))
}

/// Counsel places a hold, and Legal approves a contract.
async fn hold_and_approve(job: &Job, on_step: &dyn Fn(Preparation)) -> Result<()> {
    let editor = Editor::start(job, &|_, _| {}).await?;
    let scopes = [HoldScope::Where(Condition::check(CONDITION, &job.bundle.vocabulary)?.condition)];
    holds::place(&*job.store, &editor.author, HOLD, &scopes, REASON).await?;
    let covered = Cell::new(0);
    coverage::survey(&editor, HOLD, &scopes, Some(&editor), &|_| covered.update(|count| count + 1)).await?;
    on_step(Preparation::Hold { name: HOLD, condition: CONDITION, reason: REASON, covers: covered.get() });

    let waiting = waiting_for_legal(&editor).await?;
    let id = waiting.first().cloned().unwrap_or_default();
    on_step(Preparation::Approval { id: &id, waiting: waiting.len() });
    approve(&editor, id).await
}

/// Their registration numbers.
async fn waiting_for_legal(editor: &Editor<'_>) -> Result<Vec<String>> {
    let (numbers, filter) =
        (RefCell::new(Vec::new()), Filter { roles: ["legal".into()].into(), ..Filter::default() });
    let listing = queue::Listing {
        scope: queue::Scope::AwaitingApproval,
        listed_at: editor.store_time(),
        filter: &filter,
        fields: &[],
    };
    queue::list(editor, listing, &|page| {
        numbers.borrow_mut().extend(page.into_iter().filter_map(|it| it.registration_number));
        Ok(())
    })
    .await?;
    Ok(numbers.into_inner())
}

async fn approve(editor: &Editor<'_>, id: String) -> Result<()> {
    let verdict = ReviewAnswer::Approve;
    let reply = [Reply { line: None, collection: None, id, verdict, reason: None, until: None, check: None }];
    let (resolved, _) = replies::resolve(editor.job, &reply, &[]).await?;
    replies::record(editor, &resolved, &reply_check::Options::default(), &|_, _| {}).await
}
