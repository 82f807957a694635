//! Whole requests and responses, over `wasi:http`. Redirects are not followed.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::io::streams::StreamError;

use crate::Result;

const REQUESTS_AT_ONCE: usize = 8;
/// The most that WASI takes in one blocking write.
const WRITTEN_AT_ONCE: usize = 4096;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds nothing without a `token`.
    pub fn bearer(self, token: Option<&str>) -> Self {
        token.into_iter().fold(self, |request, it| request.header("authorization", &format!("Bearer {it}")))
    }

    pub fn json(self, body: String) -> Self {
        let request = self.header("content-type", "application/json");
        let request = request.header("content-length", &body.len().to_string());
        Self { body: body.into(), ..request }
    }

    pub fn send(&self) -> Result<Response> {
        response_to(&self.start()?)
    }

    fn start(&self) -> Result<FutureIncomingResponse> {
        let malformed = |()| "the request is malformed";
        let (scheme, rest) = self.url.split_once("://").ok_or("the URL has no scheme")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        request.set_method(&Method::Other(self.method.clone())).map_err(malformed)?;
        request.set_scheme(Some(&Scheme::Other(scheme.into()))).map_err(malformed)?;
        request.set_authority(Some(authority)).map_err(malformed)?;
        request.set_path_with_query(Some(if path.is_empty() { "/" } else { path })).map_err(malformed)?;
        let body = (!self.body.is_empty()).then(|| request.body()).transpose().map_err(malformed)?;
        let response = outgoing_handler::handle(request, None).map_err(in_words)?;
        if let Some(body) = body {
            // Where these fail, the response says why.
            let stream = body.write().map_err(malformed)?;
            self.body.chunks(WRITTEN_AT_ONCE).try_for_each(|it| stream.blocking_write_and_flush(it)).ok();
            drop(stream);
            OutgoingBody::finish(body, None).ok();
        }
        Ok(response)
    }
}

/// Sends several at a time. The responses are in the order of the requests.
pub fn send_all(requests: &[Request]) -> Result<Vec<Response>> {
    let mut responses = Vec::new();
    for some in requests.chunks(REQUESTS_AT_ONCE) {
        for started in some.iter().map(Request::start).collect::<Result<Vec<_>>>()? {
            responses.push(response_to(&started)?);
        }
    }
    Ok(responses)
}

/// `text` as one step of a URL's path, whatever is in it.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn response_to(started: &FutureIncomingResponse) -> Result<Response> {
    let lost = |()| "the response is lost";
    started.subscribe().block();
    let response = started.get().unwrap_or(Err(())).map_err(lost)?.map_err(in_words)?;
    let incoming = response.consume().map_err(lost)?;
    let (stream, mut body) = (incoming.stream().map_err(lost)?, Vec::new());
    loop {
        match stream.blocking_read(1 << 16) {
            Ok(bytes) => body.extend(bytes),
            Err(StreamError::Closed) => return Ok(Response { status: response.status(), body }),
            Err(_) => return Err("the response broke off, or is too long".into()),
        }
    }
}

fn in_words(code: ErrorCode) -> String {
    match code {
        ErrorCode::InternalError(Some(words)) => words,
        other => other.to_string(),
    }
}
