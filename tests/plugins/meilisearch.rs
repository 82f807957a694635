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
