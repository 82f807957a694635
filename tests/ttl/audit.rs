//! `ttl audit` on real servers. Most tests share a standalone whose monitor is off, so that what has expired stays.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document, doc};
use mongodb::Client;
use serde_json::{Value, json};

use crate::support::database::Database;
use crate::support::mongod::{Mongod, free_port, wait};
use crate::support::{Folder, Ran};

const MINUTE: i64 = 60;
const HOUR: i64 = 3600;
const DAY: i64 = 86_400;

struct Shop {
    db: Database,
    url: String,
}

impl Shop {
    fn new() -> Self {
        static PAUSED: LazyLock<(Mongod, Client)> = LazyLock::new(paused);
        Self::on(&PAUSED.0, &PAUSED.1)
    }

    fn on(server: &Mongod, client: &Client) -> Self {
        let db = Database::new(client);
        Self { url: format!("mongodb://127.0.0.1:{}/{}", server.port, db.0.name()), db }
    }

    /// An index named `ttl`, unless `options` name it.
    fn expire(&self, collection: &str, field: &str, seconds: impl Into<Bson>, options: Document) {
        let mut index = doc! { "name": "ttl", "key": { field: 1 }, "expireAfterSeconds": seconds.into() };
        index.extend(options);
        self.db.index(collection, index);
    }

    fn audit(&self, flags: &str) -> Ran {
        audit(&format!("{} {flags}", self.url))
    }

    /// The ids under each finding.
    fn found(&self, flags: &str) -> Value {
        by_name(&self.audit(&format!("--json {flags}")), "ids")
    }
}

fn paused() -> (Mongod, Client) {
    let parameters = ["ttlMonitorEnabled=false", "ttlMonitorSleepSecs=1", "enableTestCommands=1"];
    let server = Mongod::start(parameters.map(|it| ["--setParameter", it]).as_flattened());
    let client = server.client("");
    (server, client)
}

fn audit(arguments: &str) -> Ran {
    Folder::new().dispono(&format!("ttl audit {arguments}"))
}

fn after(seconds: i64) -> DateTime {
    DateTime::from_millis(DateTime::now().timestamp_millis() + seconds * 1000)
}

/// One field of each finding, but for the monitor's.
fn by_name(ran: &Ran, field: &str) -> Value {
    assert_eq!(ran.of_kind("ttl_audit").len(), 1, "{}", ran.stderr);
    let lines =
        Vec::from_iter(ran.of_kind("finding").into_iter().filter(|it| it["finding"] != "monitor_off"));
    let named = lines.iter().map(|line| (line["finding"].as_str().unwrap().to_owned(), line[field].clone()));
    let named: serde_json::Map<_, _> = named.collect();
    assert_eq!(named.len(), lines.len(), "{lines:?}");
    named.into()
}

pub fn counts(ran: &Ran) -> Value {
    by_name(ran, "count")
}

pub fn finding(ran: &Ran, name: &str) -> Value {
    ran.of_kind("finding").into_iter().find(|line| line["finding"] == name).expect(name)
}

#[test]
fn a_healthy_database_passes_untouched() {
    let shop = Shop::on(Mongod::shared(), &Mongod::shared().client(""));
    shop.db.insert("sessions", (0..50).map(|n| doc! { "at": after(-n * MINUTE), "holds": [] }));
    shop.db.command(doc! { "create": "recent", "viewOn": "sessions", "pipeline": [] });
    shop.audit("").exits(0).says("has no TTL");

    shop.expire("sessions", "at", DAY, doc! {});
    let before = shop.db.dump();
    let expected =
        "`sessions`, index `ttl`: expires 86400 s after `at`\n  50 checked\n0 findings in 1 TTL setting.\n";
    let ran = shop.audit("").exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), (expected, ""));
    let setting = json!({
        "kind": "ttl", "collection": "sessions", "index": "ttl", "type": "index", "field": "at",
        "seconds": DAY, "partial_filter": null, "checked": 50, "sample": null,
    });
    let summary = json!({ "kind": "ttl_audit", "settings": 1, "findings": 0, "sampled": false });
    assert_eq!(shop.audit("--json").exits(0).lines(), [setting, summary]);
    assert_eq!(shop.db.dump(), before);
}

/// The server is the judge: once its monitor runs, it deletes exactly what the audit called overdue.
#[test]
fn the_audit_and_the_monitor_agree_on_what_expires() {
    let (server, client) = paused();
    let (shop, old, new) = (Shop::on(&server, &client), after(-DAY), after(DAY));
    let values = [
        ("date", doc! { "b": old }.into()),
        ("future", doc! { "b": new }.into()),
        ("earliest", doc! { "b": [new, "text", old] }.into()),
        ("through a list", bson::bson!([{ "b": new }, { "b": old }])),
        ("absent", doc! {}.into()),
        ("list in a list", bson::bson!([[{ "b": old }]])),
        ("null", doc! { "b": null }.into()),
        ("text", doc! { "b": "2020-01-01T00:00:00Z" }.into()),
        ("number", doc! { "b": 1_600_000_000 }.into()),
        ("empty", doc! { "b": [] }.into()),
        ("no date", doc! { "b": ["2020-01-01", [old]] }.into()),
        ("timestamp", doc! { "b": bson::Timestamp { time: 5, increment: 1 } }.into()),
    ];
    shop.db.insert("shapes", values.map(|(id, value): (_, Bson)| doc! { "_id": id, "a": value }));
    shop.expire("shapes", "a.b", 0, doc! {});
    let expected = json!({
        "overdue": ["date", "earliest", "through a list"], "missing_value": ["absent", "list in a list"],
        "null_value": ["null"], "text_value": ["text"], "wrong_type": ["number", "empty", "no date", "timestamp"],
    });
    assert_eq!(shop.found(""), expected);

    shop.db.insert(
        "position",
        [doc! { "_id": "first", "a": [old, new] }, doc! { "_id": "last", "a": [new, old] }],
    );
    shop.expire("position", "a.0", 0, doc! {});
    let any_case = doc! { "locale": "en", "strength": 2 };
    shop.db.command(doc! { "create": "exact", "collation": &any_case });
    for (name, collation) in [("exact", doc! { "locale": "simple" }), ("loose", any_case)] {
        let states = ["tmp", "TMP", "kept"].into_iter().zip(0..);
        shop.db.insert(name, states.map(|(state, id)| doc! { "_id": id, "state": state, "at": old }));
        shop.expire(
            name,
            "at",
            0,
            doc! { "partialFilterExpression": { "state": "tmp" }, "collation": collation },
        );
    }
    let clustered = doc! { "key": { "_id": 1 }, "unique": true };
    shop.db.command(doc! { "create": "clustered", "clusteredIndex": clustered, "expireAfterSeconds": 1 });
    let ids: [Bson; 4] =
        [old.into(), new.into(), DateTime::from_millis(-1000).into(), ObjectId::from_bytes([1; 12]).into()];
    shop.db.insert("clustered", ids.map(|id| doc! { "_id": id }));
    shop.db.insert("hashed", [doc! { "at": old }]);
    shop.expire("hashed", "at", 0, doc! { "key": { "at": "hashed" } });

    let ran = shop.audit("--json").exits(1);
    assert_eq!(finding(&ran, "monitor_off")["count"], 1);
    assert_eq!(finding(&ran, "too_old")["ids"], json!([{ "$date": { "$numberLong": "-1000" } }]));
    assert_eq!(finding(&ran, "wrong_type")["ids"], json!([{ "$oid": "01".repeat(12) }]));
    assert_eq!(finding(&ran, "unusable_index")["collection"], "hashed");
    let mut survivors = shop.db.dump();
    let overdue = Vec::from_iter(ran.of_kind("finding").into_iter().filter(|it| it["finding"] == "overdue"));
    assert_eq!(Vec::from_iter(overdue.iter().map(|it| it["count"].clone())), [1, 1, 2, 1, 3]);
    for line in overdue {
        let (rows, _) = survivors.iter_mut().find(|(_, name)| line["collection"] == *name).unwrap();
        let ids = line["ids"].as_array().unwrap();
        rows.retain(|row| !ids.contains(&row.get("_id").unwrap().clone().into_relaxed_extjson()));
    }

    let admin = |command| wait(client.database("admin").run_command(command)).unwrap();
    let passes = || {
        let status = admin(doc! { "serverStatus": 1 });
        status.get_document("metrics").unwrap().get_document("ttl").unwrap().get_i64("passes").unwrap()
    };
    let (started, before) = (Instant::now(), passes());
    admin(doc! { "setParameter": 1, "ttlMonitorEnabled": true });
    while passes() < before + 2 {
        assert!(started.elapsed() < Duration::from_secs(90), "the monitor did not run");
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(shop.db.dump(), survivors);
    shop.audit("").exits(1).never_says("overdue").never_says("monitor_off");
}

#[test]
fn overdue_starts_five_cycles_after_expiry() {
    let (server, client) = paused();
    let shop = Shop::on(&server, &client);
    shop.expire("carts", "at", HOUR, doc! {});
    let late = |minutes: i64| doc! { "_id": minutes, "at": after(-HOUR - minutes * MINUTE) };
    shop.db.insert("carts", [0, 4, 6, 11].map(late));
    assert_eq!(shop.found(""), json!({ "overdue": [6, 11] }));
    wait(client.database("admin").run_command(doc! { "setParameter": 1, "ttlMonitorSleepSecs": 120 }))
        .unwrap();
    assert_eq!(shop.found(""), json!({ "overdue": [11] }));
}

#[test]
fn a_time_series_is_overdue_only_after_its_bucket() {
    let shop = Shop::new();
    let series = doc! { "timeField": "at", "metaField": "sensor" };
    shop.db.command(doc! { "create": "readings", "timeseries": series, "expireAfterSeconds": 10 * DAY });
    shop.expire("readings", "at", DAY, doc! { "partialFilterExpression": { "sensor": "test" } });
    let reading =
        |(id, sensor, age): (&str, &str, i64)| doc! { "_id": id, "sensor": sensor, "at": after(-age) };
    let readings = [
        ("in its bucket", "roof", 10 * DAY + 64 * MINUTE),
        ("late", "roof", 10 * DAY + 66 * MINUTE),
        ("young", "roof", 2 * DAY),
        ("late test", "test", 2 * DAY),
    ];
    shop.db.insert("readings", readings.map(reading));
    let ran = shop.audit("--json");
    let seen = |kind, fields: [&str; 3]| {
        json!(Vec::from_iter(ran.of_kind(kind).iter().map(|line| fields.map(|name| line[name].clone()))))
    };
    assert_eq!(
        seen("ttl", ["index", "type", "checked"]),
        json!([[null, "time_series", 4], ["ttl", "time_series", 1]])
    );
    let expected =
        json!([["overdue", null, ["late"]], ["overdue", "ttl", ["late test"]], ["monitor_off", null, []]]);
    assert_eq!(seen("finding", ["finding", "index", "ids"]), expected);
    shop.audit("--sample 2").exits(1).says("Sampled 2 of about 4");
}

#[test]
fn held_documents_that_will_go_are_found() {
    let (shop, at) = (Shop::new(), DateTime::parse_rfc3339_str("2100-01-01T00:00:00Z").unwrap());
    shop.expire("files", "at", HOUR, doc! { "partialFilterExpression": { "state": "TMP" } });
    let files = [
        doc! { "_id": "listed", "at": at, "holds": ["case-7"] },
        doc! { "_id": "nested", "at": at, "lifecycle": { "holds": "case-7" } },
        doc! { "_id": "list of null", "at": at, "holds": [null] },
        doc! { "_id": "free", "at": at, "holds": [], "lifecycle": { "holds": null } },
        doc! { "_id": "saved", "holds": ["case-7"], "legal": true },
        doc! { "_id": "false", "at": at, "legal": false },
        doc! { "_id": "in a part", "at": at, "parts": [{ "hold": null }, { "hold": 7 }] },
    ];
    shop.db.insert("files", files);
    shop.db.update("files", doc! {}, doc! { "$set": { "state": "TMP" } });
    shop.db.insert("files", [doc! { "_id": "outside", "at": at, "holds": [1] }, doc! { "_id": "undated" }]);

    assert_eq!(shop.found(""), json!({ "held": ["listed", "nested", "list of null"] }));
    assert_eq!(shop.found("--hold-field legal --hold-field parts.hold"), json!({ "held": ["in a part"] }));
    let ran = shop.audit("").exits(1).says(r#"where {"state":"TMP"}"#).says("held: 3");
    ran.says("Earliest expiry: 2100-01-01T01:00:00Z").says("Such as: listed, nested").says("Remedy: ");
}

#[test]
fn a_document_that_another_index_expires_needs_no_date() {
    let shop = Shop::new();
    shop.expire("tokens", "usedAt", 0, doc! {});
    shop.db.insert(
        "tokens",
        [doc! { "_id": 1, "state": "new", "madeAt": after(0) }, doc! { "_id": 2, "madeAt": after(0) }],
    );
    assert_eq!(shop.found(""), json!({ "missing_value": [1, 2] }));
    shop.expire(
        "tokens",
        "madeAt",
        DAY,
        doc! { "name": "new", "partialFilterExpression": { "state": "new" } },
    );
    assert_eq!(shop.found(""), json!({ "missing_value": [2] }));
}

#[test]
fn a_nan_lifetime_is_found() {
    let (server, client) = paused();
    let shop = Shop::on(&server, &client);
    shop.expire("longest", "at", i32::MAX - 1, doc! {});
    assert_eq!(shop.found(""), json!({}));
    // Today's servers refuse NaN, and keep those that older ones took.
    for point in ["skipTTLIndexValidationOnCreateIndex", "skipTTLIndexExpireAfterSecondsValidation"] {
        wait(client.database("admin").run_command(doc! { "configureFailPoint": point, "mode": "alwaysOn" }))
            .ok();
    }
    shop.expire("legacy", "at", f64::NAN, doc! {});
    assert_eq!(by_name(&shop.audit("--json"), "collection"), json!({ "nan_setting": "legacy" }));
}

/// `count` documents whose expiries are spread evenly over `span` seconds from `start`.
fn add_traffic(shop: &Shop, count: i64, start: i64, span: i64) {
    shop.db.insert("events", (0..count).map(|n| doc! { "at": after(start + n * span / count) }));
}

fn with_traffic(count: i64, start: i64, span: i64) -> Shop {
    let shop = Shop::new();
    shop.expire("events", "at", 0, doc! {});
    add_traffic(&shop, count, start, span);
    shop
}

fn spike(shop: &Shop, flags: &str) -> Value {
    counts(&shop.audit(&format!("--json {flags}")))["spike"].clone()
}

#[test]
fn a_spike_is_ten_thousand_at_ten_times_the_rate_around_it() {
    let burst = 3 * DAY + 30 * MINUTE;
    let shop = with_traffic(9_999, burst, 0);
    assert_eq!(spike(&shop, ""), Value::Null);
    add_traffic(&shop, 1, burst, 0);
    assert_eq!(spike(&shop, ""), 10_000);
    assert_eq!(spike(&shop, "--sample 100"), 100);
    assert_eq!(spike(&shop, "--sample 29"), Value::Null);
    // The day before then averages 1,000 an hour.
    add_traffic(&shop, 24_000, burst - 20 * HOUR, 16 * HOUR);
    assert_eq!(spike(&shop, ""), 10_000);
    add_traffic(&shop, 1, burst - 2 * HOUR, 0);
    assert_eq!(spike(&shop, ""), Value::Null);
}

#[test]
fn a_spike_within_the_hour_is_found() {
    // It can fall on both sides of a minute's end.
    let count = spike(&with_traffic(20_000, 30 * MINUTE + 50, 0), "");
    assert!(count.as_u64().unwrap() >= 10_000, "{count}");
}

#[test]
fn steady_traffic_is_no_spike_however_short_its_lifetime() {
    for lifetime in [MINUTE, 3 * MINUTE, HOUR, 3 * HOUR] {
        let shop = with_traffic(36_000, 0, lifetime);
        // A few that live long must not make the rest look crowded.
        add_traffic(&shop, 100, 0, 30 * DAY);
        assert_eq!(spike(&shop, ""), Value::Null, "{lifetime}");
    }
}

#[test]
fn a_sample_says_what_its_counts_mean() {
    let shop = Shop::new();
    shop.expire("logs", "at", 0, doc! {});
    shop.db.insert("logs", (0..3000).map(|_| doc! { "at": "yesterday" }));
    let ran = shop.audit("--json --sample 100");
    let line = finding(&ran, "text_value");
    assert_eq!((&line["count"], &line["sampled"]), (&json!(100), &json!(true)));
    assert_eq!(line["ids"].as_array().unwrap().len(), 5);
    assert_eq!(ran.of_kind("ttl")[0]["sample"], json!({ "size": 100, "of": 3000 }));
    shop.audit("--sample 2999").says("Sampled 2999 of about 3000").says("Counts are of the sample alone");
    shop.audit("--sample 3000").says("text_value: 3000").never_says("ample");
}

#[test]
fn a_reader_is_told_that_the_monitor_could_not_be_checked() {
    let server = Mongod::start(&["--auth"]);
    let create = |user: &str, role: &str| doc! { "createUser": user, "pwd": "hunter2", "roles": [role] };
    wait(server.client("").database("admin").run_command(create("root", "root"))).unwrap();
    let url = |user: &str, path: &str| format!("mongodb://{user}@127.0.0.1:{}/{path}", server.port);
    let shop = Shop::on(&server, &wait(Client::with_uri_str(url("root:hunter2", "admin"))).unwrap());
    shop.expire("sessions", "at", 0, doc! {});
    shop.db.command(create("reader", "read"));

    let name = shop.db.0.name();
    let ran = audit(&url("reader:hunter2", name)).exits(0).never_says("hunter2");
    ran.says("warning: cannot tell whether the TTL monitor is on (Unauthorized)").says("clusterMonitor");
    assert_eq!(audit(&format!("--json {}", url("reader:hunter2", name))).of_kind("warning").len(), 1);
    audit(&url("root:hunter2", &format!("{name}?authSource=admin"))).exits(0).never_says("warning");
    audit(&url("reader:hunter3", name)).exits(2).says("authentication failed").never_says("hunter3");
    audit(&url("reader:hunter2", &format!("other?authSource={name}"))).exits(2).says("denied access");
}

#[test]
fn a_database_that_cannot_be_read_is_no_clean_audit() {
    let shop = Shop::new();
    shop.expire("sessions", "at", 0, doc! {});
    let (url, name) = (&shop.url, shop.db.0.name());
    audit(&format!("{url}x")).exits(2).says("does not exist").says(&format!("did you mean `{name}`?"));
    audit(&url.replace(name, "")).exits(2).says("mongodb://HOST/DATABASE");
    audit(&format!("{url}?replicaSet=rs0")).exits(2).says("no member of a replica set");
    audit("postgres://me:hunter2@127.0.0.1/shop").exits(2).says("unknown kind").never_says("hunter2");
    shop.audit("--sample 0").exits(2);
    shop.audit("--hold-field a..b").exits(2).says("`a..b` is not a path");
    shop.audit("--attribute at").exits(2).says("is for DynamoDB");
    let nowhere = format!("mongodb://me:hunter2@127.0.0.1:{}/shop", free_port());
    audit(&nowhere).exits(3).says("cannot reach MongoDB").never_says("hunter2");
}

#[test]
fn it_shows_its_progress_on_a_terminal_only() {
    let shop = Shop::new();
    shop.expire("carts", "at", DAY, doc! {});
    shop.db.insert("carts", (0..1500).map(|_| doc! { "at": after(0) }));
    Folder::new().on_a_terminal(&format!("ttl audit {}", shop.url)).exits(1).says("carts: 1000 read");
    shop.audit("").exits(1).never_says("1000 read");
}
