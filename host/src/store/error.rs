//! A store's errors, named for what the caller can do about them.

use crate::base::Error;

pub type StoreResult<T> = Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing was committed: try the same again.
    #[error("the transaction kept being interrupted ({0})")]
    Conflict(String),
    /// A conflict over one of the user's own rows, in this collection.
    #[error("someone else keeps writing to it, or to a row that it rests on, in `{0}`")]
    Busy(String),
    /// Try again with fewer rows.
    #[error("it is too large for one transaction")]
    TooLarge,
    /// One of the rows is at fault: try them apart. The text quotes no row's values.
    #[error("{0}")]
    Refused(String),
    /// Stop, and run again later.
    #[error("{0}")]
    Unavailable(String),
    /// Stop, until someone has changed the set-up.
    #[error("{0}")]
    Unsuitable(String),
}

impl StoreError {
    /// Whether the same may succeed at the next try.
    pub fn is_a_conflict(&self) -> bool {
        matches!(self, Self::Conflict(_) | Self::Busy(_))
    }

    /// For a failure of something else, such as the content store, in the middle of work on the store.
    pub fn outage(cause: Error) -> Self {
        Self::Unavailable(cause.message)
    }
}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        match cause {
            StoreError::Unsuitable(_) => Self::input(cause),
            _ => Self::unfinished(cause),
        }
    }
}

impl From<bson::error::Error> for StoreError {
    fn from(_: bson::error::Error) -> Self {
        Self::Refused("one of its rows is malformed".into())
    }
}
