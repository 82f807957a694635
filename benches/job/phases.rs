//! A whole run, against the least that any job would have to do.

use std::sync::Mutex;
use std::time::Duration;

use bson::doc;

use crate::data::{self, keys, rate, site_with_files};
use crate::memory;
use crate::support::Site;
use crate::support::mongod::{Mongod, wait};

/// The latest rate of a plain run, with which several parts compare.
static PLAIN: Mutex<Option<f64>> = Mutex::new(None);

pub fn against_the_floor(records: usize) -> [f64; 2] {
    let floor = bare_deletion(site_with_files(records), records);
    PLAIN.lock().unwrap().take();
    [plain_run(records), floor]
}

pub fn plain_run(records: usize) -> f64 {
    *PLAIN.lock().unwrap().get_or_insert_with(|| both_phases(&site_with_files(records), records))
}

pub fn both_phases(site: &Site, records: usize) -> f64 {
    rate(records, || {
        let tally = memory::watch(site, "run --json", records).exits(0).tally();
        assert_eq!([&tally["disposed"], &tally["copies"]["deleted"]], [records, 2 * records]);
    })
}

/// Marks in one run, and destroys in another.
pub fn with_a_grace(records: usize) -> [f64; 2] {
    let (floor, site) = (bare_deletion(site_with_files(records), records), site_with_files(records));
    site.configure(&format!("grace = \"1s\"\nmax_disposals = {records}"));
    let marking = rate(records, || assert_eq!(site.run().exits(0).tally()["marked"], records));
    std::thread::sleep(Duration::from_secs(1));
    [1.0 / (1.0 / marking + 1.0 / both_phases(&site, records)), floor]
}

/// The rate at which MongoDB's TTL monitor empties `collection`, from its first deletion on.
pub fn ttl_monitor(site: &Site, collection: &str, date: &str, records: usize) -> f64 {
    let monitor = |setting| wait(Mongod::shared().client("").database("admin").run_command(setting)).unwrap();
    monitor(doc! { "setParameter": 1, "ttlMonitorEnabled": false });
    monitor(doc! { "setParameter": 1, "ttlMonitorSleepSecs": 1 });
    site.db.command(doc! { "dropIndexes": collection, "index": "*" });
    site.db.index(collection, doc! { "name": "ttl", "key": { date: 1 }, "expireAfterSeconds": 0 });
    monitor(doc! { "setParameter": 1, "ttlMonitorEnabled": true });
    let until_fewer_than = |count: usize| {
        while wait(site.db.rows(collection).estimated_document_count()).unwrap() >= count as u64 {
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    until_fewer_than(records);
    data::rate_at_once(records, || until_fewer_than(1))
}

fn bare_deletion(site: Site, records: usize) -> f64 {
    rate(records, || {
        for collection in ["documents", "versions", "objects"] {
            site.db.delete(collection, doc! {});
        }
        for key in (0..records).flat_map(keys) {
            std::fs::remove_file(site.folder.path("content").join(key)).unwrap();
        }
    })
}
