//! What other rows of the sheet may mean for a row: a repeated id, words that run on, and a section's heading.

use std::collections::HashMap;

use super::reader::Read;
use crate::base::names::folded;
use crate::base::table::Table;
use crate::schedule::wording::{Unread, remarks};

pub fn add_doubts(table: &Table, all: &mut [Read]) {
    doubt_the_ids(table, all);
    let (mut last_with_an_id, mut rule) = (None::<usize>, None);
    for (at, row) in table.rows.iter().enumerate() {
        let (has_an_id, has_wording) =
            (!all[at].cells.get("id").is_empty(), !all[at].cells.get("wording").is_empty());
        let is_whole = all[at].doubts.is_empty() && !all[at].cells.get("title").is_empty();
        match (has_an_id, has_wording) {
            (_, false) if all[at].is_without_an_instruction => {
                rule = remarks::may_set_a_rule(&row.cells.join(" ")).then_some(row.line);
            }
            // An instruction that runs on is usual where a table was taken from a PDF.
            (false, true) if !is_whole && row.cells.iter().filter(|it| !it.is_empty()).count() <= 2 => {
                let doubt = Unread::because(format!(
                    "line {} has no id, and may go on with this row's words",
                    row.line
                ));
                last_with_an_id.into_iter().for_each(|above| all[above].doubts.push(doubt.clone()));
            }
            (true, _) => {
                last_with_an_id = Some(at);
                let is_timed = all[at].cells.get("action") != "permanent";
                let doubt =
                    |line| Unread::because(format!("the heading on line {line} may set a rule for it"));
                all[at].doubts.extend(rule.filter(|_| is_timed).map(doubt));
            }
            _ => {}
        }
    }
}

/// A record that names such an id could mean either row.
fn doubt_the_ids(table: &Table, all: &mut [Read]) {
    let mut lines = HashMap::<_, Vec<_>>::new();
    all.iter()
        .zip(&table.rows)
        .for_each(|(read, row)| lines.entry(folded(read.cells.get("id"))).or_default().push(row.line));
    for (read, row) in all.iter_mut().zip(&table.rows).filter(|(read, _)| !read.cells.get("id").is_empty()) {
        let id = read.cells.get("id");
        let is_a_number = |part: &&str| part.starts_with(char::is_numeric) && part.contains('.');
        if let Some(other) = lines[&folded(id)].iter().find(|line| **line != row.line) {
            read.doubts.push(Unread::because(format!("the id `{id}` is on line {other} too")));
        } else if id.split_whitespace().filter(is_a_number).count() > 1 {
            read.doubts.push(Unread::because(format!("`{id}` may be two ids, whose rows have run together")));
        }
    }
}
