//! One person's request among many records, and a run that purges a search index.

use bson::doc;
use bson::oid::ObjectId;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::data::{rate, rate_at_once};
use crate::support::meilisearch::Meilisearch;
use crate::support::mongod::wait;
use crate::support::{Site, days_ago};

const ADDED_AT_ONCE: usize = 10_000;
const RECORDS_OF_A_PERSON: usize = 10;
const REQUESTS: usize = 10;
/// As the plugin has them.
const IDS_AT_ONCE: usize = 1000;
const REQUESTS_AT_ONCE: usize = 8;

/// In requests a second, each with the run that carries it out.
pub fn request(records: usize) -> [f64; 2] {
    [10 * records, 1000].map(|records| {
        let site = Site::mapped(
            "[collections.visits]\ndate = 'at'\nafter = '5y'\nsubject = 'email'\non_erasure = 'destroy'",
        );
        let (people, at) = (records / RECORDS_OF_A_PERSON, days_ago(1));
        for first in (0..records).step_by(ADDED_AT_ONCE) {
            let one = |n: usize| doc! { "at": at, "email": format!("person-{}@example.com", n % people) };
            site.db.insert("visits", (first..records.min(first + ADDED_AT_ONCE)).map(one));
        }
        site.dispono("init").exits(0);
        let erase = |person: usize| {
            site.dispono(&format!("erase request person-{person}@example.com --reason Asked")).exits(0);
            assert_eq!(site.run().exits(0).tally()["disposed"], RECORDS_OF_A_PERSON);
        };
        site.db.command(doc! { "profile": 2 });
        erase(REQUESTS);
        site.db.command(doc! { "profile": 0 });
        let commands = site.db.find("system.profile", doc! { "ns": format!("{}.visits", site.db.0.name()) });
        let most = commands.iter().flat_map(|command| command.get_i32("docsExamined")).max().unwrap();
        println!("  (no command on `visits` read more than {most} of {records})");
        rate(REQUESTS, || (0..REQUESTS).for_each(erase))
    })
}

pub fn meilisearch(records: usize) -> [f64; 2] {
    plugin_against(records, bare_calls)
}

/// Shows what it costs to look each document up.
pub fn unchecked(records: usize) -> [f64; 2] {
    plugin_against(records, delete)
}

/// A fifth as many records as in the other parts.
fn plugin_against(records: usize, calls: fn(&Meilisearch, &str, &[String])) -> [f64; 2] {
    let (server, records) = (Meilisearch::shared(), records / 5);
    [true, false].map(|has_the_plugin| {
        let (index, ids) =
            (ObjectId::new().to_hex(), Vec::from_iter((0..records).map(|n| format!("note-{n}"))));
        server.add(
            &index,
            "id",
            ids.iter().map(|id| json!({ "id": id, "text": format!("The text of {id}") })),
        );
        let plugin = if has_the_plugin { server.table("notes", &index, "") } else { String::new() };
        let site =
            Site::mapped(&format!("max_disposals = {records}\n[collections.notes]\ndate = 'at'\n{plugin}"));
        site.db.insert("notes", ids.iter().map(|id| doc! { "_id": id, "at": days_ago(1) }));
        let rate = rate_at_once(records, || {
            assert_eq!(site.run().exits(0).tally()["disposed"], records);
            ids.chunks(IDS_AT_ONCE).filter(|_| !has_the_plugin).for_each(|ids| calls(server, &index, ids));
        });
        assert!(server.ids(&index, "id").is_empty());
        rate
    })
}

/// Those that the plugin makes: it looks each document up, deletes them all, waits, and looks again.
fn bare_calls(server: &Meilisearch, index: &str, ids: &[String]) {
    let look = || {
        for some in ids.chunks(REQUESTS_AT_ONCE) {
            let path = |id| format!("/indexes/{index}/documents/{id}?fields=dispono");
            wait(join_all(
                some.iter().map(async |id| server.call("GET", &path(id), Value::Null).await.unwrap()),
            ));
        }
    };
    look();
    delete(server, index, ids);
    look();
}

fn delete(server: &Meilisearch, index: &str, ids: &[String]) {
    server.change("POST", &format!("/indexes/{index}/documents/delete-batch"), json!(ids));
}
