//! The queue as a spreadsheet: written for reviewers, and read back with their decisions.

use std::io::{self, Write};
use std::path::Path;

use jiff::tz::TimeZone;

use super::check_code::listed_at;
use super::queue::Waiting;
use super::reply::{Reply, ReviewAnswer};
use crate::base::names::folded;
use crate::base::table::{self, Row, Table};
use crate::base::{Error, Id, Moment, Result};

const DECISION: &str = "decision";
const REASON: &str = "reason";
const ASK_AGAIN: &str = "ask again";
const ID: &str = "id";
const COLLECTION: &str = "collection";
const CHECK: &str = "check";
/// Keeps a list of 100,000 rows small enough to be read back.
const MAX_CELL_CHARS: usize = 250;

pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    pub fn new(mut file: W, separator: u8, fields: &[String]) -> io::Result<Self> {
        // Without the mark, Excel reads the file in the system's code page.
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
        let known = [COLLECTION, ID, "number", "class", "schedule", "due", "days waiting", "roles", "why"];
        let fields = fields.iter().map(|path| shown(&format!("field {path}")));
        let answer = [DECISION, REASON, ASK_AGAIN, CHECK].map(String::from);
        writer.write_record(known.map(String::from).into_iter().chain(fields).chain(answer))?;
        Ok(Self(writer))
    }

    pub fn add(&mut self, waiting: &Waiting, zone: &TimeZone) -> io::Result<()> {
        let id = exact(&waiting.subject.id);
        let about = [
            waiting.registration_number.as_deref().unwrap_or_default(),
            &waiting.class,
            &waiting.schedules.join(", "),
            &waiting.decision.due.map(|due| due.local(zone).date().to_string()).unwrap_or_default(),
            &waiting.waiting_days.to_string(),
            &waiting.decision.roles.join(", "),
            &waiting.decision.reason,
        ];
        let about = about.into_iter().chain(waiting.fields.iter().map(String::as_str)).map(shown);
        let answer = ["", "", "", &waiting.check].map(String::from);
        Ok(self
            .0
            .write_record([shown(&waiting.subject.collection), id].into_iter().chain(about).chain(answer))?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// As Extended JSON an id starts with `{` or `"`, so that `007` and `1.10` are not taken for numbers. A
/// separator in its text is escaped, so that no part of it can start a cell.
fn exact(id: &Id) -> String {
    let json = id.exact().replace(';', "\\u003b");
    let mut parts = json.split(',');
    let first = parts.next().unwrap_or_default().to_owned();
    parts
        .fold(first, |all, part| all + if part.starts_with(['"', '{', '[']) { "," } else { "\\u002c" } + part)
}

/// One line that is no formula, even where a spreadsheet splits it at another separator.
fn shown(text: &str) -> String {
    let mut line: String =
        text.trim().chars().take(MAX_CELL_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    line.extend(text.trim().chars().nth(MAX_CELL_CHARS).map(|_| '…'));
    let part = |part: &str| {
        let words = part.trim_start_matches([' ', '"']);
        format!("{}{}", &part[..part.len() - words.len()], table::escaped(words))
    };
    line.split_inclusive([';', ',']).map(part).collect()
}

/// What the command line says of every row.
pub struct Given {
    /// For a list on which no decision is filled in. Otherwise it picks the rows that agree with it.
    pub verdict: Option<ReviewAnswer>,
    pub reason: Option<String>,
    pub until: Option<Moment>,
}

pub struct List {
    pub replies: Vec<Reply>,
    /// Each with the id that it has, if any.
    pub bad_rows: Vec<(usize, String, Error)>,
    /// The rows with no decision, or with another than the given one.
    pub left_alone: u64,
}

pub fn read(path: &Path, sheet: Option<&str>, given: &Given, zone: &TimeZone) -> Result<List> {
    let table = Table::open(path, sheet, &[ID, DECISION, REASON, ASK_AGAIN, CHECK])?;
    let hint = "start from a list that `dispono review list --csv FILE` wrote, and keep that column";
    let (ids, checks) = (table.required(ID, hint)?, table.required(CHECK, hint)?);
    let decisions = table.required(DECISION, hint)?;
    let (reasons, dates) = (table.column(REASON)?, table.column(ASK_AGAIN)?);
    let collections = table.column(COLLECTION)?;
    let is_blank = table.rows.iter().all(|row| row.cell(decisions).is_empty());
    let approves_all = is_blank && given.verdict == Some(ReviewAnswer::Approve);
    if approves_all && table::is_a_workbook(path) {
        return Err(Error::file(path, "a workbook can hide rows, so it is not approved as a whole")
            .hint(format!("fill in its column `{DECISION}`")));
    }
    let reply = |row: &Row| {
        table.check_width(row)?;
        let verdict = if is_blank { given.verdict } else { verdict(row.cell(decisions))? };
        let Some(verdict) = verdict else { return Ok(None) };
        table.check_id(row, Some(ids))?;
        if listed_at(row.cell(checks)).is_none() {
            return Err(Error::input(format!("its `{CHECK}` is not as it was exported"))
                .hint("export the list again"));
        }
        let filled = |column| Some(row.under(column)).filter(|cell| !cell.is_empty());
        if approves_all && filled(reasons).is_some() {
            return Err(Error::input(format!(
                "it has a `{REASON}`, which may be an objection, but no `{DECISION}`"
            )));
        }
        let reason = filled(reasons).map(super::reason).transpose()?.or(given.reason.clone());
        let until = filled(dates).map(|date| ask_again(date, zone)).transpose()?;
        let until = match verdict {
            ReviewAnswer::Reject if reason.is_none() || until.or(given.until).is_none() => {
                return Err(Error::input(format!(
                    "a rejection needs a `{REASON}` and a date under `{ASK_AGAIN}`"
                )));
            }
            ReviewAnswer::Reject => until.or(given.until),
            ReviewAnswer::Approve if until.is_some() => {
                return Err(Error::input(format!("it is approved, but has a date under `{ASK_AGAIN}`"))
                    .hint("clear one of the two"));
            }
            ReviewAnswer::Approve => None,
        };
        let (id, check) = (row.cell(ids).to_owned(), Some(row.cell(checks).to_owned()));
        Ok(Some(Reply {
            line: Some(row.line),
            collection: filled(collections).map(String::from),
            id,
            verdict,
            reason,
            until,
            check,
        }))
    };
    let mut list = List { replies: Vec::new(), bad_rows: Vec::new(), left_alone: 0 };
    for row in &table.rows {
        match reply(row) {
            Ok(Some(reply)) if given.verdict.is_none_or(|verdict| verdict == reply.verdict) => {
                list.replies.push(reply)
            }
            Ok(_) => list.left_alone += 1,
            Err(cause) => list.bad_rows.push((row.line, row.cell(ids).to_owned(), cause)),
        }
    }
    Ok(list)
}

fn verdict(cell: &str) -> Result<Option<ReviewAnswer>> {
    match folded(cell).as_str() {
        "" => Ok(None),
        "approve" | "approved" | "yes" => Ok(Some(ReviewAnswer::Approve)),
        "reject" | "rejected" | "no" => Ok(Some(ReviewAnswer::Reject)),
        _ => Err(Error::input(format!("`{cell:.40}` is no decision"))
            .hint("write `approve` or `reject`, or nothing")),
    }
}

pub fn ask_again(typed: &str, zone: &TimeZone) -> Result<Moment> {
    let cause = match Moment::typed(typed, zone) {
        Ok(date) if date > Moment::now() => return Ok(date),
        Ok(_) => "is not in the future".into(),
        Err(cause) => cause,
    };
    Err(Error::input(format!("the date `{typed:.40}` {cause}"))
        .hint("write the day on which to ask again, like `2031-03-31`"))
}
