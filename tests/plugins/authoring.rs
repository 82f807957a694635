//! Writing and trying a plugin, with no database.

use std::fs;

use crate::support::*;

#[test]
fn a_new_plugin_passes_its_cases_and_a_wrong_case_says_how() {
    let folder = Folder::new();
    folder.dispono("plugin new cache").exits(0).says("plugin test cache");
    folder.compiling("plugin test cache").exits(0).says("3 passed, 0 failed");
    folder.compiling("plugin build cache").exits(0).says("Wrote cache.wasm");
    let cases = fs::read_to_string(folder.path("cache/tests/cases.toml")).unwrap();
    let test = |old, new| {
        folder
            .write("cache/tests/cases.toml", cases.replace(old, new))
            .dispono("plugin test cache --component cache.wasm")
    };
    test("423", "204").exits(1).says("expected deleted, absent, refused, but got deleted, absent, deleted");
    test("/items/d", "/item/d")
        .exits(1)
        .says("no reply that fits `DELETE /items/d`")
        .says("no request took the reply");
    test("\"absent\"", "\"absnt\"").exits(2).says("cases.toml:").says("did you mean `absent`");
}

#[test]
fn the_prebuilt_plugins_and_fresh_builds_of_their_source_pass_their_cases() {
    for name in ["meilisearch", "webhook"] {
        let (folder, source) = (Folder::new(), project(&format!("guests/{name}")));
        folder.compiling(&format!("plugin build {source:?} --out fresh.wasm")).exits(0);
        if std::env::var_os("REBUILD_PREBUILT").is_some() {
            fs::copy(folder.path("fresh.wasm"), project(&format!("plugins/{name}.wasm"))).unwrap();
        }
        for component in ["fresh.wasm", &format!("builtin:{name}")] {
            folder.dispono(&format!("plugin test {source:?} --component {component}")).exits(0);
        }
    }
}
