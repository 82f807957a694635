//! Erasure requests.

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::Serialize;

use super::paged::Paged;
use crate::api::erasures::{self, Account, Group, Near, Open, Opened, Summary, Typed};
use crate::base::{Error, Result};
use crate::serve::call::Call;
use crate::serve::counts;
use crate::serve::reply::Reply;

const LETTER: &str = "erasure.html";

#[derive(Serialize, JsonSchema)]
pub struct Erasure {
    #[serde(flatten)]
    summary: Summary,
    /// The person's records, by what becomes of them.
    groups: Vec<Group>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Opening {
    /// Null if no record matches, in which case nothing is opened.
    erasure: Option<Erasure>,
    was_open_already: bool,
    /// Values that differ only in spelling, and are not covered.
    near: Vec<Near>,
}

impl From<Account> for Erasure {
    fn from(account: Account) -> Self {
        Self { summary: account.summary, groups: account.groups }
    }
}

pub async fn list(call: &Call) -> Result<Paged<Summary>> {
    Paged::of(call, erasures::list(&call.session, call.fields.is_set("all")).await?)
}

pub async fn preview(call: &Call) -> Result<Opening> {
    request(call, true).await
}

pub async fn open(call: &Call) -> Result<Opening> {
    request(call, false).await.inspect(|_| counts::outdate(call))
}

async fn request(call: &Call, is_a_dry_run: bool) -> Result<Opening> {
    let (fields, opening) = (&call.fields, RefCell::new(Ok(Opening::default())));
    let [reason, received, deadline] = ["reason", "received", "deadline"].map(|name| fields.text(name));
    let typed = Typed { subjects: fields.lines("subjects"), reason, received, deadline };
    let on_request = |_, opened| {
        *opening.borrow_mut() = match opened {
            Opened::New(account, near) => {
                Ok(Opening { erasure: Some(account.into()), was_open_already: false, near })
            }
            Opened::Already(summary) => Ok(Opening {
                erasure: Some(Erasure { summary, groups: Vec::new() }),
                was_open_already: true,
                near: Vec::new(),
            }),
            Opened::NoMatch(near) => Ok(Opening { near, ..Opening::default() }),
            Opened::Refused(cause) => Err(cause),
        };
    };
    erasures::open(&call.session, Open { typed, file: None, is_a_dry_run }, &on_request).await?;
    opening.into_inner()
}

pub async fn show(call: &Call) -> Result<Erasure> {
    Ok(erasures::show(&call.session, &call.fields.required("request")?, Some(call.folder()?.join(LETTER)))
        .await?
        .0
        .into())
}

/// The page that can be given to the person.
pub async fn letter(call: &Call) -> Result<Reply> {
    show(call).await?;
    Ok(Reply::file(LETTER, std::fs::read(call.folder()?.join(LETTER)).map_err(Error::unfinished)?))
}

pub async fn cancel(call: &Call) -> Result<Erasure> {
    let account =
        erasures::cancel(&call.session, &call.fields.required("request")?, &call.fields.required("reason")?)
            .await?;
    counts::outdate(call);
    Ok(account.into())
}
