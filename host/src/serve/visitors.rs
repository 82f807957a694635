//! Who is signed in. Sessions are kept in memory, so they end with the process.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, header};
use cookie::{Cookie, SameSite};
use rand_core::{OsRng, RngCore};
use subtle::ConstantTimeEq;

use crate::base::{Actor, locked};

/// Someone's oldest session ends when they open more.
const MOST_SESSIONS_FOR_EACH: usize = 20;

#[derive(Clone)]
pub struct Visitor {
    pub actor: Actor,
    /// Every form must send it back. `None` for a bearer token, which no browser sends by itself.
    pub form_token: Option<String>,
}

pub struct Visitors {
    /// By the cookie's value, each with when it began and when it was last used.
    all: Mutex<HashMap<String, (Visitor, Instant, Instant)>>,
    cookie_name: String,
    is_secure: bool,
    longest: Duration,
    idle: Duration,
}

impl Visitors {
    pub fn new(origin: &str, port: u16, longest: Duration, idle: Duration) -> Self {
        let is_secure = origin.starts_with("https:");
        // A browser shares cookies between the ports of one host.
        let cookie_name = if is_secure { "__Host-dispono".into() } else { format!("dispono-{port}") };
        Self { all: Mutex::default(), cookie_name, is_secure, longest, idle }
    }

    pub fn find(&self, headers: &HeaderMap) -> Option<Visitor> {
        let mut all = locked(&self.all);
        let session = all.get_mut(&self.cookie_in(headers, "")?).filter(|it| self.lasts(it))?;
        session.2 = Instant::now();
        Some(session.0.clone())
    }

    /// Ends the session of `headers`, and returns the cookie of a new one.
    pub fn admit(&self, headers: &HeaderMap, actor: Actor) -> String {
        self.dismiss(headers);
        let (mut all, id, now) = (locked(&self.all), new_secret(), Instant::now());
        all.retain(|_, it| self.lasts(it));
        let own = Vec::from_iter(
            all.iter().filter(|(_, it)| it.0.actor.name == actor.name).map(|(id, it)| (it.2, id.clone())),
        );
        own.iter()
            .min()
            .filter(|_| own.len() >= MOST_SESSIONS_FOR_EACH)
            .and_then(|(_, oldest)| all.remove(oldest));
        all.insert(id.clone(), (Visitor { actor, form_token: Some(new_secret()) }, now, now));
        self.cookie("", &id)
    }

    pub fn dismiss(&self, headers: &HeaderMap) {
        self.cookie_in(headers, "").and_then(|id| locked(&self.all).remove(&id));
    }

    /// `suffix` tells the console's cookies apart.
    pub fn cookie(&self, suffix: &str, value: &str) -> String {
        let cookie = Cookie::build((format!("{}{suffix}", self.cookie_name), value));
        cookie.path("/").http_only(true).secure(self.is_secure).same_site(SameSite::Lax).to_string()
    }

    pub fn cookie_in(&self, headers: &HeaderMap, suffix: &str) -> Option<String> {
        let lines = headers.get_all(header::COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let mut all = lines.flat_map(Cookie::split_parse).flatten();
        all.find(|it| it.name().strip_prefix(&self.cookie_name) == Some(suffix))
            .map(|it| it.value().to_owned())
    }

    fn lasts(&self, (_, began, used): &(Visitor, Instant, Instant)) -> bool {
        began.elapsed() < self.longest && used.elapsed() < self.idle
    }
}

pub fn new_secret() -> String {
    let mut bytes = [0; 24];
    OsRng.fill_bytes(&mut bytes);
    hex::encode(bytes)
}

/// Takes the same time wherever they differ. No text is right where there is no secret.
pub fn is_the_secret(secret: Option<&str>, given: &str) -> bool {
    secret.is_some_and(|secret| secret.as_bytes().ct_eq(given.as_bytes()).into())
}
