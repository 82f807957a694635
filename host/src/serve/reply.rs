//! What an operation gives back, and the response that is made of it.

use axum::body::Bytes;
use axum::http::{HeaderName, HeaderValue, Response, StatusCode, header};
use serde::Serialize;
use serde_json::Value;

use crate::base::{Error, Result};

pub const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// A page to print has its styles in it, so that it can be saved as one file.
const POLICY_OF_PAPERS: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub type Answer = Response<Bytes>;

pub enum Reply {
    /// For the route's template or, in the API, as it is.
    Data(Value),
    Made(Answer),
}

pub trait IntoReply {
    fn into_reply(self) -> Result<Reply>;
}

impl IntoReply for Reply {
    fn into_reply(self) -> Result<Reply> {
        Ok(self)
    }
}

impl<T: Serialize> IntoReply for T {
    fn into_reply(self) -> Result<Reply> {
        serde_json::to_value(self).map(Reply::Data).map_err(Error::unfinished)
    }
}

impl Reply {
    pub fn redirect(to: &str, cookie: Option<String>) -> Self {
        let answer = redirect(to);
        Self::Made(cookie.into_iter().fold(answer, |answer, it| with(answer, header::SET_COOKIE, &it)))
    }

    /// `name` is one of the console's own. A page is shown, and any other file is saved.
    pub fn file(name: &str, bytes: Vec<u8>) -> Self {
        Self::Made(match name.ends_with(".html") {
            true => {
                with(answer(StatusCode::OK, HTML, bytes), header::CONTENT_SECURITY_POLICY, POLICY_OF_PAPERS)
            }
            false => {
                let saved = format!("attachment; filename=\"{name}\"");
                with(
                    answer(StatusCode::OK, "application/octet-stream", bytes),
                    header::CONTENT_DISPOSITION,
                    &saved,
                )
            }
        })
    }
}

/// Every response starts here, and so has these headers.
pub fn answer(status: StatusCode, kind: &str, body: impl Into<Bytes>) -> Answer {
    let mut answer = Response::new(body.into());
    *answer.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    headers.into_iter().fold(answer, |answer, (name, value)| with(answer, name, value))
}

pub fn json(status: StatusCode, value: &Value) -> Answer {
    answer(status, "application/json", value.to_string())
}

pub fn redirect(to: &str) -> Answer {
    with(answer(StatusCode::SEE_OTHER, HTML, ""), header::LOCATION, to)
}

pub fn with(mut answer: Answer, name: HeaderName, value: &str) -> Answer {
    if let Ok(value) = HeaderValue::from_str(value) {
        answer.headers_mut().insert(name, value);
    }
    answer
}
