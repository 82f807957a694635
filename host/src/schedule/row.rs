//! One schedule, and how its cells are read.

use super::cells::{Cells, Fault, NO, YES, is_among};
use super::timing::{CLOCK_COLUMNS, Clock, Timing};
use crate::base::Error;
use crate::base::calendar::Cutoff;

/// The role that approves a `review` that names no role.
pub const REVIEWER: &str = "reviewer";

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

    /// The column that has it, if any.
    pub fn fiscal_cutoff(&self) -> Option<&'static str> {
        let fiscal = self.clocks().position(|clock| clock.cutoff == Some(Cutoff::FiscalYear))?;
        Some(CLOCK_COLUMNS[fiscal][1])
    }

    pub fn clocks(&self) -> impl Iterator<Item = &Clock> {
        self.timing.iter().flat_map(Timing::clocks)
    }

    /// Each spelling of the events that start its clocks.
    pub fn events(&self) -> impl Iterator<Item = String> {
        self.clocks().flat_map(|clock| clock.trigger.spellings())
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

pub fn list(text: &str) -> Vec<String> {
    text.split([',', ';', '|', '\n']).map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
}
