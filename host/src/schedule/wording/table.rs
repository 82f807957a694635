//! The wording table, in which a person explains a publisher's codes and phrases in plain English.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::meaning::Unread;
use super::words::{ANY_NUMBER, Word, joined, key, split};
use crate::base::table::{self, Table, TableFile};
use crate::base::{Error, Result};

/// The phrases that stand for an empty cell.
pub const NO_ACTION: &str = "(no action)";
pub const NO_TRIGGER: &str = "(no trigger)";

const COLUMNS: [&str; 4] = ["phrase", "means", "rows", "example"];
/// Each word of a schedule is compared with the phrases that start with it.
const MOST_LINES: usize = 10_000;

#[derive(Default)]
pub struct WordingTable {
    /// Those that are filled in, by their first word.
    lines: HashMap<String, Vec<Line>>,
    /// The file's header and rows, to write back with new lines.
    saved: Vec<Vec<String>>,
    /// Where the file has each of [`COLUMNS`].
    columns: [Option<usize>; 4],
}

struct Line {
    phrase: Vec<Word>,
    /// `None` where the person wants its rows unresolved.
    means: Option<Vec<Word>>,
}

/// A phrase that could not be read. The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Phrase {
    pub phrase: String,
    pub rows: u64,
    /// The first row that has it.
    pub example: String,
}

impl WordingTable {
    pub fn empty() -> Self {
        Self {
            saved: vec![COLUMNS.map(String::from).into()],
            columns: [0, 1, 2, 3].map(Some),
            ..Self::default()
        }
    }

    pub fn read(file: &TableFile) -> Result<Self> {
        let table = Table::open(file, &COLUMNS)?;
        let hint = "a wording table has the columns `phrase` and `means`";
        let (phrases, meanings) = (table.required("phrase", hint)?, table.required("means", hint)?);
        if table.rows.len() > MOST_LINES {
            return Err(Error::file(
                &file.path,
                format!("a wording table may have at most {MOST_LINES} lines"),
            ));
        }
        let columns = [Some(phrases), Some(meanings), table.column("rows")?, table.column("example")?];
        let saved = [&table.header].into_iter().chain(&table.rows).map(|row| row.cells.clone()).collect();
        let mut all = Self { lines: HashMap::new(), saved, columns };
        for row in &table.rows {
            table.check_width(row)?;
            all.add(row.cell(phrases), row.cell(meanings))
                .map_err(|error| table.at(row, Some(meanings), error))?;
        }
        Ok(all)
    }

    pub(super) fn add(&mut self, phrase: &str, means: &str) -> Result<()> {
        let (phrase, mut means) = (split(phrase), split(means));
        let Some(first) = phrase.first().filter(|_| !means.is_empty()) else { return Ok(()) };
        let numbers = |words: &[Word]| words.iter().filter(|it| it.is(ANY_NUMBER)).count();
        let is_only = |choices| matches!(&means[..], [word] if word.is(choices));
        if numbers(&phrase) != numbers(&means) && !is_only("unresolved|permanent") {
            return Err(Error::input("the phrase and its meaning differ in how many `#` they have").hint(
                "each `#` stands for a number: repeat it in the meaning, or write the number in the phrase",
            ));
        }
        let (is_unresolved, is_ignored) = (is_only("unresolved"), is_only("ignore"));
        means.retain(|_| !is_ignored);
        means.iter_mut().for_each(|word| word.is_explained = true);
        let (lines, means) =
            (self.lines.entry(first.text.clone()).or_default(), (!is_unresolved).then_some(means));
        let texts = |words: &Option<Vec<Word>>| words.as_ref().map(|it| key(it));
        if lines.iter().any(|it| key(&it.phrase) == key(&phrase) && texts(&it.means) != texts(&means)) {
            return Err(
                Error::input("an earlier line gives this phrase another meaning").hint("keep one of the two")
            );
        }
        lines.push(Line { phrase, means });
        Ok(())
    }

    /// Puts each phrase's meaning in its place.
    pub(super) fn explain(&self, words: &[Word]) -> Result<Vec<Word>, Unread> {
        let (mut explained, mut at) = (Vec::new(), 0);
        while let Some(word) = words.get(at) {
            let Some(line) = self.line_at(words, at) else {
                explained.push(word.clone());
                at += 1;
                continue;
            };
            let own = &words[at..at + line.phrase.len()];
            let left = || {
                Unread::because(format!("the wording table leaves `{:.200}` unresolved", joined(own, false)))
            };
            let mut numbers = own.iter().zip(&line.phrase).filter(|(_, it)| it.is(ANY_NUMBER)).map(|it| it.0);
            for word in line.means.as_ref().ok_or_else(left)? {
                explained
                    .push(if word.is(ANY_NUMBER) { numbers.next().unwrap_or(word) } else { word }.clone());
            }
            at += own.len();
        }
        Ok(explained)
    }

    /// The longest, and of those the one with the fewest `#`.
    fn line_at(&self, words: &[Word], at: usize) -> Option<&Line> {
        let (rest, is_alone) = (&words[at..], words.iter().filter(|it| !it.is_a_sign()).take(2).count() <= 1);
        let fits = |line: &&Line| {
            let is_same = |(own, its): (&Word, &Word)| {
                own.text == its.text || its.is(ANY_NUMBER) && own.number().is_some()
            };
            // The codes `A` and `US` are not the words `a` and `us`.
            let is_a_code = matches!(&line.phrase[..], [it] if it.text.len() <= 3 && !it.typed.contains(char::is_lowercase));
            let stands_as_one = is_alone
                || rest.get(1).is_some_and(|next| next.is("+"))
                || !rest[0].typed.contains(char::is_lowercase)
                    && rest
                        .get(1)
                        .is_none_or(|next| next.is_a_sign() || next.is("or|and|then|plus|retention"))
                    && (rest[0].text.len() > 1 || words[..at].last().is_some_and(Word::is_a_sign))
                || rest[0].is_a_sign();
            line.phrase.len() <= rest.len()
                && rest.iter().zip(&line.phrase).all(is_same)
                && (!is_a_code || stands_as_one)
        };
        let lines =
            [&rest[0].text, ANY_NUMBER].into_iter().filter_map(|first| self.lines.get(first)).flatten();
        lines
            .filter(fits)
            .max_by_key(|it| (it.phrase.len(), it.phrase.iter().filter(|it| !it.is(ANY_NUMBER)).count()))
    }

    /// Whether a line has just these words, and their very numbers.
    pub(super) fn has_exactly(&self, words: &[Word]) -> bool {
        let lines = words.first().and_then(|first| self.lines.get(&first.text));
        lines.into_iter().flatten().any(|line| key(&line.phrase) == key(words))
    }

    pub fn explains(&self, phrase: &str) -> bool {
        self.has_exactly(&split(phrase))
    }

    /// The file with a line for each of `phrases` that it lacks. `None` if it lacks none.
    pub fn with_lines_for(&self, phrases: &[Phrase]) -> Result<Option<Vec<u8>>> {
        let cell =
            |row: &Vec<String>| key(&split(row.get(self.columns[0].unwrap_or(0)).map_or("", String::as_str)));
        let known: HashSet<String> = self.saved.iter().skip(1).map(cell).collect();
        let width = self.saved.first().map_or(0, Vec::len);
        let line = |it: &Phrase| {
            let (mut row, cells) = (
                vec![String::new(); width],
                [&it.phrase, "", &it.rows.to_string(), &it.example].map(String::from),
            );
            self.columns
                .iter()
                .zip(cells)
                .filter_map(|(at, cell)| at.zip(Some(cell)))
                .for_each(|(at, cell)| row[at] = cell);
            row
        };
        let room = MOST_LINES.saturating_sub(self.saved.len());
        let new: Vec<_> = phrases
            .iter()
            .filter(|it| !known.contains(&key(&split(&it.phrase))))
            .take(room)
            .map(line)
            .collect();
        if new.is_empty() {
            return Ok(None);
        }
        let padded =
            |row: &Vec<String>| Vec::from_iter((0..width).map(|at| row.get(at).cloned().unwrap_or_default()));
        table::to_csv(self.saved.iter().chain(&new).map(padded)).map(Some)
    }
}
