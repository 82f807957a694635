//! A page of a list that an operation gives whole.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Error, Result};
use crate::serve::call::Call;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Paged<T> {
    pub items: Vec<T>,
    /// Give it as `after` for the next page. Null on the last.
    pub next: Option<String>,
    pub total: usize,
}

impl<T> Paged<T> {
    pub fn of(call: &Call, all: Vec<T>) -> Result<Self> {
        let after = call.fields.text("after").map_or(Ok(0), |it| it.parse::<usize>());
        let after = after.map_err(|_| Error::input("`after` is not the `next` of a page"))?;
        let (total, items) =
            (all.len(), Vec::from_iter(all.into_iter().skip(after).take(call.fields.limit()?)));
        Ok(Self {
            next: Some(after + items.len()).filter(|end| *end < total).map(|it| it.to_string()),
            items,
            total,
        })
    }
}
