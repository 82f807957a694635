//! What other systems can learn of a disposition.

use bson::doc;
use futures_util::TryStreamExt;
use serde_json::Value;

use crate::support::mongod::wait;
use crate::support::*;

const CARTS: &str = "[collections.carts]\ndate = \"at\"";

#[test]
fn a_change_stream_tells_a_disposition_from_a_users_delete() {
    let site = Site::mapped(&format!("{CARTS}\ngrace = \"7d\""));
    site.db.insert("carts", ["expired", "emptied"].map(|id| doc! { "_id": id, "at": days_ago(1) }));
    let watched = doc! { "$match": { "ns.coll": { "$in": ["carts", "dispositions"] } } };
    let mut changes = wait(site.db.0.watch().pipeline([watched])).unwrap().with_type::<bson::Document>();
    site.run().exits(0);
    site.db.delete("carts", doc! { "_id": "emptied" });
    site.end_grace();
    site.run().exits(0);
    site.db.insert("carts", [doc! { "_id": "the end" }]);

    let (mut deletes, mut claims) = (Vec::new(), Vec::new());
    while let Some(change) = wait(changes.try_next()).unwrap() {
        let transaction = [change.get("lsid").cloned(), change.get("txnNumber").cloned()];
        let change = bson::Bson::from(change).into_relaxed_extjson();
        match (change["ns"]["coll"].as_str().unwrap(), change["operationType"].as_str().unwrap()) {
            ("carts", "delete") => deletes.push((change["documentKey"]["_id"].clone(), transaction)),
            ("carts", "insert") => break,
            ("carts", other) => panic!("a flat document is never written to, but here is an {other}"),
            _ if change["updateDescription"]["updatedFields"]["stage"] == "claimed" => {
                claims.push((change["documentKey"]["_id"]["id"].clone(), transaction));
            }
            _ => {}
        }
    }
    assert_eq!(Vec::from_iter(deletes.iter().map(|it| &it.0)), ["emptied", "expired"]);
    assert_eq!(claims, deletes[1..]);
    assert_eq!(Vec::from_iter(site.log().of_kind("disposed").iter().map(|it| it["id"].clone())), ["expired"]);
}

#[test]
fn the_log_is_read_on_from_any_position_with_no_gap_and_no_repeat() {
    let site = Site::mapped(CARTS);
    let after =
        |position: i64, flags: &str| site.dispono(&format!("log show --json --after {position} {flags}"));
    let positions =
        |lines: &[Value]| Vec::from_iter(lines.iter().map(|line| line["position"].as_i64().unwrap()));
    let mut read = after(-1, "").exits(0).lines();
    for round in 0..2 {
        site.db.insert("carts", (0..600).map(|n| doc! { "_id": 600 * round + n, "at": days_ago(1) }));
        site.run().exits(0);
        read.extend(after(read.len() as i64 - 1, "").exits(0).lines());
    }
    let end = read.len() as i64;
    assert_eq!(positions(&read), Vec::from_iter(0..end));
    assert_eq!(read.len(), site.log().lines().len());
    assert_eq!(after(700, "").lines(), read[701..]);
    let disposed = Vec::from_iter(read[2001..].iter().filter(|line| line["kind"] == "disposed").cloned());
    assert_eq!(after(2000, "--kind disposed").lines(), disposed);
    after(end, "").exits(2).says(&format!("the log has {end} sealed entries"));

    // An entry that was dated early and sealed late still comes after the saved position.
    std::fs::rename(site.key_file(), site.folder.path("key")).unwrap();
    site.dispono("hold place case --where true --reason r").exits(0);
    let mut page = site.db.find("dispono_log", doc! { "pending": true }).remove(0);
    site.db.delete("dispono_log", doc! { "pending": true });
    page.insert("_id", "0");
    site.db.insert("dispono_log", [page]);
    assert_eq!(after(end - 1, "").exits(0).lines(), [Value::Null; 0]);
    std::fs::rename(site.folder.path("key"), site.key_file()).unwrap();
    site.dispono("log seal").exits(0);
    assert_eq!(positions(&after(end - 2, "").lines()), [end - 1, end]);
}
