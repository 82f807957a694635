//! Which of a sheet's columns are read, and as what.

use super::other_columns::{self, Looks};
use crate::base::names::folded;
use crate::base::period::Unit;
use crate::base::table::{Row, Table};
use crate::base::{Error, Result, did_you_mean, quoted};
use crate::schedule::cells::{COLUMNS, Cells, REQUIRED, is_among};
use crate::schedule::timing::Trigger;

/// The columns that only a publisher's sheet has. Each may be named more than once.
const FURTHER: [&str; 6] = ["instruction", "years", "months", "days", "remarks", "unit"];
/// Those that have the publisher's instruction, in the order in which they are quoted.
const WORDING: [&str; 10] =
    ["instruction", "trigger", "cutoff", "period", "unit", "years", "months", "days", "action", "remarks"];

/// How to read a sheet. Each pair starts with the name of a column of `schedule.csv`, or of a further one.
#[derive(Default)]
pub struct Mapping {
    /// Each column, with the sheet's heading for it.
    pub columns: Vec<(String, String)>,
    /// Each column, with its value wherever the sheet has none.
    pub defaults: Vec<(String, String)>,
    pub unit: Option<Unit>,
    /// The headings of columns that do not bear on any period or action.
    pub ignored: Vec<String>,
}

/// A mapping, applied to one sheet.
pub struct Columns {
    read: Vec<(&'static str, usize)>,
    /// Those that are neither read nor ignored, each with what it looks like.
    pub others: Vec<(usize, Looks)>,
}

impl Mapping {
    pub fn check(&self) -> Result<()> {
        let all = [&COLUMNS[..], &FURTHER].concat();
        for (pairs, known) in [(&self.columns, &all[..]), (&self.defaults, &COLUMNS)] {
            if let Some((ours, _)) = pairs.iter().find(|(ours, _)| !known.contains(&ours.as_str())) {
                return Err(Error::input(format!("a schedule has no column `{ours}`"))
                    .hint(did_you_mean(ours, known)));
            }
        }
        Ok(())
    }

    /// Those by which the header is told from other rows.
    pub fn headings(&self) -> Vec<&str> {
        let unnamed = COLUMNS.into_iter().chain(["instruction"]).filter(|name| self.named(name).is_empty());
        self.columns.iter().map(|(_, theirs)| theirs.as_str()).chain(unnamed).collect()
    }

    fn named(&self, column: &str) -> Vec<&str> {
        let all =
            Vec::from_iter(self.columns.iter().filter(|(ours, _)| ours == column).map(|it| it.1.as_str()));
        if FURTHER.contains(&column) { all } else { Vec::from_iter(all.last().copied()) }
    }

    pub fn default_for(&self, column: &str) -> Option<&str> {
        self.defaults.iter().find(|(ours, _)| ours == column).map(|(_, value)| value.as_str())
    }

    pub fn columns_in(&self, table: &Table) -> Result<Columns> {
        let headings = quoted(table.header.cells.iter().filter(|heading| !heading.is_empty()));
        let hint = |name: &str| {
            format!(
                "name one of {headings} with `--column {name}=HEADING`, or give all rows one value with `--default {name}=VALUE`"
            )
        };
        let (mut read, mut ignored) = (Vec::new(), Vec::new());
        for name in COLUMNS.into_iter().chain(FURTHER) {
            for heading in self.named(name) {
                read.push((name, table.required(heading, &hint(name))?));
            }
        }
        for heading in &self.ignored {
            ignored.push(table.required(heading, &format!("`--ignore` takes one of {headings}"))?);
        }
        let is_free =
            |read: &[(&str, usize)], at: &usize| !ignored.contains(at) && read.iter().all(|it| it.1 != *at);
        // A `Unit` is more often a part of the organisation, and `Notes` are the publisher's remarks.
        for name in COLUMNS
            .into_iter()
            .chain(FURTHER)
            .filter(|it| !["unit", "wording", "reading", "notes"].contains(it))
        {
            let is_taken =
                |at: &usize| FURTHER.contains(&name) && !is_free(&read, at) || ignored.contains(at);
            let own = if self.named(name).is_empty() {
                table.column(name)?.filter(|at| !is_taken(at))
            } else {
                None
            };
            read.extend(own.map(|at| (name, at)));
        }
        let has = |names: &[&str]| read.iter().any(|(name, _)| names.contains(name));
        let is_in_other_columns = |name: &str| match name {
            "period" => has(&["instruction", "years", "months", "days"]),
            "trigger" | "action" => {
                has(&["instruction", "period"])
                    || FURTHER.iter().any(|it| !self.named(it).is_empty())
                    || !self.defaults.is_empty()
            }
            _ => false,
        };
        if let Some(name) = REQUIRED
            .into_iter()
            .find(|it| !has(&[it]) && self.default_for(it).is_none() && !is_in_other_columns(it))
        {
            let missing = Error::input(format!("there is no column `{name}`")).hint(hint(name));
            return Err(table.at(&table.header, None, missing));
        }
        let has_bare_numbers = self.unit.is_some() || has(&["years", "months", "days"]);
        let others = (0..table.header.cells.len())
            .filter(|at| is_free(&read, at) && !table.header.cell(*at).is_empty());
        let mut others =
            Vec::from_iter(others.map(|at| (at, other_columns::looks(table, at, has_bare_numbers))));
        read.extend(
            others.extract_if(.., |(_, looks)| *looks == Looks::LikeRemarks).map(|(at, _)| ("remarks", at)),
        );
        Ok(Columns { read, others })
    }

    /// Fills in the defaults, and spells the usual words as `schedule.csv` does.
    pub fn in_our_words(&self, mut cells: Cells) -> Cells {
        if is_among(cells.get("period"), &["permanent"])
            && is_among(cells.get("action"), &["", "keep", "retain"])
        {
            cells.set("action", "permanent");
        }
        for (column, value) in &self.defaults {
            if cells.get(column).is_empty() {
                cells.set(column, value);
            }
        }
        if is_among(cells.get("action"), &["delete", "dispose", "shred", "temporary"]) {
            cells.set("action", "destroy");
        }
        cells.set("trigger", event_name(cells.get("trigger")));
        if let Some(unit) = self.unit {
            cells.set("period", unit.on(cells.get("period")));
        }
        cells
    }
}

impl Columns {
    pub fn positions(&self, name: &str) -> impl Iterator<Item = usize> {
        self.read.iter().filter(move |it| it.0 == name).map(|it| it.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions(name).next().is_some()
    }

    /// The row's cells under `name` that say anything.
    pub fn texts<'a>(&self, name: &str, row: &'a Row) -> impl Iterator<Item = &'a str> {
        self.positions(name).map(|at| row.cell(at)).filter(|text| !is_among(text, &["", "n/a"]))
    }

    /// The row's cells as they stand, with all that its instruction says under `wording`.
    pub fn cells(&self, table: &Table, row: &Row) -> Cells {
        let mut cells = Cells(COLUMNS.map(|name| row.under(self.positions(name).next()).to_owned()));
        let mut positions = Vec::new();
        for at in WORDING.iter().flat_map(|name| self.positions(name)) {
            positions.extend((!positions.contains(&at) && !row.cell(at).is_empty()).then_some(at));
        }
        // A number or a code says nothing without its heading.
        let quote = |at: usize| match row.cell(at) {
            short if short.chars().count() <= 3 => format!("{}: {short}", table.header.cell(at)),
            text => text.to_owned(),
        };
        cells.set("wording", Vec::from_iter(positions.into_iter().map(quote)).join(" | "));
        cells
    }
}

/// `Final action` becomes `final_action`, which a Cedar rule can name.
pub fn event_name(trigger: &str) -> String {
    match Trigger::parse(trigger) {
        Ok(Trigger::Created) => "created".into(),
        Ok(_) if trigger.contains(' ') => folded(trigger).split_whitespace().collect::<Vec<_>>().join("_"),
        _ => trigger.to_owned(),
    }
}
