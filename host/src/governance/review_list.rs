//! The queue as a spreadsheet, for reviewers to fill in.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::queue::Waiting;
use crate::base::{Id, table};

pub const DECISION: &str = "decision";
pub const REASON: &str = "reason";
pub const ASK_AGAIN: &str = "ask again";
pub const ID: &str = "id";
pub const NUMBER: &str = "number";
pub const SCHEDULE: &str = "schedule";
pub const COLLECTION: &str = "collection";
pub const CHECK: &str = "check";
/// Keeps a list of 100,000 rows small enough to be read back.
const MAX_CELL_CHARS: usize = 250;

pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    pub fn new(mut file: W, separator: u8, fields: &[String]) -> io::Result<Self> {
        // Without the mark, Excel reads the file in the system's code page.
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
        let known = [COLLECTION, ID, NUMBER, "class", SCHEDULE, "due", "days waiting", "roles", "why"];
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
