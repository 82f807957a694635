//! The records manager's report: what a run would find today, what is coming, and what has gone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::TryStreamExt;
use jiff::ToSpan;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{Moment, Result};
use crate::decide::survey;
use crate::disposition;
use crate::log::search::Search;
use crate::log::{Decided, Event, Tally};
use crate::policy::{Decision, HOST_PREFIX, Outcome};
use crate::schedule::Due;
use crate::work::ReadOnlyJob;

const MONTHS: usize = 24;
const YEAR: Duration = Duration::from_hours(365 * 24);
/// A page is for reading. `plan --json` has every record.
const MOST_ROWS: usize = 20;
const NONE: &str = "(none)";

/// The records that were destroyed, then those with each outcome, from the least strict.
type Counts = [u64; 1 + Outcome::ALL.len()];

#[derive(Default)]
struct Gathered {
    by_class: BTreeMap<String, Counts>,
    by_schedule: BTreeMap<String, Counts>,
    /// By outcome, rules and holds.
    overdue: BTreeMap<(Outcome, Vec<String>, Vec<String>), Group>,
    by_role: BTreeMap<String, Group>,
    by_hold: BTreeMap<String, u64>,
    /// The longest waiting.
    queue: Vec<(Option<Moment>, Value)>,
    errors: Vec<Value>,
    problems: u64,
}

#[derive(Default, Serialize)]
struct Group {
    count: u64,
    oldest: Option<Moment>,
    /// That of its first record.
    reason: String,
    past_deadline: u64,
}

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
    let ahead = ahead(job, now).await?;
    let with_count = |hold: Value| json!({ "blocks": gathered.by_hold.get(hold["hold"].as_str().unwrap_or_default()).unwrap_or(&0), "hold": hold });
    let mut holds: Vec<Value> = holds().await?.into_iter().map(with_count).collect();
    let by_rules =
        gathered.by_hold.iter().filter(|(name, _)| !holds.iter().any(|it| it["hold"]["hold"] == **name));
    holds.extend(Vec::from_iter(
        by_rules
            .map(|(name, count)| json!({ "blocks": count, "hold": { "hold": name, "source": "policy" } })),
    ));
    holds.sort_by_key(|it| std::cmp::Reverse(it["blocks"].as_u64()));

    let mut overdue: Vec<_> = gathered.overdue.iter().collect();
    overdue.sort_by_key(|(_, group)| std::cmp::Reverse(group.count));
    let overdue = overdue
        .iter()
        .map(|((outcome, rules, _), group)| json!({ "outcome": outcome, "rules": rules, "group": group }));
    super::render(
        "overview.html",
        json!({
            "database": job.store_name, "now": now, "policy_hash": job.bundle.hash, "most_rows": MOST_ROWS,
            "totals": sum(gathered.by_class.values()), "by_class": largest(gathered.by_class), "by_schedule": largest(gathered.by_schedule),
            "ahead": ahead, "overdue": Vec::from_iter(overdue), "holds": holds, "roles": Vec::from_iter(gathered.by_role),
            "queue": Vec::from_iter(gathered.queue.into_iter().map(|(_, row)| row)), "errors": gathered.errors, "problems": gathered.problems,
        }),
    )
}

impl Gathered {
    fn note(&mut self, event: &Event) {
        if event.needs_a_person() {
            self.problems += 1;
            let row = || json!({ "id": event.subject().map(|it| it.to_string()), "reason": json!(event)["reason"] });
            self.errors.extend((self.errors.len() < MOST_ROWS).then(row));
        }
        let Event::Decision(decided) = event else { return };
        let (Decided { facts, subject, .. }, outcome) = (&**decided, decided.decision.outcome);
        let decision = &Decision { due: decided.exact_due, ..decided.decision.clone() };
        // A date that is stored as text, or that awaits an event, is decided on every run, but is not due.
        if outcome != Outcome::Error && decision.due.is_none_or(|due| due > decided.as_of) {
            return;
        }
        let (class, schedule) = (
            facts.as_ref().map(|it| it.class.as_str()),
            facts.as_ref().and_then(|it| it.schedule.as_deref()),
        );
        self.count(class, schedule, 1 + outcome as usize);
        let is_kept_on_purpose = facts.as_ref().is_some_and(|facts| facts.action == "permanent")
            || decision
                .rules
                .iter()
                .filter_map(|it| it.strip_prefix(HOST_PREFIX))
                .any(|it| ["made-permanent", "extended"].contains(&it));
        if outcome != Outcome::Dispose && (!is_kept_on_purpose || decided.past_deadline) {
            self.overdue
                .entry((outcome, decision.rules.clone(), decision.holds.clone()))
                .or_default()
                .add(decided);
        }
        decision.holds.iter().for_each(|name| *self.by_hold.entry(name.clone()).or_default() += 1);
        decision.roles.iter().for_each(|role| self.by_role.entry(role.clone()).or_default().add(decided));
        if outcome == Outcome::NeedsApproval {
            let row = json!({ "id": subject.to_string(), "class": class, "decision": decision });
            self.queue
                .insert(self.queue.partition_point(|(due, _)| *due <= decision.due), (decision.due, row));
            self.queue.truncate(MOST_ROWS / 2);
        }
    }

    fn count(&mut self, class: Option<&str>, schedule: Option<&str>, column: usize) {
        for (table, name) in [
            (&mut self.by_class, class.unwrap_or("(unreadable)")),
            (&mut self.by_schedule, schedule.unwrap_or(NONE)),
        ] {
            table.entry(name.to_owned()).or_default()[column] += 1;
        }
    }
}

impl Group {
    fn add(&mut self, Decided { decision, past_deadline, exact_due, .. }: &Decided) {
        if self.count == 0 {
            self.reason.clone_from(&decision.reason);
        }
        self.count += 1;
        self.past_deadline += u64::from(*past_deadline);
        self.oldest = self.oldest.into_iter().chain(*exact_due).min();
    }
}

fn sum<'a>(rows: impl Iterator<Item = &'a Counts>) -> Counts {
    rows.fold(Counts::default(), |sum, row| std::array::from_fn(|column| sum[column] + row[column]))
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

/// By the months of the bundle's time zone, from this one on.
async fn ahead(job: &ReadOnlyJob, now: Moment) -> Result<Value> {
    let vocabulary = &job.bundle.vocabulary;
    let first = now.local(&vocabulary.zone).date().first_of_month();
    let (mut months, mut later, mut undated) = ([0u64; MONTHS], 0u64, 0u64);
    for layout in &job.layouts {
        survey::each_page(&*job.store, layout, &[vocabulary], |documents, families| {
            let terms = documents
                .iter()
                .zip(families)
                .filter_map(|(it, family)| vocabulary.terms(it, layout, family).ok());
            for terms in terms.filter(|terms| terms.action != "permanent") {
                match terms.due {
                    Due::On(due) if due <= now => {}
                    Due::On(due) => {
                        let day = due.local(&vocabulary.zone);
                        let month = 12 * i32::from(day.year() - first.year())
                            + i32::from(day.month() - first.month());
                        *months.get_mut(month as usize).unwrap_or(&mut later) += 1;
                    }
                    _ => undated += 1,
                }
            }
            Ok(())
        })
        .await?;
    }
    let month = |(day, count): (jiff::civil::Date, u64)| json!({ "name": day.strftime("%b").to_string(), "month": day.strftime("%Y-%m").to_string(), "count": count });
    Ok(
        json!({ "months": Vec::from_iter(first.series(1.month()).zip(months).map(month)), "later": later, "undated": undated }),
    )
}
