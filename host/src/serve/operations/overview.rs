//! How the job stands.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::console::Access::{Auditor, Author, Counsel, Manager, Reviewer};
use crate::api::overview::{self, Health};
use crate::base::Result;
use crate::serve::call::Call;
use crate::serve::counts;
use crate::serve::reply::{IntoReply, Reply};

#[derive(Serialize, JsonSchema)]
pub struct Status {
    #[serde(flatten)]
    health: Health,
    /// As of `counts.as_of`, as are the next two.
    waiting: u64,
    going: u64,
    counts: Value,
}

pub async fn status(call: &Call) -> Result<Status> {
    let (health, counts) = (overview::health(&call.session).await?, counts::latest(call).await?);
    Ok(Status { health, waiting: counts.waiting(&[]), going: counts.going(), counts: json!(*counts) })
}

/// Each person starts where their work is.
pub async fn home(call: &Call) -> Result<Reply> {
    let first = [(Reviewer, "/reviews"), (Counsel, "/holds"), (Author, "/draft"), (Auditor, "/log")];
    match first.iter().find(|it| call.has_any(&[it.0])) {
        _ if call.has_any(&[Manager]) => status(call).await?.into_reply(),
        Some((_, page)) => Ok(Reply::redirect(page, None)),
        None => Ok(Reply::redirect("/roles", None)),
    }
}
