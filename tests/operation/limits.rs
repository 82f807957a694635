//! A time budget, and a rate.

use bson::doc;

use crate::support::*;

#[test]
fn a_time_budget_stops_a_run_between_batches_and_the_next_goes_on() {
    let site = Site::new();
    site.configure("grace = \"0s\"\nmax_rate = 2\ntime_budget = \"3s\"");
    site.add((0..30).map(|n| record(&n.to_string())));
    let stopped = site.run().exits(3).says("time budget").of_kind("run_stopped").remove(0);
    let marked = site.db.find("dispositions", doc! {}).len();
    assert!(stopped["marked"] == marked && stopped["disposed"] == marked && marked <= 8, "{stopped}");
    site.dispono("status").exits(0).says("could not finish").says("dispose: due 2020-01-01");
    site.dispono("log verify").exits(0);

    site.configure("grace = \"0s\"\ntime_budget = \"1s\"");
    assert_eq!(site.dispono("run --json --time-budget 1h").exits(0).tally()["disposed"], 30 - marked);
    site.dispono("status").exits(0).never_says("overdue");
}

#[test]
fn a_rate_bounds_the_size_and_the_spacing_of_batches() {
    let site = Site::with_grace();
    site.configure("max_rate = 4");
    site.add((0..16).map(|n| record(&n.to_string())));
    site.run().exits(0);
    let mut marks = Vec::from_iter(
        site.db.find("dispositions", doc! {}).iter().map(|it| *it.get_datetime("at").unwrap()),
    );
    marks.sort();
    let started = site.log().of_kind("run_started")[0]["at"]
        .as_str()
        .map(bson::DateTime::parse_rfc3339_str)
        .unwrap()
        .unwrap();
    for (n, at) in (0..).zip(&marks) {
        assert!(at.timestamp_millis() - started.timestamp_millis() >= n / 4 * 1000, "{marks:?}");
    }
    assert_eq!(marks.len(), 16);
}

#[test]
fn limits_that_would_stop_all_work_are_refused() {
    let site = Site::new();
    for (line, words) in [
        ("max_rate = 0", "nonzero"),
        ("lease = \"0s\"", "is less than"),
        ("time_budget = \"0s\"", "is less than"),
        ("time_budget = \"30m\"", "30m"),
    ] {
        site.configure(line);
        site.run().exits(2).says(words);
    }
}
