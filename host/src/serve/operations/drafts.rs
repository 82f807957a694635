//! An author's draft of the bundle: editing it, testing it, and comparing it with the one in force.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::paged::Paged;
use crate::api::drafts::{COLUMNS, Draft, ScheduleRow, is_text};
use crate::api::policies::{self, Change, Diff, Difference};
use crate::base::names::folded;
use crate::base::{Error, Result};
use crate::serve::call::Call;
use crate::serve::failure::Problem;
use crate::serve::reply::Reply;

/// Of each kind of change.
const MOST_DIFFERENCES: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct Contents {
    /// Each name, with whether it can be edited as text.
    files: Vec<(String, bool)>,
    /// Whether the bundle in force has changed since the draft was started.
    is_outdated: bool,
    /// What it has, if it loads.
    checked: Option<Value>,
    fault: Option<Problem>,
}

#[derive(Serialize, JsonSchema)]
pub struct File {
    name: String,
    text: String,
    /// Why the draft does not load. It may be about another file.
    fault: Option<Problem>,
}

pub async fn open(call: &Call) -> Result<Draft> {
    Draft::open(&call.session, &call.about.settings.drafts, call.owner()).await
}

pub async fn show(call: &Call) -> Result<Contents> {
    let draft = open(call).await?;
    let checked = policies::check(&call.session, &draft.bundle());
    Ok(Contents {
        files: draft.names().into_iter().map(|name| (name.clone(), is_text(&name))).collect(),
        is_outdated: draft.is_outdated(&call.session).await?,
        fault: checked.as_ref().err().map(Problem::from),
        checked: checked.ok().map(|it| json!(it)),
    })
}

pub async fn file(call: &Call) -> Result<File> {
    let (draft, name) = (open(call).await?, call.fields.required("name")?);
    let fault = policies::check(&call.session, &draft.bundle()).err().as_ref().map(Problem::from);
    Ok(File { text: draft.text(&name)?, name, fault })
}

pub async fn save(call: &Call) -> Result<File> {
    let text = call.fields.all("text").next().ok_or_else(|| Error::input("`text` must be given"))?;
    open(call).await?.save(&call.fields.required("name")?, text)?;
    file(call).await
}

pub async fn rows(call: &Call) -> Result<Paged<ScheduleRow>> {
    let (mut rows, words) =
        (open(call).await?.rows()?, folded(&call.fields.text("words").unwrap_or_default()));
    rows.retain(|row| {
        (row.is_unresolved || !call.fields.is_set("unresolved"))
            && row.cells.values().any(|it| folded(it).contains(&words))
    });
    Paged::of(call, rows)
}

/// `None` for a row that is to be added.
pub async fn row(call: &Call) -> Result<Option<ScheduleRow>> {
    let Some(number) = number(call)? else { return Ok(None) };
    open(call)
        .await?
        .rows()?
        .into_iter()
        .nth(number)
        .map(Some)
        .ok_or_else(|| Error::not_found("the schedule has no such row"))
}

pub async fn set_row(call: &Call) -> Result<Option<ScheduleRow>> {
    let (draft, number, old_id) =
        (open(call).await?, number(call)?, call.fields.all("old_id").next().unwrap_or_default());
    let values =
        Vec::from_iter(COLUMNS.into_iter().filter_map(|name| Some((name, call.fields.all(name).next()?))));
    draft.set_row(number.map(|number| (number, old_id)), &values)?;
    let mut rows = draft.rows()?.into_iter();
    Ok(if let Some(number) = number { rows.nth(number) } else { rows.next_back() })
}

fn number(call: &Call) -> Result<Option<usize>> {
    call.fields
        .text("number")
        .map(|it| it.parse())
        .transpose()
        .map_err(|_| Error::input("`number` is not that of a row"))
}

pub async fn test(call: &Call) -> Result<Value> {
    let tested = policies::test(&call.session, &open(call).await?.bundle(), None, None)?;
    Ok(json!({ "summary": tested, "cases": tested.cases }))
}

pub async fn compare(call: &Call) -> Result<Value> {
    let draft = open(call).await?;
    let (old, mut found) =
        (draft.beside_the_one_in_force(&call.session).await?, BTreeMap::<_, (u64, Vec<_>)>::new());
    let request =
        Diff { old: old.path().into(), new: draft.bundle(), records: None, as_of: call.fields.text("as_of") };
    let mut note = |difference: Difference| {
        let (count, examples) = found.entry(difference.change.label()).or_default();
        *count += 1;
        examples.extend((examples.len() < MOST_DIFFERENCES).then_some(difference));
        Ok(())
    };
    let compared = policies::diff(&call.session, request, &mut note).await?;
    compared.warnings.iter().for_each(|warning| call.note(warning));
    let one = |change: Change| {
        found
            .remove(change.label())
            .map(|(count, examples)| json!({ "change": change, "count": count, "examples": examples }))
    };
    Ok(
        json!({ "records": compared.records, "as_of": compared.as_of, "changes": Vec::from_iter(Change::ALL.into_iter().filter_map(one)) }),
    )
}

pub async fn download(call: &Call) -> Result<Reply> {
    Ok(Reply::file("policies.zip", open(call).await?.zipped()?))
}

pub async fn discard(call: &Call) -> Result<Value> {
    open(call).await?.discard().map(|()| json!({}))
}
