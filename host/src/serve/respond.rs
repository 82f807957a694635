//! Running a route, and showing what came of it: its result, its confirmation, or its form again with the error.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use serde_json::{Value, json};

use super::call::Call;
use super::failure::{Failure, Problem};
use super::reply::{self, Answer, HTML, Reply};
use super::route::Route;
use super::routes;
use super::site::on_its_own_thread;
use super::who::API;
use super::work::Work;
use crate::base::locked;

/// How long a person, and a program, wait before they are told where to follow the work.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(25)];

/// A POST goes on even if its sender leaves. A page's result gets an address, so that a reload repeats nothing.
pub async fn in_time(
    route: &'static Route,
    work: Arc<Work>,
    is_for_a_program: bool,
    call: impl FnOnce() -> Call + Send + 'static,
) -> Answer {
    let (own, id) = (work.clone(), &work.id);
    let running = on_its_own_thread(async move || to(route, &call()).await);
    let kept = tokio::spawn(async move {
        let answer = running.await.unwrap_or_else(|_| broken());
        own.answer.get_or_init(|| answer).clone()
    });
    // A new session's cookie must reach the browser, so those routes are not left to run on.
    let patience = if route.template.is_empty() || is_for_a_program { PATIENCE[1] } else { PATIENCE[0] };
    match tokio::time::timeout(patience, kept).await {
        Ok(Ok(answer)) if is_for_a_program || answer.status() != StatusCode::OK => answer,
        _ if is_for_a_program => {
            let address = format!("/api/v1/work/{id}");
            reply::with(reply::json(StatusCode::ACCEPTED, &json!({ "work": id })), header::LOCATION, &address)
        }
        _ => reply::redirect(&format!("/work/{id}")),
    }
}

pub async fn to(route: &Route, call: &Call) -> Answer {
    let is_a_page = !route.path.starts_with(API);
    if is_a_page && call.fields.is_set("back") {
        return form_again(route, call, None).await;
    }
    let preview = route.preview.as_ref().filter(|_| !call.fields.is_set("confirmed"));
    let failed = match preview.unwrap_or(&route.handler)(call).await {
        Ok(Reply::Made(answer)) => return answer,
        Ok(Reply::Data(data)) if is_a_page => {
            return page(call, route.template, data, preview.is_some(), None);
        }
        Ok(Reply::Data(mut data)) => {
            let notes = locked(&call.work.progress.notes).clone();
            data.as_object_mut()
                .filter(|_| !notes.is_empty())
                .map(|it| it.insert("notes".into(), json!(notes)));
            return reply::json(StatusCode::OK, &data);
        }
        Err(error) => Failure::from(error),
    };
    if !is_a_page || failed.status.is_server_error() {
        return failure(call, failed);
    }
    if let Some(first) = route.preview.as_ref().filter(|_| preview.is_none())
        && let Ok(Reply::Data(data)) = first(call).await
    {
        return page(call, route.template, data, true, Some(failed));
    }
    match route.is_a_post {
        true => form_again(route, call, Some(failed)).await,
        // A page with a search form shows it again.
        false if route.form == route.path => page(call, route.template, Value::Null, false, Some(failed)),
        false => failure(call, failed),
    }
}

/// A form's page is open to all who may send it.
async fn form_again(route: &Route, call: &Call, failed: Option<Failure>) -> Answer {
    if let Some(form) = routes::ALL.iter().find(|it| it.path == route.form && !it.is_a_post)
        && let Ok(Reply::Data(data)) = (form.handler)(call).await
    {
        return page(call, form.template, data, false, failed);
    }
    failure(
        call,
        failed.unwrap_or(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the form cannot be shown now")),
    )
}

pub fn failure(call: &Call, failed: Failure) -> Answer {
    let status = failed.status;
    let answer = match call.head.uri.path().starts_with(API) {
        true => reply::json(
            status,
            &json!({ "error": failed.problem, "notes": *locked(&call.work.progress.notes) }),
        ),
        false => page(call, "problem.html", json!({ "status": status.as_u16() }), false, Some(failed)),
    };
    match status {
        StatusCode::UNAUTHORIZED => reply::with(answer, header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS => reply::with(answer, header::RETRY_AFTER, "60"),
        _ => answer,
    }
}

pub fn broken() -> Answer {
    reply::answer(
        StatusCode::INTERNAL_SERVER_ERROR,
        "text/plain",
        "The console failed. The log has whatever was recorded.\n",
    )
}

fn page(call: &Call, template: &str, data: Value, is_a_preview: bool, failed: Option<Failure>) -> Answer {
    let (status, problem): (_, Option<Problem>) =
        failed.map_or((StatusCode::OK, None), |it| (it.status, Some(it.problem)));
    let mut context = call.context();
    (context["it"], context["is_a_preview"], context["problem"]) =
        (data, is_a_preview.into(), json!(problem));
    match call.site.pages.render(template, context) {
        Ok(page) => reply::answer(status, HTML, page),
        Err(cause) => reply::answer(StatusCode::INTERNAL_SERVER_ERROR, "text/plain", cause.message),
    }
}
