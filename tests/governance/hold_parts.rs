//! A hold's preview, its ids from a sheet, its release in part, and its history.

use bson::doc;

use crate::support::*;

#[test]
fn a_preview_says_what_would_be_held_and_writes_nothing() {
    let site = Site::secured("grace = \"7d\"");
    site.add([record("marked").with("class", "email"), record("other")]);
    site.run().exits(0);
    site.add([record("young").with("class", "email").with(DUE, date("2999-01-01"))]);
    let before = site.db.dump();
    let preview = |class: &str| {
        site.by("auditor", &format!("hold place case --where 'resource.class == \"{class}\"' --dry-run"))
            .exits(0)
    };
    preview("email")
        .says("young  would be held")
        .says("2  covered in all")
        .says("1  are marked")
        .never_says("other");
    preview("fax").says("covers nothing");
    assert_eq!(site.db.dump(), before);
    site.by("counsel", "hold place empty --where 'resource.class == \"fax\"' --reason r")
        .exits(0)
        .says("covers nothing");
    site.by("auditor", "hold show empty").exits(0).says("covers nothing");
}

#[test]
fn a_sheet_holds_all_that_it_can_and_a_part_is_released_only_if_all_of_it_is_clear() {
    let site = Site::secured("grace = \"0s\"");
    site.add_dossier("D");
    site.add(["a", "b", "c", "free", "INV-twin", "twin"].map(record));
    site.add([record("d").in_dossier("D")]);
    site.folder.write("ids.csv", "Case 114\n\nRegistration Number;Dossier;Title\nINV-a;;x\nb;D;\nc;;\n;D;\ntypo;;\nINV-twin;;\nINV-a;;\n");
    let placed = site
        .by("counsel", "hold place case --file ids.csv --reason Letter")
        .exits(1)
        .says("6  covered in all");
    placed.says("line 8: no record has").says("so the hold names them all");

    let release = |part: &str| site.by("counsel", &format!("hold release case {part} --reason Settled"));
    release("--file ids.csv").exits(2).says("`typo` (line 8), so nothing was released");
    release("--record a --record d").exits(2).says("no record out of a dossier");
    site.folder.write("empty.csv", "record\n");
    release("--file empty.csv").exits(2).says("from 1 to");
    site.db.delete("documents", doc! { "_id": "c" });
    release("--record INV-a --record c --dossier D").exits(0).says("The rest is in force");
    site.run().exits(0);
    ["a", "d", "free"].iter().for_each(|id| site.assert_destroyed(id));
    ["b", "twin", "INV-twin"].iter().for_each(|id| site.assert_intact(id));

    release("").exits(0).says("The hold `case` is released");
    site.by("auditor", "hold show case").exits(2).says("hold history");
    let history = site.by("auditor", "hold history").exits(0).says("case  (released)");
    let history = history.says("placed    5 records; 1 dossier by `counsel`: Letter");
    history.says("released  2 records; 1 dossier by `counsel`: Settled").says("released  3 records");
    site.by("auditor", "hold history other").exits(2);
    site.assert_proven();
}

#[test]
fn a_condition_and_a_flat_record_are_released_by_themselves() {
    let site = Site::mapped("[collections.notes]\ndate = \"at\"\n[collections.mail]\ndate = \"at\"");
    ["notes", "mail"]
        .iter()
        .for_each(|name| site.db.insert(name, ["a", "b"].map(|id| doc! { "_id": id, "at": days_ago(1) })));
    site.folder.write("ids.csv", "collection,id\nnotes,a\nmail,a\n");
    let condition = "--where 'resource.id == \"b\"'";
    site.dispono(&format!("hold place case --file ids.csv {condition} --reason r"))
        .exits(0)
        .says("4  covered");
    site.dispono("hold release case --record a --reason r").exits(2).says("more than one part");
    site.dispono(&format!("hold release case --record mail/a {condition} --reason r")).exits(0);
    site.run().exits(0);
    assert_eq!((site.ids("notes"), site.count("mail")), (vec!["a".into()], 0));
}
