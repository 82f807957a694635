//! A shop, whose customers have a profile, orders with notes, and invoices.

use bson::{Document, doc};

use crate::support::*;

pub const ORDERS: &str = r#"
[collections.orders]
date = "at"
after = "10y"
keys = ["label", "receipt"]
subject = "customer"
on_erasure = "redact"
parts = [{ collection = "notes", field = "order", keys = "photo" }]

[[collections.orders.redact]]
after = "90d"
fields = ["ip", "label", "stops.phone", { path = "email", with = "erased-{id}" }]

[[collections.orders.redact]]
fields = ["customer", { of = "notes", path = "text", with = "" }, { of = "notes", path = "photo" }]
"#;

pub const OTHERS: &str = r#"
[collections.profiles]
date = "at"
after = "5y"
subject = "email"
on_erasure = "destroy"

[collections.invoices]
date = "at"
after = "10y"
subject = "customer"
on_erasure = { keep = "Tax law, ten years" }
"#;

pub const ANN: &str = "ann@example.com";
pub const BOB: &str = "bob@example.com";

/// Ann and Bob each have a young profile, order and invoice, whose ids are `ann` and `bob`.
pub fn shop() -> Site {
    let site = Site::mapped(&format!("{ORDERS}{OTHERS}"));
    fill(&site);
    site
}

pub fn fill(site: &Site) {
    for (id, person) in [("ann", ANN), ("bob", BOB)] {
        add_order(site, id, person, 1);
        site.db.insert("profiles", [doc! { "_id": id, "email": person, "at": days_ago(1) }]);
        site.db.insert("invoices", [doc! { "_id": id, "customer": person, "at": date("2026-01-15") }]);
    }
}

/// With the files `ID-label`, `ID-receipt` and `ID-photo`, and the note `ID`.
pub fn add_order(site: &Site, id: &str, customer: &str, days: i64) -> Document {
    let [label, receipt, photo] = ["label", "receipt", "photo"].map(|name| format!("{id}-{name}"));
    let order = doc! {
        "_id": id, "at": days_ago(days), "customer": customer, "email": format!("{id}@mail.example"), "ip": "198.51.100.7",
        "stops": [{ "city": "Turin", "phone": "555-0100" }, { "city": "Oslo" }], "label": &label, "receipt": &receipt, "total": 12i64,
    };
    site.db.insert("orders", [order.clone()]);
    site.db.insert("notes", [doc! { "_id": id, "order": id, "text": "Ring twice", "photo": &photo }]);
    site.add_files(&[&label, &receipt, &photo]);
    order
}

pub fn has_its_ip(site: &Site, id: &str) -> bool {
    site.db.get("orders", id).unwrap().contains_key("ip")
}

/// Returns the request's id.
#[track_caller]
pub fn request(site: &Site, arguments: &str) -> String {
    let ran = site.dispono(&format!("erase request {arguments} --reason 'Ticket 88' --json")).exits(0);
    ran.of_kind("erasure")[0]["request"].as_str().unwrap().to_owned()
}

/// Its state, and then each group as `STANDING COLLECTION COUNT`.
pub fn standing(site: &Site, request: &str) -> Vec<String> {
    let ran = site.dispono(&format!("erase show {request} --out page.html --json"));
    let group = |it: serde_json::Value| {
        format!("{} {} {}", it["standing"], it["collection"], it["records"]).replace('"', "")
    };
    let state = ran.of_kind("erasure")[0]["state"].as_str().unwrap().to_owned();
    [state].into_iter().chain(ran.of_kind("erasure_group").into_iter().map(group)).collect()
}

/// The page that [`standing`] wrote last.
pub fn page(site: &Site) -> Ran {
    Ran {
        code: None,
        stdout: std::fs::read_to_string(site.folder.path("page.html")).unwrap(),
        stderr: String::new(),
    }
}
