//! How much of the data is compared with the config.

/// How much of the data is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A sample of each collection, for its fields.
    Fields,
    /// That, and up to a limit the documents that are no candidates.
    Bounded,
    /// All of those, and whatever it takes to be sure that no document has a field.
    Whole,
}
