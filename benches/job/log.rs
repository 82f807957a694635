//! Verifying ten entries for each record, against only reading and hashing them.

use std::io::{BufRead, BufReader};

use bson::{Document, doc};
use sha2::{Digest, Sha256};

use crate::data::{rate, site_with_files};
use crate::memory;
use crate::support::Site;

pub fn export(records: usize) -> [f64; 2] {
    measure(records, "log verify out --json")
}

pub fn store(records: usize) -> [f64; 2] {
    measure(records, "log verify --json")
}

fn measure(records: usize, command: &str) -> [f64; 2] {
    let (site, entries) = long_log(10 * records);
    let bare = rate(entries, || {
        let lines =
            BufReader::new(std::fs::File::open(site.folder.path("out/entries.jsonl")).unwrap()).split(b'\n');
        lines.for_each(|line| _ = std::hint::black_box(Sha256::digest(line.unwrap())));
    });
    let verified = rate(entries, || {
        assert_eq!(memory::watch(&site, command, entries).exits(0).of_kind("verify")[0]["entries"], entries);
    });
    [verified, bare]
}

/// A real run's log, with a page of its decisions repeated until it has at least `wanted` entries.
fn long_log(wanted: usize) -> (Site, usize) {
    let site = site_with_files(1000);
    site.run().exits(0);
    let mut page = site.db.find("dispono_log", doc! { "position": 1 }).remove(0);
    page.remove("position");
    let lines = zstd::decode_all(&page.get_binary_generic("zstd").unwrap()[..]).unwrap().lines().count();
    for n in 0..wanted.div_ceil(lines) {
        let copy = page.clone().into_iter().chain(doc! { "_id": format!("copy-{n}"), "pending": true });
        site.db.insert("dispono_log", [Document::from_iter(copy)]);
    }
    site.dispono("log seal").exits(0);
    let entries =
        site.dispono("log export out --json").exits(0).of_kind("export")[0]["entries"].as_u64().unwrap();
    (site, entries as usize)
}
