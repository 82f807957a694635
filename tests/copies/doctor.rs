//! `doctor`.

use bson::doc;
use serde_json::Value;

use crate::support::cloud::Cloud;
use crate::support::flaky_s3::{Answer, error};
use crate::support::seaweed::Kind;
use crate::support::*;

/// Each finding's name, with its record if it has one.
fn findings(ran: Ran) -> Vec<String> {
    let words = |it: &Value| format!("{} {}", it["finding"], it["id"]).replace(" null", "").replace('"', "");
    let mut all = Vec::from_iter(ran.of_kind("finding").iter().map(words));
    all.sort();
    all
}

#[test]
fn a_sound_store_has_no_findings_at_any_stage() {
    let site = Site::secured(r#"grace = "0s""#);
    site.add_dossier("D");
    site.add([
        record("a").in_dossier("D").files(["same", "same"]).rendition("preview"),
        record("b").files(["same"]).held(),
    ]);
    site.add([
        record("c").with("tenant", "beta").files(["same"]),
        record("young").with(DUE, date("2999-01-01")),
    ]);
    for grace in ["7d", "7d", "0s", "0s"] {
        site.by("auditor", "doctor").exits(0).says("Nothing is wrong.");
        site.configure(&format!("grace = {grace:?}"));
        site.run().exits(0);
    }
    let folder = Folder::new();
    folder.dispono("demo .").exits(0);
    let demos = findings(folder.dispono("doctor --json").exits(1));
    assert!(demos.iter().all(|it| it.starts_with("unreadable_date")), "{demos:?}");
}

#[test]
fn each_fault_is_reported_and_nothing_is_changed() {
    let site = Site::new();
    site.add([record("claimed")]);
    site.crash_at(step::CLAIMED);
    site.hold("claimed");
    site.add([record("forgotten")]);
    site.configure("");
    site.run();
    site.age_marks(10 * 24);
    site.configure("[[derived]]\ncollection = \"ocr\"\nfield = \"_id\"");
    site.db.insert("ocr", [doc! { "_id": "nobody" }, doc! { "_id": "low" }]);
    let later = |id| record(id).with(DUE, date("2999-01-01"));
    site.add([
        later("low"),
        later("high"),
        later("lost"),
        later("rowless"),
        later("dangling").in_dossier("nowhere"),
    ]);
    site.add([record("odd").with(DUE, "03/04/2020"), record("undated").without(DUE).without(SCHEDULE)]);
    site.add([
        record("text").with(DUE, "2999-01-01"),
        later("classless").without("class"),
        later("unmarked").with(STATE, "disposing"),
    ]);
    site.db.insert("versions", record("gone").version_rows());
    site.add([later("pointing").with("current.object.key", "elsewhere")]);
    site.set_refs("files/low", 0);
    site.set_refs("files/high", 5);
    site.db.delete("objects", doc! { "key": "files/rowless" });
    std::fs::remove_file(site.folder.path("content/files/lost")).unwrap();
    site.db.command(doc! { "dropIndexes": "versions", "index": "dispono_document" });
    site.db.index("documents", doc! { "name": "ttl", "key": { "never": 1 }, "expireAfterSeconds": 1 });
    site.db.command(doc! { "collMod": "documents", "changeStreamPreAndPostImages": { "enabled": true } });

    let before = (site.db.dump(), site.folder.files());
    let mut expected = vec![
        "count_drift",
        "count_drift",
        "dangling_dossier dangling",
        "missing_content lost",
        "missing_index",
        "missing_object rowless",
        "orphaned_version gone",
        "pre_images",
        "stuck claimed",
        "stuck forgotten",
        "text_date text",
        "ttl_index",
        "unmarked unmarked",
        "unreadable classless",
        "unreadable_date odd",
        "unreadable_date undated",
        "unversioned pointing",
    ];
    assert_eq!(findings(site.dispono("doctor --json").exits(1)), expected);
    site.dispono("doctor").exits(1).says("count_drift: 2").says("Remedy: `dispono doctor --fix`");
    site.dispono("doctor --skip-content").never_says("missing_content");
    assert!((site.db.dump(), site.folder.files()) == before);

    expected.retain(|it| !["count_drift", "missing_index"].contains(it));
    for command in ["doctor --fix --json", "doctor --json"] {
        assert_eq!(findings(site.dispono(command).exits(1)), expected);
    }
    assert_eq!(
        [site.refs("files/low"), site.refs("files/high"), site.refs("files/claimed")],
        [[1], [1], [0]]
    );
    let log = site.log();
    assert_eq!(
        (log.of_kind("recounted").len(), &log.of_kind("index_created")[0]["index"]),
        (2, &"dispono_document".into())
    );
    assert!(log.of_kind("recounted")[0]["actor"]["name"].is_string());
}

#[test]
fn a_recount_allows_for_renditions_and_keeps_tenants_apart() {
    let site = Site::new();
    site.add([
        record("a").files(["key"]),
        record("b").rendition("key"),
        record("c").with("tenant", "beta").files(["key"]),
    ]);
    for (refs, recounted) in [(0, [1, 1]), (1, [1, 1]), (2, [2, 1]), (9, [2, 1])] {
        site.set_refs("key", refs);
        site.dispono("doctor --fix").exits(0);
        assert_eq!(site.refs("key"), recounted);
    }
}

#[test]
fn it_works_before_init_and_does_not_call_a_wrong_location_missing_content() {
    let site = Site::before_init();
    site.add_rows(&[record("a")]);
    let found = findings(site.dispono("doctor --json").exits(1));
    assert!(
        found.iter().all(|it| it == "missing_index" || it == "unpaired")
            && found.contains(&"unpaired".into())
    );
    assert_eq!(site.db.collections(), ["documents", "objects", "versions"]);
    assert_eq!(findings(site.dispono("doctor --fix --json")), ["unpaired"]);
}

#[test]
fn replication_of_the_bucket_is_reported() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.add([record("a")]);
    cloud.dispono("doctor").exits(0);
    // The server of the tests cannot replicate, so its answer is given for it.
    let rule =
        "<Rule><Status>Enabled</Status><Destination><Bucket>arn:aws:s3:::spare</Bucket></Destination></Rule>";
    for (status, answer, words) in [
        (
            200,
            format!("<ReplicationConfiguration>{rule}</ReplicationConfiguration>"),
            "is replicated to `arn:aws:s3:::spare`",
        ),
        (403, error("AccessDenied"), "is replicated cannot be told"),
    ] {
        cloud.s3.answers(move |it| {
            if it.line.contains("?replication") { Answer::Own(status, answer.clone()) } else { Answer::Real }
        });
        cloud.dispono("doctor").exits(1).says(words);
    }
    cloud.s3.recovers();
    cloud.bucket.hide("dms/files/a");
    cloud.add([record("b")]);
    assert_eq!(findings(cloud.dispono("doctor --json")), ["missing_content a"]);
}

#[test]
fn a_recount_never_lowers_the_count_of_a_version_that_fits_no_row() {
    let site = Site::new();
    site.add([record("a"), record("b")]);
    site.edit("a", doc! { "tenant": "ACME" });
    site.db.update("versions", doc! { "documentId": "b" }, doc! { "$set": { "object.sha256": "other" } });
    assert_eq!(findings(site.dispono("doctor --fix --json")), ["missing_object a", "missing_object b"]);
    assert_eq!([site.refs("files/a"), site.refs("files/b")], [[1], [1]]);
}

#[test]
fn gridfs_is_indexed_too() {
    let site = super::gridfs::site();
    super::gridfs::upload(&site, "a", "a");
    site.dispono("doctor").exits(0);
    site.db.command(doc! { "dropIndexes": "fs.chunks", "index": "*" });
    site.dispono("doctor").exits(1).says("`fs.chunks` lacks the index");
}
