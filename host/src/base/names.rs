//! Telling when two names are the same to a person, though not byte for byte.

use unicode_normalization::UnicodeNormalization;

/// Whether two words differ only in case, spaces and punctuation.
pub fn same_name(typed: &str, name: &str) -> bool {
    letters(typed) == letters(name)
}

/// A form that words share if they differ only in case, or in how a keyboard encodes their letters.
pub fn folded(text: &str) -> String {
    text.trim().nfkc().flat_map(char::to_lowercase).collect()
}

/// Looser than [`folded`], which stored digests rest on: `STRASSE` is `Straße`, and what cannot be seen is
/// left out. Outer space stays.
pub fn caseless(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_seen = |c: &char| !matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let lower = text.chars().filter(is_seen).nfkc().flat_map(char::to_lowercase);
    // A Turkish `İ` keeps its dot in lower case.
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).filter(|c| *c != '\u{307}').collect()
}

/// Whether two names are alike as field names are, in any alphabet.
pub fn nearly_same(one: &str, other: &str) -> bool {
    one == other || singular(&caseless(one)) == singular(&caseless(other))
}

/// The [`stem`] of a word in lower case, in which `policies` is `policy` too.
pub fn singular(word: &str) -> String {
    let word = word.trim();
    word.strip_suffix("ies")
        .map_or_else(|| stem(word).collect(), |start| stem(&format!("{start}y")).collect())
}

pub fn letters(text: &str) -> String {
    folded(text).replace(|c: char| !c.is_alphanumeric(), "")
}

pub const SEPARATORS: [char; 4] = ['_', '-', ' ', '\t'];

/// Whether two names are the same but for letter case, separators and a plural `s`.
pub fn are_alike(one: &str, other: &str) -> bool {
    // Every field of every record is asked about, and the first letter settles most.
    let letter = |name: &str| {
        name.bytes().next().filter(|it| it.is_ascii_alphanumeric()).map(|it| it.to_ascii_lowercase())
    };
    let differs_at_once = letter(one).zip(letter(other)).is_some_and(|(a, b)| a != b);
    !differs_at_once && (one == other || stem(one).eq(stem(other)))
}

/// The letters of a name, without its case, its separators and a plural `s`.
pub fn stem(name: &str) -> impl Iterator<Item = char> {
    let singular = name.trim_end_matches(SEPARATORS).trim_end_matches(['s', 'S']);
    singular.chars().filter(|c| !SEPARATORS.contains(c)).flat_map(char::to_lowercase)
}
