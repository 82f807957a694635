//! The records that a request would cover, and those that it would narrowly miss.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::names::letters;
use crate::base::{Error, Id, Result};
use crate::copies::LinkFields;
use crate::ledger::covers::Cover;
use crate::ledger::erasures::Request;
use crate::record::subject::{names_one_of, telling};
use crate::store::records::subjects;
use crate::work::Context;

#[derive(Default)]
pub struct Found {
    pub covers: Vec<Cover>,
    pub near: Vec<Near>,
}

/// Records that have the subject in another spelling or type. The serialised form is part of `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Near {
    pub collection: String,
    /// As a command takes it back.
    pub value: String,
    pub records: u64,
}

/// Fails where a search could miss records, or would read a whole collection.
pub async fn require_fit(context: &Context<'_>) -> Result<()> {
    let job = context.job;
    if job.layouts.iter().all(|it| it.erasure.is_none()) {
        return Err(Error::input("no collection has a `subject`")
            .hint("in each mapping that has personal data, name the field that says whose it is, and set `on_erasure`"));
    }
    for layout in job.layouts.iter().filter(|it| it.erasure.is_some()) {
        if !job.store.lacks(&layout.documents, &subjects::indexes(layout)).await?.is_empty() {
            return Err(Error::input(format!("`{}` has no index on its subject", layout.documents))
                .hint("run `dispono init`"));
        }
    }
    let doubt = LinkFields::survey(job, false).await?.doubts().next().cloned();
    doubt.map_or(Ok(()), |cause| {
        Err(Error::input(cause).hint("correct the config or, if it is right, run `dispono init --remap`"))
    })
}

pub async fn records_of(context: &Context<'_>, request: &Request) -> Result<Found> {
    let (mut found, wanted, values) = (Found::default(), &request.subjects, telling(&request.subjects));
    for (layout, erasure) in context.job.layouts.iter().filter_map(|it| Some((it, it.erasure.as_ref()?))) {
        let (mut near, mut is_in_an_id) = (BTreeMap::<String, u64>::new(), false);
        let note = |row| {
            let (id, all) = (Id::of(&row), erasure.subjects_of(&row));
            let own = Vec::from_iter(all.iter().filter(|it| wanted.contains(it)));
            if own.is_empty() {
                *near.entry(likeliest(&all, wanted)).or_default() += 1;
                return;
            }
            is_in_an_id |= names_one_of(&id.to_string(), &values);
            found.covers.push(Cover::new(&request.id, layout, id, &own, context.store_time()));
        };
        subjects::each_record(&*context.job.store, layout, wanted, note).await?;
        if is_in_an_id && !erasure.is_opaque {
            return Err(Error::input(format!(
                "ids in `{}` have the subject in them, and the log would keep those for ever",
                layout.documents
            ))
            .hint("set `opaque_id = true` in that mapping if the value tells nothing of the person"));
        }
        found.near.extend(near.into_iter().map(|(value, records)| Near {
            collection: layout.documents.clone(),
            value,
            records,
        }));
    }
    Ok(found)
}

/// Which of a record's subjects is the one that was nearly asked for.
fn likeliest(subjects: &[Id], wanted: &[Id]) -> String {
    let distance = |it: &&Id| {
        wanted
            .iter()
            .map(|own| strsim::levenshtein(&letters(&it.to_string()), &letters(&own.to_string())))
            .min()
    };
    subjects.iter().min_by_key(distance).map(Id::exact).unwrap_or_default()
}
