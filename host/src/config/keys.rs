//! Finding a key in the text of a TOML file, so that a later check can name its line.

use std::ops::Range;

use toml::de::DeTable;

use crate::base::Source;

/// Where the value of a nested key is written, if it is.
pub fn span_of(source: &Source, key: &[&str]) -> Option<Range<usize>> {
    span_in(DeTable::parse(&source.text).ok()?.get_ref(), key)
}

fn span_in(table: &DeTable, key: &[&str]) -> Option<Range<usize>> {
    let (first, rest) = key.split_first()?;
    let (_, value) = table.iter().find(|(name, _)| name.get_ref() == first)?;
    if rest.is_empty() { Some(value.span()) } else { span_in(value.get_ref().as_table()?, rest) }
}
