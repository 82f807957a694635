//! What a period is counted from: creation, the end of a year, or an event in the publisher's words.

use super::length::{UNITS, length, number};
use super::meaning::{PartialClock, Unread};
use super::words::{Cursor, Word, joined};
use crate::base::calendar::Cutoff;
use crate::schedule::timing::Trigger;

pub const DESTROY_VERBS: &str = "destroy|shred|delete|discard|purge|erase|dispose|recycle";
pub const KEEP_VERBS: &str = "retain|keep|hold|maintain|preserve|store";

const CREATION: &str = "creation|created|createdat|created at|creation date|created date|date created|made|\
    record creation|record created|record is created|record was created|records are created|records were created|\
    it is created|it was created|it was made|creation of the record|creation of record|created or received|\
    received or created|creation or receipt|record|document";
const CUTOFFS: [(&str, Cutoff); 4] = [
    ("fiscal year|financial year|fy", Cutoff::FiscalYear),
    ("calendar year", Cutoff::Year),
    ("quarter|calendar quarter", Cutoff::Quarter),
    ("month|calendar month", Cutoff::Month),
];
/// They would hide a condition, a second period or an action in the name of an event.
const NO_PART_OF_AN_EVENT: &str = "if|unless|except|provided|providing|but|however|otherwise|until|while|whichever|\
    subject to|in accordance|as long as|minimum|maximum|at least|later|earlier|sooner|greater|shorter|see|refer|per|\
    permanent|permanently|perm|indefinite|indefinitely|forever|perpetuity|never|retain|retained|keep|kept|preserve|retention|\
    archive|archives|archival|archivist|historical|appraise|appraisal required|for appraisal|for review|offer|send|forward|\
    move|consult|contact the|microfilm|varies|variable|various|tbd|tba|unknown|none|n / a|to be|not applicable|\
    further notice|deposit with|donate|return to|screen|sampling|without|pending|with approval|excluding|decade|current|\
    fiscal|calendar|fy|financial year|years|yrs|yr|months|mos|weeks|days|hours";
/// Each year is one of several kinds, and a wrong guess would be early.
const UNSURE_YEARS: &str = "year|year created|year record created|current|current year|end of year|end of the year|year end|year ends|close of year|\
    end of current year|end of the current year|annually|federal fiscal year|end of federal fiscal year|\
    end of the federal fiscal year";
/// Any other word of up to four letters is taken for a code.
const SHORT_WORDS: &str = "end|use|pay|left|paid|sold|sale|exit|loss|hire|sent|done|used|test|exam|vote|move|lost|void|\
    quit|dead|died|born|shut|read|seen|open|met|won|due";
/// Where an event is all the time for which something lasts, it is the end of that time.
const LIFETIMES: &str = "useful life|life of|lifetime of|duration of|term of";
const MOST_WORDS: usize = 16;

/// Takes the words up to the next part of the instruction.
pub fn phrase<'a>(words: &mut Cursor<'a>) -> &'a [Word] {
    let all = words.0.len();
    words.take_until(|mut rest| {
        let starts_a_line = rest.0.len() < all
            && rest.0[0].gap == Some('\n')
            && rest.0[0].typed.starts_with(char::is_uppercase);
        let ends_anyway = |it: Cursor| {
            it.sees(";|.|:|(|)|-|+|plus|then|thereafter|whichever|after which|at which|transfer to|minimum")
                || it.sees(DESTROY_VERBS)
        };
        let (is_after_a_pause, is_after_a_word) = (rest.take(","), rest.take("and|or"));
        let opens_a_part = rest.sees("until|for|when|but|age|life of")
            || number(&mut rest.clone()).is_some()
            || rest.sees(KEEP_VERBS)
            || length(&mut rest.clone()).is_some();
        let is_an_action = is_after_a_pause && !is_after_a_word && rest.sees("review|transfer|permanent");
        starts_a_line
            || ends_anyway(rest)
            || (is_after_a_pause || is_after_a_word) && (opens_a_part || is_an_action || rest.is_done())
    })
}

/// `is_a_whole_cell` where a column has nothing but triggers, so that no action can follow. An error with no phrase
/// is about the whole instruction.
pub fn start(phrase: &[Word], is_a_whole_cell: bool) -> Result<PartialClock, Option<Unread>> {
    let mut words = Cursor(phrase);
    words.take("the|a|an");
    let clock = PartialClock { has_a_start: true, ..PartialClock::default() };
    let is_all = |mut words: Cursor, choices| words.take(choices) && words.is_done();
    if is_all(words, "cutoff|cut off") {
        return Ok(PartialClock { follows_the_cutoff: true, ..PartialClock::default() });
    }
    if let Some(cutoff) = cutoff(&mut words) {
        if words.is_done() {
            return Ok(PartialClock { cutoff: Some(cutoff), ..clock });
        }
        if is_all(
            words,
            "to which they relate|to which it relates|to which the records relate|to which the records pertain",
        ) {
            return Ok(PartialClock { cutoff: Some(cutoff), ..clock });
        }
        let is_a_participle = words.0[0].text.ends_with("ed");
        let inner = if words.take("in which|during which|of") || is_a_participle {
            start(words.0, false)?
        } else {
            return Err(None);
        };
        return inner.and(PartialClock { cutoff: Some(cutoff), ..clock }).map_err(|_| None);
    }
    let mut year = words;
    if year.take(UNSURE_YEARS) && (year.is_done() || year.sees("in which|of")) {
        let phrase = joined(words.skip(words.0.len() - year.0.len()), false);
        return Err(Some(Unread::phrase(phrase, "does not say which kind of year")));
    }
    words.take("date of|date of the");
    if is_all(words, CREATION) {
        return Ok(PartialClock { trigger: Some(Trigger::Created), ..clock });
    }
    if let Some(code) = code(words.0) {
        return Err(Some(code));
    }
    let name = event_name(words.0, is_a_whole_cell).ok_or(None)?;
    let name = match words {
        _ if words.sees(LIFETIMES) => format!("end_of_{name}"),
        _ if is_all(words, "active|in force|in effect|valid") => format!("no_longer_{name}"),
        _ => name,
    };
    Ok(PartialClock { trigger: Some(Trigger::parse(&name).map_err(|_| None)?), ..clock })
}

pub fn is_a_lifetime(mut words: Cursor) -> bool {
    words.take("the");
    words.sees(LIFETIMES)
}

/// Moves past `end of the fiscal year` or `fiscal year close`, and nothing else.
fn cutoff(words: &mut Cursor) -> Option<Cutoff> {
    let mut rest = *words;
    let is_after_its_end = rest.take("end of|close of");
    let is_the_current_one = rest.sees("current|the current");
    rest.take_all("the|each|current|state");
    let (_, cutoff) = CUTOFFS.into_iter().find(|(names, _)| rest.take(names))?;
    let is_its_end = rest.take("end|ends|close|closes") || is_after_its_end;
    (is_its_end
        || is_the_current_one
        || rest.sees("of creation")
        || matches!(cutoff, Cutoff::Year | Cutoff::FiscalYear))
    .then(|| *words = rest)
    .map(|()| cutoff)
}

/// The first word that is a publisher's abbreviation, where the phrase has nothing else.
pub fn code(phrase: &[Word]) -> Option<Unread> {
    let is_a_code = |word: &&Word| {
        let is_of_latin_letters = word.text.bytes().all(|it| it.is_ascii_lowercase());
        is_of_latin_letters && word.text.len() <= 4 && !word.is_explained && !word.is(SHORT_WORDS)
    };
    let mut words = phrase.iter().filter(|it| !it.is_a_sign() && !it.is("or|and") && it.number().is_none());
    let first = words.clone().next().filter(|_| words.all(|it| is_a_code(&it)))?;
    let is_alone = phrase.len() == 1 || phrase.iter().any(|it| it.is_a_sign() || it.is("or|and"));
    is_alone.then(|| Unread::phrase(first.typed.clone(), "may be a code of the publisher's"))
}

/// `Superseded/Obsolete` gives `superseded_or_obsolete`.
fn event_name(phrase: &[Word], is_a_whole_cell: bool) -> Option<String> {
    let words = Cursor(phrase);
    let last_comma = phrase.iter().rposition(|it| it.is(","));
    let is_one_list = last_comma.is_none_or(|at| Cursor(&phrase[at..]).has("or|and"));
    // In `3 years after closure review`, a comma may be missing.
    let may_end_in_an_action = match phrase {
        [.., before, last] => last.is("review|transfer") && !before.is("or|/|of|last|next|final|annual"),
        _ => false,
    };
    let (mut rest, mut name) = (words, Vec::new());
    while let Some(word) = rest.0.first() {
        let mut ahead = rest;
        let is_an_age = if ahead.take("age|age of") {
            number(&mut ahead).is_some()
        } else {
            number(&mut ahead).is_some()
                && ahead.take("years of age|st birthday|nd birthday|rd birthday|th birthday")
        };
        let count = match word {
            _ if is_an_age => rest.0.len() - ahead.0.len(),
            _ if rest.sees("no longer") => 2,
            _ if word.is(",|/") => 1,
            _ if word.is_a_sign()
                || word.is("longer|two|three|four|five|six|seven|ten|twelve|twenty")
                || word.text.starts_with(char::is_numeric) =>
            {
                return None;
            }
            _ if rest.sees(NO_PART_OF_AN_EVENT) || length(&mut rest.clone()).is_some() => return None,
            _ => 1,
        };
        name.extend(
            rest.skip(count)
                .iter()
                .filter(|it| !it.is(","))
                .map(|it| if it.is("/") { "or" } else { &it.text }),
        );
    }
    // `academic year` is an event, but `the following year` moves the start.
    let moves_the_start =
        words.positions().any(|mut it| it.take("following|next|subsequent|second|third") && it.sees(UNITS));
    let is_plain = is_one_list && !moves_the_start && (is_a_whole_cell || !may_end_in_an_action);
    let is_loose = |word: &Word| word.is("or|and|/|,|the") || word.is("of") && !words.has("disposed of");
    let is_whole =
        phrase.first().zip(phrase.last()).is_some_and(|(first, last)| !is_loose(first) && !is_loose(last));
    (is_plain && is_whole && name.len() <= MOST_WORDS)
        .then(|| name.join("_").replace("_th_birthday", "th_birthday").replace("_st_birthday", "st_birthday"))
}

/// Whether `phrase` says no more than where a record is sent.
pub fn is_a_place(phrase: &[Word]) -> bool {
    let is_plain =
        |word: &Word| word.is(",") || !word.is_a_sign() && !word.text.starts_with(char::is_numeric);
    let conditions = "if|not|unless|except|provided|but|otherwise|or|only|copy|copies|sample|samples|selected|until|destruction|disposal";
    !phrase.is_empty()
        && phrase.iter().all(is_plain)
        && !Cursor(phrase).has(conditions)
        && !Cursor(phrase).has(UNITS)
}
