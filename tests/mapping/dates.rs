//! Each way of dating a document, on both stores: what is found must be all that is due or unreadable.

use bson::{Bson, Document, bson, doc};

use crate::support::*;

/// What `plan` says of a document with each value. `-` is for one that it need not look at.
#[track_caller]
fn check(mapping: &str, cases: &[(Option<Bson>, &str)]) {
    let tables = format!("[collections.things]\ndate = \"at\"\nafter = \"1d\"\n{mapping}");
    let document = |(n, (value, _)): (usize, &(Option<Bson>, &str))| {
        Document::from_iter(
            [("_id".into(), n.to_string().into())]
                .into_iter()
                .chain(value.clone().map(|it| ("at".into(), it))),
        )
    };
    let documents = Vec::from_iter(cases.iter().enumerate().map(document));
    let site = Site::mapped(&tables);
    site.db.insert("things", documents.clone());

    let rehearsal = Folder::new();
    let export = documents.into_iter().map(|it| format!("{}\n", Bson::from(it).into_canonical_extjson()));
    rehearsal.write("things.json", String::from_iter(export)).write("policies/rules.cedar", PERMIT_ALL);
    rehearsal.write("dispono.toml", format!("[store]\nurl = \"embedded:store\"\n{tables}"));
    rehearsal.dispono("init").exits(0);
    rehearsal.dispono("load things things.json").exits(0);

    let evaluated = rehearsal.dispono("policy eval policies things.json --collection things --json");
    for plan in [site.dispono("plan --json"), rehearsal.dispono("plan --json")] {
        for (n, (value, expected)) in cases.iter().enumerate() {
            let own = plan.of_kind("decision").into_iter().filter(|line| line["id"] == *n.to_string());
            let found = Vec::from_iter(own.map(|line| line["decision"].as_str().unwrap().to_owned()));
            assert_eq!(found, Vec::from_iter([*expected].into_iter().filter(|it| *it != "-")), "{value:?}");
            assert_eq!(
                evaluated.decision(&n.to_string())["decision"],
                expected.replace('-', "retain"),
                "{value:?}"
            );
        }
    }
}

fn past() -> Bson {
    days_ago(2).into()
}

/// Past, but not by the lifetime.
fn recent() -> Bson {
    minutes_ago(60).into()
}

#[test]
fn by_default_whatever_is_not_one_date_is_an_error() {
    let odd = [
        Bson::Null,
        7.into(),
        true.into(),
        "soon".into(),
        bson!([past()]),
        bson!([recent()]),
        bson!([]),
        date("1970-01-01").into(),
    ];
    let mut cases = vec![(Some(past()), "dispose"), (Some(recent()), "-"), (None, "error")];
    cases.extend([(Some("2020-01-01".into()), "dispose"), (Some("2999-01-01".into()), "retain")]);
    cases.extend(odd.map(|value| (Some(value), "error")));
    check("", &cases);
}

#[test]
fn an_absent_date_can_mean_never() {
    let lists = [bson!([Bson::Null, past()]), bson!([Bson::Null]), bson!([recent()]), bson!([past()])];
    let mut cases =
        vec![(Some(past()), "dispose"), (None, "-"), (Some(Bson::Null), "-"), (Some(false.into()), "error")];
    cases.extend(lists.map(|value| (Some(value), "error")));
    check("absent = \"never\"", &cases);
}

#[test]
fn the_earliest_or_the_latest_of_a_list_counts() {
    for (which, mixed) in [("earliest", "dispose"), ("latest", "-")] {
        let cases = [
            (bson!([recent(), past()]), mixed),
            (bson!([past(), Bson::Null, past()]), "dispose"),
            (bson!([recent(), recent()]), "-"),
            (bson!([past(), "2999-01-01"]), "error"),
            (bson!(["2020-01-01"]), "dispose"),
            (past(), "dispose"),
            (Bson::Null, "-"),
        ];
        check(
            &format!("absent = \"never\"\nlists = \"{which}\""),
            &cases.map(|(value, expected)| (Some(value), expected)),
        );
    }
}

#[test]
fn a_number_in_another_unit_is_reported() {
    let [past, recent] = [past(), recent()].map(|date| date.as_datetime().unwrap().timestamp_millis());
    for (unit, millis, other) in [("seconds", 1000, past), ("milliseconds", 1, past / 1000)] {
        let cases = [
            (Bson::Int64(past / millis), "dispose"),
            (Bson::Double((past / millis) as f64 + 0.5), "dispose"),
            (Bson::Decimal128((past / millis).to_string().parse().unwrap()), "dispose"),
            (Bson::Int64(recent / millis), "-"),
            (Bson::Int64(other), "error"),
            (Bson::Int64(past * 1000), "error"),
            (Bson::Int32(0), "error"),
            (Bson::Int32(-1), "error"),
            (Bson::Double(f64::NAN), "error"),
            (Bson::Double(f64::INFINITY), "error"),
            ((past / millis).to_string().into(), "error"),
            (days_ago(2).into(), "dispose"),
        ];
        check(&format!("unit = \"{unit}\""), &cases.map(|(value, expected)| (Some(value), expected)));
    }
}

#[test]
fn a_run_reads_neither_the_undated_nor_those_not_yet_due() {
    for (lists, later) in
        [("error", recent()), ("earliest", recent()), ("earliest", bson!([recent(), days_ago(-9)]))]
    {
        let site = Site::mapped(&format!(
            "[collections.things]\ndate = \"at\"\nafter = \"1d\"\nabsent = \"never\"\nlists = \"{lists}\""
        ));
        let kinds = [doc! {}, doc! { "at": Bson::Null }, doc! { "at": &later }];
        let kinds = kinds.iter().filter(|it| later.as_array().is_none() || it.get("at") != Some(&Bson::Null));
        site.db.insert("things", kinds.cycle().take(300).cloned().chain([doc! { "at": past() }]));
        site.assert_reads_little(|| assert_eq!(site.run().exits(0).tally()["disposed"], 1));
    }
}
