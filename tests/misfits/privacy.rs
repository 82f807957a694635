//! Events whose dates are personal data.

use bson::doc;
use serde_json::json;

use crate::support::*;

const MANIFEST: &str = r#"
private_events = ["born"]
attributes.birthday = { path = "birthday", type = "datetime", optional = true, log = true }
"#;

fn site() -> Site {
    let site = Site::new();
    let schedules =
        "id,classes,trigger,period,action\nP,pupil,born,25y,destroy\nR,receipt,created,1y,destroy";
    site.folder.write("policies/schedule.csv", schedules).write("policies/bundle.toml", MANIFEST);
    site
}

fn pupil(id: &str) -> platform::Record {
    unscheduled(id).with("class", "pupil")
}

#[test]
fn a_private_date_and_the_due_date_that_betrays_it_stay_out_of_stub_log_and_proof() {
    let site = site();
    let born = date("1987-06-23");
    site.add([
        pupil("gone")
            .with(DUE, date("2012-06-23"))
            .with("birthday", born)
            .with("lifecycle.events.left", "2005-07-01"),
        pupil("young").with("lifecycle.events.born", "2019-06-23").with(DUE, "2044-06-23"),
        pupil("odd").with("lifecycle.events.born", "1940-06-23").with(DUE, "1965-06-23"),
        unscheduled("receipt"),
    ]);
    site.dispono("event born --record gone --at 1986-06-23").exits(0);
    site.dispono("event born --record gone --at 1987-06-23").exits(0);
    site.dispono("report").exits(0);
    site.run().exits(1).decides("odd", "error", "is no date after 1970");
    site.assert_destroyed("gone");

    let stub = json!(bson::Bson::from(site.document("gone")).into_relaxed_extjson()).to_string();
    assert!(!stub.contains("06-23") && stub.contains("2005-07-01"), "{stub}");
    let log = site.log().never_says("06-23");
    assert_eq!(log.decision("gone")["withheld"], json!(["events.born", "birthday", "due"]));
    assert_eq!(log.decision("receipt")["due"], "2011-01-01T00:00:00Z");
    site.dispono("show gone").exits(0).never_says("06-23").says("`born` on a private date");
    site.dispono("certificate gone").exits(0);
    let [page, proof] = ["html", "proof.jsonl"]
        .map(|ending| std::fs::read_to_string(site.folder.path(format!("certificate.{ending}"))).unwrap());
    assert!(page.contains("In 2012.") && !page.contains("06-23") && !proof.contains("06-23"));
    site.dispono("log verify").exits(0);
    site.dispono("log replay").exits(0).says("not replayable");

    site.folder.write("young.json", export([site.document("young")]));
    site.dispono("policy eval policies young.json --json")
        .decides("young", "retain", "until 2044")
        .never_says("06-23");
}

#[test]
fn the_digest_of_a_kept_record_does_not_depend_on_its_private_date() {
    let site = site();
    site.add(
        [("a", "1987-06-23"), ("b", "1987-11-02")]
            .map(|(id, day)| pupil(id).with("lifecycle.events.born", day).held()),
    );
    site.run().exits(0);
    let rows = site.db.find("dispono_last_decisions", doc! {});
    assert_eq!(rows[0].get_str("digest").unwrap(), rows[1].get_str("digest").unwrap());
}

#[test]
fn a_unique_index_on_a_private_date_is_found_before_the_claim() {
    let site = site();
    site.db
        .index("documents", doc! { "key": { "lifecycle.events.born": 1 }, "name": "born", "unique": true });
    site.add([pupil("a").with("lifecycle.events.born", "1987-06-23")]);
    site.run().exits(1).decides("a", "error", "unique index `born`");
    site.assert_intact("a");
}
