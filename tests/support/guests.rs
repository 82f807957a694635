//! WebAssembly policies and plugins for tests, in the text format.

use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{ManglingAndAbi, Resolve};

use super::command::project;

/// Where a guest of [`permitting`] keeps its answer's length, and its one ruling's parts.
pub const RULINGS: u32 = 8;
pub const RULE_LENGTH: u32 = 36;
pub const VERDICT: u32 = 40;

/// Answers `dispose` under the rule `guest`. On the class `odd`, it runs `mischief` first.
pub fn permitting(mischief: &str) -> Vec<u8> {
    let module = format!(
        r#"(module
          (memory (export "memory") 40)
          (global $calls (mut i32) (i32.const 0))
          (global $free (mut i32) (i32.const 1024))
          ;; ok([ruling at 32]); the ruling, with "guest" as its rule and "legal" as its verdict's name
          (data (i32.const 0) "\00\00\00\00\20\00\00\00\01\00\00\00")
          (data (i32.const 32) "\40\00\00\00\05\00\00\00\00\00\00\00\45\00\00\00\05\00\00\00")
          (data (i32.const 64) "guestlegal")
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
            (global.get $free)
            (global.set $free (i32.and (i32.const -8)
              (i32.add (global.get $free) (i32.add (local.get 3) (i32.const 7))))))
          (func $recurse (call $recurse))
          (func (export "dispono:policy/decider@1.0.0#decide") (param $facts i32) (result i32)
            (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
            (if (i32.eq (i32.load offset=20 (local.get $facts)) (i32.const 3)) (then {mischief}))
            (i32.const 0)))"#
    );
    let wit = std::fs::read_to_string(project("wit/policy.wit")).unwrap();
    of_world(&wit, |_, _| wat::parse_str(&module).unwrap())
}

/// A plugin whose check passes. In place of a purge it runs `mischief`, and then answers for no record.
pub fn purging(mischief: &str) -> Vec<u8> {
    let module = format!(
        r#"(module
          (memory (export "memory") 1)
          (global $free (mut i32) (i32.const 1024))
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
            (global.get $free)
            (global.set $free (i32.and (i32.const -8)
              (i32.add (global.get $free) (i32.add (local.get 3) (i32.const 7))))))
          (func (export "dispono:purge/purger@1.0.0#check") (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
            (i32.const 0))
          (func (export "dispono:purge/purger@1.0.0#purge") (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
            {mischief}
            (i32.const 0)))"#
    );
    let wit = std::fs::read_to_string(project("wit/purge/purge.wit")).unwrap();
    of_world(&wit, |_, _| wat::parse_str(&module).unwrap())
}

/// A component of the only world in `wit`, whose functions all trap.
pub fn dummy(wit: &str) -> Vec<u8> {
    of_world(wit, |resolve, world| wit_component::dummy_module(resolve, world, ManglingAndAbi::Standard32))
}

fn of_world(wit: &str, module: impl Fn(&Resolve, wit_parser::WorldId) -> Vec<u8>) -> Vec<u8> {
    let mut resolve = Resolve::new();
    let package = resolve.push_str("world.wit", wit).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    let mut module = module(&resolve, world);
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().validate(true).module(&module).unwrap().encode().unwrap()
}
