//! Keeps a patient's file until their 25th birthday. Cedar cannot say that: it has no years.

use dispono_policy::{Answer, Facts, Instant, Ruling, Value};
use time::{Date, Month, UtcDateTime};

const KEEP_UNTIL_AGE: i32 = 25;

fn decide(record: &Facts, now: Instant) -> Answer {
    if record.class != "patient-file" {
        return Ok(Vec::new());
    }
    let Some(Value::Datetime(born)) = record.attr("born") else {
        return Err("a patient file needs a date of birth".into());
    };
    let birthday = birthday(*born, KEEP_UNTIL_AGE).ok_or("the date of birth is out of range")?;
    Ok(vec![match now < birthday {
        true => Ruling::retain("young-patients").because("The patient is not yet 25"),
        false => Ruling::dispose("adult-patients").because("The patient is 25 or older"),
    }])
}

/// 29 February rounds later, to 1 March, so that nothing goes early.
fn birthday(born: Instant, age: i32) -> Option<Instant> {
    let born = UtcDateTime::from_unix_timestamp(born.div_euclid(1000)).ok()?;
    let year = born.year() + age;
    let day = born.date().replace_year(year).or(Date::from_calendar_date(year, Month::March, 1));
    Some(born.replace_date(day.ok()?).unix_timestamp() * 1000)
}

dispono_policy::policy!(decide);
