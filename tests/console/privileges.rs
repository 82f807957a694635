//! What MongoDB lets the console's user do.

use bson::doc;
use mongodb::Client;

use crate::erasure::shop::{self, ANN, ORDERS, OTHERS};
use crate::support::mongod::wait;
use crate::support::*;

#[test]
fn the_consoles_role_is_enough_to_approve_hold_restore_and_record_events() {
    let site = Site::secured("");
    site.configure("grace = '7d'\n[roles]\nreviewer = ['console']");
    site.folder.write("policies/bundle.toml", "events = ['left']");
    site.add([record("a").with(ACTION, "review"), record("b"), record("c")]);
    site.run().exits(0);
    for command in [
        "review approve a",
        "restore b --reason Needed",
        "hold place case-1 --record c --reason Lawsuit",
        "hold release case-1 --reason Settled",
        "event left --record a --at 2020-03-31",
    ] {
        site.by("console", command).exits(0);
    }
    site.run().exits(0);
    for command in ["status", "plan", "show a", "log verify", "report"] {
        site.by("console", command).exits(0);
    }
}

#[test]
fn the_consoles_role_is_enough_to_open_and_cancel_an_erasure_request() {
    let site = Site::secured(&format!("{ORDERS}{OTHERS}"));
    for collection in ["orders", "notes", "profiles", "invoices"] {
        site.change_role("disponoAuditor", "grantPrivilegesToRole", collection, &["find"]);
    }
    shop::fill(&site);
    site.init_as_the_administrator();
    for command in ["request {} --reason Asked", "show {}", "cancel {} --reason Withdrawn", "list"] {
        site.by("console", &format!("erase {}", command.replace("{}", ANN))).exits(0);
    }
}

#[test]
fn the_consoles_role_can_delete_no_record_and_touch_neither_the_brake_nor_the_logs_past() {
    let site = Site::secured("");
    let client = wait(Client::with_uri_str(site.url_of("console"))).unwrap();
    let rows = |name| client.database(site.db.0.name()).collection::<bson::Document>(name);
    let refused =
        |error: mongodb::error::Error| assert!(error.to_string().contains("not authorized"), "{error}");
    for name in
        ["documents", "dossiers", "versions", "objects", "dispono_log", "dispono_tree", "dispono_meta"]
    {
        refused(wait(rows(name).delete_many(doc! {})).unwrap_err());
        if name != "documents" {
            refused(wait(rows(name).update_many(doc! {}, doc! { "$set": { "a": 1 } })).unwrap_err());
        }
    }
}
