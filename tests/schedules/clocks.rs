//! Two clocks, deadlines beside longer schedules, and events whose day is still to come.

use bson::doc;

use crate::support::*;

const HEADER: &str = "id,classes,trigger,period,action,deadline,second_trigger,second_period,whichever";

fn site_with(rows: &str) -> Site {
    let site = Site::new();
    site.folder.write("policies/schedule.csv", format!("{HEADER}\n{rows}"));
    site
}

fn with(id: &str, class: &str, events: bson::Document) -> platform::Record {
    unscheduled(id).with("class", class).with("lifecycle.events", events)
}

#[test]
fn the_later_of_two_clocks_waits_for_both_and_the_sooner_for_either() {
    let rows =
        "L,later,created,3y,destroy,,audited,1y,later\nS,sooner,created,900y,destroy,,superseded,1y,Sooner";
    let folder = bundle(&[("all.cedar", PERMIT_ALL), ("schedule.csv", &format!("{HEADER}\n{rows}"))]);
    let decided = folder.eval([
        with("waits", "later", doc! {}),
        with("early", "later", doc! { "audited": "2010-06-01" }),
        with("late", "later", doc! { "audited": "2024-06-01" }),
        with("alone", "sooner", doc! {}),
        with("replaced", "sooner", doc! { "superseded": "2020-06-01" }),
    ]);
    let due = ["early", "late", "alone", "replaced"]
        .map(|id| decided.decision(id)["due"].as_str().unwrap()[..10].to_owned());
    assert_eq!(due, ["2013-01-01", "2025-06-01", "2910-01-01", "2021-06-01"]);
    decided.decides("waits", "retain", "Waiting for the event `audited`");
    folder
        .dispono("policy eval policies records.json --explain")
        .says("That gives 2021-06-01. The sooner of the two counts.");
    for (row, words) in [
        ("X,,created,1y,destroy,,audited,1y,", "no `whichever`"),
        ("X,,created,1y,destroy,,,,later", "no `second_period`"),
    ] {
        folder
            .write("policies/schedule.csv", format!("{HEADER}\n{row}"))
            .eval([record("a")])
            .exits(2)
            .says(words);
    }
}

#[test]
fn a_stamped_record_is_found_by_whichever_clock_runs_out_and_only_once() {
    let site = site_with(
        "D,dated,created,900y,destroy,,superseded,0,sooner\nE,either,sold,0,destroy,,scrapped,0,sooner",
    );
    site.add([with("a", "dated", doc! {}), with("stays", "dated", doc! {})]);
    site.add(["b", "c", "both", "neither"].map(|id| with(id, "either", doc! {})));
    assert_eq!(site.run().exits(0).tally()["stamped"], 6);
    site.dispono("plan --json --as-of 2910-01-01").decides("stays", "dispose", "");
    for (id, event) in
        [("a", "superseded"), ("b", "sold"), ("c", "scrapped"), ("both", "sold"), ("both", "scrapped")]
    {
        site.edit(id, doc! { format!("lifecycle.events.{event}"): date("2020-01-01") });
    }
    site.dispono("plan").says("4  to mark");
    site.run().exits(0);
    ["a", "b", "c", "both"].iter().for_each(|id| site.assert_destroyed(id));
    ["stays", "neither"].iter().for_each(|id| site.assert_intact(id));
    site.assert_proven();
}

#[test]
fn a_deadline_is_reported_even_where_another_schedule_keeps_the_record_longer() {
    let site = site_with(
        "GDPR,\"long, kept, waits\",created,1y,destroy,yes,,,\nTAX,\"long, later\",created,900y,destroy,,,,\nKEEP,kept,,,permanent,,,,\n\
         HR,\"waits, two\",left,1y,destroy,,,,\nCONSENT,\"later, two\",withdrawn,30d,destroy,yes,,,",
    );
    site.add(["long", "kept", "waits", "later", "two"].map(|class| with(class, class, doc! {})));
    site.add([with("held", "long", doc! {}).held()]);
    for _ in 0..2 {
        assert_eq!(site.run().exits(1).tally()["past_deadline"], 3);
    }
    ["later", "two"]
        .iter()
        .for_each(|id| site.edit(id, doc! { "lifecycle.events.withdrawn": date("2020-01-01") }));
    assert_eq!(site.run().exits(1).tally()["past_deadline"], 5);
    site.dispono("schedule apply --dry-run").says("6  unchanged");
    ["long", "kept", "waits", "later", "two"].iter().for_each(|id| site.assert_intact(id));
}

#[test]
fn an_event_in_the_future_counts_when_it_comes_for_schedules_and_rules_alike() {
    let site = site_with("C,contract,ends,0,destroy,,,,\nM,memo,created,1y,destroy,,,,");
    site.folder.write("policies/bundle.toml", "events = [\"dispute\"]");
    site.policy(
        r#"@id("ended") permit (principal, action, resource) when { resource.events has ends };
           @id("disputed") forbid (principal, action, resource) when { resource.events has dispute };"#,
    );
    site.add([with("a", "contract", doc! {}), with("b", "memo", doc! {})]);
    site.add([with("c", "memo", doc! { "ends": "2020-01-01", "dispute": "2990-01-01" })]);
    for id in ["a", "b"] {
        site.dispono(&format!("event ends --record {id} --at 2900-01-01")).exits(0).says("in the future");
    }
    site.run().exits(0);
    site.log().decides("b", "retain", "until its event `ends`").decides("c", "retain", "disputed");
    ["a", "b", "c"].iter().for_each(|id| site.assert_intact(id));
    site.dispono("plan --json --as-of 2900-01-01").decides("a", "dispose", "").decides("b", "dispose", "");
    site.dispono("event ends --record a --at 2020-01-01").exits(1).says("--replace");
    site.assert_proven();
}

#[test]
fn date_order_settles_a_date_that_could_be_two_days() {
    let site = site_with("C,contract,ends,0,destroy,,,,");
    site.add([with("a", "contract", doc! {})]);
    let event = |date| site.dispono(&format!("event ends --record a --at {date} --replace"));
    event("03/04/2024").exits(2).says("`date_order`");
    for (order, day, other) in
        [("day-first", "2024-04-03", "3/31/2024"), ("month-first", "2024-03-04", "31.03.2024")]
    {
        site.folder.write("policies/bundle.toml", format!("date_order = \"{order}\""));
        event("03/04/2024").exits(0);
        assert_eq!(site.log().of_kind("event").pop().unwrap()["date"], format!("{day}T00:00:00Z"));
        event(other).exits(2).says("is not in the order");
        site.dispono("log show --from 03/04/2024").exits(0);
    }
    site.folder
        .write("policies/bundle.toml", "date_order = \"british\"")
        .dispono("plan")
        .exits(2)
        .says("day-first");
}
