//! Whether a remark may change a row's period or action. A remark is never read for what it does say.

use super::length::{UNITS, length, number};
use super::meaning::Unread;
use super::start::{DESTROY_VERBS, KEEP_VERBS, phrase, start};
use super::table::WordingTable;
use super::words::{Cursor, Word, joined, split};
use crate::base::period::Period;
use crate::schedule::row::Action;
use crate::schedule::timing::{Clock, Trigger};

/// In an instruction, they start a remark.
const LABELS: [&str; 6] = ["note:", "notes:", "caution:", "see:", "see also", "exception:"];

const KEPT: &str = "retained|retains|kept|held|maintained|preserved|retention|destroyed|destruction|disposed|disposal|deleted|\
    minimum|at least";
const WITHOUT_END: &str = "permanent|permanently|indefinite|indefinitely|forever|for ever|perpetuity|whichever|∞|perm|\
    enduring";
/// Each stops a destruction, or moves or lengthens a period, whatever else is said.
const WARNINGS: &str = "not shred|suspended|freeze|moratorium|litigation hold|legal hold|be audited|requires approval|see note|\
    see footnote|cut off|cutoff|clock|trigger|retention begins|retention starts|period begins|period starts|run from|runs from|\
    plus current|birthday|decade|be preserved";
/// Beside a period, they make it an addition.
const ADDITIONS: &str =
    "additional|add|more|further|extra|then|storage|offsite|off site|records center|records centre";
/// A remark of a few words is a part of the instruction, if it starts with one of the first or has one of the second.
const TERSE: [&str; 2] = [
    "from|after|following|post|on|upon|plus|then|until|event|longer|life of|as long as|while|double|sample|rescinded|withdrawn|\
    superseded by|obsolete|retain|keep|hold",
    "fiscal year|calendar year|fy",
];
const MOST_TERSE_WORDS: usize = 7;
const CONDITIONS: &str = "until|unless|except|but|longer|as long as|life of|lifetime|provided|beyond|extend|extended|pending|\
    prior to|before destruction|before destroying|before disposal|before disposition|same retention";
const AGAINST_DESTRUCTION: &str = "archive|archives|archival|archivist|historical|historic|appraisal|not destroy|\
    not be destroyed|never destroy|not delete|not dispose|no destruction";
/// They allow what the row does not ask for.
const PERMISSIONS: &str = "may be retained|may retain|may be kept|may keep|may be filed|may be maintained|may extend|\
    longer retention is authorized";
const ENGLISH: &str = "restricted|public|essential|the|of|to|for|and|or|is|are|be|by|with|from|at|on|if|not|this|these|may|must|see|includes|include|\
    record|records|file|files|copy|copies|confidential|vital|paper|electronic|original|cfr|usc|only|formerly|n / a|none";

/// It bounds the work on one sentence.
const MOST_WORDS: usize = 400;
const MAY_CHANGE: &str = "is a remark that may change the period or the action";

/// What a remark is compared with.
#[derive(Clone, Copy)]
pub struct Own<'a> {
    pub clock: &'a Clock,
    pub action: Action,
    pub table: &'a WordingTable,
}

/// A cell's instruction, and the remark that follows it.
pub fn apart(text: &str) -> (&str, &str) {
    let lower = text.to_ascii_lowercase();
    let starts_a_word = |at: &usize| !lower[..*at].ends_with(char::is_alphanumeric);
    let starts =
        LABELS.iter().filter_map(|label| lower.match_indices(label).map(|it| it.0).find(starts_a_word));
    text.split_at(starts.min().unwrap_or(text.len()))
}

pub fn is_english(text: &str) -> bool {
    let words = split(text);
    [ENGLISH, KEEP_VERBS, KEPT, UNITS].iter().any(|it| Cursor(&words).has(it))
}

impl Own<'_> {
    pub fn check(self, text: &str) -> Result<(), Unread> {
        self.each_sentence(text, MAY_CHANGE, |words| self.may_change(words))
    }

    /// A note inside the instruction is there to qualify it, so any period in it counts.
    pub fn check_note(self, text: &str) -> Result<(), Unread> {
        Own { clock: &Clock { period: Period::default(), ..self.clock.clone() }, ..self }.check(text)
    }

    /// Nothing can be said of a remark in another language, until a person has looked at it.
    pub fn check_foreign(self, text: &str) -> Result<(), Unread> {
        self.each_sentence(text, "is a remark that was not understood", |words| {
            !words.0.iter().all(|it| it.is_explained || it.is_a_sign()) || self.may_change(words)
        })
    }

    /// A title or a description has all kinds of words, so only a period with a verb counts.
    pub fn check_description(self, text: &str) -> Result<(), Unread> {
        self.each_sentence(text, MAY_CHANGE, |words| {
            let has_a_verb =
                [KEEP_VERBS, DESTROY_VERBS, "retained|kept|destroyed|retention :"].iter().any(|it| words.has(it));
            let is_a_duty = words.has("not destroy|be kept until|be retained until|keep until|retain until|archival value|be offered to|( permanent )");
            is_a_duty || has_a_verb && (self.has_another_period(words) || words.has("permanently|indefinitely"))
        })
    }

    fn each_sentence(
        self,
        text: &str,
        cause: &str,
        is_in_doubt: impl Fn(Cursor) -> bool,
    ) -> Result<(), Unread> {
        let all = split(text);
        if self.table.explain(&all)?.is_empty() {
            return Ok(());
        }
        for sentence in sentences(&all) {
            if sentence.len() > MOST_WORDS || is_in_doubt(Cursor(&self.table.explain(sentence)?)) {
                return Err(Unread::phrase(joined(sentence, false), cause));
            }
        }
        Ok(())
    }

    fn may_change(self, mut words: Cursor) -> bool {
        words.take("archives note|note|caution");
        let has_no_catch = !words.has("but|however|unless|except|if|;");
        if has_no_catch && words.has("exceeds|exceed") && words.has("minimum") && !words.has(WITHOUT_END) {
            return false;
        }
        let is_about_keeping = [KEEP_VERBS, DESTROY_VERBS, KEPT].iter().any(|it| words.has(it));
        let is_optional =
            words.has(PERMISSIONS) && !words.has("must|shall|require|requires|required|unless|except");
        // The meaning of a code, such as `life of asset`, sets no condition.
        let sets_one = |(at, rest): (usize, Cursor)| {
            rest.sees(CONDITIONS)
                && !rest.0[0].is_explained
                && !words.0[..at].last().is_some_and(|it| it.is("no"))
        };
        let has_a_condition = words.positions().enumerate().any(sets_one)
            && !is_optional
            && (is_about_keeping || words.has("audit|audits|audited"));
        let is_sent = words.positions().any(|rest| rest.sees("transfer|transferred|offer") && rest.has("to"));
        let is_not_for_archives =
            has_no_catch && words.has("not archival|no archival|not subject to archival");
        let is_saved = self.action == Action::Destroy
            && !is_not_for_archives
            && (is_sent || words.has(AGAINST_DESTRUCTION));
        let is_an_interval = !is_about_keeping && words.has("every|intervals|interval|updated");
        let is_an_addition =
            words.has(ADDITIONS) && words.positions().any(|mut rest| length(&mut rest).is_some());
        [WITHOUT_END, WARNINGS].iter().any(|it| words.has(it))
            || has_a_condition
            || is_saved
            || is_an_addition
            || !is_an_interval && self.has_another_period(words)
            || is_a_terse_instruction(words)
    }

    /// Whether it names a period that is longer than the row's, or that runs from something else.
    fn has_another_period(self, words: Cursor) -> bool {
        let mut positions = words.positions().enumerate();
        positions.any(|(at, mut rest)| {
            let is_a_number =
                |it: Cursor| it.0.first().is_some_and(|word| word.text.starts_with(char::is_numeric));
            let near = Cursor(&rest.0[..rest.0.len().min(3)]);
            let is_added = rest.take("+|plus");
            match length(&mut rest) {
                Some(_) if rest.sees("basis") => false,
                Some(it) => {
                    let has_our_start = match rest.take("after|from|following|past|beyond") {
                        true => self.is_its_start(phrase(&mut rest)),
                        false => !rest.sees("of age|old|+|plus"),
                    };
                    let is_ours = has_our_start && (!is_added || self.ends_in_its_start(&words.0[..at]));
                    let is_kept_on = words.0[..at].last().is_some_and(|it| it.is("after"))
                        && !words.has(DESTROY_VERBS)
                        && !words.has("destroyed");
                    is_kept_on
                        || !is_ours
                        || !self.covers(it.period)
                        || it.cutoff.is_some_and(|it| Some(it) != self.clock.cutoff)
                }
                None if is_added && is_a_number(rest) => {
                    let years = number(&mut rest)
                        .map(|it| Period { months: 12 * i64::from(it), ..Period::default() });
                    !self.covers(years) || !self.ends_in_its_start(&words.0[..at]) || rest.sees("+")
                }
                // Such as `4-7 years`, `3 full years` and `age 21`.
                None => is_a_number(near) && near.has(UNITS) || rest.take("age|age of") && is_a_number(rest),
            }
        })
    }

    fn covers(self, period: Option<Period>) -> bool {
        let own = self.clock.period;
        // No month has under 28 days.
        period.is_some_and(|it| {
            it.months <= own.months
                && it.days <= own.days + 28 * (own.months - it.months)
                && it.time <= own.time
        })
    }

    fn is_its_start(self, words: &[Word]) -> bool {
        start(words, false).is_ok_and(|it| {
            it.trigger.unwrap_or(Trigger::Created) == self.clock.trigger
                && it.cutoff.is_none_or(|it| Some(it) == self.clock.cutoff)
        })
    }

    /// For the `AC` of `AC+4`, as the wording table explains it.
    fn ends_in_its_start(self, words: &[Word]) -> bool {
        let count = words.iter().rev().take_while(|it| it.is_explained).count();
        count > 0 && self.is_its_start(&words[words.len() - count..])
    }
}

/// Such as `From termination`, `Deeds: 12` and `P`.
fn is_a_terse_instruction(words: Cursor) -> bool {
    let spelt = Vec::from_iter(words.0.iter().filter(|it| !it.is_a_sign()));
    let is_a_count = |word: &&Word| word.gap.is_some() && word.number().is_some_and(|it| it < 200);
    let cites = words.has("see|formerly|item|form|chapter|section|rule|no|cfr|usc|tac|§") || words.has(UNITS);
    let is_one_unknown_word =
        spelt.len() == 1 && !words.has(ENGLISH) && !spelt[0].text.starts_with(char::is_numeric);
    let has_no_period = !words.positions().any(|mut rest| length(&mut rest).is_some() || rest.sees("+"));
    spelt.len() <= MOST_TERSE_WORDS
        && (has_no_period
            && (words.sees(TERSE[0]) || words.has(TERSE[1]) || spelt.iter().any(is_a_count) && !cites)
            || is_one_unknown_word)
}

/// Whether a heading, or text above the table, may set a rule for the rows below it.
pub fn may_set_a_rule(text: &str) -> bool {
    let words = split(text);
    let words = Cursor(&words[..words.len().min(MOST_WORDS)]);
    let rules = "run from|runs from|counted from|periods|after|until|permanent|permanently|indefinitely|transfer to|not destroy|end of";
    words.has(rules) || words.positions().any(|mut rest| length(&mut rest).is_some())
}

/// The dot of an initial or of a unit ends none.
fn sentences(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let is_shortened = |word: &Word| {
        word.text.len() == 1 && word.text.starts_with(char::is_alphabetic) || word.is("yr|yrs|mo|mos|no")
    };
    let ends = (1..words.len()).filter(move |at| words[*at].is(".") && !is_shortened(&words[at - 1]));
    let mut start = 0;
    let sentence = move |end| &words[std::mem::replace(&mut start, end)..end];
    ends.map(|at| at + 1).chain([words.len()]).map(sentence).filter(|it| !it.is_empty())
}
