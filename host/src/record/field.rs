//! Fields of a document, by dotted path.

use bson::{Bson, Document};

use super::Unreadable;
use crate::base::{Id, Moment, value};

/// Up to so many fields, to compare their names is faster than to hash the one that is wanted.
const FEW_FIELDS: usize = 12;

fn own<'a>(document: &'a Document, name: &str) -> Option<&'a Bson> {
    match document.len() {
        0..=FEW_FIELDS => document.iter().find(|field| field.0 == name).map(|field| field.1),
        _ => document.get(name),
    }
}

/// The value at `path`, with null counted as absent.
///
/// A parent of the wrong type is an error, not an absence: a hold could be hiding in it.
pub fn get<'a>(document: &'a Document, path: &str) -> Result<Option<&'a Bson>, Unreadable> {
    let Some((parent, name)) = path.rsplit_once('.') else {
        return Ok(own(document, path).filter(|value| **value != Bson::Null));
    };
    match get(document, parent)? {
        None => Ok(None),
        Some(Bson::Document(inner)) => get(inner, name),
        Some(other) => Err(wrong_type(parent, other, "a document")),
    }
}

pub fn text<'a>(document: &'a Document, path: &str) -> Result<Option<&'a str>, Unreadable> {
    get(document, path)?
        .map(|value| value.as_str().ok_or_else(|| wrong_type(path, value, "text")))
        .transpose()
}

pub fn list<'a>(document: &'a Document, path: &str) -> Result<&'a [Bson], Unreadable> {
    match get(document, path)? {
        None => Ok(&[]),
        Some(Bson::Array(items)) => Ok(items),
        Some(other) => Err(wrong_type(path, other, "a list")),
    }
}

/// Every value that a MongoDB query sees at `path`, which looks through lists.
pub fn reach<'a>(document: &'a Document, path: &str) -> Vec<&'a Bson> {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let values = match own(document, name) {
        Some(Bson::Array(items)) => items.iter().collect(),
        value => Vec::from_iter(value),
    };
    match rest {
        None => values,
        Some(rest) => values.into_iter().filter_map(Bson::as_document).flat_map(|d| reach(d, rest)).collect(),
    }
}

/// Like [`reach`], where a `*` stands for every field of an object, and without nulls.
pub fn reach_any<'a>(document: &'a Document, path: &str) -> Vec<&'a Bson> {
    let mut values = Vec::new();
    walk(document, path, 0, &mut values);
    values
}

/// Like [`reach_any`], but a value of the wrong shape on the way is an error: what is wanted could be in it.
pub fn every<'a>(document: &'a Document, path: &str) -> Result<Vec<&'a Bson>, Unreadable> {
    let mut values = Vec::new();
    walk(document, path, 0, &mut values).map_or(Ok(values), Err)
}

/// Adds the `values` at the steps of `path` from `depth` on. Returns the first fault.
fn walk<'a>(
    document: &'a Document,
    path: &str,
    depth: usize,
    values: &mut Vec<&'a Bson>,
) -> Option<Unreadable> {
    let (name, is_last) = (path.split('.').nth(depth)?, path.split('.').nth(depth + 1).is_none());
    let mut open =
        if name == "*" { document.values().collect() } else { Vec::from_iter(own(document, name)) };
    let mut fault = None;
    open.reverse();
    while let Some(value) = open.pop() {
        match value {
            Bson::Null => {}
            Bson::Array(items) => open.extend(items.iter().rev()),
            _ if is_last => values.push(value),
            Bson::Document(inner) => fault = fault.or(walk(inner, path, depth + 1, values)),
            other => {
                let here = Vec::from_iter(path.split('.').take(depth + 1)).join(".");
                fault.get_or_insert_with(|| wrong_type(&here, other, "a document"));
            }
        }
    }
    fault
}

/// The paths that `path` stands for in `document`, with a name in place of each `*`.
pub fn spelt_out(document: &Document, path: &str) -> Vec<Vec<String>> {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let mut paths = Vec::new();
    for (name, value) in document.iter().filter(|(name, _)| step == "*" || *name == step) {
        let inner = value::items(value).iter().filter_map(Bson::as_document);
        let ends = rest.map_or(vec![Vec::new()], |rest| inner.flat_map(|it| spelt_out(it, rest)).collect());
        paths.extend(ends.into_iter().map(|end| [vec![name.clone()], end].concat()));
    }
    paths
}

/// The texts among what [`reach`] finds.
pub fn texts<'a>(document: &'a Document, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    reach(document, path).into_iter().filter_map(Bson::as_str)
}

/// The value at `path` as an id, or as any other value that is only compared and shown.
pub fn id(document: &Document, path: &str) -> Option<Id> {
    get(document, path).ok().flatten().map(Id::new)
}

/// As MongoDB's `$exists` sees it, which a null and an empty list pass too.
pub fn exists(document: &Document, path: &str) -> bool {
    let Some((parent, name)) = path.rsplit_once('.') else { return document.contains_key(path) };
    reach(document, parent).into_iter().filter_map(Bson::as_document).any(|inner| inner.contains_key(name))
}

/// Sets `path`, making a document of each parent that is not one.
pub fn set(document: &mut Document, path: &str, value: Bson) {
    let Some((name, rest)) = path.split_once('.') else {
        document.insert(path, value);
        return;
    };
    if document.get_document(name).is_err() {
        document.insert(name, Document::new());
    }
    if let Ok(inner) = document.get_document_mut(name) {
        set(inner, rest, value);
    }
}

/// Copies the value at `path`, even a null, if there is one.
pub fn copy(from: &Document, to: &mut Document, path: &str) {
    let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
    let parent = parents.split_terminator('.').try_fold(from, |outer, name| outer.get(name)?.as_document());
    if let Some(value) = parent.and_then(|parent| parent.get(name)) {
        set(to, path, value.clone());
    }
}

/// Only what lies at `paths`. Like a MongoDB projection, it looks through lists.
pub fn project(document: &Document, paths: &[&str]) -> Document {
    fn part(value: &Bson, paths: &[&str]) -> Option<Bson> {
        match value {
            Bson::Document(fields) => Some(project(fields, paths).into()),
            Bson::Array(items) => Some(items.iter().filter_map(|item| part(item, paths)).collect()),
            _ => None,
        }
    }
    let kept = |(name, value): (&String, &Bson)| {
        let inner = paths.iter().filter_map(|path| path.strip_prefix(name.as_str())?.strip_prefix('.'));
        let value = match (paths.contains(&name.as_str()) && !name.contains('.'), Vec::from_iter(inner)) {
            (true, _) => value.clone(),
            (false, inner) if inner.is_empty() => return None,
            (false, inner) => part(value, &inner)?,
        };
        Some((name.clone(), value))
    };
    document.iter().filter_map(kept).collect()
}

pub fn unset(document: &mut Document, path: &str) -> Option<Bson> {
    match path.split_once('.') {
        None => document.remove(path),
        Some((name, rest)) => unset(document.get_document_mut(name).ok()?, rest),
    }
}

/// Adds to the number at `path`, as MongoDB's `$inc` does: its type stays, and absent counts as 0.
pub fn add(document: &mut Document, path: &str, amount: i32) -> Result<(), Unreadable> {
    let sum = match get(document, path)? {
        None => Bson::Int32(amount),
        Some(Bson::Int32(n)) => {
            n.checked_add(amount).map_or(Bson::Int64(i64::from(*n) + i64::from(amount)), Bson::Int32)
        }
        Some(Bson::Int64(n)) => Bson::Int64(n.saturating_add(amount.into())),
        Some(Bson::Double(n)) => Bson::Double(n + f64::from(amount)),
        Some(other) => return Err(wrong_type(path, other, "a whole number")),
    };
    set(document, path, sum);
    Ok(())
}

/// The top-level field that `path` lies in.
pub fn root(path: &str) -> &str {
    path.split_once('.').map_or(path, |(name, _)| name)
}

/// Whether `path` is `parent`, or lies inside it.
pub fn within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn overlap(path: &str, other: &str) -> bool {
    within(path, other) || within(other, path)
}

/// Whether a path that a user typed is one that MongoDB reads as plain field names.
pub fn is_path(path: &str) -> bool {
    path.split('.').all(|name| !name.is_empty() && !name.starts_with('$') && !name.contains('\0'))
}

/// Like [`is_path`]. An index would take a number for a position in a list, and Dispono for a name.
pub fn is_path_of_names(path: &str) -> bool {
    is_path(path) && !path.split('.').any(|name| name.parse::<u64>().is_ok())
}

pub fn missing(path: &str) -> Unreadable {
    format!("`{path}` is missing")
}

pub fn wrong_type(path: &str, value: &Bson, wanted: &str) -> Unreadable {
    format!("`{path}` is {}, not {wanted}", value::kind(value))
}

/// Why `path` would match nothing, if it has what other tools take for a pattern or for several paths.
pub fn pattern_in(path: &str) -> Option<String> {
    let is_a_position = |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(']');
    let cause = match path {
        _ if path.contains('*') => {
            "a `*` does not stand for other names, except as a whole step inside a path of `keys`"
        }
        _ if path.split('[').skip(1).any(is_a_position) => "a list takes no brackets, as in `files.key`",
        _ if path.contains(',') => "several fields go in a list, each in its own quotes",
        _ => return None,
    };
    Some(format!("`{path}` is not the path of a field: {cause}"))
}

/// With its fields sorted by name, since a restore can put them back in another order.
pub fn in_order(fields: &Document) -> Document {
    let inner = |(name, value): (&String, &Bson)| {
        (name.clone(), value.as_document().map_or_else(|| value.clone(), |it| in_order(it).into()))
    };
    let mut fields: Vec<(String, Bson)> = fields.iter().map(inner).collect();
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    fields.into_iter().collect()
}

/// As a person would write it in a cell.
pub fn in_words(value: &Bson) -> String {
    match value {
        Bson::DateTime(at) => Moment::from(*at).to_string(),
        Bson::Null => String::new(),
        other => Id::new(other).to_string(),
    }
}
