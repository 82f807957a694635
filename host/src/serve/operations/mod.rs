//! What the routes do. A page and its route in the API call the same function.

pub mod drafts;
pub mod erasures;
pub mod evidence;
pub mod holds;
pub mod imports;
pub mod overview;
mod paged;
pub mod records;
pub mod results;
pub mod reviews;
pub mod sign_in;

use axum::http::{StatusCode, header};
use serde_json::Value;

use super::call::Call;
use super::reply::{self, Reply};
use crate::base::Result;

/// For a page that needs no data.
pub async fn nothing(_: &Call) -> Result<()> {
    Ok(())
}

/// It asks nothing of the store: a console that is restarted for that would lose its sessions.
pub async fn health(_: &Call) -> Result<Reply> {
    Ok(Reply::Made(reply::answer(StatusCode::OK, "text/plain", "ok\n")))
}

pub async fn style(_: &Call) -> Result<Reply> {
    Ok(asset("text/css", include_str!("../templates/style.css")))
}

pub async fn icon(_: &Call) -> Result<Reply> {
    Ok(asset("image/svg+xml", include_str!("../templates/icon.svg")))
}

pub async fn description(call: &Call) -> Result<Value> {
    Ok(call.site.description.clone())
}

fn asset(kind: &str, text: &'static str) -> Reply {
    Reply::Made(reply::with(reply::answer(StatusCode::OK, kind, text), header::CACHE_CONTROL, "max-age=600"))
}
