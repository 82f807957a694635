//! A record that the application keeps writing is set aside, and the others go on.

use bson::doc;

use crate::support::*;

#[test]
fn a_record_that_is_written_during_every_try_is_reported_and_stops_no_other() {
    for is_marked_earlier in [false, true] {
        let site = Site::new();
        site.add((0..20).map(|n| record(&n.to_string()).without_versions()));
        if is_marked_earlier {
            site.mark_only();
        }
        let mut run = site.start_run();
        while let Some(held) = run.next() {
            if held.name.starts_with("update documents") {
                site.db.update("documents", doc! { "_id": "7" }, doc! { "$inc": { "views": 1 } });
            }
        }
        let tally = run.finish().exits(1).decides("7", "error", "keeps writing").tally();
        assert_eq!([&tally["disposed"], &tally["error"]], [19, 1]);
        assert_eq!(site.state("7"), if is_marked_earlier { "disposing" } else { "closed" });
        assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    }
}
