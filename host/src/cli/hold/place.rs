use std::cell::{Cell, RefCell};

use clap::{ArgGroup, Args};
use serde_json::json;

use super::Counts;
use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, pinned};
use crate::config::Config;
use crate::disposition::pass::Pass;
use crate::disposition::register::Scope;
use crate::disposition::{Job, Mode, journal, lookup, remap};
use crate::error::{Error, Result};
use crate::governance::coverage::{self, Cover, Member};
use crate::governance::{self, holds};
use crate::log::{Author, Event, Tally, bundles};
use crate::policy::Condition;
use crate::store::{Access, Store};

/// A condition can match years of routine disposals. `--json` and `hold show` name them all.
const MOST_EARLIER_SHOWN: u64 = 50;

/// Place a hold, or widen one. It is in force when this returns, even against a run in flight
///
/// It restores the marked records that it covers. It exits 1 if it came too late for a record that you
/// name, or for one whose destruction is under way.
#[derive(Args)]
#[command(group = ArgGroup::new("scope").required(true).multiple(true), after_help = r#"Examples:
  dispono hold place tax-audit --dossier D-07 --reason 'Letter of 3 March'
  dispono hold place case-114 --record INV-0042 --record INV-0043 --reason 'Disputed invoices'
  dispono hold place case-114 --where 'resource.class == "email"' --reason 'Discovery order'"#)]
pub struct Place {
    name: String,
    /// An id, bare or as Extended JSON, or a registration number. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    record: Vec<String>,
    /// Every record that is in this dossier, now or later. May be repeated
    #[arg(long, group = "scope", value_name = "ID", allow_negative_numbers = true)]
    dossier: Vec<String>,
    /// Every record that matches this Cedar condition, now or later
    #[arg(long = "where", group = "scope", value_name = "EXPR")]
    condition: Option<String>,
    /// For the log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Place {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let (name, reason) = (holds::name(&self.name)?, governance::reason(&self.reason)?);
        let store = open_store(&config, Access::Write).await?;
        let scopes = self.scopes(session, &config, &*store).await?;
        let author = Author::on(&*store).await?;
        output.progress(|| "placing the hold".into());
        holds::place(&*store, &author, &name, &scopes, &reason).await?;
        output.say(format!("The hold `{name}` is in force, placed by {}.", author.actor));
        output.finish()?;

        // Only now, so that neither a broken bundle nor a slow one stands in the way of a hold.
        let taking_stock = async {
            let bundle = pinned::bundle(&config, &*store).await?;
            take_stock(session, &session.job(config, bundle, store), author, &name, &scopes).await
        };
        taking_stock.await.map_err(|cause| {
            let message =
                format!("the hold is in force, but its records were not all counted or restored: {cause}");
            Error { message, ..cause.midway() }.hint("the next run restores them, or give this command again")
        })
    }

    async fn scopes(&self, session: &Session, config: &Config, store: &dyn Store) -> Result<Vec<Scope>> {
        let mut scopes = Vec::new();
        if let Some(text) = &self.condition {
            let checked = Condition::check(text.trim(), &pinned::vocabulary(config, store).await?)?;
            checked.warnings.iter().for_each(|warning| session.output.problem("warning", warning));
            scopes.push(Scope::Where(checked.condition));
        }
        for found in lookup::records(store, &config.layouts, &self.record).await? {
            let (position, id) = found?;
            scopes.push(Scope::Record {
                collection: config.layouts[position].documents.clone(),
                id: id.into(),
            });
        }
        for text in &self.dossier {
            let (collection, id) = lookup::dossier(store, &config.layouts, text).await?;
            scopes.push(Scope::Dossier { collection, id: id.into() });
        }
        Ok(scopes)
    }
}

async fn take_stock(
    session: &Session,
    job: &Job,
    author: Author,
    name: &str,
    scopes: &[Scope],
) -> Result<Exit> {
    remap::require_no_loss(job).await?;
    let output = &session.output;
    let watcher = |event: &Event, _: &Tally| match event {
        Event::Decision(_) if !output.json => {}
        _ => output.entry(&json!(event)),
    };
    let mut pass = Pass::start(job, &watcher).await?;
    pass.author = author;
    bundles::keep(&*job.store, &job.bundle).await?;

    let (counts, urgent, earlier) = (RefCell::default(), RefCell::new(Vec::new()), Cell::new(0));
    let visit = |Member { subject, cover, disposed_at, is_named, .. }| {
        Counts::count(&counts, cover, session);
        if cover != Cover::TooLate {
            return;
        }
        let event = Event::TooLate { subject, hold: Some(name.to_owned()), disposed_at };
        if is_named || disposed_at.is_none() {
            urgent.borrow_mut().push(event);
        } else if earlier.replace(earlier.get() + 1) < MOST_EARLIER_SHOWN || output.json {
            pass.tell(&event);
        }
    };
    coverage::survey(&pass, name, scopes, Mode::Write, &visit).await?;
    let (mut counts, urgent): (Counts, _) = (counts.into_inner(), urgent.into_inner());
    let needs_a_person = !urgent.is_empty() || pass.tally.borrow().findings > 0;
    journal::log_together(&pass, urgent).await?;

    let all: Vec<Scope> = holds::named(&*job.store, name).await?.into_iter().map(|it| it.scope).collect();
    if all.len() > scopes.len() {
        let whole = RefCell::default();
        coverage::survey(&pass, name, &all, Mode::Preview, &|it| Counts::count(&whole, it.cover, session))
            .await?;
        counts = Counts { too_late: counts.too_late, unknown: counts.unknown, ..whole.into_inner() };
    }
    output.end_progress();
    if let more @ 1.. = earlier.get().saturating_sub(MOST_EARLIER_SHOWN) {
        output.say(format!("... and {more} more. `dispono hold show` names them."));
    }
    if counts.covers + counts.in_doubt + counts.too_late == 0 {
        let error = Error::input(format!("the hold `{name}` covers no record today"));
        output.problem("warning", &error.hint("if it should, check what it names, and place it again"));
    }
    let restored = pass.tally.borrow().restored;
    counts.lines(restored).into_iter().for_each(|line| output.say(line));
    let mut summary = json!(counts);
    (summary["hold"], summary["restored"]) = (json!(name), json!(restored));
    output.data("coverage", summary);
    Ok(Exit::done(needs_a_person))
}
