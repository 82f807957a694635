//! The holds in force, what one of them covers, and those that there have been.

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::bundle;
use crate::api::session::Session;
use crate::base::{Actor, Error, Moment, Result};
use crate::governance::coverage::{self, Cover, Member};
use crate::governance::hold_history::{self, Act};
use crate::governance::hold_list::{self, Listed};
use crate::governance::{holds, platform_holds};
use crate::ledger;
use crate::ledger::holds::HoldScope;
use crate::log::Event;
use crate::store::Access;
use crate::work::{Context, Editor};

/// A hold's records, by how they are covered.
#[derive(Default, Serialize, JsonSchema)]
pub struct Coverage {
    pub covers: u64,
    pub in_doubt: u64,
    pub too_late: u64,
    pub unknown: u64,
    /// Those of `covers` and `in_doubt` that were marked for destruction.
    pub marked: u64,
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

pub struct History {
    pub hold: String,
    pub is_in_force: bool,
    /// Oldest first.
    pub acts: Vec<Act>,
}

/// The holds in force: those placed here, and those that the platform wrote.
pub async fn list(session: &Session) -> Result<Vec<Listed>> {
    let (config, store) = session.open(Access::Read).await?;
    // Holds can be listed while the bundle is broken.
    let vocabulary = bundle::vocabulary(&config, &*store).await.ok();
    session.progress(|| "looking for the platform's holds".into());
    hold_list::all(&*store, &config.layouts, vocabulary.as_ref()).await
}

/// Only those that were placed through Dispono, which takes no reading of the records.
pub async fn placed(session: &Session) -> Result<Vec<Listed>> {
    let (config, store) = session.open(Access::Read).await?;
    let bundle = session.bundle(&config, &*store).await.ok();
    hold_list::all(&*store, &[], bundle.as_ref().map(|it| &it.vocabulary)).await
}

/// What the hold names, oldest first.
pub async fn parts(session: &Session, name: &str) -> Result<Vec<PlacementEntry>> {
    let (_, store) = session.open(Access::Read).await?;
    let all = ledger::holds::named(&*store, name).await?;
    if all.is_empty() {
        return Err(holds::unknown(&*store, name).await?);
    }
    Ok(all
        .into_iter()
        .map(|it| PlacementEntry { event: holds::placed(&it), at: it.at.into(), actor: it.by })
        .collect())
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

/// Of the hold `name`, or of every hold that was ever placed through Dispono.
pub async fn history(session: &Session, name: Option<&str>) -> Result<Vec<History>> {
    let name = name.map(holds::name).transpose()?;
    let (_, store) = session.open(Access::Read).await?;
    session.progress(|| "reading the log".into());
    let (in_force, mut all) = (ledger::holds::sizes(&*store).await?, Vec::<History>::new());
    for act in hold_history::acts(&*store, name.as_deref()).await? {
        let new = || History {
            hold: act.hold.clone(),
            is_in_force: in_force.contains_key(&act.hold),
            acts: Vec::new(),
        };
        let mut history = all.pop_if(|last| last.hold == act.hold).unwrap_or_else(new);
        history.acts.push(act);
        all.push(history);
    }
    match name.filter(|_| all.is_empty()) {
        Some(name) => {
            Err(Error::input(format!("the log has no hold `{name}`"))
                .hint("leave the name out, to see them all"))
        }
        None => Ok(all),
    }
}

pub(super) async fn survey(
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
        counts.marked += u64::from(member.is_marked());
        session.progress(|| format!("{} records covered", counts.covers));
        visit(member);
    };
    coverage::survey(context, name, scopes, editor, &count).await?;
    Ok(counts.into_inner())
}
