//! Plugins that misbehave, and tables that could mislead.

use crate::support::*;

const TABLE: &str = "[[plugins]]\nname = 'odd'\ncomponent = 'odd.wasm'\nallow = ['http://127.0.0.1:1']\n";

#[test]
fn one_that_traps_hangs_grows_or_says_too_much_leaves_its_records_disposing() {
    let site = Site::new();
    site.add([record("a")]);
    site.configure(&format!("grace = '0s'\n{TABLE}timeout = '1s'"));
    let too_long = "(drop (memory.grow (i32.const 64))) (i32.store (i32.const 0) (i32.const 1)) (i32.store (i32.const 8) (i32.const 3000000))";
    for (mischief, words) in [
        ("unreachable", "it was stopped: wasm trap"),
        ("(loop $ever (br $ever))", "within its `timeout` of 1 s"),
        ("(drop (memory.grow (i32.const 2000)))", "it was stopped"),
        (too_long, "it was stopped"),
        ("", "did not answer once for each record"),
    ] {
        site.folder.write("odd.wasm", guests::purging(mischief));
        assert_eq!(site.run().exits(1).says(words).tally()["unfinished"], 1);
        assert_eq!(site.state("a"), "disposing");
    }
    site.folder.write("odd.wasm", guests::permitting(""));
    site.run().exits(2).says("not a purge plugin").says("dispono.toml:");
}

#[test]
fn a_table_that_could_mislead_is_refused_with_its_line() {
    let spare = format!("{TABLE}scratch = true\n");
    for (table, words) in [
        (TABLE.to_owned(), "may not purge a real service"),
        (spare.clone(), "odd.wasm"),
        (spare.replace("odd.wasm", "builtin:meili"), "there is no plugin `builtin:meili`"),
        (spare.replace(":1'", ":1/indexes'"), "is no origin"),
        (spare.replace("//127", "//me:hunter2@127"), "is no origin"),
        (spare.replace("127.0.0.1:1", "*.example.com"), "is no origin"),
        (spare.replace("'http://127.0.0.1:1'", ""), "`allow` is empty"),
        (format!("{spare}secrets.key = 'hunter2'"), "must name an environment variable"),
        (format!("{spare}of = 'note'"), "`of` must name the collection"),
        (format!("{spare}fields = [{{ of = 'lines', path = 'n' }}]"), "none of its parts"),
        (format!("{spare}timeout = '0s'"), "less than a second"),
        (format!("{spare}{spare}"), "no name of its own"),
    ] {
        let folder = Folder::new();
        folder.write(
            "dispono.toml",
            format!("[store]\nurl = 'embedded:store'\n[collections.notes]\ndate = 'at'\n{table}"),
        );
        folder.dispono("init").exits(2).says(words).says("dispono.toml:").never_says("hunter2");
        assert_eq!(folder.files().len(), 1);
    }
}
