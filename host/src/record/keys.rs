//! From what a row stores to the key of its file, and back. Keys are compared as their store sees them.

use std::fmt::{self, Display};

use bson::{Bson, Document};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::conditions::{self, Conditions};
use super::{Unreadable, field, spelling};
use crate::base::{Id, plain_text, spelt_as, value};

const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// What the usual libraries escape: in one segment, in a path, and in a whole URL.
const ESCAPED: [&AsciiSet; 3] = [IN_A_SEGMENT, &IN_A_SEGMENT.remove(b'/'), &CONTROLS.add(b' ').add(b'%')];

/// One entry of `keys` in a mapping.
#[derive(Clone, Debug, Default)]
pub struct KeyPath {
    /// It goes through lists, and a `*` stands for every field of an object.
    pub path: String,
    /// One under `[contents]`. None for `[content]`.
    pub store: Option<String>,
    pub strip: String,
    /// The longer `strip`s of other entries for the same path, which take those values first.
    pub longer_strips: Vec<String>,
    pub decode: Option<Decode>,
    pub prefix: String,
    /// The rows to which it applies.
    pub only: Conditions,
    /// Whether a value that no entry takes is a link to elsewhere.
    pub ignores_others: bool,
    /// Whether its store knows files by their ids, which need not be text.
    pub takes_ids: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decode {
    /// Drops a query and a fragment, and reads `%20` as a space.
    Url,
}

/// What the keys of a store under `[contents]` start with, in disposition records and in the log.
pub fn start_of_keys(store: Option<&str>) -> String {
    store.map(|name| format!("contents.{name}:")).unwrap_or_default()
}

impl KeyPath {
    pub fn plain(path: &str) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Whether a row stores the key just as its store sees it.
    pub fn is_verbatim(&self) -> bool {
        self.strip.is_empty() && self.prefix.is_empty() && self.decode.is_none()
    }

    pub fn has_a_wildcard(&self) -> bool {
        self.path.contains('*')
    }

    /// The path up to its first `*`.
    pub fn fixed_path(&self) -> &str {
        self.path.split(".*").next().unwrap_or_default()
    }

    /// The paths that tell a row's keys.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.path].into_iter().chain(conditions::paths(&self.only))
    }

    /// The keys that it finds in `row`, whatever else is there.
    pub fn found_in(&self, row: &Document) -> Vec<String> {
        let values =
            if conditions::are_met(&self.only, row) { field::reach_any(row, &self.path) } else { Vec::new() };
        values.into_iter().filter_map(|value| self.key_of(value)).collect()
    }

    /// `None` for a value that it does not take.
    pub fn key_of(&self, stored: &Bson) -> Option<String> {
        let text = plain_text(stored).filter(|_| self.takes_ids || stored.as_str().is_some())?;
        let is_anothers = self.longer_strips.iter().any(|strip| text.starts_with(strip));
        let rest = text.strip_prefix(&self.strip).filter(|_| !is_anothers)?;
        let rest = match self.decode {
            Some(Decode::Url) => percent_decode_str(without_a_query(rest)).decode_utf8().ok()?,
            None => rest.into(),
        };
        Some(format!("{}{}{rest}", start_of_keys(self.store.as_deref()), self.prefix))
    }

    /// The usual values by which a row names `key` here. None for a key that it could not name.
    pub fn stored_forms(&self, key: &str) -> Vec<Bson> {
        let start = start_of_keys(self.store.as_deref());
        let Some(rest) = key.strip_prefix(&start).and_then(|rest| rest.strip_prefix(&self.prefix)) else {
            return Vec::new();
        };
        let mut forms = vec![format!("{}{rest}", self.strip)];
        let escaped = self.decode.iter().flat_map(|_| ESCAPED);
        forms.extend(escaped.map(|set| format!("{}{}", self.strip, utf8_percent_encode(rest, set))));
        forms.sort();
        forms.dedup();
        match self.takes_ids {
            true => forms.iter().flat_map(|form| spelt_as(form)).map(Id::into).collect(),
            false => forms.into_iter().map(Bson::from).collect(),
        }
    }
}

pub fn without_a_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

/// Every key of `row`. A value that no entry takes is an error, since it may point to content.
pub fn all_in(
    entries: &[KeyPath],
    row: &Document,
    is_read: impl Fn(&str) -> bool,
) -> Result<Vec<String>, Unreadable> {
    let (mut keys, mut left_out) = (Vec::new(), None);
    for entry in entries {
        let (path, same_path) = (&entry.path, || entries.iter().filter(|other| other.path == entry.path));
        let ignores_others = same_path().any(|it| it.ignores_others);
        if !conditions::are_met(&entry.only, row) {
            left_out =
                left_out.or((!ignores_others && !field::reach_any(row, path).is_empty()).then_some(path));
            continue;
        }
        for value in field::every(row, path)? {
            let is_taken = |it: &KeyPath| conditions::are_met(&it.only, row) && it.key_of(value).is_some();
            match entry.key_of(value) {
                Some(key) => keys.push(key),
                None if same_path().any(is_taken) => {}
                None if value.as_str().is_none() => return Err(field::wrong_type(path, value, "text")),
                None if value.as_str().is_some_and(|text| text.starts_with(&entry.strip)) => {
                    return Err(format!("`{path}` is a URL whose escapes are not UTF-8"));
                }
                None if ignores_others => {}
                None => {
                    return Err(format!(
                        "`{path}` does not start with `{}`: add an entry to `keys` for that form, or set \
                         `others = \"ignore\"` if such values are links to elsewhere",
                        entry.strip
                    ));
                }
            }
        }
        none_near(row, path, |spelt| is_read(spelt) || entries.iter().any(|it| it.path == spelt))?;
    }
    match left_out.filter(|_| keys.is_empty()) {
        Some(path) => Err(format!(
            "it meets the `only` of no entry for `{path}` in `keys`, so its file would stay: add an entry, or set \
             `others = \"ignore\"`"
        )),
        None => Ok(keys),
    }
}

/// Content whose key is in a field that is nearly `path` would stay behind.
pub fn none_near(row: &Document, path: &str, is_read: impl Fn(&str) -> bool) -> Result<(), Unreadable> {
    let is_new = |key: &Bson| {
        key.as_str().is_some_and(|it| !it.is_empty()) && !field::reach_any(row, path).contains(&key)
    };
    let has_keys =
        |(spelt, value): &(String, &Bson)| !is_read(spelt) && value::items(value).iter().any(is_new);
    // A row's `id` is not a misspelling of its `_id`.
    let near = spelling::near_misses(row, path).into_iter().find(has_keys).filter(|_| path != "_id");
    near.map_or(Ok(()), |(spelt, _)| Err(spelling::misspelt(&spelt, path)))
}

/// The store remembers it in this form.
impl Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.store.iter().try_for_each(|name| write!(f, " in {name}"))?;
        let changes = [("without", &self.strip), ("under", &self.prefix)];
        changes
            .iter()
            .filter(|it| !it.1.is_empty())
            .try_for_each(|(word, text)| write!(f, " {word} {text}"))?;
        self.decode.iter().try_for_each(|_| f.write_str(" as a URL"))
    }
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;

    fn url(path: &str) -> KeyPath {
        let strip = "https://cdn.example.com/".into();
        KeyPath { strip, decode: Some(Decode::Url), prefix: "up/".into(), ..KeyPath::plain(path) }
    }

    #[test]
    fn every_form_that_a_key_is_looked_for_in_leads_back_to_it() {
        let (mut random, letters) =
            (fastrand::Rng::with_seed(4), ['a', ' ', '/', 'é', '(', '+', '%', '?', '#', '2']);
        for _ in 0..500 {
            let key = format!("up/{}", String::from_iter((0..6).map(|_| random.choice(letters).unwrap())));
            let keys = Vec::from_iter(url("u").stored_forms(&key).iter().map(|form| url("u").key_of(form)));
            assert!(keys.contains(&Some(key.clone())), "{key}");
        }
    }

    #[test]
    fn a_value_that_no_entry_takes_is_an_error_unless_others_are_ignored() {
        let row = doc! { "sizes": { "s": { "u": "https://cdn.example.com/a%20b.png?v=2" }, "l": [{ "u": "/c.png" }] } };
        let local = KeyPath { strip: "/".into(), store: Some("disk".into()), ..KeyPath::plain("sizes.*.u") };
        let keys = |entries: &[KeyPath]| all_in(entries, &row, |_| false);
        assert!(keys(&[url("sizes.*.u")]).unwrap_err().contains("does not start with"));
        assert_eq!(keys(&[url("sizes.*.u"), local]).unwrap(), ["up/a b.png", "contents.disk:c.png"]);
        assert_eq!(keys(&[KeyPath { ignores_others: true, ..url("sizes.*.u") }]).unwrap(), ["up/a b.png"]);
    }
}
