//! Field names that differ only in their spelling, such as `legalHold`, `LegalHolds` and `legal_hold`.

use bson::{Bson, Document};

use crate::base::names::{SEPARATORS, are_alike, stem};
use crate::base::{is_off, value};

/// The fields of `document` that are nearly at `path`, each with its path as the document spells it.
/// Like a MongoDB query, it looks through lists. Nulls are left out.
pub fn near_misses<'a>(document: &'a Document, path: &str) -> Vec<(String, &'a Bson)> {
    let mut found = Vec::new();
    let steps = Vec::from_iter(path.split('.'));
    search(document, &steps, &mut Vec::new(), &mut |names, value| {
        let is_the_path = names.len() == steps.len()
            && names.iter().zip(&steps).all(|(own, step)| own == step || *step == "*");
        if !is_the_path && !is_off("a field's near miss") && *value != Bson::Null {
            let quoted =
                |name: &&str| if name.contains('.') { format!("\"{name}\"") } else { (*name).to_owned() };
            found.push((Vec::from_iter(names.iter().map(quoted)).join("."), value));
        }
    });
    found
}

/// How `document` spells `path`, if it has nothing there and something nearly there.
pub fn near_miss(document: &Document, path: &str) -> Option<String> {
    if super::field::reach(document, path).iter().any(|value| **value != Bson::Null) {
        return None;
    }
    near_misses(document, path).into_iter().next().map(|(spelt, _)| spelt)
}

pub fn misspelt(spelt: &str, path: &str) -> String {
    format!("it has `{spelt}`, where `{path}` is read: correct the field, or the mapping")
}

/// Whether a top-level field called `name` could hold a near miss of a path that starts with `root`.
pub fn is_near_root(name: &str, root: &str) -> bool {
    are_alike(super::field::root(name), root)
}

/// [`is_near_root`] for any of `roots`, as a regular expression that must ignore letter case.
pub fn pattern_of_roots(roots: &[String]) -> String {
    let gap = format!("[{}]*", String::from_iter(SEPARATORS).replace('-', "\\-"));
    let one = |root: &String| -> String {
        stem(root).map(|letter| format!("\\x{{{:x}}}{gap}", u32::from(letter))).collect()
    };
    format!("^{gap}(?:{})s*{gap}(?:\\.|$)", Vec::from_iter(roots.iter().map(one)).join("|"))
}

fn search<'a>(
    document: &'a Document,
    steps: &[&str],
    names: &mut Vec<&'a str>,
    found: &mut dyn FnMut(&[&str], &'a Bson),
) {
    for (name, value) in document {
        // A program that meant a nested field may have stored one whose name has the dots in it.
        let taken = name.split('.').count();
        if taken > steps.len()
            || !name.split('.').zip(steps).all(|(own, step)| *step == "*" || are_alike(own, step))
        {
            continue;
        }
        names.push(name);
        match &steps[taken..] {
            [] => found(names, value),
            rest => {
                value::items(value)
                    .iter()
                    .filter_map(Bson::as_document)
                    .for_each(|it| search(it, rest, names, found));
            }
        }
        names.pop();
    }
}
