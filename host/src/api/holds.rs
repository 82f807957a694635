//! Placing, releasing and looking at legal holds.

use std::cell::{Cell, RefCell};

use serde::Serialize;

pub use crate::governance::coverage::{Cover, Member};
pub use crate::governance::hold_list::Listed;

use super::bundle;
use super::session::{OnEvent, Session, open_store};
use crate::base::{Actor, Error, Moment, Result};
use crate::config::Config;
use crate::disposition::set_up::remap;
use crate::governance::{self, coverage, hold_list, holds, platform_holds};
use crate::ledger;
use crate::ledger::holds::HoldScope;
use crate::ledger::lookup;
use crate::log::{Author, Event, Tally, bundles};
use crate::policy::Condition;
use crate::store::{Access, Store};
use crate::work::{Context, Editor};

pub struct Place {
    pub name: String,
    pub records: Vec<String>,
    pub dossiers: Vec<String>,
    pub parents: Vec<String>,
    /// In Cedar.
    pub condition: Option<String>,
    pub reason: String,
    /// How many of the matching records that were destroyed earlier get an event. There can be years of them.
    pub most_earlier: u64,
}

/// A hold that was placed or released, and by whom.
#[derive(Serialize)]
pub struct Change {
    pub hold: String,
    pub actor: Actor,
}

pub struct Placed {
    pub coverage: Coverage,
    pub restored: u64,
    /// The records that were destroyed earlier, beyond `most_earlier`.
    pub more_earlier: u64,
    pub warning: Option<Error>,
    pub needs_a_person: bool,
}

/// A hold's records, by how they are covered.
#[derive(Default, Serialize)]
pub struct Coverage {
    pub covers: u64,
    pub in_doubt: u64,
    pub too_late: u64,
    pub unknown: u64,
    pub hold: String,
}

/// What [`show`] finds, in this order.
pub enum Detail<'a> {
    Placement(&'a PlacementEntry),
    /// On how many records and parents the platform wrote the hold.
    ByThePlatform {
        hold: &'a str,
        count: usize,
    },
    Member(&'a Member),
}

/// A placement, in the form of its entry in the log.
#[derive(Serialize)]
pub struct PlacementEntry {
    #[serde(flatten)]
    pub event: Event,
    pub at: Moment,
    pub actor: Actor,
}

/// Places the hold, tells `on_in_force`, and only then counts its records and restores the marked ones.
pub async fn place(
    session: &Session,
    request: Place,
    on_in_force: &dyn Fn(&Change) -> Result<()>,
    on_event: OnEvent<'_>,
) -> Result<Placed> {
    let work = async {
        let config = session.config()?;
        let (name, reason) = (holds::name(&request.name)?, governance::reason(&request.reason)?);
        let store = open_store(&config, Access::Write).await?;
        let scopes = request.scopes(session, &config, &*store).await?;
        let author = Author::new(&session.actor(&*store).await?);
        session.progress(|| "placing the hold".into());
        holds::place(&*store, &author, &name, &scopes, &reason).await?;
        on_in_force(&Change { hold: name.clone(), actor: author.actor.clone() })?;

        // The bundle is loaded only now, so that neither a broken one nor a slow one delays a hold.
        let counted = async {
            let bundle = bundle::load(&config, &*store).await?;
            let job = session.job(author.actor.clone(), config, bundle, store);
            remap::require_no_loss(&job).await?;
            let watcher = |event: &Event, _: &Tally| on_event(event);
            let editor = Editor::start(&job, &watcher).await?.with_author(author);
            bundles::keep(&*job.store, &job.bundle).await?;
            count_and_restore(session, &editor, &name, &scopes, request.most_earlier).await
        };
        counted.await.map_err(|cause| {
            let message =
                format!("the hold is in force, but its records were not all counted or restored: {cause}");
            Error { message, ..cause.midway() }.hint("the next run restores them, or give this command again")
        })
    };
    session.seal_after(work).await
}

impl Place {
    async fn scopes(&self, session: &Session, config: &Config, store: &dyn Store) -> Result<Vec<HoldScope>> {
        let mut scopes = Vec::new();
        if let Some(text) = &self.condition {
            let checked = Condition::check(text.trim(), &bundle::vocabulary(config, store).await?)?;
            checked.warnings.iter().for_each(|warning| session.observer.warning(warning));
            scopes.push(HoldScope::Where(checked.condition));
        }
        for found in lookup::records(store, &config.layouts, &self.records).await? {
            let (position, id) = found?;
            let collection = config.layouts[position].documents.clone();
            scopes.push(HoldScope::Record { collection, id });
        }
        for (texts, are_dossiers) in [(&self.dossiers, true), (&self.parents, false)] {
            for text in texts {
                scopes.push(lookup::parent(store, &config.layouts, text, are_dossiers).await?);
            }
        }
        Ok(scopes)
    }
}

async fn count_and_restore(
    session: &Session,
    editor: &Editor<'_>,
    name: &str,
    scopes: &[HoldScope],
    most_earlier: u64,
) -> Result<Placed> {
    let (urgent, earlier) = (RefCell::new(Vec::new()), Cell::new(0));
    let visit = |Member { subject, cover, disposed_at, is_named, .. }| {
        if cover != Cover::TooLate {
            return;
        }
        let event = Event::TooLate { subject, hold: Some(name.to_owned()), disposed_at };
        if is_named || disposed_at.is_none() {
            urgent.borrow_mut().push(event);
        } else if earlier.replace(earlier.get() + 1) < most_earlier {
            editor.tell(&event);
        }
    };
    let mut coverage = survey(session, editor, name, scopes, Some(editor), &visit).await?;
    let urgent = urgent.into_inner();
    let needs_a_person = !urgent.is_empty() || editor.tally.borrow().findings > 0;
    editor.log(urgent).await?;

    // Where this widened a hold, what it covers is counted over all of it.
    let all =
        Vec::from_iter(ledger::holds::named(&*editor.job.store, name).await?.into_iter().map(|it| it.scope));
    if all.len() > scopes.len() {
        let whole = survey(session, editor, name, &all, None, &drop).await?;
        (coverage.covers, coverage.in_doubt) = (whole.covers, whole.in_doubt);
    }
    let warning = (coverage.covers + coverage.in_doubt + coverage.too_late == 0).then(|| {
        Error::input(format!("the hold `{name}` covers no record today"))
            .hint("if it should, check what it names, and place it again")
    });
    let (restored, more_earlier) =
        (editor.tally.borrow().restored, earlier.get().saturating_sub(most_earlier));
    Ok(Placed { coverage, restored, more_earlier, warning, needs_a_person })
}

async fn survey(
    session: &Session,
    context: &Context<'_>,
    name: &str,
    scopes: &[HoldScope],
    editor: Option<&Editor<'_>>,
    visit: &dyn Fn(Member),
) -> Result<Coverage> {
    let counts = RefCell::new(Coverage { hold: name.to_owned(), ..Coverage::default() });
    let count = |member: Member| {
        let counts = &mut *counts.borrow_mut();
        *match member.cover {
            Cover::Held => &mut counts.covers,
            Cover::InDoubt => &mut counts.in_doubt,
            Cover::TooLate => &mut counts.too_late,
            Cover::Unknown => &mut counts.unknown,
        } += 1;
        session.progress(|| format!("{} records covered", counts.covers));
        visit(member);
    };
    coverage::survey(context, name, scopes, editor, &count).await?;
    Ok(counts.into_inner())
}

pub async fn release(session: &Session, name: &str, reason: &str) -> Result<Change> {
    let work = async {
        let config = session.config()?;
        let (name, reason) = (holds::name(name)?, governance::reason(reason)?);
        let store = open_store(&config, Access::Write).await?;
        let author = Author::new(&session.actor(&*store).await?);
        if holds::release(&*store, &author, &name, &reason).await? {
            return Ok(Change { hold: name, actor: author.actor });
        }
        let mut is_the_platforms = false;
        platform_holds::each(&*store, &config.layouts, |other, _| is_the_platforms |= other == name).await?;
        Err(match is_the_platforms {
            true => Error::input(format!("the platform wrote the hold `{name}`")).hint("release it there"),
            false => holds::unknown(&*store, &name).await?,
        })
    };
    session.seal_after(work).await
}

/// The holds in force: those placed here, and those that the platform wrote.
pub async fn list(session: &Session) -> Result<Vec<Listed>> {
    let (config, store) = session.open(Access::Read).await?;
    // Holds can be listed while the bundle is broken.
    let vocabulary = bundle::vocabulary(&config, &*store).await.ok();
    session.progress(|| "looking for the platform's holds".into());
    hold_list::all(&*store, &config.layouts, vocabulary.as_ref()).await
}

pub async fn show(session: &Session, name: &str, on_detail: &dyn Fn(Detail)) -> Result<Coverage> {
    let name = holds::name(name)?;
    let job = session.open_job(Access::Read).await?;
    let mut scopes = Vec::new();
    for placement in ledger::holds::named(&*job.store, &name).await? {
        let event = holds::placed(&placement);
        on_detail(Detail::Placement(&PlacementEntry { event, at: placement.at.into(), actor: placement.by }));
        scopes.push(placement.scope);
    }
    let own = scopes.len();
    let add = |other: String, scope| scopes.extend((other == name).then_some(scope));
    platform_holds::each(&*job.store, &job.layouts, add).await?;
    if scopes.is_empty() {
        return Err(holds::unknown(&*job.store, &name).await?);
    }
    if scopes.len() > own {
        on_detail(Detail::ByThePlatform { hold: &name, count: scopes.len() - own });
    }
    let context = Context::start(&job, &|_, _| {}).await?;
    survey(session, &context, &name, &scopes, None, &|member| on_detail(Detail::Member(&member))).await
}
