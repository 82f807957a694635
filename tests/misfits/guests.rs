//! Guests that answer in the wrong shape, read a clock, miss a spelling, or were not built again.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::*;

/// Added to a template's source, since a guest of its own would take minutes more to compile.
pub const JAVASCRIPT_FAULTS: &str = r#"
const clock = Date.now;
decider.decide = (record, now) => {
  switch (record.class) {
    case "nothing": return;
    case "bare": return { rule: "keep", verdict: { tag: "retain" } };
    case "untagged": return [{ rule: "keep", verdict: "retain" }];
    case "clock": clock(); break;
    case "today": return [{ rule: `${new Date()}`, verdict: { tag: "dispose" } }];
    case "throws": throw new RangeError("too far");
    case "sound": return [{ rule: `in-${new Date(Number(now)).getUTCFullYear()}`, verdict: { tag: "dispose" } }];
  }
  return decide(record, now);
};
"#;

pub const PYTHON_FAULTS: &str = r#"
from datetime import UTC, date, datetime
from wit_world.exports.decider import Verdict_Retain

class Decider(exports.Decider):
    def decide(self, record, now):
        match record.class_:
            case "nothing": return None
            case "bare": return Ruling("keep", Verdict_Retain(), None)
            case "untagged": return [Ruling("keep", "retain", None)]
            case "clock": datetime.now(UTC)
            case "today": date.today()
            case "throws": raise OverflowError("too far")
            case "sound": return [Ruling(f"in-{datetime.fromtimestamp(now / 1000, UTC).year}", Verdict_Dispose(), None)]
        return decide(record, now)
"#;

/// The guest in `folder` has been built with the faults above.
pub fn assert_each_fault_keeps_the_record_and_is_named(folder: &Folder) {
    let classes = ["nothing", "bare", "untagged", "clock", "today", "throws", "sound"];
    folder
        .eval(classes.map(|class| record(class).with("class", class)))
        .exits(1)
        .decides("nothing", "error", "its answer is malformed")
        .decides("bare", "error", "its answer is malformed")
        .decides("untagged", "error", "its answer is malformed")
        .decides("clock", "error", "a policy has no clock")
        .decides("today", "error", "a policy has no clock")
        .decides("throws", "error", "Error: too far")
        .decides("sound", "dispose", "in-2025")
        .never_says("older than its source");
}

#[test]
fn a_component_that_is_older_than_its_source_is_warned_of() {
    let folder = bundle(&[]);
    folder.write("policies/guest/policy.js", "").write("policies/guest.wasm", guests::permitting(""));
    folder.dispono("policy check policies").exits(0).never_says("older than");
    let source = File::options().write(true).open(folder.path("policies/guest/policy.js")).unwrap();
    source.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
    for command in ["check", "test"] {
        folder
            .dispono(&format!("policy {command} policies"))
            .says("older than its source `policies/guest/policy.js`")
            .says("dispono policy build policies/guest");
    }
}

#[test]
fn a_guest_keeps_a_class_that_it_misses_only_by_its_spelling() {
    // It retains a class of three letters that starts with `o`.
    let retains = format!(
        "(if (i32.eq (i32.load8_u (i32.load offset=16 (local.get $facts))) (i32.const 111))
           (then (i32.store8 (i32.const {}) (i32.const 1))))",
        guests::VERDICT
    );
    let folder = bundle(&[]);
    folder.write("policies/guest.wasm", guests::permitting(&retains));
    folder
        .eval(["odd", "Odd", "odd ", "Tax"].map(|class| record(class).with("class", class)))
        .decides("odd", "retain", "")
        .decides("Odd", "error", "it tests `odd`")
        .decides("odd ", "error", "it tests `odd`")
        .decides("Tax", "dispose", "");
}
