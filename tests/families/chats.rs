//! Chats, which have messages, which have files and reactions. Each chat is in a team.

use bson::doc;

use crate::support::*;

pub const CHATS: &str = "[collections.chats]\ndate = \"at\"\nafter = \"1y\"\n";
pub const FAMILY: &str = r#"
[collections.chats.parents.team]
collection = "teams"
field = "team"
holds = "legalHold"

[[collections.chats.parts]]
collection = "messages"
field = "chat"
date = "at"
holds = "legalHold"
keys = "files.path"

[[collections.chats.parts.parts]]
collection = "reactions"
field = "message"
"#;

/// `lines` are further keys of the chats' mapping.
pub fn site(lines: &str, chats: &[&str]) -> Site {
    let site = Site::mapped(&format!("{CHATS}{lines}\n{FAMILY}"));
    chats.iter().for_each(|id| add(&site, id));
    site
}

/// A due chat in the team `ID-team`. Its messages are `ID-1`, with the file `ID.png` and a reaction, and `ID-2`.
pub fn add(site: &Site, id: &str) {
    let (at, team, file) = (days_ago(400), format!("{id}-team"), format!("{id}.png"));
    site.db.insert("teams", [doc! { "_id": &team }]);
    site.db.insert("chats", [doc! { "_id": id, "at": at, "team": team }]);
    let first = doc! { "_id": format!("{id}-1"), "chat": id, "at": at, "files": [{ "path": &file }] };
    site.db.insert("messages", [first, doc! { "_id": format!("{id}-2"), "chat": id, "at": at }]);
    site.db.insert("reactions", [doc! { "_id": format!("{id}-1-r"), "message": format!("{id}-1") }]);
    site.add_files(&[&file]);
}

/// Of the record, its two messages, its reaction and its file, which are there.
fn left(site: &Site, id: &str) -> [bool; 5] {
    let has = |collection: &str, suffix: &str| site.db.get(collection, &format!("{id}{suffix}")).is_some();
    let has_the_file = site.has_file(&format!("{id}.png"));
    [has("chats", ""), has("messages", "-1"), has("messages", "-2"), has("reactions", "-1-r"), has_the_file]
}

#[track_caller]
pub fn assert_whole(site: &Site, id: &str) {
    assert_eq!(left(site, id), [true; 5], "`{id}`");
}

#[track_caller]
pub fn assert_gone(site: &Site, id: &str) {
    assert_eq!(left(site, id), [false; 5], "`{id}`");
}
