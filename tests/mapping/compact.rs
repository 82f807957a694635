//! With `evidence = "compact"`, the log alone accounts for a flat document.

use bson::doc;
use bson::oid::ObjectId;

use crate::support::*;

const NOTES: &str = "[collections.notes]\ndate = \"at\"\nevidence = \"compact\"";
/// The marks are logged, and the claim has read the documents again.
const BEFORE_THE_DELETION: step::Step = &["delete notes"];

fn site_with(more: &str, ids: &[&str]) -> Site {
    let site = Site::mapped(&format!("{NOTES}\n{more}"));
    site.db.insert("notes", ids.iter().map(|id| doc! { "_id": id, "at": days_ago(1) }));
    site
}

#[test]
fn the_log_answers_for_a_document_that_has_left_no_row() {
    let site = site_with("", &["a"]);
    let run = site.run().exits(0).tally()["run"].as_str().unwrap().to_owned();
    assert_eq!([site.db.find("notes", doc! {}), site.db.find("dispositions", doc! {})], [[], []]);
    assert_eq!(site.steps("a"), ["mark", "claim", "disposed"]);
    site.dispono("show a").exits(0).says("destroyed on");
    site.dispono("certificate a").exits(0);
    site.dispono("log verify certificate.proof.jsonl").exits(0);
    for command in ["hold place case --record a --reason r", "restore a", &format!("restore --run {run}")] {
        assert_eq!(
            site.dispono(&format!("{command} --json")).exits(1).of_kind("too_late").len(),
            1,
            "{command}"
        );
    }
    assert_eq!(site.db.find("dispono_reviews", doc! {}), []);
    site.dispono("hold release case --reason r").exits(0);

    // The id is used again, under a config that keeps rows.
    site.configure(&format!("grace = \"0s\"\n{}", NOTES.replace("compact", "full")));
    site.db.insert("notes", [doc! { "_id": "a", "at": days_ago(2) }]);
    site.run().exits(0);
    assert_eq!(site.db.find("dispositions", doc! {}).len(), 1);
    site.assert_proven();
    site.dispono("doctor").exits(0);
}

#[test]
fn a_row_is_kept_for_as_long_as_a_grace_or_a_file_needs_one() {
    let site = site_with("grace = \"7d\"\nkeys = \"file\"", &["plain"]);
    site.db.insert("notes", [doc! { "_id": "filed", "at": days_ago(1), "file": "f" }]);
    site.add_files(&["f"]);
    assert_eq!(site.run().exits(0).tally()["marked"], 2);
    site.end_grace();
    site.crash_at(&["delete notes", "commitTransaction", "find"]);
    assert_eq!((site.db.find("dispositions", doc! {}).len(), site.has_file("f")), (1, true));
    site.run().exits(0);
    assert_eq!((site.db.find("dispositions", doc! {}).len(), site.has_file("f")), (0, false));
    assert_eq!(
        site.dispono("show filed --json").exits(0).lines()[0]["disposition"]["copies"][0]["outcome"],
        "deleted"
    );
    site.assert_proven();
}

#[test]
fn only_what_is_unchanged_since_its_published_mark_is_deleted() {
    let site = site_with("", &["calm", "flagged", "held", "redated"]);
    let change = || {
        assert!(site.log().of_kind("decision").iter().all(|mark| mark["position"].is_u64()));
        site.db.update("notes", doc! { "_id": "flagged" }, doc! { "$set": { "holds": true } });
        site.db.update("notes", doc! { "_id": "redated" }, doc! { "$set": { "at": days_ago(2) } });
    };
    let mut run = site.start_run();
    let sealed =
        run.until(&["update dispono_tree", "commitTransaction", "find dispono_meta in a transaction"]);
    site.dispono("hold place case --record held --reason r").exits(0);
    drop(sealed);
    let held = run.until(BEFORE_THE_DELETION);
    change();
    drop(held);
    assert_eq!(run.finish().exits(0).tally()["restored"], 3);
    assert_eq!(site.ids("notes"), ["flagged", "held", "redated"]);
}

#[test]
fn after_a_crash_between_mark_and_claim_the_document_is_decided_afresh() {
    let site = site_with("", &["a"]);
    site.crash_at(BEFORE_THE_DELETION);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    assert_eq!(site.steps("a"), ["mark", "mark", "claim", "disposed"]);
    site.assert_proven();
}

#[test]
fn approvals_and_transfers_work_as_with_rows() {
    let me = uzers::get_effective_username().unwrap();
    let site = site_with(
        &format!("action = \"action\"\n[archive]\nurl = \"archive\"\n[roles]\nreviewer = [{me:?}]"),
        &[],
    );
    site.db.insert(
        "notes",
        ["review", "transfer"].map(|id| doc! { "_id": id, "at": days_ago(1), "action": id }),
    );
    assert_eq!(site.run().exits(0).tally()["transferred"], 1);
    site.dispono("review approve review").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 1);
    for collection in ["notes", "dispositions", "dispono_reviews", "dispono_last_decisions"] {
        assert_eq!(site.db.find(collection, doc! {}), [], "{collection}");
    }
    site.dispono("show transfer").exits(0).says("archive/notes/transfer-");
}

#[test]
fn it_leaves_less_than_150_bytes_for_each_document_and_full_evidence_less_than_700() {
    for (evidence, most) in [("compact", 150), ("full", 700)] {
        let site = Site::mapped(&NOTES.replace("compact", evidence));
        site.run().exits(0);
        let bytes = || site.db.command(doc! { "dbStats": 1 }).get_f64("dataSize").unwrap() as i64;
        let before = bytes();
        site.db.insert("notes", (0..1000).map(|n| doc! { "_id": ObjectId::new(), "at": minutes_ago(n + 1) }));
        site.run().exits(0);
        assert!(bytes() - before < 1000 * most, "{evidence}: {}", bytes() - before);
        site.dispono("log verify").exits(0);
    }
}

#[test]
fn it_is_refused_where_a_stub_stays() {
    let site = Site::new();
    site.configure("[collections.documents]\nlayout = \"default\"\nevidence = \"compact\"");
    site.run().exits(2).says("is for a flat collection");
}
