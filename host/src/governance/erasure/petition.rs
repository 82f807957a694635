//! A request as a person types it, or as a row of a table has it.

use jiff::ToSpan;
use jiff::tz::TimeZone;

use crate::base::table::{Row, Table, TableFile};
use crate::base::{Error, Id, Moment, Result, plain_text, spelt_as};
use crate::governance::input;
use crate::policy::Vocabulary;
use crate::record::subject::{names_one_of, telling};

const COLUMNS: [&str; 5] = ["subject", "also", "reason", "received", "deadline"];
/// Each takes a few queries and transactions of its own.
const MOST_ROWS: usize = 10_000;

/// What is typed for one request, or for all the rows that leave a cell empty.
#[derive(Clone, Default)]
pub struct Typed {
    /// All stand for one person.
    pub subjects: Vec<String>,
    pub reason: Option<String>,
    pub received: Option<String>,
    pub deadline: Option<String>,
}

pub struct Petition {
    /// Every value that the typed ones could mean.
    pub subjects: Vec<Id>,
    pub reason: String,
    pub received: Moment,
    pub deadline: Moment,
}

impl Typed {
    pub fn checked(&self, vocabulary: &Vocabulary, now: Moment) -> Result<Petition> {
        let zone = &vocabulary.zone;
        let subjects = self.subjects.iter().map(|text| meanings(text)).collect::<Result<Vec<_>>>()?.concat();
        let reason = self.reason.as_deref().ok_or_else(|| {
            Error::input("there is no reason").hint("give `--reason`, or fill in the column `reason`")
        });
        let reason = input::reason(reason?)?;
        check_for_the_log(&reason, &subjects)?;
        let date = |what: &str, text: &Option<String>| {
            let fault = |cause| Error::input(format!("`{what}` {cause}")).hint("write it like 2031-03-04");
            text.as_deref().map(|text| vocabulary.typed_date(text.trim()).map_err(fault)).transpose()
        };
        let received = date("received", &self.received)?.unwrap_or(now);
        let deadline = date("deadline", &self.deadline)?.unwrap_or_else(|| a_month_after(received, zone));
        if received > now.max(Moment::now()) || received.is_a_placeholder(zone) {
            return Err(Error::input("`received` is no day in the past"));
        }
        if deadline < received && self.received.is_some() {
            return Err(Error::input("the deadline is before the day on which it was received"));
        }
        Ok(Petition { subjects, reason, received, deadline })
    }

    /// One for each row, with its line. These stand in for empty cells.
    pub fn for_each_row_of(&self, file: &TableFile) -> Result<Vec<(usize, Result<Self>)>> {
        let table = Table::open(file, &COLUMNS)?;
        let subject = Some(table.required("subject", "call the column that says who asks `subject`")?);
        let [also, reason, received, deadline] = [1, 2, 3, 4].map(|n| table.column(COLUMNS[n]));
        let (also, reason, received, deadline) = (also?, reason?, received?, deadline?);
        if table.rows.len() > MOST_ROWS {
            return Err(Error::file(&file.path, format!("a file may have at most {MOST_ROWS} requests"))
                .hint("split it into smaller ones"));
        }
        let one = |row: &Row| {
            table.check_width(row)?;
            [subject, also].into_iter().try_for_each(|column| table.check_id(row, column))?;
            let cell = |column| Some(row.under(column).to_owned()).filter(|text| !text.is_empty());
            Ok(Self {
                subjects: [row.under(subject).to_owned()].into_iter().chain(cell(also)).collect(),
                reason: cell(reason).or(self.reason.clone()),
                received: cell(received).or(self.received.clone()),
                deadline: cell(deadline).or(self.deadline.clone()),
            })
        };
        Ok(table.rows.iter().map(|row| (row.line, one(row))).collect())
    }
}

/// Unlike a retention period, it rounds down: a month after 31 January is the last day of February.
fn a_month_after(start: Moment, zone: &TimeZone) -> Moment {
    let end =
        start.local(zone).checked_add(1.month()).and_then(|it| zone.to_ambiguous_timestamp(it).earlier());
    end.map_or(start, |it| Moment::from_millis(it.as_millisecond()))
}

/// Bare text means each value that is spelt so, such as `42` and `"42"`. Extended JSON means just one.
pub fn meanings(text: &str) -> Result<Vec<Id>> {
    if text.trim().is_empty() {
        return Err(Error::input("the subject is empty"));
    }
    let exact = Id::readings(text).into_iter().next().filter(|_| Id::is_exact(text));
    let all = exact.map_or_else(|| spelt_as(text), |it| vec![it]);
    match all.iter().any(|it| plain_text(it.value()).is_some_and(|text| text.is_empty())) {
        true => Err(Error::input("the subject is empty")),
        false => Ok(all),
    }
}

pub fn check_for_the_log(reason: &str, subjects: &[Id]) -> Result<()> {
    match names_one_of(reason, &telling(subjects)) {
        true => Err(Error::input("the reason names the subject, and the log would keep it for ever")
            .hint("give a ticket's number instead")),
        false => Ok(()),
    }
}
