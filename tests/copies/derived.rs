//! Copies that other systems derive from a record.

use bson::oid::ObjectId;
use bson::{Bson, doc};
use serde_json::json;

use super::gridfs;
use crate::support::cloud::Cloud;
use crate::support::seaweed::Kind;
use crate::support::*;

const ROWS: &str = r#"
[[derived]]
collection = "ocr"
field = "source.id"
[[derived]]
name = "search index"
collection = "search"
field = "_id"
as_text = true
"#;
const FILES: &str = r#"
[[derived]]
name = "cache"
prefix = "{tenant}/cache/{id}/"
[[derived]]
name = "exports"
prefix = "exports/{id}-"
"#;

fn site_with(derived: &str) -> Site {
    let site = Site::before_init();
    for collection in ["ocr", "search"] {
        site.db.command(doc! { "create": collection });
    }
    site.configure(&format!("grace = \"0s\"{derived}"));
    site.dispono("init").exits(0);
    site
}

/// The name, outcome, count and shared count of each, from the log.
fn account(site: &Site, id: &str) -> Vec<String> {
    let entry =
        site.log().lines().into_iter().rfind(|it| it["id"] == id && it["derived"].is_array()).unwrap();
    let words = |it: &serde_json::Value| {
        format!("{} {} {} {}", it["name"], it["outcome"], it["count"], it["shared"]).replace('"', "")
    };
    entry["derived"].as_array().unwrap().iter().map(words).collect()
}

fn ocr(site: &Site, source: impl Into<Bson> + Clone, rows: usize) {
    site.db.insert("ocr", (0..rows).map(|_| doc! { "source": { "id": source.clone().into() } }));
}

#[test]
fn derived_rows_go_with_their_record_and_are_counted() {
    let (site, oid) = (site_with(ROWS), ObjectId::new());
    site.add([record("12"), record("123").held(), record("oid").with("_id", oid), record("none")]);
    ocr(&site, "12", 1200);
    ocr(&site, "123", 2);
    ocr(&site, oid, 1);
    site.db.insert("search", ["12", "123", &oid.to_hex()].map(|id| doc! { "_id": id }));
    assert_eq!(site.run().exits(0).tally()["derived"], 1203);
    assert_eq!(account(&site, "12"), ["ocr deleted 1200 0", "search index deleted 1 0"]);
    assert_eq!(account(&site, "none"), ["ocr absent 0 0", "search index absent 0 0"]);
    assert_eq!(
        (site.db.find("ocr", doc! {}).len(), site.db.find("search", doc! {})),
        (2, vec![doc! { "_id": "123" }])
    );
    site.dispono("show 12").says("1 deleted; ocr: 1200 deleted; search index: 1 deleted");
}

#[test]
fn a_row_that_another_record_could_own_is_left_to_the_last_owner() {
    let site = site_with(ROWS);
    site.add([record("7"), record("b").held(), record("seven").with("_id", 7).held()]);
    ocr(&site, vec!["7", "b"], 1);
    site.db.insert("search", [doc! { "_id": "7" }]);
    site.run().exits(0);
    assert_eq!(account(&site, "7"), ["ocr shared 0 1", "search index shared 0 1"]);
    site.db.update("documents", doc! {}, doc! { "$unset": { HOLDS: 1 } });
    assert_eq!(site.run().exits(0).tally()["derived"], 2);
    assert_eq!([site.db.find("ocr", doc! {}), site.db.find("search", doc! {})], [[], []]);
}

#[test]
fn a_row_that_matches_only_by_collation_stays() {
    let site = site_with(ROWS);
    site.db.command(doc! { "drop": "ocr" });
    site.db.command(doc! { "create": "ocr", "collation": { "locale": "en", "strength": 1 } });
    site.add([record("a")]);
    ocr(&site, "A", 1);
    site.run().exits(0);
    assert_eq!(site.db.find("ocr", doc! {}).len(), 1);
}

fn prefixes_match_only_their_own(site: &Site, put: &dyn Fn(&str), has: &dyn Fn(&str) -> bool) {
    let going = ["acme/cache/12/a", "acme/cache/12/deep/b", "exports/12-2024.zip", "files/12"];
    let staying = [
        "acme/cache/123/a",
        "beta/cache/12/a",
        "exports/123-x",
        "exports/12-3-x",
        "acme/cache/12/4/a",
        "acme/cache/12/logo",
    ];
    let others = ["123", "12-3", "12/4"].map(|id| record(id).without_versions().held());
    site.add_rows(
        &[&others[..], &[record("12"), record("user").files(["acme/cache/12/logo"]).held()]].concat(),
    );
    going.iter().chain(&staying).for_each(|key| put(key));
    site.configure(&format!("grace = \"0s\"{FILES}"));
    site.run().exits(0);
    assert_eq!((going.map(has), staying.map(has)), ([false; 4], [true; 6]));
    assert_eq!(account(site, "12"), ["cache shared 2 2", "exports shared 1 1"]);
}

#[test]
fn a_prefix_never_matches_another_records_files_in_a_folder() {
    let site = Site::new();
    prefixes_match_only_their_own(
        &site,
        &|key| _ = site.folder.write(format!("content/{key}"), key),
        &|key| site.has_file(key),
    );
}

#[test]
fn a_prefix_never_matches_another_records_files_in_a_bucket() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.bucket.put("dms/acme/cache/12/a", "older");
    cloud.bucket.hide("dms/acme/cache/12/a");
    let has = |key: &str| cloud.bucket.entries().contains(&format!("dms/{key}"));
    prefixes_match_only_their_own(&cloud, &|key| _ = cloud.bucket.put(&format!("dms/{key}"), key), &has);
}

#[test]
fn a_prefix_never_matches_another_records_files_in_gridfs() {
    let site = gridfs::site();
    let has = |key: &str| !site.db.find("fs.files", doc! { "filename": key }).is_empty();
    prefixes_match_only_their_own(&site, &|key| gridfs::upload(&site, key, "x"), &has);
}

#[test]
fn a_record_whose_id_makes_no_safe_prefix_is_kept_whole() {
    let site = site_with(FILES);
    site.add([
        record("up").with("_id", ".."),
        record("empty").with("_id", ""),
        record("pair").with("_id", doc! { "n": 1 }),
    ]);
    let ran = site.run().exits(1).decides("..", "error", "is not a plain path").says("needs its id as text");
    assert_eq!([&ran.tally()["error"], &ran.tally()["marked"]], [3, 0]);
}

#[test]
fn a_derived_copy_that_cannot_go_keeps_the_record_disposing() {
    let site = site_with(FILES);
    site.add([record("a")]);
    site.folder.write("outside/secret", "").write("content/acme/cache/a/plain", "");
    std::os::unix::fs::symlink(site.folder.path("outside"), site.folder.path("content/acme/cache/a/link"))
        .unwrap();
    site.run().exits(1).says("Its derived copy `cache` is not destroyed");
    assert_eq!(account(&site, "a"), ["cache refused 1 0", "exports absent 0 0"]);
    std::fs::remove_file(site.folder.path("content/acme/cache/a/link")).unwrap();
    site.configure("");
    site.run().exits(1).says("The config must declare it");
    site.configure(FILES);
    site.run().exits(0);
    assert_eq!(account(&site, "a"), ["cache deleted 1 0", "exports absent 0 0"]);
    assert!(site.folder.path("outside/secret").exists());
}

#[test]
fn derived_copies_outlast_grace_and_go_after_a_crash_as_the_claim_listed_them() {
    let site = site_with("");
    site.add([record("a"), record("saved")]);
    ocr(&site, "a", 1);
    ocr(&site, "saved", 1);
    site.configure("");
    site.run().exits(0);
    site.hold("saved");
    site.configure(&format!("grace = \"0s\"{ROWS}"));
    site.crash_at(&["update objects", "delete ocr"]);
    assert_eq!(site.db.find("ocr", doc! {}).len(), 2);
    site.run().exits(0);
    assert_eq!(json!(site.db.find("ocr", doc! {}))[0]["source"]["id"], "saved");
    assert_eq!(account(&site, "a")[0], "ocr deleted 1 0");
}

#[test]
fn a_derived_collection_that_is_missing_or_out_of_reach_stops_the_run_before_any_claim() {
    let site = Site::secured(&format!("grace = \"0s\"{ROWS}"));
    site.add([record("a")]);
    site.run().exits(2).says("which does not exist");
    site.dispono("plan").exits(1).says("which does not exist");
    for collection in ["ocr", "search"] {
        site.db.command(doc! { "create": collection });
    }
    site.run().exits(2).says("cannot delete from `ocr`");
    site.assert_intact("a");
}

#[test]
fn a_declaration_that_could_match_too_much_is_refused() {
    let site = Site::before_init();
    for (table, words) in [
        ("prefix = \"cache/{id}\"", "record 12 would match 123"),
        ("prefix = \"cache/{id}0/\"", "record 12 would match 123"),
        ("prefix = \"cache/\"", "has no `{id}`"),
        ("prefix = \"cache/{ID}/{id}/\"", "may have `{tenant}`"),
        ("prefix = \"../{id}/\"", "not a plain path"),
        ("prefix = \"/cache/{id}/\"", "not a plain path"),
        ("collection = \"versions\"\nfield = \"documentId\"", "cannot be a collection of derived copies"),
        ("collection = \"dispono_log\"\nfield = \"records\"", "cannot be a collection of derived copies"),
        ("collection = \"ocr\"\nfield = \"$where\"", "not the path of a field"),
        ("collection = \"thumbs.files\"\nfield = \"id\"", "cannot be a collection of derived copies"),
        ("collection = \"ocr\"", "neither in a collection nor under a prefix"),
        ("prefix = \"a/{id}/\"\n[[derived]]\nprefix = \"a/{id}/\"", "two derived copies"),
    ] {
        site.configure(&format!("[[derived]]\n{table}"));
        site.dispono("init").exits(2).says(words).says("dispono.toml:");
    }
    site.configure(&format!("{FILES}[archive]\nurl = \"content/bags\""));
    site.dispono("init").exits(2).says("the archive lies inside the content");
}

#[test]
fn a_file_is_kept_for_whoever_could_own_it_under_any_prefix_and_for_nobody_else() {
    let prefixes = [
        "exports/{id}-",
        "exports/{id}_",
        "cache/{id}/",
        "cache/thumbs/{id}/",
        "{tenant}/{id}/",
        "{tenant}/x/{id}-",
    ];
    let site = site_with(&prefixes.map(|prefix| format!("\n[[derived]]\nprefix = {prefix:?}")).concat());
    site.add(["12", "thumbs", "eu"].map(record));
    site.add(
        [("12-3", "beta"), ("9", "acme"), ("5", "acme/eu")]
            .map(|(id, tenant)| record(id).with("tenant", tenant).held()),
    );
    let keys = ["exports/12-3_a", "cache/thumbs/9/a", "acme/eu/5/x", "acme/x/12-3-a"];
    keys.iter().for_each(|key| _ = site.folder.write(format!("content/{key}"), ""));
    assert_eq!(site.run().exits(0).tally()["disposed"], 3);
    assert_eq!(keys.map(|key| site.has_file(key)), [true, true, true, false]);
}

#[test]
fn a_claimed_record_that_is_held_keeps_the_derived_copies_that_it_shares() {
    let site = site_with(&format!("{ROWS}{FILES}"));
    site.add([record("a"), record("a-1").held()]);
    ocr(&site, vec!["a", "a-1"], 1);
    site.folder.write("content/exports/a-1-z", "");
    site.crash_at(step::CLAIMED);
    site.hold("a");
    site.edit("a-1", doc! { HOLDS: [] });
    site.run().exits(1);
    assert!(
        site.state("a-1") == "disposed"
            && site.has_file("exports/a-1-z")
            && site.db.find("ocr", doc! {}).len() == 1
    );
    site.edit("a", doc! { HOLDS: [] });
    assert_eq!(site.run().exits(0).tally()["derived"], 2);
}

#[test]
fn a_file_under_a_prefix_stays_if_it_is_only_named_or_only_counted() {
    let site = site_with(FILES);
    site.add([record("a"), record("namer").rendition("exports/a-named").held()]);
    site.add([record("uploader").files(["exports/a-counted"]).held()]);
    // As in an upload that has taken its reference, and has no version yet.
    site.db.delete("versions", doc! { "documentId": "uploader" });
    site.run().exits(0);
    assert!(site.has_file("exports/a-named") && site.has_file("exports/a-counted"));
    assert_eq!(account(&site, "a")[1], "exports shared 0 2");
}

#[test]
fn a_claimed_record_that_is_held_keeps_its_file_under_another_records_prefix() {
    let site = site_with(FILES);
    site.add([record("keeper").rendition("exports/a-logo")]);
    site.crash_at(step::CLAIMED);
    site.hold("keeper");
    site.add([record("a")]);
    site.run().exits(1);
    assert!(!site.has_file("files/a") && site.has_file("exports/a-logo"));
}

#[test]
fn a_file_that_arrives_after_the_listing_keeps_the_record_disposing() {
    let site = site_with(FILES);
    site.add([record("a")]);
    site.folder.write("content/exports/a-early", "");
    let listed: step::Step = &["update objects", "commitTransaction", "find versions in a transaction"];
    let ran = site.run_with(listed, || _ = site.folder.write("content/exports/a-late", ""));
    ran.exits(1).says("`exports/a-late` is still there");
    assert_eq!(site.state("a"), "disposing");
    site.run().exits(0);
    assert_eq!(account(&site, "a")[1], "exports deleted 2 0");
}

#[test]
fn files_in_a_folder_that_is_unmounted_at_any_step_are_not_certified_as_gone() {
    let mut left_unfinished = 0;
    for step in 0.. {
        let site = site_with(FILES);
        site.add([record("a").without_versions(), record("other").held()]);
        site.folder.write("content/exports/a-1.zip", "");
        let mut run = site.start_run();
        drop(run.until(step::MARK_COMMITS));
        let held = std::iter::from_fn(|| run.next()).nth(step).unwrap();
        if site.state("a") == "disposed" {
            break;
        }
        std::fs::rename(site.folder.path("content"), site.folder.path("away")).unwrap();
        std::fs::create_dir(site.folder.path("content")).unwrap();
        drop(held);
        let ran = run.finish();
        if site.folder.path("away/exports/a-1.zip").exists() {
            ran.exits(3).says("has no marker");
            assert_eq!(site.state("a"), "disposing", "step {step}");
            left_unfinished += 1;
        }
    }
    assert!(left_unfinished > 1);
}
