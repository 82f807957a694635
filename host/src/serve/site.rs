//! What all requests share.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

use super::issuer::Issuer;
use super::pages::Pages;
use super::visitors::{Visitors, new_secret};
use super::work::{Progress, Works};
use crate::api::console::ConsoleSettings;
use crate::api::overview::Counts;
use crate::api::{ActingAs, Session, Shared};
use crate::base::{Actor, Error, Result};

/// Further requests wait their turn.
const MOST_REQUESTS_AT_ONCE: usize = 64;
/// As large as the main thread's, on which the commands run the same operations.
const STACK_BYTES: usize = 8 << 20;

pub struct Site {
    pub config_path: PathBuf,
    pub shared: Arc<Shared>,
    /// Such as `https://records.example.com`.
    pub origin: String,
    pub is_a_demo: bool,
    /// There is one of these two.
    pub issuer: Option<Issuer>,
    pub secret: Option<String>,
    pub visitors: Visitors,
    pub works: Works,
    pub tally: Mutex<Tally>,
    pub pages: Pages,
    /// The OpenAPI document.
    pub description: Value,
    pub rate: DefaultKeyedRateLimiter<String>,
    pub turns: Semaphore,
}

/// The latest counts of all records.
#[derive(Default)]
pub struct Tally {
    pub counts: Option<Arc<Counts>>,
    /// Set while they are being counted.
    pub under_way: Option<Arc<Progress>>,
    /// Whether something was changed here since they were begun.
    pub is_stale: bool,
    pub rests_until: Option<Instant>,
    pub failure: Option<Error>,
}

impl Site {
    pub fn new(
        config_path: PathBuf,
        shared: Shared,
        settings: ConsoleSettings,
        address: SocketAddr,
        is_a_demo: bool,
        description: Value,
    ) -> Result<Self> {
        let origin = settings
            .public_url
            .as_ref()
            .map_or(format!("http://{address}"), |url| url.origin().ascii_serialization());
        let (shared, issuer) =
            (Arc::new(shared), settings.oidc.map(|oidc| Issuer::new(oidc, &origin)).transpose()?);
        Ok(Self {
            config_path,
            pages: Pages::new(shared.clone())?,
            shared,
            description,
            is_a_demo,
            secret: issuer.is_none().then(new_secret),
            issuer,
            visitors: Visitors::new(&origin, address.port(), settings.session, settings.idle),
            origin,
            works: Works::default(),
            tally: Mutex::default(),
            rate: RateLimiter::keyed(Quota::per_minute(settings.max_rate)),
            turns: Semaphore::new(MOST_REQUESTS_AT_ONCE),
        })
    }

    pub fn session(&self, actor: Option<Actor>, progress: Arc<Progress>) -> Session {
        Session {
            config_path: self.config_path.clone(),
            acting_as: actor.map_or(ActingAs::StoreUser, ActingAs::Named),
            stop: Arc::default(),
            observer: Rc::new(progress),
            shared: Some(self.shared.clone()),
        }
    }
}

/// The operations' futures cannot move between threads, so each gets its own. It runs to its end even if nobody waits.
pub fn on_its_own_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> oneshot::Receiver<T> {
    let ((sender, receiver), runtime) = (oneshot::channel(), Handle::current());
    // If it cannot start, the sender is dropped, which the receiver reports.
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(runtime.block_on(work())).is_ok())
        .ok();
    receiver
}
