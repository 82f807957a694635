//! From someone's spreadsheet to a `schedule.csv`. No row is dropped, and none is guessed at.

mod edition;
mod mapping;
mod nara;
mod neighbours;
mod other_columns;
mod reader;
pub mod rows;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

pub use super::wording::{Phrase, WordingTable};
pub use edition::{Change, ChangeKind, Comparison};
pub use mapping::Mapping;

use super::cells::{COLUMNS, Cells};
use super::row::{Action, Schedule, Status};
use super::wording::{Unread, is_a_footnote_sign, key, remarks, split};
use crate::base::names::same_name;
use crate::base::table::{self, Table, TableFile};
use crate::base::{Error, Result};
use reader::{Read, Reader};

/// Far more than any publisher has. Each takes a kilobyte or two while it is compared.
const MOST_ROWS: usize = 50_000;

/// What the bundle that is to have the schedule has already.
pub struct Target<'a> {
    pub path: &'a Path,
    pub fiscal_year_start: Option<(i8, i8)>,
}

#[derive(Default, Serialize)]
pub struct Imported {
    pub rows: u64,
    pub computable: u64,
    pub permanent: u64,
    pub superseded: u64,
    /// The events that the computable rows wait for.
    pub events: BTreeSet<String>,
    /// The computable rows that name no trigger, and so count from creation.
    pub from_creation: u64,
    /// On how many rows that are in force each sign of a footnote is.
    pub footnotes: BTreeMap<char, u64>,
    /// The sheet's columns that were not read.
    pub left_out: Vec<String>,
    #[serde(skip)]
    pub unresolved: Vec<Unresolved>,
    /// The commonest first.
    #[serde(skip)]
    pub phrases: Vec<Phrase>,
    /// One for each column that was not read, and looks as if it should be.
    #[serde(skip)]
    pub warnings: Vec<Error>,
    /// `None` where there was no earlier file. An error where it cannot be read.
    #[serde(skip)]
    pub comparison: Option<Result<Comparison>>,
    #[serde(skip)]
    pub has_a_fiscal_cutoff: bool,
    #[serde(skip)]
    pub csv: Vec<u8>,
}

#[derive(Serialize)]
pub struct Unresolved {
    pub line: usize,
    pub id: String,
    pub reason: String,
    pub hint: Option<String>,
}

pub fn import(
    file: &TableFile,
    mapping: &Mapping,
    wording: &WordingTable,
    target: &Target,
) -> Result<Imported> {
    mapping.check()?;
    let naras = nara::COLUMNS.into_iter().filter(|_| mapping.columns.is_empty());
    let table = Table::open(file, &Vec::from_iter(mapping.headings().into_iter().chain(naras)))?;
    if table.rows.len() > MOST_ROWS {
        return Err(Error::file(&file.path, format!("a schedule may have at most {MOST_ROWS} rows")));
    }
    let mut imported = Imported::default();
    let (mut all, id_column) = imported.read(&table, mapping, wording)?;
    for row in &table.rows {
        table.check_width(row)?;
        table.check_id(row, id_column)?;
    }
    neighbours::add_doubts(&table, &mut all);
    for row in table.above.iter().filter(|row| remarks::may_set_a_rule(&row.cells.join(" "))) {
        let error = Error::input("this text above the table may set a rule, and was not read");
        imported.warnings.push(table.at(
            row,
            None,
            error.hint("give what it says of all rows with `--default`"),
        ));
    }
    let mut rows = Vec::from_iter(all.iter_mut().map(settled));
    let is_itself = same_file(&file.path, target.path);
    if target.path.exists() {
        let compared = |earlier| edition::carry_over(earlier, &mut rows);
        imported.comparison = Some(if is_itself {
            Ok(Comparison::default())
        } else {
            edition::rows_in(target.path).map(compared)
        });
    }
    for (number, cells) in rows.iter_mut().enumerate() {
        let own = all.get(number).zip(table.rows.get(number)).map(|(read, row)| (read, row.line));
        imported.count(cells, own, target);
    }
    imported.phrases =
        phrases(all.iter().zip(&rows).filter(|(_, cells)| cells.get("status") == Status::Unresolved.name()));
    let header = Cells(COLUMNS.map(String::from));
    Ok(Imported { csv: table::to_csv([&header].into_iter().chain(&rows).map(|row| &row.0))?, ..imported })
}

fn same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

impl Imported {
    /// Also returns the column of the ids.
    fn read(
        &mut self,
        table: &Table,
        mapping: &Mapping,
        wording: &WordingTable,
    ) -> Result<(Vec<Read>, Option<usize>)> {
        let as_it_is = |cells| Read { cells: mapping.in_our_words(cells), ..Read::default() };
        let other_than = |read: &[&str]| {
            let is_other = |name: &&String| !name.is_empty() && !read.iter().any(|it| same_name(name, it));
            table.header.cells.iter().filter(is_other).cloned().collect()
        };
        if mapping.columns.is_empty() && table.column(nara::ID)?.is_some() {
            self.left_out = other_than(&nara::COLUMNS);
            return Ok((
                table.rows.iter().map(nara::reader(table)?).map(as_it_is).collect(),
                table.column(nara::ID)?,
            ));
        }
        // A file that an import wrote has been read already, and may have been corrected since.
        if mapping.columns.is_empty()
            && table.column("reading")?.is_some()
            && table.column("status")?.is_some()
        {
            self.left_out = other_than(&COLUMNS);
            let marked = |mut cells: Cells| {
                if edition::is_set_by_hand(&cells) {
                    cells.set("reading", edition::BY_HAND);
                }
                as_it_is(cells)
            };
            return Ok((edition::rows_of(table)?.into_iter().map(marked).collect(), table.column("id")?));
        }
        let columns = mapping.columns_in(table)?;
        for (at, looks) in &columns.others {
            let heading = table.header.cell(*at);
            self.left_out.push(heading.to_owned());
            self.warnings.extend(looks.in_words().map(|what| {
                Error::input(format!("the column `{heading}` was not read, but looks like {what}"))
                    .hint("the rows that use it are unresolved until you read it with `--column`, or pass over it with `--ignore`")
            }));
        }
        let reader = Reader::new(table, mapping, &columns, wording);
        Ok((table.rows.iter().map(|row| reader.read(row)).collect(), columns.positions("id").next()))
    }

    /// Also gives the row its `reading`. `own` is how it was read, with its line, unless only the earlier file has it.
    fn count(&mut self, cells: &mut Cells, own: Option<(&Read, usize)>, target: &Target) {
        let Ok(schedule) = Schedule::parse(cells) else { return };
        let is_by_hand = cells.get("reading") == edition::BY_HAND;
        let doubts = own.iter().filter(|_| !is_by_hand).flat_map(|(read, _)| &read.doubts);
        let reason = Vec::from_iter(doubts.map(|it| it.reason.as_str())).join("; ");
        let sentence = schedule.sentence();
        let more = match schedule.example(target.fiscal_year_start) {
            None if !reason.is_empty() => Some(format!("Why: {}.", reason.replace('`', "\""))),
            None => cells.get("reading").strip_prefix(&sentence).map(|why| why.trim().to_owned()),
            example => example,
        };
        let reading = format!(
            "{}{sentence} {}",
            if is_by_hand { edition::BY_HAND } else { "" },
            more.unwrap_or_default()
        );
        cells.set("reading", reading.trim_end());
        let Some((read, line)) = own else { return };
        self.rows += 1;
        self.events.extend(schedule.clocks().filter_map(|it| it.trigger.spellings().into_iter().next()));
        self.has_a_fiscal_cutoff |= schedule.fiscal_cutoff().is_some();
        match (schedule.status, schedule.action) {
            (Status::Unresolved, _) => {
                let reason = if reason.is_empty() { "its `status` is `unresolved`".into() } else { reason };
                let hint = read
                    .doubts
                    .iter()
                    .any(|it| it.phrase.is_some())
                    .then(|| "explain it in a wording table".into());
                self.unresolved.push(Unresolved { line, id: schedule.id, reason, hint });
            }
            (Status::Superseded, _) => self.superseded += 1,
            (Status::Active, Action::Permanent) => self.permanent += 1,
            (Status::Active, _) => {
                self.computable += 1;
                self.from_creation += u64::from(read.has_no_start && !is_by_hand);
                let signs =
                    BTreeSet::from_iter(cells.get("wording").nfc().filter(|c| is_a_footnote_sign(*c)));
                signs.into_iter().for_each(|sign| *self.footnotes.entry(sign).or_default() += 1);
            }
        }
    }
}

/// The row's cells, which `schedule.csv` can always read.
fn settled(read: &mut Read) -> Cells {
    if let Some((_, error)) = Schedule::parse(&read.cells).err().filter(|_| read.doubts.is_empty()) {
        read.doubts.push(Unread::because(error.message));
    }
    let mut cells = read.cells.clone();
    if !read.doubts.is_empty() {
        cells.set("status", Status::Unresolved.name());
    }
    cells
}

fn phrases<'a>(unresolved: impl Iterator<Item = (&'a Read, &'a Cells)>) -> Vec<Phrase> {
    let (mut all, mut positions) = (Vec::<Phrase>::new(), HashMap::new());
    for (read, cells) in unresolved {
        for phrase in BTreeSet::from_iter(read.doubts.iter().filter_map(|it| it.phrase.as_ref())) {
            let at = *positions.entry(key(&split(phrase))).or_insert(all.len());
            let example = || format!("{}: {:.250}", cells.get("id"), cells.get("wording"));
            all.extend((at == all.len()).then(|| Phrase {
                phrase: phrase.clone(),
                rows: 0,
                example: example(),
            }));
            all[at].rows += 1;
        }
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.rows));
    all
}
