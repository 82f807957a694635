//! The checks that every request passes, in order: its host, its sender, its rate, its access, its size and its form.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::Response;

use super::call::{Call, access_of};
use super::failure::Failure;
use super::fields::Fields;
use super::reply::{self, Answer};
use super::respond;
use super::route::Route;
use super::site::{Site, on_its_own_thread};
use super::visitors::{Visitor, is_the_secret};
use super::who::{API, Who};
use super::work::Work;
use crate::api::console::{self, About};
use crate::base::{Error, is_off};

const TEXT: &str = "text/plain; charset=utf-8";
const HEALTH: &str = "/healthz";
/// To send a form that is refused anyway. Meanwhile it takes a turn from others.
const TIME_FOR_A_STRANGER: Duration = Duration::from_secs(3);
const MOST_SENDERS_REMEMBERED: usize = 10_000;

/// The address that it came from, and the named parts of its path.
type Origin = (IpAddr, Vec<(String, String)>);

pub async fn receive(
    site: Arc<Site>,
    route: Option<&'static Route>,
    origin: Origin,
    request: Request,
) -> Response {
    // A console that is busy, or waits for the store, must not be taken for dead.
    let _turn = if request.uri().path() == HEALTH { None } else { Some(site.turns.acquire().await) };
    let own = site.clone();
    let answer = on_its_own_thread(async move || admit(own, route, origin, request).await).await;
    answer.unwrap_or_else(|_| respond::broken()).map(Body::from)
}

async fn admit(
    site: Arc<Site>,
    route: Option<&'static Route>,
    (peer, in_the_path): Origin,
    request: Request,
) -> Answer {
    let (head, body) = request.into_parts();
    if !is_for_this_site(&site, &head) && !is_off("the console's host") {
        return reply::answer(StatusCode::MISDIRECTED_REQUEST, TEXT, "This is not the console's address.\n");
    }
    let about = match console::about(&site.session(None, Arc::default())) {
        Ok(about) => about,
        // Its error could quote the config, and nobody is known yet.
        Err(_) => {
            return reply::answer(
                StatusCode::SERVICE_UNAVAILABLE,
                TEXT,
                "The console cannot read its config. `dispono doctor` says why.\n",
            );
        }
    };
    let (mut fields, mut visitor) = (Fields::default(), None);
    let checked = async {
        visitor = identify(&site, &head, &about).await?;
        let let_in = let_in(&site, route, &about, visitor.as_ref(), peer);
        fields.add_encoded(head.uri.query().filter(|_| head.method != "POST").unwrap_or_default().as_bytes());
        // A form is read even where its session has ended, so that what was typed can be given back.
        if head.method == "POST" && (let_in.is_ok() || route.is_some_and(|it| !it.path.starts_with(API))) {
            let read = fields.add_body(&head, body, let_in.as_ref().map_or(1, |route| route.most_mib));
            match let_in {
                Ok(_) => read.await?,
                Err(_) => _ = tokio::time::timeout(TIME_FOR_A_STRANGER, read).await,
            }
        }
        let route = let_in?;
        check_what_it_says(&site, route, &head, &fields, visitor.as_ref())?;
        fields.pairs.splice(..0, in_the_path);
        Ok::<_, Failure>(route)
    }
    .await;
    let work =
        Work::new(visitor.as_ref().map_or("", |it| &it.actor.name), route.map_or(Who::SignedIn, |it| it.who));
    let (own_site, own_work) = (site.clone(), work.clone());
    let is_for_a_program = head.uri.path().starts_with(API);
    let call = move || Call::new(own_site, head, fields, about, visitor, own_work);
    match checked {
        Err(failure) => respond::failure(&call(), failure),
        Ok(route) if !route.is_a_post => respond::to(route, &call()).await,
        Ok(_) if !site.works.add(&work) => respond::failure(&call(), too_many()),
        Ok(route) => respond::in_time(route, work, is_for_a_program, call).await,
    }
}

/// Any other name could be an attacker's, pointed at this address.
fn is_for_this_site(site: &Site, head: &Parts) -> bool {
    let host = head.headers.get(header::HOST).and_then(|it| it.to_str().ok());
    head.uri.path() == HEALTH
        || site
            .origin
            .split_once("://")
            .zip(host)
            .is_some_and(|((_, own), host)| own.eq_ignore_ascii_case(host))
}

/// The API takes only a bearer token, and the pages only a cookie.
async fn identify(site: &Site, head: &Parts, about: &About) -> Result<Option<Visitor>, Error> {
    if !head.uri.path().starts_with(API) {
        return Ok(site.visitors.find(&head.headers));
    }
    let given = head.headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    let actor = match (given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")), &site.issuer) {
        (Some((_, token)), Some(issuer)) => issuer.bearer(token.trim(), about).await?,
        (Some((_, token)), None) if is_the_secret(site.secret.as_deref(), token.trim()) => {
            Some(console::actor(&site.session(None, Arc::default())).await?)
        }
        _ => None,
    };
    Ok(actor.map(|actor| Visitor { actor, form_token: None }))
}

fn let_in(
    site: &Site,
    route: Option<&'static Route>,
    about: &About,
    visitor: Option<&Visitor>,
    peer: IpAddr,
) -> Result<&'static Route, Failure> {
    if site.rate.len() > MOST_SENDERS_REMEMBERED {
        site.rate.retain_recent();
    }
    let sender = visitor.map_or(format!("from {peer}"), |it| format!("user {}", it.actor.name));
    if route.is_none_or(|it| ![HEALTH, "/style.css", "/icon.svg"].contains(&it.path)) {
        site.rate.check_key(&sender).map_err(|_| too_many())?;
    }
    let lacks =
        |any: &[_]| visitor.is_none_or(|it| !access_of(site, about, it).iter().any(|own| any.contains(own)));
    match (route, route.map(|it| it.who)) {
        (Some(route), Some(Who::Anyone)) => Ok(route),
        _ if visitor.is_none() => Err(Failure::new(StatusCode::UNAUTHORIZED, "you are not signed in")),
        (_, Some(Who::With(any))) if lacks(any) && !is_off("the console's access") => {
            Err(Failure::new(StatusCode::FORBIDDEN, "your role does not allow this"))
        }
        _ => route.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there is nothing at this address")),
    }
}

fn check_what_it_says(
    site: &Site,
    route: &Route,
    head: &Parts,
    fields: &Fields,
    visitor: Option<&Visitor>,
) -> Result<(), Failure> {
    if route.path.starts_with(API) {
        let has_a_stray_query = route.is_a_post && head.uri.query().is_some();
        return Ok(if has_a_stray_query {
            Err(Error::input("a POST takes its parameters in its body"))
        } else {
            route.check(&fields.pairs)
        }?);
    }
    let is_from_here = head.headers.get(header::ORIGIN).is_none_or(|origin| *origin == site.origin);
    let has_its_token = is_the_secret(
        visitor.and_then(|it| it.form_token.as_deref()),
        &fields.text("token").unwrap_or_default(),
    );
    match !route.is_a_post || is_from_here && has_its_token || is_off("the console's form token") {
        true => Ok(()),
        false => Err(Failure::new(
            StatusCode::FORBIDDEN,
            "this form is from an earlier sign-in or from another site, so nothing was done",
        )),
    }
}

fn too_many() -> Failure {
    Failure::new(StatusCode::TOO_MANY_REQUESTS, "there were too many requests, so wait a minute")
}
