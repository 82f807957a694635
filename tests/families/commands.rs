//! Families in the commands and workflows around a run.

use bson::doc;

use super::chats::{self, CHATS, FAMILY, assert_gone, assert_whole};
use crate::copies::transfer::{bags, content_of, json_in};
use crate::support::*;

#[test]
fn plan_show_and_a_certificate_tell_of_the_parts() {
    let site = chats::site("", &["a"]);
    site.dispono("plan").exits(0).says("3  parts");
    site.dispono("show a").exits(0).says("a-team").says("2 in messages");
    assert_whole(&site, "a");
    site.run().exits(0);
    site.dispono("certificate a").exits(0);
    let page = std::fs::read_to_string(site.folder.path("certificate.html")).unwrap();
    assert!(page.contains("messages") && page.contains("reactions"), "{page}");
}

#[test]
fn doctor_finds_parts_with_no_owner_and_parents_that_are_missing() {
    let site = chats::site("", &["a", "b"]);
    site.dispono("doctor").exits(0);
    site.db.delete("chats", doc! { "_id": "a" });
    site.db.delete("teams", doc! { "_id": "b-team" });
    site.dispono("doctor --json").exits(1).says("dangling_parent").says("unknown_owner");
}

#[test]
fn an_approval_counts_only_for_the_parts_that_were_there() {
    let site = Site::secured(&format!("grace = \"0s\"\n{CHATS}{FAMILY}"));
    ["a", "b"].iter().for_each(|id| chats::add(&site, id));
    // These are the privileges that the manual asks for.
    for (collection, action) in
        [("chats", "remove"), ("messages", "remove"), ("reactions", "remove"), ("teams", "update")]
    {
        site.change_role("disponoAuditor", "grantPrivilegesToRole", collection, &["find"]);
        site.change_the_jobs_role("grantPrivilegesToRole", collection, &[action]);
    }
    site.init_as_the_administrator();
    site.policy(&format!("{PERMIT_ALL}\n@approval(\"legal\") forbid (principal, action, resource);"));
    assert_eq!(site.run().exits(0).tally()["needs_approval"], 2);
    site.by("lawyer", "review approve a b").exits(0);
    site.db.insert("reactions", [doc! { "message": "b-2" }]);
    site.run().exits(0);
    assert_gone(&site, "a");
    assert_whole(&site, "b");
    site.assert_proven();
}

#[test]
fn a_bag_has_the_parts_and_their_files_and_an_edit_after_it_keeps_the_family() {
    let site = chats::site("on_expiry = \"transfer\"\n[archive]\nurl = \"archive\"", &["a"]);
    site.set("messages", "a-2", doc! { "text": "first" });
    let edit = || site.set("messages", "a-2", doc! { "text": "second" });
    site.run_with(&["delete messages in a transaction"], edit);
    assert_whole(&site, "a");

    site.run().exits(0);
    assert_gone(&site, "a");
    let is_the_last = |bag: &&std::path::PathBuf| json_in(bag, "parts.json").to_string().contains("second");
    let bags = bags(&site);
    let bag = bags.iter().find(is_the_last).unwrap();
    assert!(json_in(bag, "parts.json").to_string().contains("a-1-r"));
    assert_eq!(content_of(bag), ["a.png: a.png"]);
    site.assert_proven();
}

#[test]
fn a_rehearsal_on_the_embedded_store_takes_the_family_from_exports() {
    let folder = Folder::new();
    let store = "[store]\nurl = \"embedded:records.db\"\ndatabase = \"chat\"\n[content]\nurl = \"content\"\nscratch = true";
    folder.write("dispono.toml", format!("{store}\n[run]\ngrace = \"0s\"\n{CHATS}{FAMILY}"));
    folder.write("policies/rules.cedar", PERMIT_ALL).write("content/a.png", "").write("content/b.png", "");
    for id in ["a", "b"] {
        let at = date("2020-01-01");
        for (collection, row) in [
            ("teams", doc! { "_id": id, "legalHold": id == "b" }),
            ("chats", doc! { "_id": id, "at": at, "team": id }),
            (
                "messages",
                doc! { "_id": id, "at": at, "chat": id, "files": [{ "path": format!("{id}.png") }] },
            ),
            ("reactions", doc! { "_id": id, "message": id }),
        ] {
            folder.write("rows.json", bson::Bson::from(row).into_relaxed_extjson().to_string());
            folder.dispono(&format!("load {collection} rows.json")).exits(0);
        }
    }
    folder.dispono("init").exits(0);
    let tally = folder.dispono("run --json").exits(0).tally();
    assert_eq!([&tally["disposed"], &tally["blocked"], &tally["parts"]], [1, 1, 2]);
    assert_eq!(["a", "b"].map(|id| folder.path(format!("content/{id}.png")).exists()), [false, true]);
}
