//! Both phases against the floor, side by side on one server: `benches/run [RECORDS [ROUNDS]]`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a failed step ends the benchmark"
)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Instant;

use bson::doc;
use bson::oid::ObjectId;
use support::mongod::{Mongod, wait};
use support::platform::digest;
use support::{Site, record};

const PER_DOSSIER: usize = 20;
const ADDED_AT_ONCE: usize = 5000;

fn main() {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let (records, rounds) = (numbers.next().unwrap_or(100_000), numbers.next().unwrap_or(3));
    println!("{records} records, each with two files, {PER_DOSSIER} to a dossier");
    println!("{:>20} {:>20} {:>8}", "floor, records/s", "dispono, records/s", "ratio");
    let mut ratios = Vec::new();
    for _ in 0..rounds {
        let (floor, job) = (rate(records, bare_deletion), rate(records, both_phases));
        println!("{floor:>20.0} {job:>20.0} {:>8.2}", job / floor);
        ratios.push(job / floor);
    }
    ratios.sort_by(f64::total_cmp);
    println!("Both phases with Cedar and the log: {:.2} of the floor's rate (median)", ratios[rounds / 2]);
}

fn bare_deletion(site: &Site, records: usize) {
    for collection in ["documents", "versions", "objects"] {
        site.db.delete(collection, doc! {});
    }
    for key in (0..records).flat_map(keys) {
        std::fs::remove_file(site.folder.path("content").join(key)).unwrap();
    }
}

fn both_phases(site: &Site, records: usize) {
    let tally = site.run().exits(0).tally();
    assert_eq!([&tally["disposed"], &tally["copies"]["deleted"]], [records, 2 * records]);
}

/// Times `work` on a store of its own, which is filled, indexed and flushed to disk first.
fn rate(records: usize, work: fn(&Site, usize)) -> f64 {
    let site = Site::before_init();
    site.configure(&format!("grace = \"0s\"\nmax_disposals = {records}"));
    site.policy(include_str!("../policies/starter/retention.cedar"));
    site.folder.write("policies/bundle.toml", include_str!("../policies/starter/bundle.toml"));
    let dossier = |number: usize| format!("D-{}", number / PER_DOSSIER);
    site.db.insert(
        "dossiers",
        (0..records).step_by(PER_DOSSIER).map(|n| doc! { "_id": dossier(n), "holds": [] }),
    );
    for first in (0..records).step_by(ADDED_AT_ONCE) {
        let one = |n: usize| {
            record(&n.to_string()).with("_id", ObjectId::new()).in_dossier(&dossier(n)).files(keys(n))
        };
        site.add((first..records.min(first + ADDED_AT_ONCE)).map(one));
    }
    site.dispono("init").exits(0);
    wait(Mongod::shared().client("").database("admin").run_command(doc! { "fsync": 1 })).unwrap();
    Command::new("sync").status().unwrap();

    let started = Instant::now();
    work(&site, records);
    records as f64 / started.elapsed().as_secs_f64()
}

/// Content stored by its hash lies scattered over the folders and the indexes.
fn keys(record: usize) -> [String; 2] {
    [1, 2].map(|version| digest(&format!("{record}.{version}"))).map(|hash| format!("acme/{hash:.2}/{hash}"))
}
