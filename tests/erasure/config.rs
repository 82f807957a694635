//! Mappings that would erase too little or too much, and testing the rules for those that do not.

use bson::doc;

use crate::support::*;

const ITEMS: &str = "[store]\nurl = 'embedded:store'\n[content]\nurl = 'files'\nscratch = true\n\
    [collections.items]\ndate = 'meta.at'\nafter = '5y'\nkeys = 'file'\nparts = [{ collection = 'lines', field = 'item' }]\n";

#[test]
fn a_mapping_that_could_mislead_is_refused_with_its_line() {
    let stage = |fields: &str| format!("redact = [{{ after = '1y', fields = [{fields}] }}]");
    for (lines, words) in [
        (stage("'meta'"), "`meta` cannot be redacted, since Dispono reads `meta.at`"),
        (stage("'meta.*'"), "reads `meta.at`"),
        (stage("'holds'"), "reads `holds`"),
        (stage("'_id'"), "reads `_id`"),
        (stage("{ of = 'lines', path = 'item' }"), "`lines/item` cannot be redacted"),
        (stage("{ of = 'line', path = 'text' }"), "did you mean `lines`"),
        (stage("'price.net'"), "the bundle reads `price` as `price`"),
        (stage("{ path = 'file', with = 'gone' }"), "removed, but not replaced"),
        (stage("{ path = 'a', with = 'x' }, 'a.b'"), "leaves no `a.b`"),
        (stage("{ path = 'a', with = '{name}' }"), "only `{id}`"),
        (stage("{ path = 'a', by = 'x' }"), "unknown field `by`"),
        (stage(""), "names no field"),
        ("redact = [{ fields = ['a'] }]".into(), "`on_erasure` is not `redact`"),
        ("subject = 'who'".into(), "no `on_erasure`"),
        ("on_erasure = 'destroy'".into(), "without a `subject`"),
        ("subject = 'who'\non_erasure = 'redact'".into(), "nothing says which fields"),
        ("subject = 'who'\non_erasure = { keep = '' }".into(), "gives no reason"),
        ("subject = '_id'\non_erasure = 'destroy'".into(), "opaque_id = true"),
        ("subject = 'who'\ntenant = 'who'\non_erasure = 'destroy'".into(), "opaque_id = true"),
        ("subject = 'price'\non_erasure = 'destroy'".into(), "would put the subject"),
    ] {
        let folder = Folder::new();
        folder.write(
            "policies/bundle.toml",
            "attributes.price = { path = 'price', type = 'long', log = true }",
        );
        folder.write("policies/rules.cedar", PERMIT_ALL).write("dispono.toml", format!("{ITEMS}{lines}"));
        folder.dispono("init").exits(2).says(words).says("dispono.toml:");
    }
}

#[test]
fn a_field_that_no_row_has_stops_requests_and_runs() {
    let site = Site::mapped(
        "[collections.users]\ndate = 'at'\nafter = '5y'\nsubject = 'emial'\non_erasure = 'destroy'",
    );
    site.db.insert("users", [doc! { "_id": "u-1f3a9c", "email": "a", "at": days_ago(1) }]);
    site.dispono("erase request a --reason Asked").exits(2).says("no row of `users` has the field `emial`");
    let users = "grace = '0s'\n[collections.users]\ndate = 'at'\nafter = '5y'\nsubject = '_id'\nopaque_id = true\non_erasure = 'redact'\n";
    site.configure(&format!("{users}redact = [{{ fields = ['mial'] }}]"));
    site.dispono("erase request u-1f3a9c --reason Asked").exits(2).says("subject = emial");
    site.configure(&format!("{users}redact = [{{ fields = ['email'] }}]"));
    site.dispono("init --remap").exits(0);
    site.dispono("erase request u-1f3a9c --reason Asked").exits(0);
    assert_eq!(site.run().exits(0).tally()["redacted"], 1);
    site.configure(&format!("{users}redact = [{{ fields = ['mial'] }}]"));
    site.run().exits(2).says("`mial`, which is to be redacted");
}

#[test]
fn cases_can_try_a_request_and_a_redaction() {
    let folder = Folder::new();
    folder.write(
        "dispono.toml",
        format!(
            "{ITEMS}subject = 'who'\non_erasure = 'destroy'\nredact = [{{ after = '1y', fields = ['ip'] }}]"
        ),
    );
    let rule = r#"permit (principal, action, resource) when { resource.action == "redact" || resource.events has erasure_requested };"#;
    let case = |(about, flag, expect): (&str, &str, &str)| {
        format!("[[case]]\nname = 'a'\n{about}\n{flag}\nexpect = '{expect}'\n")
    };
    let plain = "record = { class = 'memo', due = 2040-01-01 }";
    let [old, young] =
        [2028, 2030].map(|year| format!("collection = 'items'\ndocument.meta.at = {year}-01-01"));
    let cases = [
        (plain, "", "retain"),
        (plain, "redact = true", "dispose"),
        (plain, "erasure_requested = true", "dispose"),
        (&old, "redact = true", "dispose"),
        (&young, "redact = true", "retain"),
        (&young, "erasure_requested = true", "dispose"),
    ];
    folder.write(
        "policies/tests/cases.toml",
        format!("as_of = 2030-06-01\nconfig = '../../dispono.toml'\n{}", cases.map(case).concat()),
    );
    folder.write("policies/rules.cedar", rule).dispono("policy test policies").exits(0).says("6 passed");
}
