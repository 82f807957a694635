//! Counts of what is due and why it stays, and of what comes due in the months ahead.

use std::collections::BTreeMap;

use jiff::ToSpan;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{Moment, Result};
use crate::decide::survey;
use crate::log::{Decided, Event, Subject};
use crate::policy::{Decision, HOST_PREFIX, Outcome};
use crate::schedule::Due;
use crate::work::ReadOnlyJob;

const MONTHS: usize = 24;
/// A page is for reading. `plan --json` has every record.
pub const MOST_ROWS: usize = 20;
const NONE: &str = "(none)";

#[derive(Serialize)]
pub struct Ahead {
    pub months: Vec<Month>,
    pub later: u64,
    pub undated: u64,
    /// Those that come due by the time that was asked about.
    pub soon: u64,
    /// All that were read.
    pub records: u64,
}

#[derive(Serialize)]
pub struct Month {
    /// `Mar`
    name: String,
    /// `2031-03`
    month: String,
    count: u64,
}

/// The records that were destroyed, then those with each outcome, from the least strict.
pub type Counts = [u64; 1 + Outcome::ALL.len()];

#[derive(Default)]
pub struct Gathered {
    pub by_class: BTreeMap<String, Counts>,
    pub by_schedule: BTreeMap<String, Counts>,
    /// By outcome, rules and holds.
    pub overdue: BTreeMap<(Outcome, Vec<String>, Vec<String>), Group>,
    pub by_role: BTreeMap<String, Group>,
    pub by_hold: BTreeMap<String, u64>,
    /// The longest waiting.
    pub queue: Vec<(Option<Moment>, Value)>,
    pub errors: Vec<Value>,
    pub problems: u64,
}

#[derive(Default, Serialize)]
pub struct Group {
    pub count: u64,
    pub oldest: Option<Moment>,
    /// That of its first record.
    pub reason: String,
    pub past_deadline: u64,
    /// Its first records.
    pub examples: Vec<Subject>,
}

impl Gathered {
    /// The due records that are kept, in groups, the largest first.
    pub fn overdue_groups(&self) -> Vec<Value> {
        let mut all = Vec::from_iter(&self.overdue);
        all.sort_by_key(|(_, group)| std::cmp::Reverse(group.count));
        all.iter()
            .map(|((outcome, rules, _), group)| json!({ "outcome": outcome, "rules": rules, "group": group }))
            .collect()
    }

    pub fn note(&mut self, event: &Event) {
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

    pub fn count(&mut self, class: Option<&str>, schedule: Option<&str>, column: usize) {
        for (table, name) in [
            (&mut self.by_class, class.unwrap_or("(unreadable)")),
            (&mut self.by_schedule, schedule.unwrap_or(NONE)),
        ] {
            table.entry(name.to_owned()).or_default()[column] += 1;
        }
    }
}

impl Group {
    fn add(&mut self, Decided { subject, decision, past_deadline, exact_due, .. }: &Decided) {
        if self.count == 0 {
            self.reason.clone_from(&decision.reason);
        }
        self.count += 1;
        self.examples.extend((self.examples.len() < MOST_ROWS).then(|| subject.clone()));
        self.past_deadline += u64::from(*past_deadline);
        self.oldest = self.oldest.into_iter().chain(*exact_due).min();
    }
}

pub fn sum<'a>(rows: impl Iterator<Item = &'a Counts>) -> Counts {
    rows.fold(Counts::default(), |sum, row| std::array::from_fn(|column| sum[column] + row[column]))
}

/// By the months of the bundle's time zone, from this one on.
pub async fn ahead(
    job: &ReadOnlyJob,
    [now, soon_until]: [Moment; 2],
    progress: &dyn Fn(u64),
) -> Result<Ahead> {
    let (mut soon, mut records) = (0, 0);
    let vocabulary = &job.bundle.vocabulary;
    let first = now.local(&vocabulary.zone).date().first_of_month();
    let (mut months, mut later, mut undated) = ([0u64; MONTHS], 0u64, 0u64);
    for layout in &job.layouts {
        survey::each_page(&*job.store, layout, &[vocabulary], |documents, families| {
            records += documents.len() as u64;
            progress(records);
            let terms = documents
                .iter()
                .zip(families)
                .filter_map(|(it, family)| vocabulary.terms(it, layout, family).ok());
            for terms in terms.filter(|terms| terms.action != "permanent") {
                match terms.due {
                    Due::On(due) if due <= now => {}
                    Due::On(due) => {
                        soon += u64::from(due <= soon_until);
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
    let month = |(day, count): (jiff::civil::Date, u64)| Month {
        name: day.strftime("%b").to_string(),
        month: day.strftime("%Y-%m").to_string(),
        count,
    };
    Ok(Ahead {
        months: first.series(1.month()).zip(months).map(month).collect(),
        later,
        undated,
        soon,
        records,
    })
}
