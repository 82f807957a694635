//! What is done only once, such as the pairing or an upgrade, may be begun by two workers at once.

use bson::doc;

use crate::commands::upgrades::first_release;
use crate::copies::gridfs;
use crate::support::cloud::Cloud;
use crate::support::flaky_s3::{Answer, error};
use crate::support::seaweed::Kind;
use crate::support::*;

/// For each point before `last`, on a new site: `command` waits there while a rival does all of it.
fn overtake_everywhere(command: &str, last: &str, new_site: impl Fn() -> Site, check: impl Fn(&Site)) {
    for point in 0.. {
        let site = new_site();
        let (mut slow, mut passed, mut has_locks) = (site.start_stepping(command, 0), 0, false);
        let held = loop {
            let held = slow.next().filter(|held| !held.name.starts_with(last));
            let Some(held) = held else { return assert!(point > 5, "only {point} points were tried") };
            let is = |verbs: &[&str]| verbs.iter().any(|verb| held.name.starts_with(verb));
            // A rival would wait for the locks. Indexes are many, and all made alike.
            let is_alike = is(&["list"]) || is(&["create"]) && !held.name.ends_with("dispono_holds");
            // A rival `init` changes no record, so it is all one which look at the records it comes before.
            let is_of_records =
                ["documents", "versions", "objects", "dossiers"].iter().any(|it| held.name.ends_with(it));
            let is_alike = is_alike || command == "init" && is(&["find", "aggregate"]) && is_of_records;
            passed += usize::from(!has_locks && !is_alike);
            if passed > point {
                break held;
            }
            has_locks = is(&["insert", "update", "delete"]) || has_locks && !is(&["commit", "abort"]);
        };
        println!("point {point}: before `{}`", held.name);
        site.dispono(command).exits(0);
        drop(held);
        slow.finish().exits(0);
        assert_eq!(site.db.find("dispono_log", doc! { "pending": true }), []);
        site.dispono("log verify").exits(0);
        check(&site);
    }
}

/// From here on the lease, and then the phases' own fences, keep workers apart.
const RUN_STARTS: &str = "find dispono_bundles";

/// In GridFS, each look at the marker is a command that can be held up.
fn with_a_record_in_gridfs(site: Site) -> Site {
    site.keep_content("url = \"gridfs://fs\"");
    site.add_rows(&[record("a")]);
    gridfs::upload(&site, "files/a", "a");
    site
}

fn a_run_finds_the_pairing(site: &Site) {
    site.run().exits(0);
    site.assert_copies("a", &[("files/a", "deleted")]);
}

#[test]
fn two_runs_make_a_deferred_pairing() {
    overtake_everywhere("run", RUN_STARTS, || with_a_record_in_gridfs(Site::new()), a_run_finds_the_pairing);
}

#[test]
fn a_buckets_refusal_of_a_second_marker_is_no_failure() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a")]);
    cloud.s3.answers(|request| match request.line.starts_with("PUT") {
        true => Answer::DespiteSuccess(412, error("PreconditionFailed")),
        false => Answer::Real,
    });
    assert_eq!(cloud.run().exits(0).tally()["disposed"], 1);
}

#[test]
fn a_marker_that_cannot_be_left_stops_the_run() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a")]);
    cloud.s3.answers(|request| match request.line.starts_with("PUT") {
        true => Answer::Own(403, error("AccessDenied")),
        false => Answer::Real,
    });
    cloud.run().exits(3).says("AccessDenied");
    assert_eq!(cloud.state("a"), "closed");
    assert_eq!(cloud.db.get("dispono_meta", "store").unwrap().get_bool("paired").ok(), Some(false));
}

#[test]
fn two_runs_upgrade_the_first_releases_store() {
    overtake_everywhere("run", RUN_STARTS, first_release, |site| site.assert_destroyed("marked"));
}

#[test]
fn a_checkpoint_is_published_before_the_first_entries_are_sealed() {
    let site = first_release();
    let first_seal_commits = &["update dispono_tree", "update dispono_tree", "commitTransaction"];
    site.run_with(first_seal_commits, || assert!(site.checkpoints().join("checkpoint").exists())).exits(0);
}

#[test]
fn two_inits_set_up_one_store() {
    let new_site = || with_a_record_in_gridfs(Site::before_init());
    overtake_everywhere("init", "(its end)", new_site, a_run_finds_the_pairing);
}

#[test]
fn two_inits_follow_content_that_has_moved() {
    let new_site = || {
        let site = Site::before_init();
        site.add([record("elsewhere").held()]);
        site.dispono("init").exits(0);
        with_a_record_in_gridfs(site)
    };
    overtake_everywhere("init", "(its end)", new_site, |site| {
        assert_eq!(site.log().of_kind("content_moved").len(), 1);
        a_run_finds_the_pairing(site);
    });
}
