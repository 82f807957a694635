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
        (format!("{flat}after = \"1 year\""), "weeks, days or smaller units"),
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
fn a_collection_that_drops_out_of_the_config_is_reported_once() {
    let site = Site::new();
    site.db.command(doc! { "create": "carts" });
    site.configure("[collections.carts]\ndate = \"at\"");
    site.dispono("plan").exits(1).says("`documents` is no longer governed");
    site.run().exits(1).says("ungoverned");
    site.run().exits(0);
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
