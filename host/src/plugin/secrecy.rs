//! A plugin's own words go into the log, and may quote what it was given.

const MOST_CHARS: usize = 300;
/// So much of a secret is still seen after quoting, escaping or cutting it.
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
    let has_a_piece = |secret: &&String| {
        secret
            .as_bytes()
            .windows(TELLING_BYTES)
            .any(|it| words.as_bytes().windows(TELLING_BYTES).any(|own| own == it))
    };
    if secrets.iter().any(has_a_piece) {
        return "its words are withheld, since they have a part of a secret".into();
    }
    let values = values.filter(|it| it.len() >= SHORTEST_VALUE);
    format!("{:.MOST_CHARS$}", values.fold(words, |words, value| words.replace(value, "[value]")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_secret_nor_a_piece_of_one_is_left() {
        let (secrets, values) = (["s3cr3t/0123456789".to_owned()], ["ann@example.com".to_owned()]);
        let safe = |words: &str| without(words, secrets.iter(), values.iter());
        assert_eq!(safe("s3cr3t/0123456789 is wrong for ann@example.com"), "[secret] is wrong for [value]");
        assert!(safe("?key=s3cr3t%2F0123456789").contains("withheld"));
        assert_eq!(safe(&"x".repeat(5000)).len(), MOST_CHARS);
    }
}
