//! One schedule, and how its cells are read.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::base::calendar::Cutoff;
use crate::base::names::same_name;
use crate::base::period::{self, Period};
use crate::base::{Error, quoted};

pub const COLUMNS: [&str; 11] = [
    "id",
    "title",
    "classes",
    "trigger",
    "cutoff",
    "period",
    "action",
    "approval",
    "authority",
    "status",
    "deadline",
];
pub const REQUIRED: [&str; 4] = ["id", "trigger", "period", "action"];
/// The role that approves a `review` that names no role.
pub const REVIEWER: &str = "reviewer";

const YES: [&str; 4] = ["yes", "y", "true", "x"];
const NO: [&str; 8] = ["", "no", "n", "false", "none", "n/a", "0", "not required"];
const CREATED: [&str; 7] =
    ["created", "createdAt", "creation", "creation date", "created date", "date created", "date of creation"];
/// Words that are no events, and are often found where a trigger belongs. A record would wait for them for ever.
const NO_EVENTS: [&str; 7] =
    ["tbd", "unknown", "variable", "end of year", "year end", "end of fy", "end of fiscal year"];
const SUPERSEDED: [&str; 5] = ["superseded", "withdrawn", "rescinded", "obsolete", "retired"];

#[derive(Debug)]
pub struct Schedule {
    pub id: String,
    pub title: String,
    pub authority: String,
    pub classes: Vec<String>,
    pub status: Status,
    /// `None` if it is never due.
    pub timing: Option<Timing>,
    pub action: Action,
    /// The roles that must approve.
    pub roles: Vec<String>,
    /// Whether keeping a record past its due date is a breach.
    pub deadline: bool,
}

#[derive(Debug)]
pub struct Timing {
    pub trigger: Trigger,
    pub cutoff: Option<Cutoff>,
    pub period: Period,
}

#[derive(Debug, PartialEq)]
pub enum Trigger {
    Created,
    Event(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Active,
    /// Its due date cannot be computed, so it is never due.
    Unresolved,
    Superseded,
}

/// From the least strict to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Destroy,
    Review,
    Transfer,
    Permanent,
}

/// A row's text, by column name.
#[derive(Clone, Default)]
pub struct Cells(pub [String; COLUMNS.len()]);

/// An error, with the column that it is about.
pub type Fault = (&'static str, Error);

impl Schedule {
    pub fn parse(cells: &Cells) -> Result<Self, Fault> {
        use Status::{Active, Superseded, Unresolved};
        let active = ["", "active", "current", "in force"].map(|word| (word, Active));
        let status = cells.word(
            "status",
            [&active[..], &[(Unresolved.name(), Unresolved)], &SUPERSEDED.map(|word| (word, Superseded))]
                .concat(),
        )?;
        let action = cells.word("action", Action::ALL.map(|action| (action.name(), action)));
        // A row that is not in force may say anything.
        let action = if status == Active { action? } else { action.unwrap_or(Action::Review) };
        if cells.get("id").is_empty() && status != Unresolved {
            return Err(("id", Error::input("the row has no `id`").hint("give it one, or remove the row")));
        }
        let is_timed = status == Active && action != Action::Permanent;
        let roles = match cells.get("approval") {
            word if is_among(word, &YES) => vec![REVIEWER.into()],
            word if is_among(word, &NO) => {
                Vec::from_iter((action == Action::Review).then(|| REVIEWER.into()))
            }
            roles => list(roles),
        };
        let flags = YES.map(|word| (word, true)).into_iter().chain(NO.map(|word| (word, false)));
        Ok(Self {
            id: cells.get("id").into(),
            title: cells.get("title").into(),
            authority: cells.get("authority").into(),
            classes: list(cells.get("classes")),
            status,
            timing: is_timed.then(|| Timing::parse(cells)).transpose()?,
            action,
            roles,
            deadline: is_timed && cells.word("deadline", flags)?,
        })
    }

    pub fn has_a_fiscal_cutoff(&self) -> bool {
        self.timing.as_ref().is_some_and(|timing| timing.cutoff == Some(Cutoff::FiscalYear))
    }
}

impl Timing {
    fn parse(cells: &Cells) -> Result<Self, Fault> {
        let period = match cells.get("period") {
            "" => Err(Error::input("the row has no `period`")
                .hint("give one, or set its `status` to `unresolved` so that it is never due")),
            text => Period::parse(text).map_err(|cause| Error::input(cause).hint(period::HINT)),
        };
        let cutoffs = [Cutoff::Month, Cutoff::Quarter, Cutoff::Year, Cutoff::FiscalYear];
        let cutoffs = cutoffs.map(|cutoff| (cutoff_name(cutoff), Some(cutoff)));
        Ok(Self {
            period: period.map_err(|error| ("period", error))?,
            trigger: Trigger::parse(cells.get("trigger")).map_err(|error| ("trigger", error))?,
            cutoff: cells
                .word("cutoff", cutoffs.into_iter().chain([("", None), ("none", None), ("n/a", None)]))?,
        })
    }

    pub fn cutoff_name(&self) -> Option<&'static str> {
        self.cutoff.map(cutoff_name)
    }

    pub(super) fn dating(&self) -> String {
        let Period { months, days, time } = self.period;
        let (events, cutoff) = (self.trigger.spellings().join("/"), self.cutoff_name().unwrap_or_default());
        format!("{events},{cutoff},{months},{days},{}", time.as_millis())
    }
}

fn cutoff_name(cutoff: Cutoff) -> &'static str {
    match cutoff {
        Cutoff::Month => "month",
        Cutoff::Quarter => "quarter",
        Cutoff::Year => "year",
        Cutoff::FiscalYear => "fiscal-year",
    }
}

impl Trigger {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let name: String = text.nfkc().collect();
        let is_name = name.chars().all(|c| c.is_alphanumeric() || is_combining_mark(c) || "_- ".contains(c));
        match text {
            _ if is_among(text, &CREATED) => Ok(Self::Created),
            _ if is_name && !is_among(text, &NO) && !is_among(text, &NO_EVENTS) => Ok(Self::Event(name)),
            _ => Err(Error::input(format!("`{text:.60}` is not a trigger"))
                .hint("write `created`, or the name of an event such as `closed`")),
        }
    }

    /// A record can hold the event as the schedule spells it, or in lower case.
    pub fn spellings(&self) -> Vec<String> {
        let Self::Event(name) = self else { return Vec::new() };
        let mut spellings = vec![name.clone(), name.to_lowercase()];
        spellings.dedup();
        spellings
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Unresolved => "unresolved",
            Self::Superseded => "superseded",
        }
    }
}

impl Action {
    pub const ALL: [Self; 4] = [Self::Destroy, Self::Review, Self::Transfer, Self::Permanent];

    pub fn name(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Review => "review",
            Self::Transfer => "transfer",
            Self::Permanent => "permanent",
        }
    }
}

impl Cells {
    pub fn get(&self, column: &str) -> &str {
        COLUMNS.iter().position(|name| *name == column).map_or("", |at| &self.0[at])
    }

    pub fn set(&mut self, column: &str, text: impl Into<String>) {
        if let Some(at) = COLUMNS.iter().position(|name| *name == column) {
            self.0[at] = text.into();
        }
    }

    fn word<'a, T>(
        &self,
        column: &'static str,
        words: impl IntoIterator<Item = (&'a str, T)>,
    ) -> Result<T, Fault> {
        let (text, mut known) = (self.get(column), Vec::new());
        for (word, meaning) in words {
            if is_among(text, &[word]) {
                return Ok(meaning);
            }
            known.extend(Some(word).filter(|word| !word.is_empty()));
        }
        let error = Error::input(match text {
            "" => format!("the row has no `{column}`"),
            _ => format!("`{text:.60}` is not a known `{column}`"),
        });
        Err((column, error.hint(format!("write one of {}", quoted(known)))))
    }
}

/// Whether `text` is one of `words`. A dash counts as empty and a tick does not. Text with a `?` never matches.
pub fn is_among(text: &str, words: &[&str]) -> bool {
    let is_blank = text.chars().all(|c| "-–—".contains(c));
    words
        .iter()
        .any(|word| if word.is_empty() { is_blank } else { same_name(text, word) && !text.contains('?') })
}

fn list(text: &str) -> Vec<String> {
    text.split([',', ';', '|', '\n']).map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
}
