//! A destruction list: what will go, by series, for someone to approve or reject before the act.

use serde::Serialize;

use super::series::{AllSeries, Item, Letterhead, Line, Outline, Summary, method_in_words};
use crate::base::{Actor, Error, Moment, Result};
use crate::log::Subject;
use crate::policy::{Decision, Vocabulary};

/// As many as a certificate can then have.
const MAX_RECORDS: usize = 100_000;

pub struct Entry<'a> {
    pub subject: &'a Subject,
    pub number: Option<&'a str>,
    pub class: &'a str,
    pub schedules: &'a [String],
    pub created: Option<Moment>,
    pub method: &'a str,
    pub decision: &'a Decision,
}

/// What the page says besides its records.
#[derive(Serialize)]
pub struct Heading {
    #[serde(flatten)]
    pub letterhead: Letterhead,
    pub number: String,
    pub database: String,
    pub made_at: Moment,
    pub made_by: Actor,
    pub valid_until: Moment,
    pub filters: Vec<String>,
    pub left_out: u64,
    pub sheet_in_a_shell: String,
}

#[derive(Default)]
pub struct DestructionList {
    series: AllSeries,
    records: usize,
    /// Those that need no further approval.
    going: u64,
}

impl DestructionList {
    pub fn add(&mut self, entry: Entry, vocabulary: &Vocabulary) -> Result<()> {
        let Entry { subject, number, class, schedules, created, method, decision } = entry;
        self.records += 1;
        if self.records > MAX_RECORDS {
            return Err(Error::input(format!("a destruction list has at most {MAX_RECORDS} records"))
                .hint("make several, with `--schedule` or `--class`"));
        }
        self.going += u64::from(decision.is_dispose());
        let day = |at: Moment| at.local(&vocabulary.zone).date().to_string();
        // The page is filed, and a due date could betray a private one.
        let due = decision.due.map(|at| {
            if vocabulary.private_events.is_empty() { day(at) } else { vocabulary.year_of(at).to_string() }
        });
        let line = Line {
            id: subject.to_string(),
            number: number.map(String::from),
            created: created.map(day),
            due,
            state: if decision.roles.is_empty() { "no one".into() } else { decision.roles.join(", ") },
            remark: if method == "destroy" { String::new() } else { method_in_words(method).into() },
        };
        self.series.add(Item { schedules, class, method, people: decision.roles.clone(), line }, vocabulary);
        Ok(())
    }

    /// Also returns its series, without their records.
    pub fn page(self, heading: Heading) -> Result<(String, Vec<Outline>)> {
        #[derive(Serialize)]
        struct Page {
            #[serde(flatten)]
            heading: Heading,
            summary: Summary,
            going: u64,
        }
        let summary = self.series.summary();
        let series = summary.outline();
        Ok((super::render("destruction_list.html", Page { heading, summary, going: self.going })?, series))
    }
}
