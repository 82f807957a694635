//! An HTTP client that keeps cookies as a browser does, and follows a redirect only when it is asked to.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cookie::Cookie;
use cookie::time::OffsetDateTime;
use http_body_util::{BodyExt, Full};
use hyper::HeaderMap;
use hyper::body::Bytes;
use hyper::header::{HeaderName, SET_COOKIE};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::mongod::wait;

const TIME_TO_ANSWER: Duration = Duration::from_mins(2);
const TIME_TO_START: Duration = Duration::from_mins(1);
const MAX_REDIRECTS: usize = 10;

#[derive(Default)]
pub struct Web {
    /// By origin, path and name.
    cookies: Mutex<BTreeMap<(String, String, String), String>>,
}

#[must_use]
pub struct Request<'a> {
    web: &'a Web,
    method: String,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

pub struct Reply {
    /// What was asked for.
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Web {
    pub fn new() -> Self {
        Self::default()
    }

    #[track_caller]
    pub fn request(&self, method: &str, url: &str) -> Request<'_> {
        let url = Url::parse(url).unwrap();
        assert!(matches!(url.host_str(), Some("127.0.0.1" | "localhost")), "no test may reach {url}");
        Request { web: self, method: method.into(), url, headers: HeaderMap::new(), body: Vec::new() }
    }

    #[track_caller]
    pub fn get(&self, url: &str) -> Request<'_> {
        self.request("GET", url)
    }

    #[track_caller]
    pub fn post(&self, url: &str) -> Request<'_> {
        self.request("POST", url)
    }

    /// Gets each place that it is sent to, and returns the first reply that is no redirect.
    #[track_caller]
    pub fn follow(&self, mut reply: Reply) -> Reply {
        for _ in 0..MAX_REDIRECTS {
            let Some(next) = reply.location() else { return reply };
            reply = self.get(next.as_str()).send();
        }
        panic!("the redirects do not end at {}", reply.url)
    }

    /// Returns the page on which the console leaves that person.
    #[track_caller]
    pub fn sign_in(&self, console_url: &str, account: &str) -> Reply {
        let start = format!("{}/sign-in/start", console_url.trim_end_matches('/'));
        self.get(self.way_back(&start, account).as_str()).follow()
    }

    /// Goes from `start` to the provider, and signs in there. Returns the address to which the provider sends the
    /// browser back, and does not open it.
    #[track_caller]
    pub fn way_back(&self, start: &str, account: &str) -> Url {
        let page = self.get(start).follow().is(200).says("name=\"login\"");
        let resume = self.post(page.url.as_str()).form(&[("login", account)]).send().is(303);
        self.get(resume.location().unwrap().as_str()).send().is(303).location().unwrap()
    }

    /// The `Cookie` header that a request for `url` would have.
    pub fn cookies_for(&self, url: &str) -> String {
        let (url, cookies) = (Url::parse(url).unwrap(), self.cookies.lock().unwrap());
        let is_below = |path: &str| {
            let rest = url.path().strip_prefix(path.trim_end_matches('/'));
            rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        let origin = url.origin().ascii_serialization();
        let own = cookies.iter().filter(|((of, path, _), _)| *of == origin && is_below(path));
        Vec::from_iter(own.map(|((.., name), value)| format!("{name}={value}"))).join("; ")
    }

    /// Returns once a server that is starting answers at `url` with 200.
    #[track_caller]
    pub fn await_server(&self, url: &str) {
        let started = Instant::now();
        while !self.get(url).try_send().is_ok_and(|reply| reply.status == 200) {
            assert!(started.elapsed() < TIME_TO_START, "nothing has started at {url}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// A cookie never expires here by itself, so that a test sees whether the server ends a sign-in.
    fn keep_cookies(&self, reply: &Reply) {
        let (mut cookies, origin) = (self.cookies.lock().unwrap(), reply.url.origin().ascii_serialization());
        for header in reply.headers.get_all(SET_COOKIE) {
            let cookie = Cookie::parse(header.to_str().unwrap()).unwrap();
            let path = cookie.path().unwrap_or(reply.url.path().rsplit_once('/').unwrap().0);
            let key = (origin.clone(), path.to_owned(), cookie.name().to_owned());
            let is_past = cookie.expires_datetime().is_some_and(|it| it <= OffsetDateTime::now_utc());
            match cookie.max_age().map_or(is_past, |it| !it.is_positive()) {
                true => cookies.remove(&key),
                false => cookies.insert(key, cookie.value().to_owned()),
            };
        }
    }
}

impl Request<'_> {
    /// It takes the place of one of that name, as of the usual `Host` or `Cookie`.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self.header("content-type", content_type) }
    }

    pub fn form(self, fields: &[(&str, &str)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.body("application/x-www-form-urlencoded", body)
    }

    pub fn json(self, value: &Value) -> Self {
        self.body("application/json", value.to_string())
    }

    #[track_caller]
    pub fn send(self) -> Reply {
        self.try_send().unwrap()
    }

    /// Sends it, and follows any redirects. Its headers go only with the first request.
    #[track_caller]
    pub fn follow(self) -> Reply {
        self.web.follow(self.send())
    }

    /// Fails if no whole reply comes.
    pub fn try_send(self) -> Result<Reply, Box<dyn std::error::Error>> {
        let Self { web, method, url, mut headers, body } = self;
        let cookies = web.cookies_for(url.as_str());
        if !cookies.is_empty() {
            headers.entry("cookie").or_insert(cookies.parse()?);
        }
        let request = hyper::Request::builder().method(method.as_str()).uri(url.as_str());
        let mut request = request.body(Full::new(Bytes::from(body)))?;
        *request.headers_mut() = headers;
        let exchange = async {
            let client = Client::builder(TokioExecutor::new()).build_http();
            let (head, body) = client.request(request).await?.into_parts();
            let body = body.collect().await?.to_bytes().into();
            let reply = Reply { url, status: head.status.as_u16(), headers: head.headers, body };
            web.keep_cookies(&reply);
            Ok(reply)
        };
        wait(async { tokio::time::timeout(TIME_TO_ANSWER, exchange).await })?
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let value = serde_json::from_slice(&self.body).ok();
        let Some(value) = value else { panic!("no JSON at {}:\n{:.4000}", self.url, self.text()) };
        value
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Where a redirect leads.
    pub fn location(&self) -> Option<Url> {
        self.header("location").filter(|_| self.status / 100 == 3).map(|it| self.url.join(it).unwrap())
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "at {}:\n{:.4000}", self.url, self.text());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} at {}:\n{:.4000}", self.url, self.text());
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} is at {}:\n{:.4000}", self.url, self.text());
        self
    }
}
