//! Keeps a patient's file until their 25th birthday. Cedar cannot say that: it has no years.

use exports::dispono::policy::decider::{Facts, Guest, Instant, Ruling, Value, Verdict};
use time::{Date, Month, UtcDateTime};

wit_bindgen::generate!({ world: "policy", path: "../../wit" });

const KEEP_UNTIL_AGE: i32 = 25;

struct PatientFiles;

impl Guest for PatientFiles {
    fn decide(subject: Facts, now: Instant) -> Result<Vec<Ruling>, String> {
        if subject.class != "patient-file" {
            return Ok(Vec::new());
        }
        let born = subject.attrs.iter().find(|attribute| attribute.name == "born");
        let Some(Value::Datetime(born)) = born.map(|attribute| &attribute.value) else {
            return Err("a patient file needs a date of birth".into());
        };
        let birthday = birthday(*born, KEEP_UNTIL_AGE).ok_or("the date of birth is out of range")?;
        let (rule, verdict, reason) = if now < birthday {
            ("young-patients", Verdict::Retain, "The patient is not yet 25")
        } else {
            ("adult-patients", Verdict::Dispose, "The patient is 25 or older")
        };
        Ok(vec![Ruling { rule: rule.into(), verdict, reason: Some(reason.into()) }])
    }
}

/// 29 February rounds later, to 1 March, so that nothing goes early.
fn birthday(born: Instant, age: i32) -> Option<Instant> {
    let born = UtcDateTime::from_unix_timestamp(born.div_euclid(1000)).ok()?;
    let year = born.year() + age;
    let day = born.date().replace_year(year).or(Date::from_calendar_date(year, Month::March, 1));
    Some(born.replace_date(day.ok()?).unix_timestamp() * 1000)
}

export!(PatientFiles);
