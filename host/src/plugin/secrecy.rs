//! A plugin's own words go into the log, and may quote what it was given.

use std::cmp::Reverse;
use std::collections::HashSet;

const MOST_CHARS: usize = 300;
/// So much of a secret or a value is still seen after quoting, escaping or cutting it.
const TELLING_BYTES: usize = 8;
/// A shorter value would be found in ordinary words, and tells little.
const SHORTEST_VALUE: usize = 4;

/// `words` without the `secrets`, and without the `values` of a record's fields.
pub fn without<'a>(
    words: &str,
    secrets: impl Iterator<Item = &'a String>,
    values: impl Iterator<Item = &'a String>,
) -> String {
    let secrets = Vec::from_iter(secrets.filter(|it| !it.is_empty()));
    // Cut first, since a plugin can write a megabyte. The margin keeps a value whole that starts before the last cut.
    let words = format!("{words:.*}", 10 * MOST_CHARS);
    let words = secrets.iter().fold(words, |words, secret| words.replace(*secret, "[secret]"));
    if has_a_piece(&words, &secrets) {
        return "its words are withheld, since they have a part of a secret".into();
    }
    // One value can be the start of another.
    let mut values = Vec::from_iter(values.filter(|it| it.len() >= SHORTEST_VALUE));
    values.sort_by_key(|it| Reverse(it.len()));
    let words = format!(
        "{:.MOST_CHARS$}",
        values.iter().fold(words, |words, value| words.replace(*value, "[value]"))
    );
    if has_a_piece(&words, &values) {
        "its words are withheld, since they have a part of a field's value".into()
    } else {
        words
    }
}

fn has_a_piece(words: &str, texts: &[&String]) -> bool {
    let own = HashSet::<_>::from_iter(words.as_bytes().windows(TELLING_BYTES));
    texts.iter().any(|text| text.as_bytes().windows(TELLING_BYTES).any(|it| own.contains(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_secret_nor_a_piece_of_one_is_left() {
        let (secrets, values) = (
            ["s3cr3t/0123456789".to_owned()],
            ["ann@".to_owned(), "ann@example.com".to_owned(), "y".repeat(3500)],
        );
        let safe = |words: &str| without(words, secrets.iter(), values.iter());
        assert_eq!(safe("s3cr3t/0123456789 is wrong for ann@example.com"), "[secret] is wrong for [value]");
        assert!(safe("?key=s3cr3t%2F0123456789").contains("withheld"));
        assert!([r"\u0061nn@example.com", &values[2]].iter().all(|it| safe(it).contains("withheld")));
        assert_eq!(safe(&"x".repeat(5000)).len(), MOST_CHARS);
    }
}
