//! A new edition beside the `schedule.csv` that it replaces: what has changed, and what people had filled in.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use serde::Serialize;

use crate::base::Result;
use crate::base::names::folded;
use crate::base::period::Period;
use crate::base::table::{Table, TableFile};
use crate::schedule::cells::{COLUMNS, Cells};
use crate::schedule::row::{Schedule, Status, list};
use crate::schedule::timing::{CLOCK_COLUMNS, Clock};
use crate::schedule::wording::split;

/// Starts the `reading` of a row whose period or action a person has changed.
pub const BY_HAND: &str = "Set by hand. ";

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Change {
    pub id: String,
    pub change: ChangeKind,
    /// In sentences. Empty where the edition lacks the row.
    pub old: String,
    pub new: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Some of its records may go sooner, or with less care.
    Shorter,
    Changed,
    Removed,
    Added,
    /// The publisher's words or title are new, and are read as before.
    Reworded,
    /// It was unresolved, and the same words are now understood.
    Settled,
}

#[derive(Default)]
pub struct Comparison {
    pub changes: Vec<Change>,
    /// The rows that keep classes, approvers, notes or a period that a person gave them.
    pub kept: u64,
    /// Whether anything of the earlier file would be lost, other than rows that were waiting to be understood.
    pub replaces_something: bool,
}

/// The rows of a `schedule.csv`, even if some are wrong.
pub fn rows_of(table: &Table) -> Result<Vec<Cells>> {
    table.required("id", "a `schedule.csv` has one")?;
    let notes = ["notes", "note", "comments", "comment", "description"]
        .iter()
        .find_map(|name| table.column(name).transpose());
    let notes = notes.transpose()?;
    let columns = COLUMNS
        .iter()
        .map(|name| if *name == "notes" { Ok(notes) } else { table.column(name) })
        .collect::<Result<Vec<_>>>()?;
    Ok(table
        .rows
        .iter()
        .map(|row| Cells(std::array::from_fn(|n| row.under(columns[n]).to_owned())))
        .collect())
}

pub fn rows_in(path: &Path) -> Result<Vec<Cells>> {
    rows_of(&Table::open(&TableFile::at(path), &COLUMNS)?)
}

/// Whether a person has changed the period or the action since the row was imported.
pub fn is_set_by_hand(cells: &Cells) -> bool {
    let reading = cells.get("reading");
    !reading.is_empty() && !reading.starts_with(&sentence(cells))
}

/// Gives `rows` what people had filled in on the `earlier` ones. A row that is gone stays, withdrawn, for those of
/// its classes that no other has: without a schedule, their records would go by their own dates.
pub fn carry_over(earlier: Vec<Cells>, rows: &mut Vec<Cells>) -> Comparison {
    let key = |cells: &Cells| match cells.get("id") {
        "" => format!("\n{}\n{}", cells.get("title"), cells.get("wording")),
        id => folded(id),
    };
    let mut positions = HashMap::<_, VecDeque<_>>::new();
    rows.iter().enumerate().for_each(|(at, row)| positions.entry(key(row)).or_default().push_back(at));
    let listed: HashSet<String> =
        rows.iter().flat_map(|row| list(row.get("classes"))).map(|it| folded(&it)).collect();
    let (mut comparison, mut added) = (Comparison::default(), vec![true; rows.len()]);
    for old in earlier {
        let own_classes =
            Vec::from_iter(list(old.get("classes")).into_iter().filter(|it| !listed.contains(&folded(it))));
        let Some(at) = positions.get_mut(&key(&old)).and_then(VecDeque::pop_front) else {
            let was_withdrawn = Schedule::parse(&old).is_ok_and(|it| it.status == Status::Superseded);
            if !was_withdrawn || own_classes.is_empty() {
                comparison.note(ChangeKind::Removed, Some(&old), None);
            }
            if !own_classes.is_empty() && !old.get("id").is_empty() {
                let mut withdrawn = old;
                withdrawn.set("status", "withdrawn");
                withdrawn.set("classes", own_classes.join(", "));
                withdrawn.set("reading", "");
                rows.push(withdrawn);
            }
            continue;
        };
        let (imported, new) = (rows[at].clone(), &mut rows[at]);
        added[at] = false;
        keep_what_was_filled_in(&old, new, own_classes);
        comparison.kept += u64::from(*new != imported);
        match kind_of_change(&old, new) {
            Some(kind) => comparison.note(kind, Some(&old), Some(new)),
            None => {
                comparison.replaces_something |= COLUMNS
                    .iter()
                    .any(|it| !["wording", "reading"].contains(it) && old.get(it) != new.get(it))
                    && !is_unresolved(&old)
            }
        }
    }
    rows.iter()
        .zip(added)
        .filter(|it| it.1)
        .for_each(|(row, _)| comparison.note(ChangeKind::Added, None, Some(row)));
    comparison.changes.sort_by_key(|it| it.change);
    comparison
}

fn keep_what_was_filled_in(old: &Cells, new: &mut Cells, own_classes: Vec<String>) {
    if !own_classes.is_empty() {
        let all = [list(new.get("classes")), own_classes].concat();
        new.set(
            "classes",
            if all == list(old.get("classes")) { old.get("classes").to_owned() } else { all.join(", ") },
        );
    }
    // Letter case and punctuation do not make them other words.
    let words = |cells: &Cells| {
        Vec::from_iter(
            split(cells.get("wording")).into_iter().map(|it| it.text).filter(|it| !",;.:|".contains(it)),
        )
    };
    let is_same = words(old) == words(new);
    let filled =
        ["approval", "notes"].into_iter().chain(["authority", "deadline"].into_iter().filter(|_| is_same));
    for column in Vec::from_iter(filled.filter(|column| new.get(column).is_empty())) {
        new.set(column, old.get(column));
    }
    if is_same && is_set_by_hand(old) {
        for column in CLOCK_COLUMNS.as_flattened().iter().chain(&["whichever", "action", "status"]) {
            new.set(column, old.get(column));
        }
        new.set("reading", BY_HAND);
    }
}

fn kind_of_change(old: &Cells, new: &Cells) -> Option<ChangeKind> {
    let differs = |column| old.get(column) != new.get(column) && !old.get(column).is_empty();
    let (Ok(before), Ok(after)) = (Schedule::parse(old), Schedule::parse(new)) else {
        return Some(ChangeKind::Changed);
    };
    if before.sentence() == after.sentence() {
        return (differs("wording") || differs("title")).then_some(ChangeKind::Reworded);
    }
    let is_no_shorter = |(old, new): (&Clock, &Clock)| {
        let days = |it: Period| (it.months, it.days, it.time);
        let (was, is) = (days(old.period), days(new.period));
        old.trigger == new.trigger
            && old.cutoff.is_none_or(|it| Some(it) == new.cutoff)
            && was.0 <= is.0
            && was.1 <= is.1
            && was.2 <= is.2
    };
    Some(match (&before.timing, &after.timing) {
        _ if before.status == Status::Unresolved
            && !differs("wording")
            && !is_set_by_hand(old)
            && !old.get("wording").is_empty() =>
        {
            ChangeKind::Settled
        }
        (_, None) => ChangeKind::Changed,
        (Some(was), Some(is))
            if before.action <= after.action
                && was.second.as_ref().map(|it| it.0) == is.second.as_ref().map(|it| it.0)
                && was.clocks().zip(is.clocks()).all(is_no_shorter) =>
        {
            ChangeKind::Changed
        }
        _ => ChangeKind::Shorter,
    })
}

fn is_unresolved(cells: &Cells) -> bool {
    Schedule::parse(cells).is_ok_and(|it| it.status == Status::Unresolved) && !cells.get("wording").is_empty()
}

fn sentence(cells: &Cells) -> String {
    Schedule::parse(cells)
        .map_or_else(|(_, error)| format!("It cannot be read: {error}."), |it| it.sentence())
}

impl Comparison {
    fn note(&mut self, change: ChangeKind, old: Option<&Cells>, new: Option<&Cells>) {
        let id = new.or(old).map(|it| it.get("id").to_owned()).unwrap_or_default();
        let in_words = |cells: Option<&Cells>| match cells {
            Some(cells) if change == ChangeKind::Reworded => {
                format!("{}: {}", cells.get("title"), cells.get("wording"))
            }
            Some(cells) if is_set_by_hand(cells) => format!("{BY_HAND}{}", sentence(cells)),
            _ => cells.map(sentence).unwrap_or_default(),
        };
        self.replaces_something |= change != ChangeKind::Settled;
        self.changes.push(Change { id, change, old: in_words(old), new: in_words(new) });
    }
}
