//! WebAssembly policies, and their sandbox. On the class `odd`, each guest here misbehaves.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::guests::{RULE_LENGTH, RULINGS, VERDICT, dummy, permitting};
use crate::support::*;

fn with_guest(component: Vec<u8>) -> Folder {
    let folder = bundle(&[]);
    folder.write("policies/guest.wasm", component);
    folder
}

fn store(address: u32, value: u32) -> String {
    format!("(i32.store (i32.const {address}) (i32.const {value}))")
}

fn odd_among_others() -> [platform::Record; 3] {
    [record("a"), record("b").with("class", "odd"), record("c")]
}

#[test]
fn a_guest_gives_the_same_answers_as_a_cedar_rule() {
    for (answer, alone, beside_a_permit) in [
        (store(RULINGS, 0), "retain", "dispose"),
        (store(VERDICT, 0), "dispose", "dispose"),
        (store(VERDICT, 1), "retain", "retain"),
        (store(VERDICT, 2), "blocked", "blocked"),
        (store(VERDICT, 3), "retain", "needs_approval"),
    ] {
        let folder = with_guest(permitting(&answer));
        folder.eval(odd_among_others()).exits(0).decides("b", alone, "");
        let mixed = folder.write("policies/all.cedar", PERMIT_ALL).eval(odd_among_others()).exits(0);
        assert_eq!(mixed.decision("a")["rules"], json!(["everything", "guest"]));
        mixed.decides("b", beside_a_permit, "");
    }
}

#[test]
fn a_guest_that_misbehaves_fails_for_that_record_only() {
    for (mischief, cause) in [
        ("(loop (br 0))".into(), "it used up its fuel"),
        ("(drop (memory.grow (i32.const 2000)))".into(), "growing memory"),
        ("(call $recurse)".into(), "call stack exhausted"),
        ("unreachable".into(), "unreachable"),
        (store(RULE_LENGTH, 2_000_000), "too much data"),
        (store(RULINGS, 50_000), "too much data"),
        (store(RULINGS, u32::MAX), ""),
        (store(RULE_LENGTH, 0), "it gave a rule no name"),
        (store(VERDICT, 9), "discriminant"),
    ] {
        with_guest(permitting(&mischief))
            .eval(odd_among_others())
            .exits(1)
            .decides("a", "dispose", "")
            .decides("b", "error", cause)
            .decides("c", "dispose", "");
    }
}

#[test]
fn the_limits_hold_from_both_sides_whatever_the_load_on_the_machine() {
    // About 900,000 instructions, and 4.5 MiB in all.
    let work = "(drop (memory.grow (i32.const 32))) (loop
        (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
        (br_if 0 (i32.lt_u (global.get $calls) (i32.const 110000))))";
    let folder = with_guest(permitting(work));
    let decide = || {
        let under = |limits: &str| {
            let ran =
                folder.write("policies/bundle.toml", format!("[sandbox]\n{limits}")).eval(odd_among_others());
            ran.decision("b")["decision"].clone()
        };
        ["fuel = 1000000", "fuel = 800000", "memory_mib = 5", "memory_mib = 4"].map(under)
    };
    let (expected, done) = (["dispose", "error", "dispose", "error"], AtomicBool::new(false));
    assert_eq!(decide(), expected);
    let loaded = std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let loaded = scope.spawn(decide).join();
        done.store(true, Ordering::Relaxed);
        loaded
    });
    assert_eq!(loaded.unwrap(), expected);
}

#[test]
fn every_record_sees_a_guests_first_call() {
    let remembers = "(if (i32.or (i32.ne (global.get $calls) (i32.const 1)) (i32.load (i32.const 900))) (then unreachable))
        (i32.store (i32.const 900) (i32.const 1))";
    let records = (0..600).map(|n| record(&n.to_string()).with("class", "odd"));
    assert_eq!(with_guest(permitting(remembers)).eval(records).exits(0).lines().len(), 600);
}

#[test]
fn a_file_that_is_no_policy_is_refused_with_how_to_build_one() {
    let wit = std::fs::read_to_string(project("wit/policy.wit")).unwrap();
    let sockets = "package wasi:sockets@0.2.0 { interface tcp { connect: func(); } }";
    let with_sockets =
        wit.replace("export decider;", "export decider; import wasi:sockets/tcp@0.2.0;") + sockets;
    for (file, words) in [
        (wat::parse_str("(module)").unwrap(), "a core module, not a component"),
        (dummy("package other:thing; world thing { export run: func(); }"), "built for another world"),
        (dummy(&wit.replace("@1.0.0", "@2.0.0")), "built for another world"),
        (dummy(&wit.replace("now: instant", "now: string")), "built for another world"),
        (dummy(&with_sockets), "it imports `wasi:sockets/tcp@0.2.0`"),
        (b"(component)".to_vec(), "not a component"),
        (Vec::new(), "not a component"),
    ] {
        with_guest(file).is_refused(words, "wasm32-unknown-unknown").says("guest.wasm");
    }
}
