//! The code in each row of a review list, which stands for the record as it was listed.

use jiff::tz::TimeZone;

use crate::base::Moment;
use crate::decide::Question;

/// The list's format version. With a letter first, no spreadsheet takes a check for a number.
const CHECK_PREFIX: &str = "v1-";

const CHECK_DIGITS: usize = 20;

/// The time of the list, then a part for each role that is asked.
pub fn check(questions: &[&Question], at: Moment) -> String {
    let parts: Vec<&str> = questions.iter().filter_map(|question| check_part(question)).collect();
    format!("{CHECK_PREFIX}{:x}-{}", at.millis(), parts.join("-"))
}

pub fn listed_at(check: &str) -> Option<Moment> {
    let millis = check.to_lowercase().strip_prefix(CHECK_PREFIX)?.split('-').next()?.to_owned();
    i64::from_str_radix(&millis, 16).ok().map(Moment::from_millis)
}

/// The number of the list that was made at `listed_at`.
pub fn list_number(listed_at: Moment) -> String {
    let day = listed_at.local(&TimeZone::UTC).strftime("%Y%m%d").to_string();
    format!("DL-{day}-{:07X}", listed_at.millis().rem_euclid(86_400_000))
}

/// Whether the row was listed as one that goes with no further approval.
pub fn asks_nothing(check: &str) -> bool {
    check.split('-').nth(2) == Some("")
}

/// Whether a row with `check` showed the record just as `question` is about it now.
pub fn has_shown(check: &str, question: &Question) -> bool {
    check_part(question).is_some_and(|part| check.split('-').any(|it| it.eq_ignore_ascii_case(part)))
}

fn check_part(question: &Question) -> Option<&str> {
    question.basis.as_ref()?.get(..CHECK_DIGITS)
}
