//! Mappings that must be refused, and changes to one.

use bson::doc;

use crate::support::*;

#[test]
fn a_mapping_that_could_mislead_is_refused_with_its_line() {
    let (flat, default) = ("[collections.a]\ndate = \"at\"\n", "[collections.a]\nlayout = \"default\"\n");
    let second = "[collections.b]\ndate = \"at\"\n";
    let faults = [
        ("[collections.a]".into(), "there is no `date`"),
        (format!("{flat}hold = \"h\""), "unknown field `hold`"),
        (format!("{flat}after = \"6m\""), "6m"),
        (format!("{flat}grace = \"1 year\""), "weeks, days or smaller units"),
        (format!("{flat}unit = \"days\""), "unknown variant `days`"),
        (format!("{flat}holds = [\"a.0\"]"), "`a.0` is not the path of a field"),
        (format!("{flat}holds = \"$where\""), "is not the path of a field"),
        (format!("{flat}only = {{ meta.state = \"TMP\" }}"), "Put a dotted path in quotes"),
        (format!("{flat}only = {{ state = {{ \"$ne\" = 1 }} }}"), "`only` cannot test `state`"),
        (format!("{flat}only = {{ state = [] }}"), "`only` cannot test `state`"),
        (format!("{flat}versions = {{}}"), "a flat collection takes no"),
        (format!("{flat}action = \"do\"\non_expiry = \"review\""), "both `action` and `on_expiry`"),
        (format!("{flat}dispositions = \"a\""), "`a` has two uses"),
        ("[collections.dispono_log]\ndate = \"at\"".into(), "cannot be governed"),
        ("[collections.\"fs.files\"]\ndate = \"at\"".into(), "cannot be governed"),
        (format!("{default}absent = \"never\""), "are for a flat collection"),
        (format!("{default}lifecycle.pointers = \"lifecycle.holds\""), "would change `lifecycle.holds`"),
        (format!("{default}lifecycle.candidates = [\"disposed\"]"), "neither `disposing` nor `disposed`"),
        (format!("{default}without = [\"versions\"]\nlifecycle.pointers = \"p\""), "left out by `without`"),
        (format!("{default}[collections.b]\nlayout = \"default\""), "`dispositions` has two uses"),
        (format!("{default}[collections.versions]\ndate = \"at\""), "`versions` has two uses"),
        (format!("{default}{second}events = \"e\""), "it has events, and so has `a`"),
        (format!("{flat}keys = \"file\""), "`a` has content, but there is no `[content]`"),
        (format!("{flat}{second}[[derived]]\nprefix = \"c/{{id}}/\""), "`of` must name the collection"),
        (
            format!(
                "{flat}{second}[[derived]]\nof = \"a\"\nprefix = \"c/{{id}}/\"\n[[derived]]\nof = \"b\"\nprefix = \"c/{{id}}.\""
            ),
            "`a` has derived copies in the same place",
        ),
    ];
    for (tables, words) in faults {
        let folder = Folder::new();
        folder.write("dispono.toml", format!("[store]\nurl = \"embedded:store\"\n{tables}"));
        folder.dispono("init").exits(2).says(words).says("dispono.toml:");
        assert_eq!(folder.files().len(), 1);
    }
}

#[test]
fn a_config_that_forgets_a_place_of_holds_is_refused_until_it_is_accepted() {
    let site = Site::new();
    site.add([record("a").with(HOLDS, vec!["case"])]);
    site.db.command(doc! { "create": "carts" });
    let default = "[collections.documents]\nlayout = \"default\"";
    for (tables, words) in [
        ("[collections.carts]\ndate = \"at\"".into(), "`documents` is no longer governed"),
        (format!("[collections.documents]\ndate = {DUE:?}"), "`layout = default`"),
        (format!("{default}\nholds = \"locks\""), "`holds = lifecycle.holds`"),
        (format!("{default}\nwithout = [\"dossiers\"]"), "`dossiers = dossiers`"),
        (format!("{default}\nwithout = [\"class\"]"), "`class = class`"),
    ] {
        site.configure(&format!("grace = \"0s\"\n{tables}"));
        site.dispono("plan").exits(1).says(words);
        ["run", "init", "restore a"]
            .iter()
            .for_each(|command| _ = site.dispono(command).exits(2).says(words));
    }
    site.assert_intact("a");

    // What is added needs no one's word, and cannot be taken back without it.
    site.configure(&format!("{default}\nholds = [\"locks\", {HOLDS:?}]"));
    site.run().exits(0);
    site.configure("");
    site.run().exits(2).says("`holds = locks`");
    site.dispono("init --remap").exits(0);
    site.run().exits(0);
    site.dispono("log show --kind remapped").says("`holds = locks`");
}

#[test]
fn no_mapping_is_given_up_while_it_has_marks() {
    let site = Site::with_grace();
    site.add([record("a")]);
    site.run().exits(0);
    site.configure(&format!("[collections.documents]\ndate = {DUE:?}"));
    site.dispono("hold place case --record a --reason r").exits(3).says("the hold is in force");
    site.dispono("init --remap").exits(2).says("has records that are marked or claimed");
    site.configure("");
    site.run().exits(0);
    site.assert_intact("a");
}

#[test]
fn what_no_transaction_can_delete_from_is_refused() {
    for (options, kind) in [
        (doc! { "capped": true, "size": 4096 }, "a capped collection"),
        (doc! { "viewOn": "documents" }, "a view"),
        (doc! { "timeseries": { "timeField": "at" } }, "a time series"),
    ] {
        let site = Site::before_init();
        site.db.command(doc! { "create": "odd" }.into_iter().chain(options).collect());
        site.configure("[collections.odd]\ndate = \"at\"");
        site.dispono("init").exits(2).says(&format!("`odd` is {kind}"));
        site.configure("[[derived]]\ncollection = \"odd\"\nfield = \"of\"");
        site.dispono("init").exits(1).says(&format!("which is {kind}"));
        site.run().exits(2);
    }
}

#[test]
fn a_changed_mapping_is_logged_and_gets_its_own_index() {
    let site = Site::mapped("[collections.carts]\ndate = \"at\"");
    site.configure("[collections.carts]\ndate = \"seenAt\"\nafter = \"2d\"");
    site.dispono("doctor --json").exits(1).says("missing_index");
    site.dispono("init").exits(0);
    site.dispono("doctor").exits(0);
    site.run().exits(0);
    let logged = &site.log().of_kind("run_started")[0]["collections"]["carts"];
    assert_eq!([&logged["date"], &logged["after"]], ["seenAt", "2d"]);
}
