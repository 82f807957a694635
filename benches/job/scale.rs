//! Ten times the records.

use bson::doc;

use crate::data::{self, rate, site_with_files};
use crate::phases::{both_phases, plain_run};
use crate::support::{DUE, date};

const RUNS: usize = 10;

pub fn tenfold(records: usize) -> [f64; 2] {
    let plain = plain_run(records);
    [both_phases(&site_with_files(10 * records), 10 * records), plain]
}

pub fn nothing_due(records: usize) -> [f64; 2] {
    [10 * records, 1000].map(|records| {
        let site = data::site(records, |site, records| {
            site.db
                .insert("documents", records.into_iter().map(|it| it.with(DUE, date("2999-01-01")).document));
        });
        site.dispono("init").exits(0);
        site.db.command(doc! { "profile": 2 });
        site.run().exits(0);
        site.db.command(doc! { "profile": 0 });
        let commands =
            site.db.find("system.profile", doc! { "ns": format!("{}.documents", site.db.0.name()) });
        let read: i32 = commands.iter().flat_map(|command| command.get_i32("docsExamined")).sum();
        println!("  (the {} commands on `documents` read {read} of {records})", commands.len());
        rate(RUNS, || (0..RUNS).for_each(|_| drop(site.run().exits(0))))
    })
}
