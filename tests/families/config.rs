//! Families that cannot be governed as they are written.

use super::chats::{self, CHATS, assert_whole};
use crate::support::*;

#[test]
fn a_mapping_that_cannot_work_is_refused_with_its_line_and_nothing_is_touched() {
    let site = Site::before_init();
    chats::add(&site, "a");
    let before = site.db.dump();
    let part = |fields: &str| format!("parts = [{{ field = \"x\", {fields} }}]");
    for (line, words) in [
        (part("collection = \"chats\""), "a cycle"),
        (part("collection = \"messages\", parts = [{ collection = \"chats\", field = \"x\" }]"), "a cycle"),
        (part("collection = \"mesages\""), "`mesages`"),
        (part("collection = \"dispono_log\""), "cannot be in a family"),
        (part("collection = \"messages\", keys = { path = \"x\", store = \"media\" }"), "the store `media`"),
        (part("collection = \"messages\", reference = \"dbref\", prefix = \"C\""), "`prefix`"),
        ("parents.team = { collection = \"teems\", field = \"team\" }".into(), "`teems`"),
        ("keys = \"*.file\"".into(), "`*.file`"),
    ] {
        site.configure(&format!("grace = \"0s\"\n{CHATS}{line}"));
        let config = std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
        let place = format!("dispono.toml:{}", config.lines().position(|it| it == line).unwrap() + 1);
        site.dispono("init").exits(2).says(words).says(&place);
        site.run().exits(2);
    }
    assert_eq!(site.db.dump(), before);
    assert_whole(&site, "a");
}

#[test]
fn two_collections_cannot_be_parents_of_each_other() {
    let site = Site::before_init();
    let table = |own: &str, other: &str| {
        format!(
            "[collections.{own}]\ndate = \"at\"\nparents.up = {{ collection = \"{other}\", field = \"up\" }}\n"
        )
    };
    site.configure(&(table("a", "b") + &table("b", "a")));
    site.dispono("init").exits(2).says("a cycle");
}

#[test]
fn dropping_a_part_or_a_parent_needs_a_remap() {
    let site = chats::site("", &["a"]);
    let (parents, parts) = chats::FAMILY.split_at(chats::FAMILY.find("[[").unwrap());
    for rest in [parents, parts] {
        site.configure(&format!("grace = \"0s\"\n{CHATS}{rest}"));
        site.run().exits(2).says("init --remap");
    }
    assert_whole(&site, "a");
}
