//! The recipes under `policies/`, on data in their applications' shapes.

use std::collections::BTreeSet;

use bson::oid::ObjectId;
use bson::{Document, doc};
use serde_json::json;

use super::stores::put_by_id;
use crate::support::meilisearch::Meilisearch;
use crate::support::seaweed::{Bucket, Kind, REGION, Seaweed};
use crate::support::*;

fn with(mut row: Document, fields: Document) -> Document {
    row.extend(fields);
    row
}

#[test]
fn rocket_chat() {
    let (bucket, key) = (Bucket::new(Kind::Plain), "workspace/uploads/general/alice/in-s3");
    let place = format!("s3://{}/\"\nendpoint = \"http://127.0.0.1:{}", bucket.name, Seaweed::shared().port);
    let site =
        Site::example_with("rocket-chat", &[("s3://rocketchat-uploads/", &place), ("eu-west-1", REGION)]);
    let room = |id: &str, fields| {
        with(doc! { "_id": id, "t": "c", "name": id, "msgs": 9, "ts": days_ago(900) }, fields)
    };
    let week = doc! { "enabled": true, "overrideGlobal": true, "maxAge": 7, "filesOnly": false, "excludePinned": true };
    let rooms = [
        room("general", doc! {}),
        room("weekly", doc! { "retention": week }),
        room("board", doc! { "retention": { "enabled": false } }),
    ];
    site.db.insert("rocketchat_room", rooms);
    let message = |id: &str, room: &str, days, fields| {
        let user = doc! { "_id": "alice", "username": "alice" };
        let row = doc! { "_id": id, "rid": room, "ts": days_ago(days), "msg": "Hello", "u": user, "_updatedAt": days_ago(0) };
        site.db.insert("rocketchat_message", [with(row, fields)]);
    };
    let file = |id: &str| doc! { "_id": id, "name": "image.png", "type": "image/png" };
    message("old", "general", 400, doc! { "file": file("photo"), "files": [file("photo"), file("thumb")] });
    message("older", "general", 800, doc! { "file": file("in-s3") });
    message("recent", "general", 8, doc! { "file": file("kept"), "files": [file("kept")] });
    message("week-old", "weekly", 8, doc! {});
    message("pinned", "weekly", 400, doc! { "pinned": true, "pinnedAt": days_ago(300) });
    message("minutes", "board", 800, doc! {});
    for (thread, days) in [("live", 2), ("quiet", 20)] {
        message(thread, "weekly", 40, doc! { "tcount": 2, "tlm": days_ago(days), "replies": ["alice"] });
        message(&format!("{thread}-1"), "weekly", 30, doc! { "tmid": thread });
        message(&format!("{thread}-2"), "weekly", days, doc! { "tmid": thread });
    }
    let upload = |id: &str, store: &str| {
        let path = format!("/ufs/{store}/{id}/image.png");
        with(
            file(id),
            doc! { "rid": "general", "userId": "alice", "store": store, "complete": true, "path": path },
        )
    };
    for id in ["photo", "thumb", "kept"] {
        site.db.insert("rocketchat_uploads", [upload(id, "GridFS:Uploads")]);
        put_by_id(&site, "rocketchat_uploads", id);
    }
    site.db.insert(
        "rocketchat_uploads",
        [with(upload("in-s3", "AmazonS3:Uploads"), doc! { "AmazonS3": { "path": key } })],
    );
    bucket.put(key, "bytes");

    // The first message of a thread goes after its replies.
    for _ in 0..2 {
        site.run().exits(0);
        site.end_grace();
        site.run().exits(0);
    }
    assert_eq!(site.ids("rocketchat_message"), ["live", "live-1", "live-2", "minutes", "pinned", "recent"]);
    assert_eq!(site.ids("rocketchat_uploads"), ["kept"]);
    assert_eq!(site.db.find("rocketchat_uploads.files", doc! { "filename": "image.png" }).len(), 1);
    assert_eq!(bucket.get(key), None);
    site.assert_proven();
}

#[test]
fn librechat() {
    let (search, user) = (Meilisearch::shared(), ObjectId::new());
    let site = Site::example_with("librechat", &[("http://127.0.0.1:7700", &search.url)]);
    let uuid = |name: &str| format!("{name:0>8}-5b1e-4c7a-9d3f-2a6e8c0b4f17");
    let path = |name: &str| format!("images/{user}/{}__{name}.png", uuid(name));
    let file = |name: &str, context: &str| {
        site.add_files(&[&path(name)]);
        let row =
            doc! { "file_id": uuid(name), "filepath": format!("/{}?v=1", path(name)), "type": "image/png" };
        let stored =
            doc! { "user": user, "source": "local", "context": context, "filename": name, "usage": 1 };
        site.db.insert("files", [with(row.clone(), stored)]);
        row
    };
    let conversation = |name: &str, days: [i64; 2], fields: Document| {
        let own = doc! { "conversationId": uuid(name), "user": user.to_hex(), "updatedAt": days_ago(days[0]), "__v": 0 };
        site.db.insert("conversations", [with(own.clone(), doc! { "title": name, "endpoint": "openAI" })]);
        let question =
            with(own.clone(), doc! { "messageId": uuid(&format!("q{name}")), "isCreatedByUser": true });
        let answer = doc! { "messageId": uuid(&format!("a{name}")), "parentMessageId": question.get("messageId"), "updatedAt": days_ago(days[1]) };
        site.db.insert("messages", [with(question, fields), with(own.clone(), answer)]);
        ["sharedlinks", "toolcalls"].iter().for_each(|name| site.db.insert(name, [own.clone()]));
    };
    let [own, reused] = ["own", "reused"].map(|name| file(name, "message_attachment"));
    conversation(
        "old",
        [400, 400],
        doc! { "files": [own, &reused], "attachments": [file("drawn", "image_generation")] },
    );
    conversation("resumed", [400, 2], doc! { "files": [reused] });
    conversation("agent", [400, 400], doc! { "files": [file("manual", "agents")] });

    let indexes = [("conversations", "convos", "conversationId"), ("messages", "messages", "messageId")];
    let stored = |collection, key| {
        BTreeSet::from_iter(
            site.db.find(collection, doc! {}).iter().map(|it| it.get_str(key).unwrap().to_owned()),
        )
    };
    for (collection, index, key) in indexes {
        search.add(index, key, stored(collection, key).into_iter().map(|id| json!({ key: id })));
    }

    assert_eq!(site.run().exits(1).says("`only`").tally()["marked"], 1);
    site.end_grace();
    assert_eq!(site.run().exits(1).tally()["disposed"], 1);
    let counts = ["conversations", "messages", "sharedlinks", "toolcalls", "files"].map(|it| site.count(it));
    assert_eq!(counts, [2, 4, 2, 2, 2]);
    assert_eq!(
        ["own", "drawn", "reused", "manual"].map(|it| site.has_file(&path(it))),
        [false, false, true, true]
    );
    for (collection, index, key) in indexes {
        assert_eq!(search.ids(index, key), Vec::from_iter(stored(collection, key)));
    }
    site.assert_proven();
}
