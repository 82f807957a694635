//! A cell as words, numbers and signs.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::base::names::caseless;

/// Stands for any number, in a phrase of the wording table.
pub const ANY_NUMBER: &str = "#";

#[derive(Clone, Debug)]
pub struct Word {
    /// In lower case.
    pub text: String,
    pub typed: String,
    /// The space, the line break or the hyphen before it.
    pub gap: Option<char>,
    /// It is a person's word from the wording table, and so is neither a code nor a placeholder.
    pub is_explained: bool,
}

/// The words that are still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [Word]);

/// Not `∞` or `±`, which can be part of a period.
pub fn is_a_footnote_sign(c: char) -> bool {
    "*†‡¶©®Ω\u{2126}⁰¹²³⁴⁵⁶⁷⁸⁹".contains(c)
}

/// Equal for phrases that differ only in letter case and spaces.
pub fn key(words: &[Word]) -> String {
    Vec::from_iter(words.iter().map(|word| word.text.as_str())).join(" ")
}

/// Leaves out the signs of footnotes, and a hyphen or an underscore that joins two words.
pub fn split(text: &str) -> Vec<Word> {
    let is_a_letter = |c: char| c.is_alphabetic() || is_combining_mark(c);
    let chars: Vec<char> = text.chars().map(|c| if is_a_footnote_sign(c) { ' ' } else { c }).nfkc().collect();
    let is_at = |at: usize, test: &dyn Fn(char) -> bool| chars.get(at).is_some_and(|c| test(*c));
    let (mut words, mut start, mut gap) = (Vec::new(), 0, Some(' '));
    while let Some(&first) = chars.get(start) {
        let goes_on = |at: &usize| match chars[*at] {
            // `4-7`, `1.5` and `1/2` are one word, which is no whole number.
            '.' | ',' | '/' | '-' | '–' if first.is_numeric() => is_at(at + 1, &char::is_numeric),
            '\'' | '’' if is_a_letter(first) => is_at(at + 1, &is_a_letter),
            '_' => first == '_',
            c => first.is_numeric() && c.is_numeric() || is_a_letter(first) && is_a_letter(c),
        };
        let end = start + 1 + (start + 1..chars.len()).take_while(goes_on).count();
        let joins = "-_‐".contains(first)
            && end == start + 1
            && is_at(start.wrapping_sub(1), &char::is_alphanumeric)
            && is_at(end, &is_a_letter);
        let typed = String::from_iter(&chars[start..end]);
        let text = match first {
            '&' => "and".into(),
            '_' => "_".into(),
            '–' | '—' => "-".into(),
            _ => caseless(&typed).replace(['\'', '’'], ""),
        };
        if first.is_whitespace() || joins || text.is_empty() {
            gap = Some(if joins || first == '\n' {
                first
            } else {
                gap.filter(|it| *it == '\n').unwrap_or(' ')
            });
        } else {
            words.push(Word { text, typed, gap: gap.take(), is_explained: false });
        }
        start = end;
    }
    words
}

/// As they were typed, on one line.
pub fn joined(words: &[Word], hides_numbers: bool) -> String {
    let mut text = String::new();
    for word in words {
        text.extend(word.gap.filter(|_| !text.is_empty()).map(|it| if it == '\n' { ' ' } else { it }));
        text.push_str(if hides_numbers && word.number().is_some() { ANY_NUMBER } else { &word.typed });
    }
    text
}

impl Word {
    /// `choices` are separated by `|`.
    pub fn is(&self, choices: &str) -> bool {
        choices.split('|').any(|choice| choice == self.text)
    }

    pub fn number(&self) -> Option<u32> {
        self.text.parse().ok()
    }

    pub fn is_a_sign(&self) -> bool {
        !self.text.starts_with(char::is_alphanumeric)
    }
}

impl<'a> Cursor<'a> {
    /// Moves past the longest of `choices` that comes next. They are separated by `|`, and their words by spaces.
    pub fn take(&mut self, choices: &str) -> bool {
        let length = |choice: &str| {
            let mut words = self.0.iter();
            choice.split(' ').try_fold(0, |count, it| (words.next()?.text == it).then_some(count + 1))
        };
        choices.split('|').filter_map(length).max().map(|count| self.skip(count)).is_some()
    }

    pub fn take_all(&mut self, choices: &str) {
        while self.take(choices) {}
    }

    pub fn sees(mut self, choices: &str) -> bool {
        self.take(choices)
    }

    /// Whether one of `choices` comes anywhere.
    pub fn has(self, choices: &str) -> bool {
        self.positions().any(|rest| rest.sees(choices))
    }

    /// This one, and each that is further on.
    pub fn positions(self) -> impl Iterator<Item = Self> {
        (0..self.0.len()).map(move |at| Self(&self.0[at..]))
    }

    /// Returns the words that it moves past.
    pub fn skip(&mut self, count: usize) -> &'a [Word] {
        let (passed, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        passed
    }

    /// Moves up to the first place at which `ends` holds, and returns the words before it.
    pub fn take_until(&mut self, ends: impl Fn(Self) -> bool) -> &'a [Word] {
        self.skip(self.positions().take_while(|rest| !ends(*rest)).count())
    }

    pub fn is_done(self) -> bool {
        self.0.is_empty()
    }
}
