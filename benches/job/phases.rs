//! A whole run, against the least that any job would have to do.

use std::sync::Mutex;
use std::time::Duration;

use bson::doc;

use crate::data::{self, keys, rate, site_with_files};
use crate::memory;
use crate::support::mongod::{Mongod, wait};
use crate::support::{DUE, Site};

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

/// It deletes only the documents, and is timed from its first deletion.
pub fn against_the_ttl_monitor(records: usize) -> [f64; 2] {
    let site = data::site(records, |site, records| {
        site.db.insert("documents", records.into_iter().map(|it| it.document))
    });
    site.dispono("init").exits(0);
    let monitor = |setting| wait(Mongod::shared().client("").database("admin").run_command(setting)).unwrap();
    monitor(doc! { "setParameter": 1, "ttlMonitorEnabled": false });
    site.db.index("documents", doc! { "name": "ttl", "key": { DUE: 1 }, "expireAfterSeconds": 0 });
    monitor(doc! { "setParameter": 1, "ttlMonitorEnabled": true });
    let until_fewer_than = |count: usize| {
        while wait(site.db.rows("documents").estimated_document_count()).unwrap() >= count as u64 {
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    until_fewer_than(records);
    let expiring = data::rate_at_once(records, || until_fewer_than(1));
    [plain_run(records), expiring]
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
