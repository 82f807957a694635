//! The Meilisearch plugin, on the real server.

use bson::doc;
use serde_json::json;

use crate::support::meilisearch::{KEY, Meilisearch};
use crate::support::*;

#[test]
fn it_deletes_by_id_or_by_an_attribute_and_nothing_of_another_record() {
    let server = Meilisearch::shared();
    server.add("titles", "id", ["ab", "AB", "kept"].map(|id| json!({ "id": id })));
    let chunk = |(number, note)| json!({ "id": format!("{note}-{number}"), "note": note });
    server.add(
        "chunks",
        "id",
        (0..1100).map(|number| (number, "ab")).chain([(0, "AB"), (0, "kept")]).map(chunk),
    );
    let tables =
        [server.table("notes", "titles", ""), server.table("notes", "chunks", ", attribute = 'note'")]
            .concat();
    let site = Site::mapped(&format!("[collections.notes]\ndate = 'at'\n{tables}"));
    site.db.insert(
        "notes",
        [("ab", 1), ("unindexed", 1), ("AB", -9), ("kept", -9)]
            .map(|(id, days)| doc! { "_id": id, "at": days_ago(days) }),
    );

    site.run().exits(1).says("invalid_document_filter");
    Ran::from(site.folder.command("run").env("MEILI_KEY", "a-wrong-key").output().unwrap())
        .exits(1)
        .says("invalid_api_key");
    assert_eq!(site.count("notes"), 4);
    server.change("PUT", "/indexes/chunks/settings/filterable-attributes", json!(["note"]));
    assert_eq!(site.run().exits(0).tally()["disposed"], 2);
    assert_eq!(
        [server.ids("titles", "id"), server.ids("chunks", "id")],
        [["AB", "kept"], ["AB-0", "kept-0"]]
    );
    site.dispono("show ab").says("titles: 1 deleted; chunks: 1 deleted");
    site.dispono("show unindexed").says("titles: absent; chunks: absent");
    site.log().never_says(KEY);

    server.change("DELETE", "/indexes/titles", json!(null));
    site.run().exits(1).says("index_not_found");
}

#[test]
fn copies_with_ids_of_their_own_stay_while_a_living_or_held_row_has_the_id() {
    let server = Meilisearch::shared();
    server.add("own-ids", "id", ["own", "shared", "old", "new", "spelt"].map(|id| json!({ "id": id })));
    server.add("part-ids", "id", ["m1", "m2", "5"].map(|id| json!({ "id": id })));
    let site = Site::mapped(&format!(
        "[collections.chats]\ndate = 'at'\nparts = [{{ collection = 'lines', field = 'chat' }}]\n{}ids = 'sid'\n{}ids = {{ of = 'lines', path = 'mid' }}\n",
        server.table("chats", "own-ids", ""),
        server.table("chats", "part-ids", ""),
    ));
    let chat = |(id, sid)| doc! { "_id": id, "at": days_ago(1), "sid": sid };
    site.db.insert("chats", [("a", "own"), ("b", "shared"), ("held", "shared"), ("1", "old")].map(chat));
    site.db.insert(
        "chats",
        [
            doc! { "_id": 1, "at": days_ago(-9), "sid": "new" },
            doc! { "_id": "odd", "at": days_ago(1), "SID": "spelt" },
        ],
    );
    site.set("chats", "held", doc! { "holds": ["case"] });
    let lines = [doc! { "chat": "a", "mid": ["m1", "m2", "5"] }, doc! { "chat": "held", "mid": 5 }];
    site.db.insert("lines", lines);
    site.dispono("init").exits(0);

    assert_eq!(site.run().exits(1).says("`SID`").tally()["disposed"], 3);
    assert_eq!(server.ids("own-ids", "id"), ["new", "shared", "spelt"]);
    assert_eq!(server.ids("part-ids", "id"), ["5"]);
    site.dispono("show a").says("part-ids: 2 deleted, 1 shared");
    site.dispono("show b").says("part-ids: absent");
    site.db.insert("chats", [chat(("later", "shared"))]);
    site.set("chats", "held", doc! { "holds": [] });
    site.run();
    assert!(server.ids("own-ids", "id") == ["new", "spelt"] && server.ids("part-ids", "id").is_empty());
    site.assert_proven();
}
