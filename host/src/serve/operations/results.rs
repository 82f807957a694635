//! What came of an earlier POST, for the one who sent it.

use axum::http::StatusCode;
use serde_json::json;

use crate::base::{Error, Result, locked};
use crate::serve::call::Call;
use crate::serve::reply::{self, Reply};
use crate::serve::who::API;

pub async fn result(call: &Call) -> Result<Reply> {
    let work = call.earlier_work(&call.fields.required("work")?)?;
    let progress = json!({ "work": work.id, "progress": *locked(&work.progress.words) });
    Ok(match work.answer.get() {
        Some(answer) => Reply::Made(answer.clone()),
        None if call.head.uri.path().starts_with(API) => {
            Reply::Made(reply::json(StatusCode::ACCEPTED, &progress))
        }
        None => Reply::Data(progress),
    })
}

pub async fn file(call: &Call) -> Result<Reply> {
    let (work, name) = (call.earlier_work(&call.fields.required("work")?)?, call.fields.required("file")?);
    // Compared with the names that are there, and never made into a path.
    let found =
        std::fs::read_dir(work.folder()?).into_iter().flatten().flatten().find(|it| it.file_name() == *name);
    let found = found
        .filter(|_| work.answer.get().is_some())
        .ok_or_else(|| Error::not_found("there is no such file"))?;
    Ok(Reply::file(&name, std::fs::read(found.path()).map_err(Error::unfinished)?))
}
