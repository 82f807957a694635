//! Placing a hold, and seeing first what it would cover.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::look::{Coverage, survey};
use super::scope::{Change, Scope};
use crate::api::bundle;
use crate::api::session::{OnEvent, Session};
use crate::base::{Error, Result};
use crate::config::Config;
use crate::disposition::set_up::remap;
use crate::governance::coverage::{Cover, Member};
use crate::governance::hold_targets::{self, BadRow};
use crate::governance::{self, holds};
use crate::ledger;
use crate::ledger::holds::HoldScope;
use crate::log::{Author, Event, Tally, bundles};
use crate::policy::Condition;
use crate::store::{Access, Store};
use crate::work::{Context, Editor};

/// Hears of a file's line that names nothing, or more than one thing.
type OnBadRow<'a> = &'a dyn Fn(usize, &Error);

pub struct Place {
    pub name: String,
    pub scope: Scope,
    pub reason: String,
    /// How many of the matching records that were destroyed earlier get an event. There can be years of them.
    pub most_earlier: u64,
}

pub struct Placed {
    pub coverage: Coverage,
    pub restored: u64,
    /// The records that were destroyed earlier, beyond `most_earlier`.
    pub more_earlier: u64,
    pub warning: Option<Error>,
    pub needs_a_person: bool,
}

/// Places the hold, tells `on_in_force`, and only then counts its records and restores the marked ones.
pub async fn place(
    session: &Session,
    request: Place,
    on_in_force: &dyn Fn(&Change) -> Result<()>,
    on_bad_row: OnBadRow<'_>,
    on_event: OnEvent<'_>,
) -> Result<Placed> {
    let work = async {
        let config = session.config()?;
        let (name, reason) = (holds::name(&request.name)?, governance::reason(&request.reason)?);
        let store = session.store(&config, Access::Write).await?;
        let (scopes, bad_rows) = scopes(session, &request.scope, &config, &*store).await?;
        report(&bad_rows, &scopes, on_bad_row)?;
        let author = Author::new(&session.actor(&*store).await?);
        session.progress(|| "placing the hold".into());
        holds::place(&*store, &author, &name, &scopes, &reason).await?;
        on_in_force(&Change { hold: name.clone(), actor: author.actor.clone() })?;

        // The bundle is loaded only now, so that neither a broken one nor a slow one delays a hold.
        let counted = async {
            let bundle = session.bundle(&config, &*store).await?;
            let job = session.job(author.actor.clone(), config, bundle, store);
            remap::require_no_loss(&job).await?;
            let watcher = |event: &Event, _: &Tally| on_event(event);
            let editor = Editor::start(&job, &watcher).await?.with_author(author);
            bundles::keep(&*job.store, &job.bundle).await?;
            let placed = count_and_restore(session, &editor, &name, &scopes, request.most_earlier).await?;
            Ok(Placed { needs_a_person: placed.needs_a_person || !bad_rows.is_empty(), ..placed })
        };
        counted.await.map_err(|cause: Error| {
            let message =
                format!("the hold is in force, but its records were not all counted or restored: {cause}");
            Error { message, ..cause.midway() }.hint("the next run restores them, or give this command again")
        })
    };
    session.seal_after(work).await
}

/// What [`place`] would cover. Nothing is written. Also returns whether a person should look at it first.
pub async fn preview(
    session: &Session,
    (name, scope): (&str, &Scope),
    on_bad_row: OnBadRow<'_>,
    on_member: &dyn Fn(Member),
) -> Result<(Coverage, bool)> {
    let (name, job) = (holds::name(name)?, session.open_job(Access::Read).await?);
    let (scopes, bad_rows) = scopes(session, scope, &session.config()?, &*job.store).await?;
    report(&bad_rows, &scopes, on_bad_row)?;
    let context = Context::start(&job, &|_, _| {}).await?;
    Ok((survey(session, &context, &name, &scopes, None, on_member).await?, !bad_rows.is_empty()))
}

/// A typed id that will not do stops everything. In a file it stops no other row, and all that it could mean is held.
async fn scopes(
    session: &Session,
    scope: &Scope,
    config: &Config,
    store: &dyn Store,
) -> Result<(Vec<HoldScope>, Vec<BadRow>)> {
    let mut scopes = Vec::new();
    if let Some(text) = &scope.condition {
        let checked = Condition::check(text.trim(), &bundle::vocabulary(config, store).await?)?;
        checked.warnings.iter().for_each(|warning| session.observer.warning(warning));
        scopes.push(HoldScope::Where(checked.condition));
    }
    let (targets, mut bad_rows) = scope.targets(&config.layouts)?;
    for (target, meant) in targets.iter().zip(hold_targets::look_up(store, &config.layouts, &targets).await?)
    {
        match (meant.fault, target.line) {
            (Some(cause), None) => return Err(cause),
            (Some(cause), Some(line)) if meant.scopes.is_empty() => bad_rows.push((line, cause)),
            (Some(cause), Some(line)) => bad_rows
                .push((line, Error { message: format!("{cause}, so the hold names them all"), ..cause })),
            (None, _) => {}
        }
        scopes.extend(meant.scopes);
    }
    bad_rows.sort_by_key(|(line, _)| *line);
    let mut seen = HashSet::new();
    scopes.retain(|it| {
        it.row().is_none_or(|(collection, id)| {
            seen.insert((std::mem::discriminant(it), collection.clone(), id.clone()))
        })
    });
    Ok((scopes, bad_rows))
}

fn report(bad_rows: &[BadRow], scopes: &[HoldScope], on_bad_row: OnBadRow<'_>) -> Result<()> {
    bad_rows.iter().for_each(|(line, cause)| on_bad_row(*line, cause));
    if scopes.is_empty() {
        Err(Error::input("no row of the file can be held, so nothing was placed"))
    } else {
        Ok(())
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
