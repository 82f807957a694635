//! `status`, the metrics and the structured log.

use std::collections::HashMap;

use bson::{DateTime, doc};
use serde_json::Value;

use crate::support::*;

/// By name and last label.
fn metrics(site: &Site) -> HashMap<String, f64> {
    let text = std::fs::read_to_string(site.folder.path("metrics/dispono.prom")).unwrap();
    let own = format!("database=\"{}\"", site.db.0.name());
    let series = text.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let (name, value) = line.rsplit_once(' ').unwrap();
        assert!(text.contains(&format!("# TYPE {} gauge\n", name.split('{').next().unwrap())));
        (name.replace(&own, "").replace(['{', '}', '"'], "").replace("dispono_", ""), value.parse().unwrap())
    });
    let series = Vec::from_iter(series);
    let distinct = HashMap::from_iter(series.clone());
    assert_eq!(distinct.len(), series.len());
    distinct
}

#[test]
fn the_metrics_keep_the_last_good_run_through_bad_ones() {
    let site = Site::new();
    site.configure("metrics_file = \"metrics/dispono.prom\"");
    let days_ago = |days: i64| DateTime::from_millis(DateTime::now().timestamp_millis() - days * 86_400_000);
    site.add([
        record("goes"),
        record("old").held().with(DUE, days_ago(9)),
        record("new").held().with(DUE, days_ago(2)),
    ]);
    site.dispono("status").exits(0).says("none yet");
    site.run().exits(0);
    let good = metrics(&site);
    assert_eq!((good["oldest_overdue_age_seconds,decision=blocked"] / 86_400.0).round(), 9.0);
    assert_eq!(good["oldest_overdue_age_seconds,decision=dispose"], 0.0);
    assert_eq!(
        [good["last_run_records,result=marked"], good["records,stage=marked"], good["workers"]],
        [1.0, 1.0, 0.0]
    );
    assert!((good["last_good_run_timestamp_seconds"] - good["last_run_timestamp_seconds"]).abs() < 60.0);
    site.dispono("status").exits(0).says("1 marked, 0 claimed").says("9 days ago");
    site.dispono("status --prometheus").exits(0).says("dispono_brake_latched{");

    site.db.update(
        "dispono_meta",
        doc! { "_id": "last run" },
        doc! { "$set": { "lastGood": DateTime::from_millis(5000) } },
    );
    site.add([record("odd").with(ACTION, "shred")]);
    site.run().exits(1);
    site.dispono("status").exits(1).says("left something for a person");
    assert_eq!(metrics(&site)["last_run_exit_code"], 1.0);
    let nowhere = format!("mongodb://127.0.0.1:{}/?serverSelectionTimeoutMS=200", mongod::free_port());
    site.folder.dispono_at(&nowhere, "run").exits(3);
    let bad = metrics(&site);
    assert_eq!([bad["last_run_exit_code"], bad["last_good_run_timestamp_seconds"]], [3.0, 5.0]);
    assert!(bad["oldest_overdue_age_seconds,decision=error"] > 0.0);
    assert_eq!(bad.len(), good.len());
}

#[test]
fn metrics_that_cannot_be_written_need_a_person() {
    let site = Site::new();
    site.configure("metrics_file = \"dispono.toml/metrics\"");
    site.dispono("run").exits(1).says("metrics_file");
}

#[test]
fn every_line_of_the_structured_log_is_json() {
    let site = Site::new();
    site.add([record("a"), record("odd\n\u{1b}[2J").with(ACTION, "shred")]);
    let lines = |ran: Ran| {
        Vec::from_iter(ran.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let log = lines(site.dispono("run --log-format json").exits(1));
    assert_eq!([&log[0]["message"], &log.last().unwrap()["message"]], ["run started", "run finished"]);
    assert!(log.iter().any(|line| line["task"] == "mark documents" && line["records"] == 2));
    assert!(
        log.iter().any(|line| line["level"] == "WARN" && line["message"].as_str().unwrap().contains("shred"))
    );
    site.dispono("run --log-format text").exits(1).says("INFO run started").never_says("\u{1b}");
    site.configure("grace = 7");
    assert_eq!(lines(site.dispono("run --log-format json").exits(2))[0]["level"], "ERROR");
}
