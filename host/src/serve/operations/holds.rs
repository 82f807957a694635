//! Holds: the list, a preview, placing and releasing.

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::paged::Paged;
use super::records::note_trouble;
use crate::api::holds::{self, Act, Clause, Cover, Coverage, Detail, Listed, Member, Place, Released, Scope};
use crate::base::{Error, Result};
use crate::serve::call::Call;
use crate::serve::counts;
use crate::serve::fields::choice;

/// Of each way in which a record can be covered.
const MOST_EXAMPLES: usize = 20;

#[derive(Serialize, JsonSchema)]
pub struct Covered {
    #[serde(flatten)]
    coverage: Coverage,
    /// Up to 20 for each `cover`.
    examples: Vec<Member>,
}

#[derive(Serialize, JsonSchema)]
pub struct Placed {
    #[serde(flatten)]
    coverage: Coverage,
    /// Those whose mark it undid.
    restored: u64,
}

/// Those that the platform wrote are as of the last count, since to find them reads every record.
pub async fn list(call: &Call) -> Result<Paged<Listed>> {
    let mut all = holds::placed(&call.session).await?;
    match counts::if_ready(call).await.ok().flatten() {
        Some(counts) => all.extend(counts.platform_holds.iter().cloned()),
        None => call.note(&Error::input("the holds that your platform wrote on records are not counted yet")),
    }
    Paged::of(call, all)
}

pub async fn show(call: &Call) -> Result<Paged<Value>> {
    Paged::of(
        call,
        holds::parts(&call.session, &call.fields.required("name")?)
            .await?
            .iter()
            .map(|it| json!(it))
            .collect(),
    )
}

pub async fn history(call: &Call) -> Result<Paged<Act>> {
    let mut acts =
        Vec::from_iter(holds::history(&call.session, None).await?.into_iter().flat_map(|it| it.acts));
    acts.sort_by(|one, other| other.at.cmp(&one.at));
    Paged::of(call, acts)
}

/// The fields that a condition can test. A broken bundle has none, and must not stop a hold by ids.
pub async fn form(call: &Call) -> Result<Vec<String>> {
    Ok(holds::fields(&call.session).await.inspect_err(|cause| call.note(cause)).unwrap_or_default())
}

pub async fn preview(call: &Call) -> Result<Covered> {
    let (name, scope, examples) = (call.fields.required("name")?, scope(call).await?, RefCell::default());
    let on_member = |member| keep_as_an_example(&examples, member);
    let (coverage, _) =
        holds::preview(&call.session, (&name, &scope), &|_, cause| call.note(cause), &on_member).await?;
    Ok(Covered { coverage, examples: examples.into_inner() })
}

pub async fn coverage(call: &Call) -> Result<Covered> {
    let examples = RefCell::default();
    let on_detail = |detail: Detail| {
        if let Detail::Member(member) = detail {
            keep_as_an_example(&examples, member.clone());
        }
    };
    let coverage = holds::show(&call.session, &call.fields.required("name")?, &on_detail).await?;
    Ok(Covered { coverage, examples: examples.into_inner() })
}

pub async fn place(call: &Call) -> Result<Placed> {
    let (name, reason) = (call.fields.required("name")?, call.fields.required("reason")?);
    let request = Place { name, scope: scope(call).await?, reason, most_earlier: 0 };
    let on_in_force = |_: &_| {
        counts::outdate(call);
        Ok(())
    };
    let placed = holds::place(&call.session, request, &on_in_force, &|_, cause| call.note(cause), &|event| {
        note_trouble(call, event)
    })
    .await?;
    placed.warning.iter().for_each(|warning| call.note(warning));
    Ok(Placed { coverage: placed.coverage, restored: placed.restored })
}

/// An empty list must not release everything, so the whole is asked for in so many words.
pub async fn release(call: &Call) -> Result<Released> {
    let (name, reason, part) = (call.fields.required("name")?, call.fields.required("reason")?, named(call));
    if is_empty(&part) != call.fields.is_set("whole") {
        return Err(Error::input("either release the whole hold, or name what to take out of it"));
    }
    holds::release(&call.session, &name, &part, &reason).await.inspect(|_| counts::outdate(call))
}

async fn scope(call: &Call) -> Result<Scope> {
    let (fields, mut scope) = (&call.fields, named(call));
    let mut clauses: Vec<Clause> = fields.objects("clauses")?;
    for ((field, test), value) in fields.all("field").zip(fields.all("test")).zip(fields.all("value")) {
        match (field, value.trim()) {
            ("", "") => {}
            ("", _) => return Err(Error::input(format!("choose a field for the value `{value:.60}`"))),
            _ => {
                clauses.push(Clause { field: field.into(), test: choice("test", test)?, value: value.into() })
            }
        }
    }
    if !clauses.is_empty() {
        scope.condition =
            Some(holds::condition_of(&call.session, &clauses, fields.is_set("covers_the_unknown")).await?);
    }
    if is_empty(&scope) { Err(Error::input("name some records, or give a condition")) } else { Ok(scope) }
}

fn named(call: &Call) -> Scope {
    let [records, dossiers, parents] = ["records", "dossiers", "parents"].map(|name| call.ids(name));
    Scope { records, dossiers, parents, ..Scope::default() }
}

fn is_empty(scope: &Scope) -> bool {
    scope.condition.is_none()
        && scope.records.is_empty()
        && scope.dossiers.is_empty()
        && scope.parents.is_empty()
}

fn keep_as_an_example(examples: &RefCell<Vec<Member>>, member: Member) {
    let (mut examples, cover): (_, Cover) = (examples.borrow_mut(), member.cover);
    if examples.iter().filter(|it| it.cover == cover).count() < MOST_EXAMPLES {
        examples.push(member);
    }
}
