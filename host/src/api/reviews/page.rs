//! One page of the records that await approval, or of those that will go.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::overview::Counts;
use crate::api::session::Session;
use crate::base::{Error, Moment, Result};
use crate::governance::queue::{Listing, Scope, Waiting};
use crate::governance::queue_filter::Filter;
use crate::governance::queue_index::{Place, Wanted};
use crate::governance::replies;
use crate::store::Access;
use crate::work::Context;

/// Bounds the time for one page, where many records have been answered since they were counted.
const MOST_ROUNDS: usize = 8;

#[derive(Default)]
pub struct Wish {
    /// Those that go with no further approval, in place of those that wait.
    pub is_of_the_going: bool,
    /// Empty for any.
    pub roles: Vec<String>,
    pub class: Option<String>,
    pub schedule: Option<String>,
    /// Show the fields that the config allows.
    pub with_fields: bool,
    /// The `next` of the page before.
    pub after: Option<String>,
    pub limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// As they are now, those that came due first.
    pub items: Vec<Waiting>,
    /// Give it as `after` for the next page. Null on the last.
    pub next: Option<String>,
    /// On all pages, as of `counted_at`. A record that came due since is on none.
    pub total: u64,
    pub counted_at: Moment,
    /// What can be filtered by.
    pub classes: BTreeSet<String>,
    pub schedules: BTreeSet<String>,
}

pub async fn page(session: &Session, counts: &Counts, wish: Wish) -> Result<Page> {
    let job = session.open_job(Access::Read).await?;
    let context = Context::start(&job, &|_, _| {}).await?;
    let own = Filter { roles: wish.roles.iter().cloned().collect(), ..Filter::default() };
    let filter = Filter {
        roles: own.roles.clone(),
        classes: wish.class.into_iter().collect(),
        schedules: wish.schedule.into_iter().collect(),
    };
    let (wanted, scope) = if wish.is_of_the_going {
        (Wanted::Going, Scope::AllThatWillGo)
    } else {
        (Wanted::Waiting(&filter), Scope::AwaitingApproval)
    };
    let fields = if wish.with_fields { &job.review.fields[..] } else { &[] };
    let listing = Listing { scope, listed_at: context.store_time(), filter: &filter, fields };
    let after = wish
        .after
        .map(|text| Place::parse(&text).ok_or_else(|| Error::input("`after` is not the `next` of a page")));
    let (mut after, mut items) = (after.transpose()?, Vec::new());
    for _ in 0..MOST_ROUNDS {
        let (next, mut found) =
            (counts.index().next(wanted, after, wish.limit - items.len()), HashMap::new());
        for (position, layout) in job.layouts.iter().enumerate() {
            let own = Vec::from_iter(next.iter().filter(|it| it.1 == position));
            let (cases, _) =
                replies::cases_of(context.view(layout), &Vec::from_iter(own.iter().map(|it| it.2.clone())))
                    .await?;
            own.iter().for_each(|(place, _, id)| {
                counts.index().correct(*place, cases.iter().find(|case| case.id == *id))
            });
            let page = listing.page(&context, layout, &cases).await?.into_iter();
            found.extend(
                page.filter(|it| it.decision.is_dispose() == wish.is_of_the_going)
                    .map(|it| ((position, it.subject.id.clone()), it)),
            );
        }
        after = next.last().map(|it| it.0).or(after);
        items.extend(next.iter().filter_map(|(_, position, id)| found.remove(&(*position, id.clone()))));
        if next.is_empty() || items.len() == wish.limit {
            break;
        }
    }
    let index = counts.index();
    let Filter { classes, schedules, .. } = index.names(Wanted::Waiting(&own));
    let next = after.filter(|_| !index.next(wanted, after, 1).is_empty()).map(|it| it.to_string());
    Ok(Page { items, next, total: index.count(wanted), counted_at: counts.as_of, classes, schedules })
}
