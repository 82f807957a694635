//! A plain collection whose documents expire, as under a TTL index.

use bson::oid::ObjectId;
use bson::{DateTime, doc};

use crate::data::rate;
use crate::support::mongod::wait;
use crate::support::{Site, minutes_ago};
use crate::{memory, phases};

const ADDED_AT_ONCE: usize = 10_000;

pub fn against_delete_many(records: usize) -> [f64; 2] {
    let bare = site(records, "compact");
    let floor = rate(records, || bare.db.delete("sessions", doc! { "at": { "$lte": DateTime::now() } }));
    drop(bare);
    [run(records, "compact"), floor]
}

pub fn against_the_ttl_monitor(records: usize) -> [f64; 2] {
    let expiring = phases::ttl_monitor(&site(records, "compact"), "sessions", "at", records);
    [run(records, "compact"), expiring]
}

pub fn full_against_compact(records: usize) -> [f64; 2] {
    ["full", "compact"].map(|evidence| run(records, evidence))
}

pub fn tenfold(records: usize) -> [f64; 2] {
    [10 * records, records].map(|records| run(records, "compact"))
}

/// Also says how much it leaves in the database.
fn run(records: usize, evidence: &str) -> f64 {
    let site = site(records, evidence);
    let rate = rate(records, || {
        assert_eq!(memory::watch(&site, "run --json", records).exits(0).tally()["disposed"], records)
    });
    wait(site.db.rows("sessions").drop()).unwrap();
    // The indexes' size is that of their files.
    wait(site.db.0.client().database("admin").run_command(doc! { "fsync": 1 })).unwrap();
    let stats = site.db.command(doc! { "dbStats": 1, "freeStorage": 1 });
    let [rows, indexes, free] = ["dataSize", "indexSize", "indexFreeStorageSize"]
        .map(|it| stats.get_f64(it).unwrap() / records as f64);
    println!("  (it left {rows:.0} bytes of rows and {:.0} of indexes for each)", indexes - free);
    rate
}

/// Documents of 250 bytes, which have come due a second apart.
fn site(records: usize, evidence: &str) -> Site {
    let site = Site::mapped(&format!(
        "max_disposals = {records}\n[collections.sessions]\ndate = \"at\"\nevidence = {evidence:?}"
    ));
    site.policy(
        r#"@id("expire") permit (principal, action, resource) when { resource.collection == "sessions" };"#,
    );
    let latest = minutes_ago(1).timestamp_millis();
    let one = |n: usize| {
        doc! {
            "_id": ObjectId::new(), "at": DateTime::from_millis(latest - 1001 * (records - n) as i64),
            "user": format!("user-{n:07}"), "state": "open", "data": format!("{n:0165}"),
        }
    };
    for first in (0..records).step_by(ADDED_AT_ONCE) {
        site.db.insert("sessions", (first..records.min(first + ADDED_AT_ONCE)).map(one));
    }
    site
}
