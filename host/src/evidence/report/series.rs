//! Records counted by series, for the one page that a person signs, with a line for each in the annex.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};
use crate::policy::Vocabulary;

/// What the table on the first page has room for, on Letter as on A4.
const LINES_ON_THE_COVER: usize = 30;
/// About how many letters fit in a line of the two columns that can run long.
const NAME_WIDTH: usize = 34;
const PEOPLE_WIDTH: usize = 22;
const MAX_LINE_CHARS: usize = 160;

/// Whose paperwork it is.
#[derive(Clone, Default, Serialize)]
pub struct Letterhead {
    pub organisation: Option<String>,
    /// What lets the organisation destroy records at all, such as a resolution of its board.
    pub authority: Option<String>,
}

impl Letterhead {
    /// Refuses what would push the signatures off the first page.
    pub fn line(text: &str) -> Result<String> {
        match text.trim().chars().count() {
            1..=MAX_LINE_CHARS => Ok(text.trim().to_owned()),
            _ => Err(Error::input(format!(
                "a line of the paperwork's heading has from 1 to {MAX_LINE_CHARS} characters"
            ))),
        }
    }
}

/// One record.
pub struct Item<'a> {
    pub schedules: &'a [String],
    /// Its series, where it has no schedule.
    pub class: &'a str,
    /// `destroy`, `transfer` or `redact`.
    pub method: &'a str,
    /// Those who have approved it, or still must.
    pub people: Vec<String>,
    pub line: Line,
}

/// A record's line in the annex. Its dates are days, or a year where the day is private.
#[derive(Serialize)]
pub struct Line {
    pub id: String,
    pub number: Option<String>,
    pub created: Option<String>,
    pub due: Option<String>,
    /// When it went, or whom it waits for.
    pub state: String,
    /// Whatever sets it apart from the usual record.
    pub remark: String,
}

#[derive(Default, Serialize)]
pub struct Series {
    name: String,
    title: String,
    authority: String,
    /// The first and the last day on which a record was made. `None` if any lacks that date.
    created: Option<[String; 2]>,
    due: Option<[String; 2]>,
    methods: BTreeMap<&'static str, u64>,
    people: BTreeSet<String>,
    /// How many of its records have no `people`.
    without_people: u64,
    lines: Vec<Line>,
}

#[derive(Default)]
pub struct AllSeries(BTreeMap<(String, String, String), Series>);

/// As a page has them.
#[derive(Serialize)]
pub struct Summary {
    series: Vec<Series>,
    /// How many of them the first page has room for.
    on_the_cover: usize,
    records: usize,
    records_off_the_cover: usize,
}

pub fn method_in_words(method: &str) -> &'static str {
    match method {
        "transfer" => "Archived, then deleted",
        "redact" => "Some fields erased",
        _ => "Deleted",
    }
}

/// The titles and the authorities of the schedules `ids`.
pub fn described(ids: &[String], vocabulary: &Vocabulary) -> [String; 2] {
    let rows = Vec::from_iter(ids.iter().filter_map(|id| vocabulary.schedules.as_ref()?.get(id)));
    let joined = |texts: Vec<&str>| Vec::from_iter(texts.into_iter().filter(|it| !it.is_empty())).join("; ");
    [
        joined(rows.iter().map(|it| &*it.title).collect()),
        joined(rows.iter().map(|it| &*it.authority).collect()),
    ]
}

impl AllSeries {
    /// `vocabulary` is that of the bundle which decided it.
    pub fn add(&mut self, item: Item, vocabulary: &Vocabulary) {
        let name = if item.schedules.is_empty() { item.class.to_owned() } else { item.schedules.join(", ") };
        let [title, authority] = described(item.schedules, vocabulary);
        let series = self.0.entry((name.clone(), title.clone(), authority.clone()));
        let series = series.or_insert_with(|| Series { name, title, authority, ..Series::default() });
        *series.methods.entry(method_in_words(item.method)).or_default() += 1;
        series.without_people += u64::from(item.people.is_empty());
        series.people.extend(item.people);
        series.lines.push(item.line);
    }

    pub fn summary(self) -> Summary {
        let mut series = Vec::from_iter(self.0.into_values());
        for it in &mut series {
            it.lines.sort_by(|a, b| (&a.number, &a.id).cmp(&(&b.number, &b.id)));
            it.created = range(&it.lines, |line| &line.created);
            it.due = range(&it.lines, |line| &line.due);
        }
        let mut lines = 0;
        let on_the_cover = series.iter().take_while(|it| {
            lines += it.printed_lines();
            lines <= LINES_ON_THE_COVER
        });
        let (on_the_cover, count) =
            (on_the_cover.count(), |all: &[Series]| all.iter().map(|it| it.lines.len()).sum());
        Summary {
            on_the_cover,
            records: count(&series),
            records_off_the_cover: count(&series[on_the_cover..]),
            series,
        }
    }
}

/// A series without its records.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    pub name: String,
    pub title: String,
    pub records: usize,
    /// The roles that must still approve some of them.
    pub roles: Vec<String>,
}

impl Summary {
    pub fn outline(&self) -> Vec<Outline> {
        let one = |it: &Series| Outline {
            name: it.name.clone(),
            title: it.title.clone(),
            records: it.lines.len(),
            roles: it.people.iter().cloned().collect(),
        };
        self.series.iter().map(one).collect()
    }
}

impl Series {
    /// At most, with one for the space around it.
    fn printed_lines(&self) -> usize {
        // Letters outside ASCII can be twice as wide.
        let lines = |text: &str, width| {
            text.chars().map(|c| 1 + usize::from(!c.is_ascii())).sum::<usize>().div_ceil(width)
        };
        let name =
            lines(&format!("{} {}", self.name, self.title), NAME_WIDTH) + lines(&self.authority, NAME_WIDTH);
        let people = self.people.iter().map(|it| lines(it, PEOPLE_WIDTH)).sum::<usize>()
            + usize::from(self.without_people > 0);
        1 + name.max(people).max(2 * self.methods.len())
    }
}

fn range(lines: &[Line], date: fn(&Line) -> &Option<String>) -> Option<[String; 2]> {
    let all = lines.iter().map(|line| date(line).as_ref()).collect::<Option<Vec<_>>>()?;
    Some([(*all.iter().min()?).clone(), (*all.iter().max()?).clone()])
}
