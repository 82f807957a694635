//! What the name of a field or a collection suggests.

use crate::base::names::singular;
use crate::record::hold_names::words_of;

/// Rows that outlive what refers to them.
pub const PARENTS: &[&str] = &[
    "user",
    "account",
    "customer",
    "client",
    "member",
    "person",
    "team",
    "group",
    "organization",
    "organisation",
    "org",
    "company",
    "tenant",
    "workspace",
    "project",
    "space",
    "room",
    "channel",
    "category",
    "role",
    "product",
    "tag",
    "agent",
];
/// Rows that each stand for a file.
pub const FILES: &[&str] = &["file", "upload", "attachment", "asset", "media", "image", "blob"];
pub const TIMES: &[&str] = &[
    "at",
    "on",
    "ts",
    "date",
    "time",
    "timestamp",
    "created",
    "updated",
    "modified",
    "deleted",
    "expire",
    "expiry",
    "last",
];
pub const PERIODS: &[&str] = &["retention", "ttl", "age", "lifetime", "keep", "retain"];
pub const IDS: &[&str] = &["id", "uuid", "guid", "slug", "code"];
pub const KEYS: &[&str] = &["key", "path", "filepath", "location"];

fn words(name: &str) -> Vec<String> {
    words_of(name).split(' ').filter(|word| !word.is_empty()).map(singular).collect()
}

pub fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.iter().any(|it| singular(it) == *word))
}

pub fn ends_in(name: &str, wanted: &[&str]) -> bool {
    words(name).last().is_some_and(|word| wanted.iter().any(|it| singular(it) == *word))
}

/// Whether `path` has the last word of `collection`, as `chatRoomId` has that of `app_rooms`.
pub fn speaks_of(path: &str, collection: &str) -> bool {
    words(collection).last().is_some_and(|word| words(path).contains(word))
}

/// Whether the name of a field is rather a value, such as an id or an address.
pub fn is_a_value(name: &str) -> bool {
    let is_odd = |c: char| !c.is_alphanumeric() && !"_-".contains(c);
    name.len() > 40
        || name.contains(is_odd)
        || name.chars().filter(char::is_ascii_digit).count() > 3
        || !name.contains(char::is_alphabetic)
}

/// A programmer joins words, and the keys of a map are seldom so.
pub fn is_compound(name: &str) -> bool {
    words(name).len() > 1
}
