//! The names that applications give to a field that forbids deletion.

/// Each counts only as a word of its own, or `household` and `threshold` would.
const WORDS: [&str; 5] = ["hold", "holds", "held", "litigation", "preserve"];
const PHRASES: [&str; 13] = [
    "nodelete",
    "retainuntil",
    "keepuntil",
    "legalhold",
    "litigationhold",
    "retentionhold",
    "donotdelete",
    "donotdestroy",
    "donotpurge",
    "neverdelete",
    "preventdelet",
    "deletionprotect",
    "keepforever",
];

pub fn is_like_a_hold(name: &str) -> bool {
    let words = words_of(name);
    let letters = words.replace(' ', "");
    words.split(' ').any(|word| WORDS.contains(&word))
        || letters == "onhold"
        || PHRASES.iter().any(|phrase| letters.contains(phrase))
}

/// `legal hold`, from `legalHold` or `LEGAL_HOLD`.
pub fn words_of(name: &str) -> String {
    let (mut words, mut follows_lowercase) = (String::new(), false);
    for c in name.chars() {
        if !c.is_ascii_alphabetic() || follows_lowercase && c.is_ascii_uppercase() {
            words.push(' ');
        }
        words.extend(c.is_ascii_alphabetic().then(|| c.to_ascii_lowercase()));
        follows_lowercase = c.is_ascii_lowercase();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_is_told_from_a_word_that_only_contains_one() {
        for name in
            ["legalHold", "litigation_hold", "LEGALHOLD", "isOnHold", "holds", "do-not-delete", "heldBy"]
        {
            assert!(is_like_a_hold(name), "{name}");
        }
        for name in ["household", "threshold", "cardHolder", "placeholder", "withheld", "optionHolder"] {
            assert!(!is_like_a_hold(name), "{name}");
        }
    }
}
