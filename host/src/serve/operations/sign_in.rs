//! Beginning and ending a session.

use crate::api::console;
use crate::base::{Actor, Error, Person, Result};
use crate::serve::call::{Call, DEMO_ROLES};
use crate::serve::reply::Reply;
use crate::serve::visitors::is_the_secret;

/// Of the cookie that ties a sign-in to the browser that began it.
const SIGNING_IN: &str = "-state";

/// Where there is no issuer. The session acts as the store's user.
pub async fn by_the_secret(call: &Call) -> Result<Reply> {
    if !is_the_secret(call.site.secret.as_deref(), &call.fields.text("secret").unwrap_or_default()) {
        return Err(Error::input("this link is not the one that the console printed when it started"));
    }
    Ok(match call.site.is_a_demo {
        true => admit(call, visitor_as("manager"), "/roles"),
        false => admit(call, console::actor(&call.session).await?, "/"),
    })
}

pub async fn begin(call: &Call) -> Result<Reply> {
    let Some(issuer) = &call.site.issuer else { return Ok(Reply::redirect("/", None)) };
    let page = call
        .fields
        .text("to")
        .filter(|it| it.starts_with('/') && it.len() < 2000 && it.chars().all(|c| c.is_ascii_graphic()));
    let (url, state) = issuer.begin(page.as_deref().unwrap_or("/")).await?;
    Ok(Reply::redirect(&url, Some(call.site.visitors.cookie(SIGNING_IN, &state))))
}

pub async fn finish(call: &Call) -> Result<Reply> {
    let (state, own) = (
        call.fields.text("state").unwrap_or_default(),
        call.site.visitors.cookie_in(&call.head.headers, SIGNING_IN),
    );
    let issuer = call.site.issuer.as_ref().filter(|_| is_the_secret(own.as_deref(), &state));
    let issuer = issuer
        .ok_or_else(|| Error::input("this sign-in was not begun in this browser").hint("sign in again"))?;
    if let Some(cause) = call.fields.text("error") {
        return Err(Error::input(format!("the sign-in service refused: `{cause:.60}`")));
    }
    let (actor, page) = issuer.finish(&state, &call.fields.required("code")?, &call.about).await?;
    Ok(admit(call, actor, &page))
}

pub async fn end(call: &Call) -> Result<Reply> {
    call.site.visitors.dismiss(&call.head.headers);
    Ok(Reply::redirect("/", None))
}

pub async fn try_a_role(call: &Call) -> Result<Reply> {
    let role = call
        .fields
        .text("role")
        .filter(|role| call.site.is_a_demo && DEMO_ROLES.iter().any(|it| it.name() == role));
    Ok(admit(
        call,
        visitor_as(&role.ok_or_else(|| Error::input("only the demo lets you choose a role"))?),
        "/",
    ))
}

/// `page` is put after the origin, so that it cannot lead to another site.
fn admit(call: &Call, actor: Actor, page: &str) -> Reply {
    Reply::redirect(
        &format!("{}{page}", call.site.origin),
        Some(call.site.visitors.admit(&call.head.headers, actor)),
    )
}

fn visitor_as(role: &str) -> Actor {
    let person =
        Person { issuer: "demo".into(), known_as: format!("Demo {role}"), groups: vec![role.into()] };
    Actor { name: role.into(), source: None, authenticated: false, person: Some(person) }
}
