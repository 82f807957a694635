//! Sorts the driver's errors by what can be done about them.

use mongodb::error::{Error, ErrorKind, TRANSIENT_TRANSACTION_ERROR, WriteFailure};

use crate::store::StoreError;

pub mod code {
    pub const BAD_VALUE: i32 = 2;
    pub const UNAUTHORIZED: i32 = 13;
    pub const TYPE_MISMATCH: i32 = 14;
    pub const PATH_NOT_VIABLE: i32 = 28;
    pub const NAMESPACE_EXISTS: i32 = 48;
    pub const IMMUTABLE_FIELD: i32 = 66;
    pub const INDEX_OPTIONS_CONFLICT: i32 = 85;
    pub const WRITE_CONFLICT: i32 = 112;
    pub const DOCUMENT_VALIDATION_FAILURE: i32 = 121;
    pub const TRANSACTION_TOO_LARGE: i32 = 257;
    pub const TRANSACTION_TOO_LARGE_FOR_CACHE: i32 = 388;
    pub const OBJECT_TOO_LARGE: i32 = 10334;
    pub const DUPLICATE_KEY: i32 = 11000;
    pub const UPDATE_TOO_LARGE: i32 = 17419;
}

pub fn code_of(error: &Error) -> Option<i32> {
    match &*error.kind {
        ErrorKind::Command(failure) => Some(failure.code),
        ErrorKind::Write(WriteFailure::WriteError(failure)) => Some(failure.code),
        _ => None,
    }
}

/// The server's own text is left out where it can quote a row's values or a whole command.
pub fn from_code(code: i32, message: &str) -> StoreError {
    let refused = |cause: &str| StoreError::Refused(cause.to_owned());
    match code {
        code::WRITE_CONFLICT => StoreError::Conflict("a write conflict".into()),
        code::TRANSACTION_TOO_LARGE
        | code::TRANSACTION_TOO_LARGE_FOR_CACHE
        | code::OBJECT_TOO_LARGE
        | code::UPDATE_TOO_LARGE => StoreError::TooLarge,
        code::DOCUMENT_VALIDATION_FAILURE => refused("a validator refuses the write"),
        code::DUPLICATE_KEY => refused("a unique index refuses the write"),
        code::BAD_VALUE | code::TYPE_MISMATCH | code::PATH_NOT_VIABLE | code::IMMUTABLE_FIELD => {
            StoreError::Refused(format!("a field cannot be written (MongoDB error {code})"))
        }
        code::UNAUTHORIZED => StoreError::Unsuitable(format!(
            "MongoDB denied access: {message:.120}. The store's URL needs a user with that privilege"
        )),
        _ => StoreError::Unavailable(format!("MongoDB error {code}: {message:.300}")),
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        match &*error.kind {
            // The driver has already waited for a server.
            ErrorKind::ServerSelection { .. } => Self::Unavailable("MongoDB is out of reach".into()),
            ErrorKind::Authentication { .. } => {
                Self::Unsuitable("MongoDB refused the user name or password (authentication failed)".into())
            }
            ErrorKind::Command(failure) => match from_code(failure.code, &failure.message) {
                Self::TooLarge => Self::TooLarge,
                _ if error.contains_label(TRANSIENT_TRANSACTION_ERROR) => {
                    Self::Conflict(failure.code_name.clone())
                }
                other => other,
            },
            kind if error.contains_label(TRANSIENT_TRANSACTION_ERROR) => Self::Conflict(kind.to_string()),
            kind => Self::Unavailable(format!("MongoDB: {kind}")),
        }
    }
}
