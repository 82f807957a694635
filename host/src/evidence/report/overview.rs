//! The records manager's report: what a run would find today, what is coming, and what has gone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::base::{Moment, Result};
use crate::disposition;
use crate::evidence::outlook::{Counts, Gathered, MOST_ROWS, ahead, sum};
use crate::log::search::Search;
use crate::log::{Event, Tally};
use crate::work::ReadOnlyJob;

const YEAR: Duration = Duration::from_hours(365 * 24);

/// `holds` gives every hold in force, each with its name under `hold`.
pub async fn render(
    job: &ReadOnlyJob,
    holds: impl AsyncFnOnce() -> Result<Vec<Value>>,
    progress: &dyn Fn(&str),
) -> Result<String> {
    let (gathered, now) = (RefCell::new(Gathered::default()), job.store.now().await?);
    progress("deciding the due records");
    disposition::plan(job, None, &|event: &Event, _: &Tally| gathered.borrow_mut().note(event)).await?;
    let mut gathered = gathered.into_inner();
    progress("reading the log");
    let last_year = Search {
        since: Some(Moment::from_millis(now.millis() - YEAR.as_millis() as i64)),
        ..Search::default()
    };
    let mut claims = last_year.with("step", ["claim"]).read(&*job.store).await?;
    while let Some(claim) = claims.try_next().await? {
        gathered.count(claim.entry["facts"]["class"].as_str(), claim.entry["facts"]["schedule"].as_str(), 0);
    }
    progress("looking ahead");
    let ahead = ahead(job, [now; 2], &|_| {}).await?;
    let with_count = |hold: Value| json!({ "blocks": gathered.by_hold.get(hold["hold"].as_str().unwrap_or_default()).unwrap_or(&0), "hold": hold });
    let mut holds: Vec<Value> = holds().await?.into_iter().map(with_count).collect();
    let by_rules =
        gathered.by_hold.iter().filter(|(name, _)| !holds.iter().any(|it| it["hold"]["hold"] == **name));
    holds.extend(Vec::from_iter(
        by_rules
            .map(|(name, count)| json!({ "blocks": count, "hold": { "hold": name, "source": "policy" } })),
    ));
    holds.sort_by_key(|it| std::cmp::Reverse(it["blocks"].as_u64()));

    let overdue = gathered.overdue_groups();
    super::render(
        "overview.html",
        json!({
            "database": job.store_name, "now": now, "policy_hash": job.bundle.hash, "most_rows": MOST_ROWS,
            "totals": sum(gathered.by_class.values()), "by_class": largest(gathered.by_class), "by_schedule": largest(gathered.by_schedule),
            "ahead": ahead, "overdue": overdue, "holds": holds, "roles": Vec::from_iter(gathered.by_role),
            "queue": Vec::from_iter(gathered.queue.into_iter().map(|(_, row)| row)), "errors": gathered.errors, "problems": gathered.problems,
        }),
    )
}

/// With one last row for all the rest.
fn largest(table: BTreeMap<String, Counts>) -> Vec<Value> {
    let mut rows = Vec::from_iter(table);
    rows.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.iter().sum::<u64>()));
    let rest = rows.split_off(rows.len().min(MOST_ROWS));
    rows.extend(
        (!rest.is_empty())
            .then(|| (format!("({} others)", rest.len()), sum(rest.iter().map(|(_, counts)| counts)))),
    );
    rows.iter()
        .map(|(name, counts)| json!({ "name": name, "counts": counts, "total": counts.iter().sum::<u64>() }))
        .collect()
}
