//! From the cells of one row of a publisher's sheet to its timing and its action.

use super::mapping::{Columns, Mapping, event_name};
use super::other_columns::says_something;
use crate::base::period::Period;
use crate::base::table::{Row, Table};
use crate::schedule::cells::{Cells, is_among};
use crate::schedule::row::{Action, Schedule, Status};
use crate::schedule::timing::{CLOCK_COLUMNS, Clock, Timing, Trigger, cutoff_in};
use crate::schedule::wording::remarks::{self, Own};
use crate::schedule::wording::{
    self, Meaning, NO_ACTION, NO_TRIGGER, PartialClock, Role, Unread, WordingTable,
};

pub struct Reader<'a> {
    table: &'a Table,
    mapping: &'a Mapping,
    columns: &'a Columns,
    wording: &'a WordingTable,
    /// The columns of remarks that are in another language.
    foreign: Vec<usize>,
}

/// A row as `schedule.csv` is to have it.
#[derive(Default)]
pub struct Read {
    pub cells: Cells,
    /// Any one leaves it unresolved.
    pub doubts: Vec<Unread>,
    /// Nothing says from when it counts, so that is its creation.
    pub has_no_start: bool,
    /// As the heading of a section is.
    pub is_without_an_instruction: bool,
}

impl<'a> Reader<'a> {
    pub fn new(
        table: &'a Table,
        mapping: &'a Mapping,
        columns: &'a Columns,
        wording: &'a WordingTable,
    ) -> Self {
        // One remark can be too short to tell its language.
        let is_foreign = |at: &usize| {
            let all =
                Vec::from_iter(table.rows.iter().map(|row| row.cell(*at)).filter(|it| says_something(it)));
            2 * all.iter().filter(|it| remarks::is_english(it)).count() < all.len()
        };
        Self {
            table,
            mapping,
            columns,
            wording,
            foreign: columns.positions("remarks").filter(is_foreign).collect(),
        }
    }

    pub fn read(&self, row: &Row) -> Read {
        let own = self.columns.cells(self.table, row);
        let mut read = Read { cells: self.mapping.in_our_words(own.clone()), ..Read::default() };
        if Schedule::parse(&read.cells).is_ok_and(|it| it.status != Status::Active) {
            return read;
        }
        if own.get("wording").is_empty() && self.mapping.default_for("period").is_none() {
            read.doubts.push(Unread::because("it has no instruction"));
            return Read { is_without_an_instruction: true, ..read };
        }
        let (meaning, remarks) = self.meaning(row, &own, &mut read.doubts);
        let is_understood = read.doubts.is_empty();
        // Words that were not understood may have the action, but a code beside an empty cell does not.
        let may_have_one =
            ["instruction", "period", "action"].iter().any(|it| self.columns.texts(it, row).next().is_some());
        let action = self
            .action(&meaning)
            .map_err(|doubt| read.doubts.extend((is_understood || !may_have_one).then_some(doubt)))
            .ok();
        let is_timed = is_understood && action != Some(Action::Permanent);
        let timing = is_timed
            .then(|| self.timing(meaning, &mut read).map_err(|doubt| read.doubts.push(doubt)).ok())
            .flatten();
        match action.filter(|_| read.doubts.is_empty()) {
            Some(action) => {
                let own = timing.iter().map(|it| Own { clock: &it.first, action, table: self.wording });
                read.doubts.extend(own.flat_map(|own| self.doubts_beside(row, &remarks, own)));
                write(&mut read.cells, timing, action);
            }
            // A code would pass for an event, once someone has cleared the status.
            None if self.one(own.get("trigger"), Role::Trigger).is_err() => read.cells.set("trigger", ""),
            None => {}
        }
        read
    }

    /// What all of the row's cells say, and the remarks that they have.
    fn meaning<'r>(&self, row: &'r Row, own: &Cells, doubts: &mut Vec<Unread>) -> (Meaning, Vec<&'r str>) {
        let (mut parts, mut remarks) = (Vec::new(), Vec::new());
        let unit = self.columns.texts("unit", row).next();
        let (mut counts, mut stages) = (Vec::new(), Vec::new());
        for (name, role) in [
            ("trigger", Role::Trigger),
            ("instruction", Role::Period),
            ("period", Role::Period),
            ("action", Role::Action),
        ] {
            for (text, remark) in self.columns.texts(name, row).map(remarks::apart) {
                remarks.push(remark);
                match (text.trim(), unit) {
                    // What it keeps for is in another cell.
                    (text, _)
                        if role == Role::Action
                            && is_among(text, &["keep", "retain"])
                            && !self.wording.explains(text) =>
                    {
                        parts.extend(
                            (!is_among(own.get("period"), &["permanent"])).then(|| self.one(text, role)),
                        );
                    }
                    (text, Some(unit)) if name == "period" => {
                        counts.push(self.one(&format!("{text} {unit}"), role))
                    }
                    (text, None) if role == Role::Period && text.parse::<u32>().is_ok() => counts.push(
                        self.one(&self.mapping.unit.map_or(text.into(), |unit| unit.in_words(text)), role),
                    ),
                    (text, _) if name == "instruction" => stages.push(self.one(text, role)),
                    (text, _) => parts.push(self.one(text, role)),
                }
            }
        }
        if let Some(unit) = unit.filter(|_| self.columns.texts("period", row).next().is_none()) {
            parts.push(self.one(unit, Role::Period));
        }
        for name in ["years", "months", "days"] {
            let mut same_unit = Vec::new();
            for text in self.columns.texts(name, row) {
                // As a column of numbers is exported. `1.000` could be a thousand.
                let whole = [".0", ".00"].iter().find_map(|zeros| text.strip_suffix(zeros));
                let text = whole.filter(|it| it.parse::<u32>().is_ok()).unwrap_or(text);
                let is_a_count = text.ends_with(char::is_numeric);
                same_unit.push(
                    self.one(&if is_a_count { format!("{text} {name}") } else { text.into() }, Role::Period),
                );
            }
            counts.push(added_up(same_unit));
        }
        parts.extend(self.cutoff(own).into_iter().chain([added_up(stages)]));
        let mut known = |all: Vec<Result<Meaning, Unread>>| {
            Vec::from_iter(all.into_iter().filter_map(|it| it.map_err(|doubt| doubts.push(doubt)).ok()))
        };
        let (parts, counts) = (known(parts), known(counts));
        let whole = summed(counts).and_then(|sum| parts.into_iter().try_fold(sum, Meaning::and));
        let whole = whole.and_then(|it| self.under_its_headings(row, it));
        (whole.map_err(|doubt| doubts.push(doubt)).unwrap_or_default(), remarks)
    }

    /// A heading such as `Years after termination` is a part of each instruction below it.
    fn under_its_headings(&self, row: &Row, mut meaning: Meaning) -> Result<Meaning, Unread> {
        let columns = ["instruction", "period", "years", "months", "days"]
            .into_iter()
            .flat_map(|it| self.columns.positions(it));
        for heading in columns.filter(|at| says_something(row.cell(*at))).map(|at| self.table.header.cell(at))
        {
            let own = wording::read_heading(heading, self.wording, meaning.action.is_some());
            if meaning.action != Some(Action::Permanent) && !meaning.first.has_a_start {
                meaning = meaning.and(own?)?;
            }
        }
        Ok(meaning)
    }

    fn one(&self, text: &str, role: Role) -> Result<Meaning, Unread> {
        if text.is_empty() {
            return Ok(Meaning::default());
        }
        let mut meaning = wording::read(text, role, self.mapping.unit, self.wording)?;
        // A platform stores the event under the name that its column gives it.
        if role == Role::Trigger
            && meaning.first.cutoff.is_none()
            && meaning.first.period.is_none()
            && meaning.second.is_none()
            && meaning.action.is_none()
            && wording::read(text, role, None, &WordingTable::default()).is_ok_and(|plain| plain == meaning)
            && let Ok(named @ Trigger::Event(_)) = Trigger::parse(&event_name(text))
            && matches!(meaning.first.trigger, Some(Trigger::Event(_)))
        {
            meaning.first.trigger = Some(named);
        }
        Ok(meaning)
    }

    fn cutoff(&self, own: &Cells) -> Option<Result<Meaning, Unread>> {
        Some(match cutoff_in(own, "cutoff") {
            Ok(cutoff) => Ok(Meaning {
                first: PartialClock { cutoff: Some(cutoff?), ..PartialClock::default() },
                ..Meaning::default()
            }),
            Err(_) => self.one(own.get("cutoff"), Role::Trigger),
        })
    }

    /// What the command line says of `column`, or else the wording table's line for an empty cell.
    fn fallback(&self, column: &str, empty: &str, role: Role) -> Result<Option<Meaning>, Unread> {
        let text = self.mapping.default_for(column).or(self.wording.explains(empty).then_some(empty));
        let named = |text: &str| {
            Trigger::parse(&event_name(text)).ok().filter(|_| role == Role::Trigger && text != empty)
        };
        let as_typed = |trigger| Meaning {
            first: PartialClock { trigger: Some(trigger), ..PartialClock::default() },
            ..Meaning::default()
        };
        text.map(|text| self.one(text, role).or_else(|doubt| named(text).map(as_typed).ok_or(doubt)))
            .transpose()
    }

    fn action(&self, meaning: &Meaning) -> Result<Action, Unread> {
        if let Some(action) = meaning.action {
            return Ok(action);
        }
        let is_permanent = self.mapping.default_for("period").is_some_and(|it| is_among(it, &["permanent"]));
        let action = match meaning.first.period {
            None if is_permanent => Some(Action::Permanent),
            _ => self.fallback("action", NO_ACTION, Role::Action)?.and_then(|it| it.action),
        };
        action.ok_or(Unread { reason: "it names no action".into(), phrase: Some(NO_ACTION.into()) })
    }

    fn timing(&self, meaning: Meaning, read: &mut Read) -> Result<Timing, Unread> {
        let Meaning { first, second, is_a_sentence, .. } = meaning;
        let may_assume = is_a_sentence || second.is_some() || !self.columns.has("trigger");
        let first = self.clock(first, may_assume, read)?;
        let second = match second {
            Some((whichever, clock)) => Some((whichever, self.clock(clock, true, read)?)),
            None => {
                let mut own = read.cells.clone();
                write_clock(&mut own, CLOCK_COLUMNS[0], Some(&first));
                Timing::parse(&own).map_err(|(_, error)| Unread::because(error.message))?.second
            }
        };
        Ok(Timing { first, second })
    }

    /// With `may_assume`, a clock that has no start runs from creation.
    fn clock(&self, mut clock: PartialClock, may_assume: bool, read: &mut Read) -> Result<Clock, Unread> {
        let is_stated = clock.has_a_start || clock.cutoff.is_some();
        let by_default =
            |column| self.mapping.default_for(column).map(|_| self.mapping.in_our_words(Cells::default()));
        if clock.period.is_none() && !clock.needs_no_period {
            let text = by_default("period").map(|cells| cells.get("period").to_owned());
            clock.period = Some(
                Period::parse(&text.ok_or(Unread::because("it names no period"))?)
                    .map_err(Unread::because)?,
            );
        }
        if clock.follows_the_cutoff && !is_stated {
            clock.trigger = Some(Trigger::Event("cutoff".into()));
        } else if !clock.has_a_start {
            match self.fallback("trigger", NO_TRIGGER, Role::Trigger)? {
                Some(Meaning { first, .. }) => {
                    (clock.trigger, clock.cutoff) = (first.trigger, clock.cutoff.or(first.cutoff))
                }
                None if may_assume => read.has_no_start |= !is_stated,
                None => {
                    return Err(Unread {
                        reason: "it names no trigger".into(),
                        phrase: Some(NO_TRIGGER.into()),
                    });
                }
            }
        }
        if let Some(cells) =
            by_default("cutoff").filter(|_| clock.cutoff.is_none() && self.cutoff_is_open(read))
        {
            clock.cutoff =
                cutoff_in(&cells, "cutoff").map_err(|(_, error)| Unread::because(error.message))?;
        }
        let clock = Clock {
            trigger: clock.trigger.unwrap_or(Trigger::Created),
            cutoff: clock.cutoff,
            period: clock.period.unwrap_or_default(),
        };
        if clock.period == Period::default() && clock.trigger == Trigger::Created && !is_stated {
            return Err(Unread::because(
                "its period is 0 and it names no trigger, so the 0 may stand for \"none\"",
            ));
        }
        Ok(clock)
    }

    /// A cell that says `none` is not empty, and so takes no default.
    fn cutoff_is_open(&self, read: &Read) -> bool {
        !is_among(read.cells.get("cutoff"), &["none", "n/a"])
    }

    /// What the row has besides its instruction, and that could change it.
    fn doubts_beside(&self, row: &Row, remarks: &[&str], own: Own) -> Vec<Unread> {
        let in_columns =
            self.columns.positions("remarks").filter(|at| says_something(row.cell(*at))).map(|at| {
                if self.foreign.contains(&at) {
                    own.check_foreign(row.cell(at))
                } else {
                    own.check(row.cell(at))
                }
            });
        let in_remarks = remarks.iter().map(|text| own.check_note(text)).chain(in_columns);
        let in_titles = self.columns.texts("title", row).map(|text| own.check_description(text));
        let in_others =
            self.columns.others.iter().map(|(at, looks)| match (row.cell(*at), looks.in_words()) {
                (text, Some(what)) if says_something(text) => Err(Unread::because(format!(
                    "it has `{text:.60}` under `{}`, which was not read and looks like {what}",
                    self.table.header.cell(*at)
                ))),
                (text, _) => own.check_description(text),
            });
        in_remarks.chain(in_titles).chain(in_others).filter_map(Result::err).collect()
    }
}

/// A period that is split over columns. Anything else that they say must agree.
fn summed(parts: Vec<Meaning>) -> Result<Meaning, Unread> {
    let periods = Vec::from_iter(parts.iter().filter_map(|it| it.first.period));
    let is_repeated = matches!(periods[..], [one, other, ..] if one == other && one != Period::default());
    if is_repeated {
        return Err(Unread::because("two of its columns have the same period, which may or may not add up"));
    }
    added_up(parts.into_iter().map(Ok).collect())
}

/// Columns of one kind, such as the years in the office and in storage.
fn added_up(parts: Vec<Result<Meaning, Unread>>) -> Result<Meaning, Unread> {
    let parts = parts.into_iter().collect::<Result<Vec<_>, _>>()?;
    let period = parts.iter().filter_map(|it| it.first.period).reduce(std::ops::Add::add);
    let rest = |part: Meaning| Meaning { first: PartialClock { period, ..part.first }, ..part };
    parts.into_iter().map(rest).try_fold(Meaning::default(), Meaning::and)
}

/// Leaves the sheet's own spelling wherever `schedule.csv` reads it in the same way.
fn write(cells: &mut Cells, timing: Option<Timing>, action: Action) {
    let mut in_force = cells.clone();
    in_force.set("id", "any");
    if Schedule::parse(&in_force).is_ok_and(|it| it.timing == timing && it.action == action) {
        return;
    }
    let second = timing.as_ref().and_then(|it| it.second.as_ref());
    write_clock(cells, CLOCK_COLUMNS[0], timing.as_ref().map(|it| &it.first));
    write_clock(cells, CLOCK_COLUMNS[1], second.map(|(_, clock)| clock));
    cells.set("whichever", second.map_or("", |(whichever, _)| whichever.name()));
    cells.set("action", action.name());
}

fn write_clock(cells: &mut Cells, [trigger, cutoff, period]: [&str; 3], clock: Option<&Clock>) {
    let name = |clock: &Clock| clock.trigger.spellings().into_iter().next().unwrap_or("created".into());
    cells.set(trigger, clock.map(name).unwrap_or_default());
    cells.set(cutoff, clock.and_then(Clock::cutoff_name).unwrap_or_default());
    cells.set(period, clock.map(|it| it.period.to_string()).unwrap_or_default());
}
