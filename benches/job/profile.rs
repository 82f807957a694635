//! Where the server's time goes in a run, by its own profiler.

use std::collections::HashMap;

use bson::{Bson, doc};

use crate::data::site_with_files;
use crate::phases::both_phases;

/// On a fifth of the records.
pub fn of_the_server(records: usize) -> [f64; 2] {
    let (site, records) = (site_with_files(records / 5), records / 5);
    site.db.command(doc! { "create": "system.profile", "capped": true, "size": 1 << 30 });
    site.db.command(doc! { "profile": 2 });
    let rate = both_phases(&site, records);
    site.db.command(doc! { "profile": 0 });
    let mut micros: HashMap<String, f64> = HashMap::new();
    for command in site.db.find("system.profile", doc! {}) {
        let nanos = command.get("cpuNanos").and_then(|it| it.as_i64().or(it.as_i32().map(Into::into)));
        let [verb, place] =
            ["op", "ns"].map(|name| command.get(name).and_then(Bson::as_str).unwrap_or_default());
        let name = format!("{verb} {}", place.split_once('.').unwrap_or_default().1);
        *micros.entry(name).or_default() += nanos.unwrap_or(0) as f64 / 1000.0 / records as f64;
    }
    let mut micros = Vec::from_iter(micros);
    micros.sort_by(|a, b| b.1.total_cmp(&a.1));
    micros.iter().take(14).for_each(|(name, micros)| println!("  {micros:>7.0} µs a record  {name}"));
    [rate, 1e6 / micros.iter().map(|it| it.1).sum::<f64>()]
}
