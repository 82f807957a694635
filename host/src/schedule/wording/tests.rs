use super::remarks::Own;
use super::*;
use crate::base::period::Period;
use crate::schedule::Action;
use crate::schedule::timing::{Clock, Trigger, cutoff_name};

fn table() -> WordingTable {
    let mut table = WordingTable::empty();
    let lines = [
        ("AC", "closed"),
        ("FE", "end of fiscal year"),
        ("PM", "permanent"),
        ("A", "transfer"),
        ("US", "superseded"),
        ("# Jahre nach Vertragsende", "# years after contract end"),
        ("vernichten", "destroy"),
        ("999 years", "permanent"),
        ("in compliance with the cover page", "ignore"),
        ("until further notice", "unresolved"),
    ];
    lines.into_iter().for_each(|(phrase, means)| table.add(phrase, means).unwrap());
    table
}

/// `trigger/cutoff/period`, then the second clock and the action, with `-` for what is not said.
fn in_short(text: &str) -> Result<String, Unread> {
    let Meaning { first, second, action, .. } = read(text, Role::Period, None, &table())?;
    let clock = |it: &PartialClock| {
        let trigger = it.trigger.as_ref().map(|it| it.spellings().pop().unwrap_or("created".into()));
        let period = it.period.or(it.needs_no_period.then(Period::default)).map(|it| it.to_string());
        [trigger, it.cutoff.map(|it| cutoff_name(it).into()), period]
            .map(|it| it.unwrap_or("-".into()))
            .join("/")
    };
    let second = second.map(|(it, other)| format!(" {} {}", it.name(), clock(&other)));
    Ok(format!("{}{} {}", clock(&first), second.unwrap_or_default(), action.map_or("-", Action::name)))
}

const READ: [(&str, &str); 55] = [
    ("Transfer to the Archives 5 years after closure", "closure/-/5 years transfer"),
    ("6 years (from end of financial year)", "-/fiscal-year/6 years -"),
    ("3 years after calendar year created or received.", "created/year/3 years -"),
    ("Required as State archives", "-/-/- permanent"),
    ("No less than 7 years. Review/Destroy", "-/-/7 years review"),
    (
        "Cut off at end of calendar year; hold in current files area 2 years; then destroy.",
        "-/year/2 years destroy",
    ),
    ("Retain 2 years in office and 5 years in records center", "-/-/7 years -"),
    ("Until closed and 3 years thereafter", "closed/-/3 years -"),
    ("RETENTION: 0 after no longer needed", "no_longer_needed/-/0 days -"),
    ("1.5 years, Destroy - Confidential", "-/-/1 year 6 months destroy"),
    ("AC+3, A", "closed/-/3 years transfer"),
    ("5 Years after end of state fiscal year", "-/fiscal-year/5 years -"),
    ("Retain 5 years, destroy", "-/-/5 years destroy"),
    ("RETAIN UNTIL: Resolution PLUS: 3 years THEN: Destroy*", "resolution/-/3 years destroy"),
    ("RETAIN FROM: Creation PLUS: 1 year Ω THEN: Destroy", "created/-/1 year destroy"),
    ("RETAIN UNTIL: Fiscal year close PLUS: 3 years THEN: Destroy", "-/fiscal-year/3 years destroy"),
    ("RETAIN UNTIL: Superseded/Obsolete THEN: Destroy", "superseded_or_obsolete/-/0 days destroy"),
    ("RETAIN UNTIL: Closed PLUS: 9 years (appraisal required) THEN: Destroy", "closed/-/9 years review"),
    ("Permanent, Archives", "-/-/- permanent"),
    ("PERMANENT (archival) ∞", "-/-/- permanent"),
    ("Retain permanently.", "-/-/- permanent"),
    ("Retain 5 years, then transfer to the State Archives", "-/-/5 years transfer"),
    ("Retain 5 years, then transfer to the Archives for permanent retention", "-/-/5 years permanent"),
    ("Keep seven (7) yrs. after termination and shred", "termination/-/7 years destroy"),
    ("Twenty-five years from the date of birth", "birth/-/25 years -"),
    ("1 year and 6 months after case closure", "case_closure/-/1 year 6 months -"),
    ("3 fiscal years after project completion", "project_completion/fiscal-year/3 years -"),
    (
        "6 years after the end of the calendar year in which the contract expires",
        "contract_expires/year/6 years -",
    ),
    (
        "Temporary. Destroy when 3 years old, but longer retention is authorized if required for business use.",
        "created/-/3 years destroy",
    ),
    ("Cut off at end of fiscal year. Destroy 6 years after cutoff.", "-/fiscal-year/6 years destroy"),
    ("Destroy when no longer needed", "no_longer_needed/-/0 days destroy"),
    ("Destroy after 90 days", "-/-/90 days destroy"),
    (
        "Retain as long as administratively necessary, then destroy.",
        "no_longer_administratively_necessary/-/0 days destroy",
    ),
    ("Life of asset + 3 years", "end_of_life_of_asset/-/3 years -"),
    ("Active + 5", "no_longer_active/-/5 years -"),
    ("Until audited, then 3 years", "audited/-/3 years -"),
    ("Until the child reaches age 21", "child_reaches_age_21/-/0 days -"),
    ("0 Years after superseded, obsolete, or rescinded", "superseded_obsolete_or_rescinded/-/0 days -"),
    (
        "Retain 2 years in office, then transfer to the Records Center for 3 years, then destroy",
        "-/-/5 years destroy",
    ),
    (
        "Retain 3 years or until audited, whichever is greater; then destroy (7CFR250.16).",
        "-/-/3 years later audited/-/0 days destroy",
    ),
    ("3 years and until audited", "-/-/3 years later audited/-/0 days -"),
    (
        "5 years after closure or last action, whichever is later",
        "closure/-/5 years later last_action/-/5 years -",
    ),
    ("Until superseded or 2 years, whichever comes first", "superseded/-/0 days sooner -/-/2 years -"),
    (
        "3 years after hire or 1 year after separation (whichever is longer)",
        "hire/-/3 years later separation/-/1 year -",
    ),
    ("AC+5", "closed/-/5 years -"),
    ("ac + 90 days", "closed/-/90 days -"),
    ("FE+3", "-/fiscal-year/3 years -"),
    ("AC+FE+3", "closed/fiscal-year/3 years -"),
    ("US", "superseded/-/0 days -"),
    ("PM", "-/-/- permanent"),
    ("2 years after a decision", "decision/-/2 years -"),
    ("10 Jahre nach Vertragsende, vernichten", "contract_end/-/10 years destroy"),
    ("999 years", "-/-/- permanent"),
    ("Retain 6 months, then destroy in compliance with the cover page", "-/-/6 months destroy"),
    ("P1Y6M", "-/-/1 year 6 months -"),
];

#[test]
fn instructions_are_read_in_any_letter_case() {
    for (text, expected) in READ {
        for text in [text.to_owned(), text.to_uppercase(), text.replace(' ', "\u{a0} ")] {
            assert_eq!(in_short(&text).as_deref(), Ok(expected), "{text}");
        }
    }
}

#[test]
fn what_could_be_longer_or_stricter_is_not_read() {
    for text in [
        "4-7 years",
        "1.25 years",
        "-1 years",
        "6 years then retain",
        "6 years after closure then hold",
        "6 years after closure to be reviewed",
        "5 years after closure\nGive to the museum",
        "6 years after closure pending audit",
        "6 years after discharge or 21st birthday",
        "6 years after closure or life of building",
        "3 years after year created",
        "Current tax year + 6 years",
        "2 1/2 years",
        "3+ years",
        "up to 5 years",
        "5 years?",
        "6m",
        "7",
        "99 years",
        "500 years",
        "9999 days",
        "30 business days",
        "3 full years",
        "3 years ∞",
        "Indefinite",
        "Retain indefinitely",
        "Varies",
        "See 12.3",
        "Not permanent",
        "Permanent or 5 years",
        "Permanent; destroy",
        "3 years or until audited",
        "3 years, 5 years",
        "3 years unless litigated",
        "5 years provided audited",
        "3 years after closure if audited",
        "Current year + 3",
        "3 years after end of year",
        "3 years after the end of the federal fiscal year",
        "2 years after the following year",
        "6 months + FE",
        "CY+3",
        "3 years after ACT",
        "3 years after closure, historical value",
        "3 years after closure review",
        "3 years after closure send to the archives",
        "Retain 2 years, then transfer to the Records Center",
        "Retain 2 years, then destroy or transfer to the archives",
        "Retain 3 years, destroy paper",
        "Do not destroy",
        "Transfer one copy to the library, then destroy",
        "Until reference value ends ± THEN: Destroy",
        "Until closed ____",
        "3 years after closure, audit or sale, whichever is later",
        "Until 25 years old",
        "Retain until further notice",
        "5 ans après la clôture",
        "10 years after closure and 2 years after audit",
        "*",
    ] {
        assert!(in_short(text).is_err(), "{text}: {:?}", in_short(text));
    }
}

#[test]
fn no_added_period_or_condition_is_passed_over() {
    let mut random = fastrand::Rng::with_seed(17);
    let additions = [
        "or 40 years",
        "40 years",
        "unless audited",
        "if not permanent",
        "except minors",
        "not",
        "or permanent",
    ];
    for (text, expected) in std::iter::repeat_n(READ, 20).flatten().filter(|it| !it.1.ends_with("permanent"))
    {
        let (mut words, addition) =
            (Vec::from_iter(text.split(' ')), additions[random.usize(..additions.len())]);
        words.insert(random.usize(..=words.len()), addition);
        let longer = words.join(" ");
        assert_ne!(in_short(&longer).as_deref(), Ok(expected), "{longer}");
    }
}

#[test]
fn a_phrase_to_explain_stands_for_all_its_numbers_and_a_code_for_all_its_uses() {
    for (text, phrase) in [
        ("CY + 3", "CY"),
        ("XX", "XX"),
        ("5 ans après la clôture", "# ans après la clôture"),
        ("Current year + 3", "Current year"),
        ("99 years", "99 years"),
    ] {
        assert_eq!(in_short(text).unwrap_err().phrase.as_deref(), Some(phrase));
    }
    assert!(WordingTable::empty().add("# ans", "5 years").is_err());
}

#[test]
fn a_remark_is_in_doubt_unless_it_cannot_make_the_row_longer_or_stricter() {
    let clock = Clock {
        trigger: Trigger::Event("closed".into()),
        cutoff: None,
        period: Period::parse("7y").unwrap(),
    };
    let table = table();
    let own = Own { clock: &clock, action: Action::Destroy, table: &table };
    for text in [
        "Keep 10 years if a minor is involved.",
        "Keep 5 years after the report is submitted.",
        "Maintain for US+2.",
        "Maintain for AC+8.",
        "Retain until the patient reaches age 30",
        "Minutes are permanent records.",
        "Retained PM.",
        "Do not destroy before the audit.",
        "Contact the archives first.",
        "Keep 4-9 years.",
        "ten years for contracts",
        "this series exceeds the minimum of 2 years. keep claims 20 years.",
        "After 7 years, maintain a summary.",
        "Retain 3 fiscal years.",
        "Transfer to the new owner.",
        "From termination",
        "Retention begins at separation.",
        "An additional 3 years",
        "Storage 3 years",
        "Plus current year",
        "Fiscal year basis",
        "Longer for minors",
        "Deeds: 12",
        "12 if under seal",
        "Keep through 2035",
        "P",
        "Do not shred.",
        "Litigation hold",
        "See note 4",
        "Superseded by item 204",
        "Dauerhaft",
    ] {
        assert!(own.check(text).is_err(), "{text}");
    }
    for text in [
        "See ACF20 for vouchers.",
        "Maintain for AC+4 if signed on or before 31 August 2015.",
        "Retained five years per the manual.",
        "This series exceeds the minimum state retention period of 9 years.",
        "May be retained longer as needed.",
        "ARCHIVES NOTE: These are not archival.",
        "Plans are updated every ten years.",
        "Confidential.",
    ] {
        assert_eq!(own.check(text), Ok(()), "{text}");
    }
}
