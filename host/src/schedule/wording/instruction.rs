//! One cell of an instruction, read a part at a time until no word is left.

use super::length::{is_a_placeholder, length, number};
use super::meaning::{Meaning, PartialClock, Unread};
use super::start::{self, DESTROY_VERBS, KEEP_VERBS, is_a_lifetime, phrase, start};
use super::table::WordingTable;
use super::words::{Cursor, Word, joined, split};
use crate::base::period::{Period, Unit};
use crate::schedule::row::Action;
use crate::schedule::timing::{Trigger, Whichever};

/// Longer than any instruction that can be read, and it bounds the work on one cell.
const MOST_WORDS: usize = 120;

const PERMANENT: &str = "permanent|permanently|perm|forever|for ever|never destroy|permanent retention|\
    permanent record|permanent records|permanent preservation|in perpetuity|as state archives|as national archives|\
    required as state archives";
const ABOUT_PERMANENCE: &str = "archives|archive|archival|in archives|in the archives|state archives|in state archives|\
    in the state archives|∞";
const DESTRUCTION: &str = "destruction|shredding|deletion|disposal|destroyed|deleted|shredded|dispose of|temporary|\
    confidential waste";
const MANNERS: &str =
    "confidential|non confidential|nonconfidential|confidentially|secure|securely|by shredding";
const REVIEW: &str = "review|appraise|appraisal|appraisal required|archival review|archival appraisal|\
    review for archival value|review for historical value|review for disposal|review before destruction";
const THE_RECORDS: &str = "record|records|the record|the records|file|files|the file|the files|it|them";
/// They change neither the period nor the action.
const FILLERS: &str = ",|;|.|:|-|(|)|retention|retention period|disposition|for|at least|a minimum of|minimum of|minimum|\
    a period of|no less than|not less than|non archival|non essential|in current files area|\
    in agency|in office|in the office|in the agency|on site|onsite|\
    but longer retention is authorized if required for business use|but longer retention is authorized";
const STORAGE: &str =
    "records center|records centre|record center|record centre|storage|offsite|off site|warehouse|inactive";
const LATER: &str = "later|longer|greater|last|latest|longest";
const SOONER: &str = "sooner|earlier|shorter|less|first|earliest";

/// What its column is for. Where words could be taken in two ways, that decides.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Trigger,
    Period,
    Action,
}

/// An error with no phrase is about the whole cell.
type Attempt<T> = Result<T, Option<Unread>>;

struct Reader<'a> {
    words: Cursor<'a>,
    role: Role,
    unit: Option<Unit>,
    meaning: Meaning,
    has_a_clock: bool,
    /// From a clause such as `cut off at the end of the fiscal year`.
    cutoff: PartialClock,
    /// After `then` or `plus`, a further period adds to the earlier one.
    is_adding: bool,
    /// It is sent to storage or kept on, and no further period has been named yet.
    awaits_a_period: bool,
}

/// `unit` is that of a bare number.
pub fn read(text: &str, role: Role, unit: Option<Unit>, table: &WordingTable) -> Result<Meaning, Unread> {
    let own = without_citations(split(text));
    let unread = |reason| Unread { reason, phrase: Some(joined(&own, true)) };
    if own.is_empty() || own.len() > MOST_WORDS {
        return Err(Unread::phrase(text.to_owned(), "was not understood"));
    }
    let words = table.explain(&own)?;
    if words.is_empty() {
        return Ok(Meaning::default());
    }
    let (meaning, cutoff) = Default::default();
    let reader = Reader {
        words: Cursor(&words),
        role,
        unit,
        meaning,
        cutoff,
        has_a_clock: false,
        is_adding: false,
        awaits_a_period: false,
    };
    let is_explained = words.iter().any(|word| word.is_explained);
    let meaning = match Period::parse(&joined(&words, false)) {
        Ok(period) => Meaning {
            first: PartialClock { period: Some(period), ..PartialClock::default() },
            ..Meaning::default()
        },
        Err(_) => reader.all().map_err(|cause| match cause.or_else(|| start::code(&words)) {
            Some(cause) => cause,
            None if is_explained => {
                unread(format!("`{text:.200}` was not understood, even as `{:.200}`", joined(&words, false)))
            }
            None => unread(not_understood(text, &own)),
        })?,
    };
    let clocks = [Some(&meaning.first), meaning.second.as_ref().map(|(_, clock)| clock)];
    let is_endless = clocks.into_iter().flatten().filter_map(|clock| clock.period).any(is_a_placeholder);
    if is_endless && meaning.action != Some(Action::Permanent) && !table.has_exactly(&own) {
        return Err(Unread::phrase(joined(&own, false), "may stand for \"for ever\""));
    }
    Ok(meaning)
}

/// What the heading of a column of periods adds to them. Unless their row `has_an_action`, so may a word for one.
pub fn read_heading(text: &str, table: &WordingTable, has_an_action: bool) -> Result<Meaning, Unread> {
    let own = split(text);
    if table.has_exactly(&own) {
        return read(text, Role::Period, None, table);
    }
    let (mut words, unread) =
        (Cursor(&own), || Unread::phrase(joined(&own, false), "is a heading that may change its periods"));
    if !has_an_action && words.has("transfer|archive|archives|review") {
        return Err(unread());
    }
    words.take_until(|it| it.sees("after|from|following|since"));
    words.skip(1);
    let named = phrase(&mut words);
    let first =
        if named.is_empty() { PartialClock::default() } else { start(named, true).map_err(|_| unread())? };
    Ok(Meaning { first, ..Meaning::default() })
}

fn not_understood(text: &str, words: &[Word]) -> String {
    let is_meant_as_a_period = words.len() <= 2 && text.starts_with(char::is_numeric);
    Period::parse(text)
        .err()
        .filter(|_| is_meant_as_a_period)
        .unwrap_or(format!("`{text:.200}` was not understood"))
}

/// Takes out brackets that only cite a law, such as `(7 CFR 210.9)`.
fn without_citations(words: Vec<Word>) -> Vec<Word> {
    let is_cited = |word: &Word| {
        word.is_a_sign() || word.text.starts_with(char::is_numeric) || word.is("cfr|usc|u|s|c|f|r")
    };
    let (mut rest, mut kept) = (Cursor(&words), Vec::new());
    while !rest.is_done() {
        kept.extend_from_slice(rest.take_until(|it| it.sees("(")));
        let bracket = rest.take_until(|it| it.sees(")"));
        if !(bracket.iter().all(is_cited) && Cursor(bracket).has("cfr|usc|§|u . s . c") && rest.take(")")) {
            kept.extend_from_slice(bracket);
        }
    }
    kept
}

impl Reader<'_> {
    fn all(mut self) -> Attempt<Meaning> {
        while !self.words.is_done() {
            self.next_part()?;
        }
        if self.awaits_a_period && self.meaning.action != Some(Action::Permanent)
            || self.meaning.second.is_some() && self.cutoff.has_a_start
        {
            return Err(None);
        }
        let meaning =
            Meaning { first: self.meaning.first.and(self.cutoff).map_err(|_| None)?, ..self.meaning };
        let says_nothing = meaning.action.is_none() && meaning.first == PartialClock::default();
        if says_nothing { Err(None) } else { Ok(meaning) }
    }

    fn next_part(&mut self) -> Attempt<()> {
        let is_permanent = self.meaning.action == Some(Action::Permanent);
        let is_a_bare_trigger =
            self.role == Role::Trigger && !self.has_a_clock && !self.words.sees(PERMANENT);
        if is_a_bare_trigger && !self.words.sees("-|retain|keep|cut off|cutoff at|destroy") {
            return self.clocks();
        }
        if self.words.take("then|and then|thereafter|after which|plus|+") {
            self.is_adding = true;
        } else if self.words.take(KEEP_VERBS) {
            self.meaning.is_a_sentence = true;
            if self.has_a_clock && !is_permanent {
                (self.awaits_a_period, self.is_adding) = (true, true);
            }
            self.words.take("samples");
            self.words.take(THE_RECORDS);
        } else if is_permanent && self.words.take(ABOUT_PERMANENCE) {
            // A footnote's number.
            number(&mut self.words);
        } else if self.words.take("cut off|cutoff|close file|close files") {
            self.words.take(THE_RECORDS);
            self.words.take("at|after|when|upon|on|:");
            let own = start(phrase(&mut self.words), false)?;
            self.cutoff = std::mem::take(&mut self.cutoff).and(own).map_err(|_| None)?;
        } else if !self.take_a_filler() && !self.action()? {
            return self.clocks();
        }
        Ok(())
    }

    fn take_a_filler(&mut self) -> bool {
        let mut ahead = self.words;
        // `-1` often stands for "for ever".
        if ahead.sees("-")
            && ahead
                .0
                .get(1)
                .is_some_and(|next| next.gap.is_none() && next.text.starts_with(char::is_numeric))
        {
            return false;
        }
        let is_joined = ahead.take("and") || self.meaning.action.is_some() && ahead.take("/");
        let mut beyond = ahead;
        let is_a_stage = length(&mut beyond).is_some()
            && beyond.sees("thereafter|in storage|in records center|in the records center");
        if is_joined
            && (is_a_stage
                || [DESTROY_VERBS, PERMANENT, REVIEW, "transfer to"].iter().any(|it| ahead.sees(it)))
        {
            (self.words, self.is_adding) = (ahead, is_a_stage);
            return true;
        }
        if self.meaning.action == Some(Action::Destroy)
            && self.words.take("- confidential|, confidential|( confidential )")
        {
            return true;
        }
        let is_of_storage = self.has_a_clock
            && self.words.take("in storage|in records center|in the records center|in state records center");
        is_of_storage || !self.words.sees("for as long as|disposition of") && self.words.take(FILLERS)
    }

    /// Returns whether one came next.
    fn action(&mut self) -> Attempt<bool> {
        let mut words = self.words;
        words.take(MANNERS);
        let is_a_verb = words.sees(DESTROY_VERBS);
        let action = if words.take(DESTRUCTION) || words.take(DESTROY_VERBS) {
            words.take(THE_RECORDS);
            words.take(MANNERS);
            Action::Destroy
        } else if words.take(PERMANENT) {
            Action::Permanent
        } else if words.take(REVIEW) {
            Action::Review
        } else if words.take("transfer") {
            words.take(THE_RECORDS);
            let whole = if words.take("to") { phrase(&mut words.clone()) } else { &[] };
            let ends = |it: Cursor| it.sees("when|upon|after|at|for") || length(&mut it.clone()).is_some();
            let place = words.skip(Cursor(whole).take_until(ends).len());
            if !whole.is_empty() && !start::is_a_place(place) {
                return Err(None);
            }
            if Cursor(place).has(STORAGE) {
                (self.words, self.awaits_a_period, self.is_adding) = (words, true, true);
                return Ok(true);
            }
            words.take("for appraisal|for review|for appraisal and selective retention");
            if Cursor(place).has(PERMANENT) { Action::Permanent } else { Action::Transfer }
        } else {
            return Ok(false);
        };
        let both = (self.meaning.action.min(Some(action)), self.meaning.action.max(Some(action)));
        // One of the two would be about a part of the records.
        if matches!(both, (Some(Action::Destroy), Some(Action::Transfer | Action::Permanent))) {
            return Err(None);
        }
        self.meaning.is_a_sentence |= is_a_verb && self.has_a_clock;
        (self.words, self.meaning.action, self.is_adding) = (words, both.1, false);
        Ok(true)
    }

    fn clocks(&mut self) -> Attempt<()> {
        if self.has_a_clock {
            return self.add_to_the_clocks();
        }
        self.has_a_clock = true;
        let before = self.words;
        let mut first = self.clock(self.role == Role::Trigger)?;
        let is_a_list = Cursor(&before.0[..before.0.len() - self.words.0.len()]).has(",");
        let mut ahead = self.words;
        ahead.take(",");
        let (is_either, is_both) = (ahead.take("or"), ahead.take("and") && ahead.sees("until"));
        let second = if is_either || is_both { Some(self.second_clock(ahead)?) } else { None };
        self.meaning.second = match (second, self.whichever()) {
            (None, None) => None,
            (Some(second), Some(whichever)) if is_either => Some((whichever, second)),
            (Some(second), None | Some(Whichever::Later)) if is_both => Some((Whichever::Later, second)),
            (None, Some(_)) if is_a_list => return Err(None),
            (None, Some(whichever)) => Some((whichever, split_in_two(&mut first).ok_or(None)?)),
            (Some(_), _) => return Err(None),
        };
        self.meaning.first = first;
        Ok(())
    }

    fn second_clock(&mut self, words: Cursor<'_>) -> Attempt<PartialClock> {
        self.words.skip(self.words.0.len() - words.0.len());
        self.words.take("for");
        self.clock(true)
    }

    fn whichever(&mut self) -> Option<Whichever> {
        let mut words = self.words;
        words.take(",|;|(|-");
        (words.take("whichever|which ever")
            && words.take("is|is the|comes|occurs|happens|period is|date is"))
        .then_some(())?;
        let whichever = if words.take(LATER) {
            Whichever::Later
        } else {
            words.take(SOONER).then_some(Whichever::Sooner)?
        };
        self.words = words;
        Some(whichever)
    }

    /// The second period of `2 years, then 3 years in storage`.
    fn add_to_the_clocks(&mut self) -> Attempt<()> {
        let more = length(&mut self.words).filter(|it| self.is_adding && it.cutoff.is_none()).ok_or(None)?;
        for clock in
            [&mut self.meaning.first].into_iter().chain(self.meaning.second.as_mut().map(|it| &mut it.1))
        {
            clock.period = more.period.map(|more| more + clock.period.unwrap_or_default());
        }
        (self.is_adding, self.awaits_a_period) = (false, false);
        Ok(())
    }

    /// With `may_be_bare`, a start needs no word such as `until` before it.
    fn clock(&mut self, may_be_bare: bool) -> Attempt<PartialClock> {
        let (words, is_first) = (&mut self.words, self.meaning.action.is_none());
        let is_when = words.sees("when");
        let is_led_in = words
            .take("until|till|upon|on|when|once|at|after|immediately after|immediately upon|following|from");
        let is_a_start_alone = !is_led_in || is_first && self.role == Role::Trigger;
        if words.sees("0 after") {
            words.skip(2);
            return Ok(PartialClock { period: Some(Period::default()), ..start(phrase(words), false)? });
        }
        let lasts = words.take("while|as long as|for as long as|so long as");
        words.take(":");
        let mut clock = if let Some(clock) = if lasts { None } else { length(words) } {
            let from = match words.take("after|from|following|past|beyond|( after|( from") {
                true => start(phrase(words), false)?,
                false if is_when && words.take("old") => PartialClock {
                    trigger: Some(Trigger::Created),
                    has_a_start: true,
                    ..PartialClock::default()
                },
                false => PartialClock::default(),
            };
            clock.and(from).map_err(|_| None)?
        } else {
            let own = phrase(words);
            let is_explained = own.first().is_some_and(|it| it.is_explained) && self.role != Role::Action;
            let is_a_lifetime = is_a_lifetime(Cursor(own));
            let mut clock = start(own, may_be_bare && words.is_done())?;
            let is_known = clock.cutoff.is_some() || is_a_lifetime || is_explained;
            if !(is_led_in || lasts || may_be_bare || is_known || words.sees("+|plus"))
                || lasts && clock.cutoff.is_some()
            {
                return Err(None);
            }
            if let Some(Trigger::Event(name)) = &mut clock.trigger {
                if lasts && !name.starts_with("no_longer_") {
                    *name = format!("no_longer_{name}");
                }
                clock.needs_no_period = lasts || is_a_lifetime || is_explained;
            }
            clock.needs_no_period |= !is_a_start_alone && clock.trigger != Some(Trigger::Created);
            clock
        };
        while self.words.take("+|plus|, plus") {
            self.words.take(":");
            clock = self.plus(clock)?;
        }
        Ok(clock)
    }

    /// What follows the `+` of `closed + 5`, or of `closed + end of fiscal year`.
    fn plus(&mut self, clock: PartialClock) -> Attempt<PartialClock> {
        let so_far = clock.period.unwrap_or_default();
        let bare = |words: &mut Cursor| {
            let count = number(words).filter(|_| words.is_done() || words.sees(",|;|.|or|then|+"))?;
            let period = Period::parse(&self.unit.unwrap_or(Unit::Years).on(&count.to_string())).ok()?;
            Some(PartialClock { period: Some(period), ..PartialClock::default() })
        };
        let mut ahead = self.words;
        let more = match length(&mut self.words).or_else(|| bare(&mut ahead).inspect(|_| self.words = ahead))
        {
            Some(more) => more,
            None => {
                Some(start(phrase(&mut self.words), false)?).filter(|it| it.trigger.is_none()).ok_or(None)?
            }
        };
        // After a part of a year, the end of the year is later than the same part after the end of the year.
        if more.cutoff.is_some()
            && so_far != (Period { months: so_far.months / 12 * 12, ..Period::default() })
        {
            return Err(None);
        }
        let period = more.period.map(|more| more + so_far).or(clock.period);
        PartialClock { period, ..clock }.and(PartialClock { period, ..more }).map_err(|_| None)
    }
}

/// `3 years after closure or last action, whichever is later` has two events, with one period.
fn split_in_two(clock: &mut PartialClock) -> Option<PartialClock> {
    let Some(Trigger::Event(name)) = clock.trigger.clone() else { return None };
    let [one, other] = <[&str; 2]>::try_from(Vec::from_iter(name.split("_or_"))).ok()?;
    let [one, other] =
        [one, other].map(|name| start(&split(name), false).ok().filter(|it| it.cutoff.is_none())?.trigger);
    clock.trigger = Some(one?);
    Some(PartialClock { trigger: Some(other?), ..clock.clone() })
}
