//! What went wrong, as the console tells it.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Error, Remedy};

pub struct Failure {
    pub status: StatusCode,
    pub problem: Problem,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Problem {
    pub message: String,
    pub hint: Option<String>,
    /// Where it is about one line of a file.
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Failure {
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self { status, problem: (&Error::input(message)).into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.remedy {
            Remedy::RunAgain => StatusCode::SERVICE_UNAVAILABLE,
            Remedy::FixInput if error.is_not_found => StatusCode::NOT_FOUND,
            Remedy::FixInput => StatusCode::BAD_REQUEST,
        };
        Self { status, problem: (&error).into() }
    }
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let is_for_a_terminal = |hint: &String| {
            ["`--", "`dispono ", "this command", "Extended JSON"].iter().any(|it| hint.contains(it))
        };
        Self {
            message: error.message.clone(),
            hint: error.hint.clone().filter(|hint| !is_for_a_terminal(hint)),
            file: error.place.as_ref().and_then(|it| it.source.name().rsplit('/').next()).map(String::from),
            line: error.place.as_ref().map(|it| it.line),
        }
    }
}
