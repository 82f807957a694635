//! A whole run, against the least that any job would have to do.

use bson::doc;

use crate::data::{keys, rate, site_with_files};
use crate::support::Site;

pub fn against_the_floor(records: usize) -> [f64; 2] {
    let floor = bare_deletion(site_with_files(records), records);
    [both_phases(site_with_files(records), records), floor]
}

pub fn both_phases(site: Site, records: usize) -> f64 {
    rate(records, || {
        let tally = site.run().exits(0).tally();
        assert_eq!([&tally["disposed"], &tally["copies"]["deleted"]], [records, 2 * records]);
    })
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
