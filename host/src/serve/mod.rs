//! The console: pages for people, and the same operations as JSON. Like a command, a route parses, calls `api`, and
//! shows the result.

mod call;
mod counts;
mod failure;
mod fields;
mod guard;
mod issuer;
mod openapi;
mod operations;
mod pages;
mod reply;
mod respond;
mod route;
mod routes;
mod site;
mod visitors;
mod who;
mod work;

pub use openapi::openapi;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{ConnectInfo, DefaultBodyLimit, RawPathParams, Request};
use axum::routing::{MethodFilter, on};
use serde::Serialize;
use tokio::net::TcpListener;

use self::route::Route;
use self::site::Site;
use crate::api::{Session, console};
use crate::base::{Error, Result};

pub struct Ready {
    /// Without an issuer, it has the secret that opens a session.
    pub link: String,
    pub address: SocketAddr,
    pub warning: Option<Error>,
}

/// A route, with who may use it. The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Opening {
    pub method: &'static str,
    pub path: &'static str,
    pub open_to: Vec<&'static str>,
}

/// Serves until the process ends. `port` takes the place of the config's.
pub async fn serve(
    session: &Session,
    port: Option<u16>,
    is_a_demo: bool,
    on_ready: &dyn Fn(Ready),
) -> Result<()> {
    let (shared, about) = console::prepare(session, is_a_demo)?;
    let wanted = SocketAddr::new(about.settings.listen.ip(), port.unwrap_or(about.settings.listen.port()));
    let taken = |cause| {
        Error::input(format!("cannot listen on {wanted}: {cause}")).hint("choose another port with `--port`")
    };
    let listener = TcpListener::bind(wanted).await.map_err(taken)?;
    let address = listener.local_addr().map_err(Error::unfinished)?;
    let warning = about.distrusts(&shared).then(|| {
        Error::input("`review.keys` lacks this console's key, so nobody can approve here")
            .hint(format!("add `{}`", shared.public_key()))
    });
    let site = Arc::new(Site::new(
        session.config_path.clone(),
        shared,
        about.settings,
        address,
        is_a_demo,
        openapi(),
    )?);
    let secret = site.secret.as_ref().map(|secret| format!("open?secret={secret}")).unwrap_or_default();
    on_ready(Ready { link: format!("{}/{secret}", site.origin), address, warning });
    counts::begin(&site);
    axum::serve(listener, router(&site).into_make_service_with_connect_info::<SocketAddr>())
        .await
        .map_err(Error::unfinished)
}

pub fn routes() -> Vec<Opening> {
    routes::ALL
        .iter()
        .map(|it| Opening { method: it.method(), path: it.path, open_to: it.who.names() })
        .collect()
}

/// Every request goes through the guard, even one for which there is no route.
fn router(site: &Arc<Site>) -> Router {
    let handler = |route: Option<&'static Route>| {
        let site = site.clone();
        move |ConnectInfo(peer): ConnectInfo<SocketAddr>,
              parts: Result<RawPathParams, RawPathParamsRejection>,
              request: Request| {
            let parts =
                parts.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            guard::receive(site.clone(), route, (peer.ip(), parts), request)
        }
    };
    let add = |router: Router, route: &'static Route| {
        router.route(
            route.path,
            on(if route.is_a_post { MethodFilter::POST } else { MethodFilter::GET }, handler(Some(route))),
        )
    };
    let router = routes::ALL.iter().fold(Router::new(), add).method_not_allowed_fallback(handler(None));
    // The limit is applied where the body is read, which is after the sender is known.
    router.fallback(handler(None)).layer(DefaultBodyLimit::disable())
}
