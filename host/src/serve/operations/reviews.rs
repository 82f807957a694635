//! The queue, the answers to it, and destruction lists.

use std::cell::RefCell;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::records::refusal_to_tell;
use crate::api::console::Access::{Auditor, Counsel, Manager};
use crate::api::reviews::{self, Answer, Counts, Csv, Exceptions, List, Outline, Page, ReviewAnswer, Wish};
use crate::base::table::TableFile;
use crate::base::{Error, Id, Result};
use crate::serve::call::Call;
use crate::serve::counts;
use crate::serve::fields::choice;
use crate::serve::work::MOST_NOTES;

const LIST_PAGE: &str = "destruction-list.html";
const LIST_SHEET: &str = "destruction-list.csv";
const LIST_OUTLINE: &str = "destruction-list.json";

/// A record as the queue showed it.
#[derive(Deserialize, Serialize)]
pub struct Shown {
    collection: String,
    id: Value,
    check: String,
    registration_number: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DestructionList {
    /// Its `files` are under `work/`, and then this.
    work: String,
    files: Vec<String>,
    number: String,
    records: u64,
    /// Those that need no further approval.
    going: u64,
    series: Vec<Outline>,
}

/// A reviewer's own queue, with the fields that the config allows. Anyone else's has every role, and no fields.
pub async fn waiting(call: &Call) -> Result<Page> {
    let roles = own_roles(call)?;
    let (class, schedule) = (call.fields.text("class"), call.fields.text("schedule"));
    page(call, Wish { with_fields: !roles.is_empty(), roles, class, schedule, ..Wish::default() }).await
}

pub async fn going(call: &Call) -> Result<Page> {
    page(call, Wish { is_of_the_going: true, ..Wish::default() }).await
}

async fn page(call: &Call, wish: Wish) -> Result<Page> {
    let wish = Wish { after: call.fields.text("after"), limit: call.fields.limit()?, ..wish };
    reviews::page(&call.session, &*counts::latest(call).await?, wish).await
}

/// Empty for all roles.
fn own_roles(call: &Call) -> Result<Vec<String>> {
    match (call.roles(), call.has_any(&[Manager, Counsel, Auditor])) {
        (_, true) if call.fields.is_set("all") => Ok(Vec::new()),
        (roles, false) if roles.is_empty() => Err(Error::input("you have no role in which to approve")),
        (roles, _) => Ok(roles),
    }
}

pub async fn selection(call: &Call) -> Result<Vec<Shown>> {
    Some(call.fields.objects("records")?)
        .filter(|all| !all.is_empty())
        .ok_or_else(|| Error::input("select at least one record"))
}

pub async fn answer(call: &Call) -> Result<Counts> {
    let all = selection(call).await?;
    let named = |it: &Shown| {
        let id = Id::from_json(&it.id).filter(|_| !it.check.trim().is_empty());
        let id = id
            .ok_or_else(|| Error::input("each record needs its `id` and its `check`, as they were listed"))?;
        Ok((call.about.name_of(Some(&it.collection), &id.exact()), Some(it.check.clone())))
    };
    let (shown, refusals) = (all.iter().map(named).collect::<Result<_>>()?, RefCell::new(Vec::new()));
    let on_refusal = |line: Option<usize>, id: &str, cause: &Error| {
        let name = line
            .and_then(|line| all.get(line.checked_sub(1)?))
            .and_then(|it| it.registration_number.clone().or(Id::from_json(&it.id).map(|id| id.to_string())));
        refusals.borrow_mut().push((
            name.unwrap_or(id.to_owned()),
            id.to_owned(),
            Error { hint: cause.hint.clone(), ..Error::input(cause) },
        ));
    };
    let counts = record(call, Answer { shown, ..Answer::default() }, &on_refusal).await;
    for (name, id, cause) in refusals.take().into_iter().take(MOST_NOTES + 1) {
        call.note_about(name, &refusal_to_tell(call, &id, cause).await);
    }
    counts
}

pub async fn make_a_list(call: &Call) -> Result<DestructionList> {
    let (folder, fields) = (call.folder()?, &call.fields);
    let request = List {
        roles: own_roles(call)?,
        classes: Vec::from_iter(fields.text("class")),
        schedules: Vec::from_iter(fields.text("schedule")),
        fields: Vec::new(),
        csv: Some(Csv { path: folder.join(LIST_SHEET), separator: b',', force: true }),
        page: Some(folder.join(LIST_PAGE)),
    };
    let queue = reviews::list(&call.session, request, &|_| {}).await?;
    queue.saved?.iter().for_each(|warning| call.note(warning));
    let (work, files) = (call.work.id.clone(), [LIST_PAGE, LIST_SHEET].map(String::from).into());
    let list = DestructionList {
        work,
        files,
        number: queue.number,
        records: queue.listed,
        going: queue.going,
        series: queue.series,
    };
    std::fs::write(folder.join(LIST_OUTLINE), serde_json::json!(list).to_string())
        .map_err(Error::unfinished)?;
    Ok(list)
}

pub async fn list(call: &Call) -> Result<DestructionList> {
    serde_json::from_slice(&std::fs::read(file_of_the_list(call, LIST_OUTLINE)?).map_err(Error::unfinished)?)
        .map_err(Error::unfinished)
}

pub async fn answer_a_list(call: &Call) -> Result<Counts> {
    let except = Exceptions { records: call.ids("except"), schedules: call.fields.lines("except_schedules") };
    let file = Some(TableFile::at(&file_of_the_list(call, LIST_SHEET)?));
    let plain = |id: &str| Id::readings(id).first().map_or(id.to_owned(), Id::to_string);
    record(call, Answer { file, except, ..Answer::default() }, &|_, id, cause| {
        call.note_about(plain(id), cause)
    })
    .await
}

fn file_of_the_list(call: &Call, name: &str) -> Result<PathBuf> {
    let path = call.earlier_work(&call.fields.required("list")?)?.folder()?.join(name);
    Some(path).filter(|it| it.exists()).ok_or_else(|| Error::not_found("that is no destruction list"))
}

async fn record(
    call: &Call,
    records: Answer,
    on_refusal: &dyn Fn(Option<usize>, &str, &Error),
) -> Result<Counts> {
    let fields = &call.fields;
    let verdict: ReviewAnswer = choice("answer", &fields.required("answer")?)?;
    for (name, is_needed) in [("reason", verdict.keeps()), ("until", verdict.needs_a_date())] {
        is_needed.then(|| fields.required(name)).transpose()?;
    }
    let request = Answer {
        verdict: Some(verdict),
        reason: fields.text("reason"),
        until: fields.text("until"),
        role: fields.text("role"),
        ..records
    };
    let answered = reviews::answer(&call.session, request, on_refusal, &|_| {}).await?;
    counts::outdate(call);
    Ok(answered.counts)
}
