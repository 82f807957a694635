//! A draft config from a sample of a database.

use bson::doc;
use bson::oid::ObjectId;

use crate::support::*;

const SECRET: &str = "quince";

fn old_id(n: u8) -> ObjectId {
    ObjectId::from_parts(1_500_000_000, [7; 5], [0, 0, n])
}

/// Tickets in organisations, with comments that name them as text, and votes that name those by a DBRef.
fn help_desk() -> Site {
    let (site, organisation) = (Site::before_init(), ObjectId::new());
    site.db.insert("organisations", [doc! { "_id": organisation, "name": SECRET, "legalHold": false }]);
    for n in 0..30 {
        let (ticket, comment, file) = (old_id(n), old_id(100 + n), format!("up/{SECRET}-{n}.pdf"));
        let at = days_ago(if n == 0 { 1 } else { 900 });
        site.db.insert(
            "tickets",
            [doc! { "_id": ticket, "org": organisation, "updatedAt": at, "title": SECRET }],
        );
        let files = [doc! { "path": &file }];
        site.db.insert(
            "comments",
            [doc! { "_id": comment, "ticketId": ticket.to_hex(), "files": files.to_vec() }],
        );
        site.db.insert(
            "votes",
            [doc! { "_id": old_id(200 + n), "comment": { "$ref": "comments", "$id": comment } }],
        );
        site.add_files(&[&file]);
    }
    site
}

fn discover(site: &Site, arguments: &str) -> Ran {
    let url = mongod::Mongod::shared().url().replacen("/?", &format!("/{}?", site.db.0.name()), 1);
    site.dispono(&format!("discover '{url}' {arguments}"))
}

#[test]
fn the_draft_has_the_family_with_its_evidence_and_no_value_and_works_once_it_has_a_period() {
    let site = help_desk();
    let before = site.db.dump();
    discover(&site, "").exits(0).never_says(SECRET).says("30 of 30 values are ids in `tickets`");
    assert_eq!(site.db.dump(), before);
    let draft = std::fs::read_to_string(site.folder.path("draft.toml")).unwrap();
    assert!(!draft.contains(SECRET) && draft.contains("legalHold") && draft.contains("files.path"));
    site.dispono("--config draft.toml init").exits(2).says("has not been chosen");
    discover(&site, "").exits(2).says("draft.toml");

    site.folder.write(
        "dispono.toml",
        draft
            .replace("url = \"\"", "url = \"content\"")
            .replace("after = \"?\"", "after = \"2y\"\ngrace = \"0s\""),
    );
    site.dispono("init").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 29);
    assert_eq!(["tickets", "comments", "votes", "organisations"].map(|it| site.count(it)), [1; 4]);
}

#[test]
fn a_collection_that_is_not_there_is_named() {
    let site = help_desk();
    discover(&site, "tikets").exits(2).says("`tickets`");
    assert!(!site.folder.path("draft.toml").exists());
}

#[test]
fn a_reader_can_make_the_draft_and_it_has_no_password() {
    let site = Site::secured("");
    site.add([record("a")]);
    let url = site.url_of("auditor").replacen("/?", &format!("/{}?", site.db.0.name()), 1);
    site.dispono(&format!("discover '{url}' documents")).exits(0).never_says("secret");
    assert!(!std::fs::read_to_string(site.folder.path("draft.toml")).unwrap().contains("secret"));
}
