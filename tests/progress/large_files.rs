//! A file that is small for its size limit, but would take gigabytes to parse, is refused.

use crate::support::*;

fn folder() -> Folder {
    bundle(&[("all.cedar", PERMIT_ALL)])
}

#[test]
fn a_table_with_too_many_cells_or_too_long_a_row() {
    let row = format!("{}\n", "a,".repeat(16_000));
    for (text, words) in [(row.repeat(320), "5000000 cells"), (",".repeat(5 << 20), "at most 4 MiB")] {
        let folder = folder();
        folder.write("large.csv", format!("id,period,action\n{text}"));
        folder.dispono("schedule import large.csv --out schedule.csv").exits(2).says(words);
    }
}

#[test]
fn a_json_document_with_too_many_values() {
    let folder = folder();
    folder.write("records.json", format!(r#"{{"_id":1,"list":[{}[]]}}"#, "[],".repeat(400_000)));
    folder
        .dispono("policy eval policies records.json")
        .exits(2)
        .says("records.json:1: the document has too many values");
    // Signs inside a string are no values.
    folder.write("records.json", format!(r#"{{"_id":1,"text":"\"{}"}}"#, "[],".repeat(400_000)));
    folder.dispono("policy eval policies records.json").never_says("too many values").says("error");
}

#[test]
fn a_cedar_file_with_too_many_brackets() {
    let rule = |condition: String| {
        format!("// (\npermit (principal, action, resource) when {{ {condition}.isEmpty() }};")
    };
    for (condition, words) in [
        ("[".repeat(1 << 20) + &"]".repeat(1 << 20), "a depth of 1000"),
        (format!("[{}]", "[[]],".repeat(100_000)), "400000 words and signs"),
    ] {
        folder()
            .write("policies/large.cedar", rule(condition))
            .dispono("policy check policies")
            .exits(2)
            .says(words);
    }
    let in_a_string = rule(format!(r#"["\"{}"]"#, "[".repeat(2000)));
    folder().write("policies/large.cedar", in_a_string).dispono("policy check policies").exits(0);
}
