//! The benchmark's records, and its clock.

use std::process::Command;
use std::time::Instant;

use bson::doc;
use bson::oid::ObjectId;

use crate::support::mongod::{Mongod, wait};
use crate::support::platform::{Record, digest};
use crate::support::{Site, record};

const PER_DOSSIER: usize = 20;
const ADDED_AT_ONCE: usize = 5000;

/// A store of its own, with due records that each have two versions, under the starter's rules.
pub fn site(records: usize, add: impl Fn(&Site, Vec<Record>)) -> Site {
    let site = Site::before_init();
    site.configure(&format!("grace = \"0s\"\nmax_disposals = {records}"));
    site.policy(include_str!("../../policies/starter/retention.cedar"));
    site.folder.write("policies/bundle.toml", include_str!("../../policies/starter/bundle.toml"));
    let dossier = |number: usize| format!("D-{}", number / PER_DOSSIER);
    site.db.insert(
        "dossiers",
        (0..records).step_by(PER_DOSSIER).map(|n| doc! { "_id": dossier(n), "holds": [] }),
    );
    for first in (0..records).step_by(ADDED_AT_ONCE) {
        let one = |n: usize| {
            record(&n.to_string()).with("_id", ObjectId::new()).in_dossier(&dossier(n)).files(keys(n))
        };
        add(&site, (first..records.min(first + ADDED_AT_ONCE)).map(one).collect());
    }
    site
}

/// With real files, and set up.
pub fn site_with_files(records: usize) -> Site {
    let site = site(records, |site, records| {
        site.add(records);
        site.forget_what_was_added();
    });
    site.dispono("init").exits(0);
    site
}

/// Content stored by its hash lies scattered over the folders and the indexes.
pub fn keys(record: usize) -> [String; 2] {
    [1, 2].map(|version| digest(&format!("{record}.{version}"))).map(|hash| format!("acme/{hash:.2}/{hash}"))
}

/// Times `work`, once everything before it is flushed to disk.
pub fn rate(count: usize, work: impl FnOnce()) -> f64 {
    wait(Mongod::shared().client("").database("admin").run_command(doc! { "fsync": 1 })).unwrap();
    Command::new("sync").status().unwrap();
    rate_at_once(count, work)
}

pub fn rate_at_once(count: usize, work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    count as f64 / started.elapsed().as_secs_f64()
}
