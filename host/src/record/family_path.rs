//! A field of a record, or of the rows of one of its parts.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq)]
pub struct FamilyPath {
    /// The collection of the parts. None for the record's own document.
    pub of: Option<String>,
    /// It goes through lists, and a `*` stands for every field of an object.
    pub path: String,
}

impl FamilyPath {
    /// Whether it and `path` could lead to the same value, or one into the other's.
    pub fn overlaps(&self, path: &str) -> bool {
        self.path
            .split('.')
            .zip(path.split('.'))
            .all(|(own, other)| own == other || own == "*" || other == "*")
    }

    /// Whether all that `path` leads to is at it, or inside it.
    pub fn contains(&self, path: &str) -> bool {
        self.overlaps(path) && self.path.split('.').count() <= path.split('.').count()
    }

    /// The path up to its first `*`.
    pub fn fixed_path(&self) -> &str {
        self.path.split(".*").next().unwrap_or_default()
    }
}

/// As the log names it, and as a plugin is given it.
impl Display for FamilyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.of.iter().try_for_each(|collection| write!(f, "{collection}/"))?;
        f.write_str(&self.path)
    }
}
