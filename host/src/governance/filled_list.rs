//! A review list as it comes back: the decisions on its rows, and those that are given for all of them.

use super::check_code::listed_at;
use super::reply::{Reply, ReviewAnswer};
use super::review_list::{ASK_AGAIN, CHECK, COLLECTION, DECISION, ID, NUMBER, REASON, SCHEDULE};
use crate::base::calendar::Calendar;
use crate::base::names::{folded, letters, nearly_same};
use crate::base::period::Period;
use crate::base::table::{self, Row, Table, TableFile};
use crate::base::{Error, Id, Moment, Result};
use crate::policy::Vocabulary;

/// What the command line says of every row.
pub struct Given {
    /// For a list on which no decision is filled in. Otherwise it picks the rows that agree with it.
    pub verdict: Option<ReviewAnswer>,
    /// For the rows that have no decision, beside those that have one.
    pub others: Option<ReviewAnswer>,
    pub reason: Option<String>,
    pub until: Option<Moment>,
    pub except: Exceptions,
    /// Whether an id needs its collection before it.
    pub names_collections: bool,
}

/// The rows to which the answer for the whole list does not apply.
#[derive(Clone, Default)]
pub struct Exceptions {
    /// Ids or registration numbers.
    pub records: Vec<String>,
    pub schedules: Vec<String>,
}

#[derive(Default)]
pub struct List {
    pub replies: Vec<Reply>,
    /// Each with the id that it has, if any.
    pub bad_rows: Vec<(usize, String, Error)>,
    /// The rows with no decision or with another than the given one, and the exceptions.
    pub left_alone: u64,
    /// The rows whose records someone seems to want kept, but that get no answer: each with its line and its id.
    pub objections: Vec<(usize, String)>,
}

struct Sheet<'a> {
    table: Table,
    given: &'a Given,
    vocabulary: &'a Vocabulary,
    ids: usize,
    checks: usize,
    decisions: usize,
    reasons: Option<usize>,
    dates: Option<usize>,
    collections: Option<usize>,
    /// Columns that someone has added for their comments.
    remarks: Vec<usize>,
}

pub fn read(file: &TableFile, given: &Given, vocabulary: &Vocabulary) -> Result<List> {
    let table = Table::open(file, &[ID, DECISION, REASON, ASK_AGAIN, CHECK])?;
    let hint = "start from a list that `dispono review list --csv FILE` wrote, and keep that column";
    let (ids, checks, decisions) =
        (table.required(ID, hint)?, table.required(CHECK, hint)?, table.required(DECISION, hint)?);
    let (reasons, dates, collections) =
        (table.column(REASON)?, table.column(ASK_AGAIN)?, table.column(COLLECTION)?);
    let is_blank = table.rows.iter().all(|row| row.cell(decisions).is_empty());
    let for_the_rest = given.others.or(given.verdict.filter(|_| is_blank));
    if for_the_rest.is_some_and(|it| !it.keeps()) && table::is_a_workbook(&file.path) {
        return Err(Error::file(&file.path, "a workbook can hide rows, so it is not approved as a whole")
            .hint(format!("fill in its column `{DECISION}`, or save it as CSV")));
    }
    let is_for_remarks = |at: &usize| {
        ["comment", "note", "remark", "objection"].iter().any(|it| nearly_same(table.header.cell(*at), it))
    };
    let remarks = (0..table.header.cells.len()).filter(is_for_remarks).collect();
    let sheet =
        Sheet { table, given, vocabulary, ids, checks, decisions, reasons, dates, collections, remarks };
    let mut list = List::default();
    for (row, is_excepted) in sheet.table.rows.iter().zip(sheet.exceptions()?) {
        let reply = sheet.reply(row, for_the_rest, is_excepted);
        let is_approved = verdict(row.cell(decisions)).is_ok_and(|it| it == Some(ReviewAnswer::Approve));
        let has_words =
            !is_approved && [Some(decisions), reasons, dates].iter().any(|it| !row.under(*it).is_empty());
        let is_left_out_of_an_approval =
            is_excepted && !for_the_rest.or(given.verdict).is_some_and(ReviewAnswer::keeps);
        if reply.as_ref().map_or(true, |it| it.is_none() && (has_words || is_left_out_of_an_approval)) {
            let id = row.cell(ids);
            let named =
                collections.filter(|_| given.names_collections).map(|at| format!("{}/{id}", row.cell(at)));
            list.objections.push((row.line, named.unwrap_or(id.to_owned())));
        }
        match reply {
            Ok(Some(reply)) => list.replies.push(reply),
            Ok(None) => list.left_alone += 1,
            Err(cause) => list.bad_rows.push((row.line, row.cell(ids).to_owned(), cause)),
        }
    }
    Ok(list)
}

impl Sheet<'_> {
    fn reply(
        &self,
        row: &Row,
        for_the_rest: Option<ReviewAnswer>,
        is_excepted: bool,
    ) -> Result<Option<Reply>> {
        self.table.check_width(row)?;
        let (own, given) = (verdict(row.cell(self.decisions))?, self.given);
        let Some(mut verdict) = own.or(for_the_rest).or(given.verdict.filter(|_| is_excepted)) else {
            return Ok(None);
        };
        let is_wanted = given.verdict.is_none_or(|it| it == verdict);

        if is_excepted && is_wanted {
            verdict = match (verdict.keeps(), given.until) {
                (false, Some(_)) => ReviewAnswer::Reject,
                _ => return Ok(None),
            };
        }
        self.table.check_id(row, Some(self.ids))?;
        if listed_at(row.cell(self.checks)).is_none() {
            return Err(Error::input(format!("its `{CHECK}` is not as it was exported"))
                .hint("export the list again"));
        }
        let filled = |column| Some(row.under(column)).filter(|cell| !cell.is_empty());
        let remarks = [self.reasons, self.dates].into_iter().flatten().chain(self.remarks.iter().copied());
        if let Some(at) =
            { remarks }.find(|at| !row.cell(*at).is_empty()).filter(|_| own.is_none() && !verdict.keeps())
        {
            let heading = self.table.header.cell(at);
            return Err(Error::input(format!(
                "it has a `{heading}`, which may be an objection, but no `{DECISION}`"
            )));
        }
        let reason = filled(self.reasons).map(super::reason).transpose()?.or(given.reason.clone());
        let date = filled(self.dates).map(|date| ask_again(date, self.vocabulary)).transpose()?;
        let (until, what) = (date.or(given.until).filter(|_| verdict.needs_a_date()), verdict.noun());
        if verdict.needs_a_date() && (reason.is_none() || until.is_none()) {
            return Err(Error::input(format!("{what} needs a `{REASON}` and a date under `{ASK_AGAIN}`")));
        }
        if verdict == ReviewAnswer::Permanent && reason.is_none() {
            return Err(Error::input(format!("{what} needs a `{REASON}`")));
        }
        if !verdict.needs_a_date() && date.is_some() {
            let what = if verdict == ReviewAnswer::Approve { "approved" } else { "decided for good" };
            return Err(Error::input(format!("it is {what}, but has a date under `{ASK_AGAIN}`"))
                .hint("clear one of the two"));
        }
        let (id, check) = (row.cell(self.ids).to_owned(), Some(row.cell(self.checks).to_owned()));
        let collection = filled(self.collections).map(String::from);
        Ok(is_wanted.then_some(Reply { line: Some(row.line), collection, id, verdict, reason, until, check }))
    }

    /// Whether each row is one. An exception that names no row stops everything, since it may be misspelt.
    fn exceptions(&self) -> Result<Vec<bool>> {
        let (rows, Exceptions { records, schedules }) = (&self.table.rows, &self.given.except);
        let mut all = vec![false; rows.len()];
        if records.is_empty() && schedules.is_empty() {
            return Ok(all);
        }
        let (numbers, series) = (self.table.column(NUMBER)?, self.table.column(SCHEDULE)?);
        let classes = self.table.column("class")?;
        let ids = Vec::from_iter(rows.iter().map(|row| Id::readings(row.cell(self.ids)).into_iter().next()));
        let mut except = |what: &str, text: &str, is_meant: &dyn Fn(usize, &Row) -> bool| {
            let meant =
                Vec::from_iter(rows.iter().enumerate().filter(|(at, row)| is_meant(*at, row)).map(|it| it.0));
            meant.iter().for_each(|at| all[*at] = true);
            let unknown =
                || Error::input(format!("the list has no {what} `{text}`")).hint("nothing was recorded");
            meant.first().map(drop).ok_or_else(unknown)
        };
        for text in records {
            let in_a_collection = text.split_once('/').map(|(name, id)| (name, Id::readings(id)));
            let readings = Id::readings(text);
            except("record", text, &|at, row| {
                let is_among = |readings: &[Id]| ids[at].as_ref().is_some_and(|id| readings.contains(id));
                is_among(&readings)
                    || !text.is_empty() && row.under(numbers) == text
                    || in_a_collection
                        .as_ref()
                        .is_some_and(|(name, it)| row.under(self.collections) == *name && is_among(it))
            })?;
        }
        for id in schedules {
            let is_under = |cell: &str| cell.split(", ").chain([cell]).any(|it| folded(it) == folded(id));
            except("schedule", id, &|_, row| {
                is_under(Some(row.under(series)).filter(|it| !it.is_empty()).unwrap_or(row.under(classes)))
            })?;
        }
        Ok(all)
    }
}

fn verdict(cell: &str) -> Result<Option<ReviewAnswer>> {
    Ok(Some(match folded(cell).as_str() {
        "" => return Ok(None),
        "approve" | "approved" | "yes" => ReviewAnswer::Approve,
        "reject" | "rejected" | "no" => ReviewAnswer::Reject,
        "extend" | "extended" => ReviewAnswer::Extend,
        "transfer" | "transferred" => ReviewAnswer::Transfer,
        _ if ["permanent", "keeppermanently"].contains(&letters(cell).as_str()) && !cell.contains('?') => {
            ReviewAnswer::Permanent
        }
        _ => {
            return Err(Error::input(format!("`{cell:.40}` is no decision"))
                .hint("write `approve`, `reject`, `extend`, `transfer` or `permanent`, or nothing"));
        }
    }))
}

/// A date, or a period from the end of today, so that a list gives the same date all day.
pub fn ask_again(typed: &str, vocabulary: &Vocabulary) -> Result<Moment> {
    let after_today = |period| {
        let (zone, tomorrow) =
            (&vocabulary.zone, Moment::now().local(&vocabulary.zone).date().tomorrow().ok()?);
        let calendar = Calendar { zone: zone.clone(), fiscal_year_start: None };
        Some(calendar.due(Moment::parse(&tomorrow.to_string(), zone).ok()?, None, period))
    };
    let period = Period::parse(typed).ok().filter(|it| *it != Period::default()).and_then(after_today);
    let cause = match period.map_or_else(|| vocabulary.typed_date(typed), Ok) {
        Ok(date) if date > Moment::now() => return Ok(date),
        Ok(_) => "is not in the future".into(),
        Err(cause) => cause,
    };
    Err(Error::input(format!("the date `{typed:.40}` {cause}"))
        .hint("write the day on which to ask again, like `2031-03-31`, or a period, like `2 years`"))
}
