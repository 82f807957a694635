//! Versions and derived rows that name their record otherwise than the config says. No run would find
//! them, so the record would be called destroyed while they remain.

use std::collections::{HashMap, HashSet};

use bson::{Bson, doc};
use futures_util::TryStreamExt;

use super::Job;
use super::case::Case;
use super::pass::Pass;
use crate::record::derived::Derived;
use crate::record::{Id, Layout, field};
use crate::store::{FORMAT, META, Query, StoreResult, Test, Write};

/// The row that lists the references which have been seen in use, or which a person has accepted.
const ROW: &str = "references";

/// A field by which rows name their record.
pub struct Reference<'a> {
    pub collection: &'a String,
    pub field: &'a String,
    derived: Option<&'a Derived>,
}

impl Reference<'_> {
    fn name(&self) -> Bson {
        doc! { "collection": self.collection, "field": self.field }.into()
    }
}

fn of_layout(layout: &Layout) -> impl Iterator<Item = Reference<'_>> {
    let versions = layout.versions.iter().map(|it| Reference {
        collection: &it.collection,
        field: &it.document,
        derived: None,
    });
    versions.chain(layout.derived.iter().filter_map(|derived| {
        derived.rows().map(|(collection, field)| Reference { collection, field, derived: Some(derived) })
    }))
}

/// Turns `dispose` into `error` for each record that a row names in another form, such as an ObjectId as text.
pub async fn check(pass: &Pass<'_>, layout: &Layout, cases: &mut [Case]) -> StoreResult<()> {
    let store = &*pass.job.store;
    for Reference { collection, field: path, derived } in of_layout(layout) {
        let mut meant: HashMap<Id, usize> = HashMap::new();
        for (number, case) in
            cases.iter().enumerate().filter(|(_, it)| it.goes() && !it.is_freshly_marked(pass))
        {
            let own = derived.map(|it| it.references_to(&case.id)).unwrap_or_default();
            let forms = case.id.other_forms(&layout.documents).into_iter().filter(|form| !own.contains(form));
            meant.extend(forms.map(|form| (form, number)));
        }
        if meant.is_empty() {
            continue;
        }
        let mut rows = store.scan(collection, Query::by(path, meant.keys().cloned()).reading([path])).await?;
        let mut used: HashMap<Id, Id> = HashMap::new();
        while let Some(row) = rows.try_next().await? {
            let forms =
                field::reach(&row, path).into_iter().map(Id::new).filter(|form| meant.contains_key(form));
            used.extend(forms.map(|form| (form, Id::of(&row))));
        }
        // `7` and `"7"` can be two records.
        let others = store.find(&layout.documents, &Query::by_id(used.keys().cloned()).ids_only()).await?;
        let others: HashSet<Id> = others.iter().map(Id::of).collect();
        for (form, row) in used.iter().filter(|(form, _)| !others.contains(form)) {
            let can_be_declared =
                derived.is_some() && form.value().as_str() == Some(&cases[meant[form]].id.to_string());
            let advice = if can_be_declared {
                "set `as_text = true` for that derived copy"
            } else {
                "store the id there as the record has it"
            };
            let kind = field::kind(form.value());
            let reason = format!(
                "The row `{row}` of `{collection}` names it as {kind}, and would stay behind: {advice}"
            );
            cases[meant[form]].decision.fail("reference", reason);
        }
    }
    Ok(())
}

/// The references that no row has ever been seen to have, in collections that have rows. Second come all
/// that have been seen, if those are more than the store remembers.
async fn survey(job: &Job) -> StoreResult<(Vec<Reference<'_>>, Option<Vec<Bson>>)> {
    let row = job.store.find(META, &Query::by_id([ROW])).await?.pop().unwrap_or_default();
    let mut seen = row.get_array("seen").cloned().unwrap_or_default();
    let (remembered, mut unused) = (seen.len(), Vec::new());
    for reference in job.layouts.iter().flat_map(of_layout) {
        let has = async |query: Query| {
            job.store
                .find(reference.collection, &query.ids_only().at_most(1))
                .await
                .map(|rows| !rows.is_empty())
        };
        if seen.contains(&reference.name()) || !has(Query::all()).await? {
            continue;
        }
        match has(Query::all().and(reference.field, Test::Exists)).await? {
            true => seen.push(reference.name()),
            false => unused.push(reference),
        }
    }
    Ok((unused, (seen.len() > remembered).then_some(seen)))
}

/// Each reference that is probably misspelt, in words. Writes nothing.
pub async fn unused(job: &Job) -> StoreResult<Vec<String>> {
    let in_words = |Reference { collection, field, .. }| {
        format!("no row of `{collection}` has the field `{field}`, by which they are to name their records")
    };
    Ok(survey(job).await?.0.into_iter().map(in_words).collect())
}

/// Remembers the references that are in use, since one day their last row may have gone. With `accepts_all`,
/// a person says that the others are right too.
pub async fn note(job: &Job, accepts_all: bool) -> StoreResult<()> {
    let all = || job.layouts.iter().flat_map(of_layout).map(|it| it.name()).collect();
    let Some(seen) = (if accepts_all { Some(all()) } else { survey(job).await?.1 }) else { return Ok(()) };
    job.store
        .write_alone(vec![(
            META.into(),
            Write::Put(vec![doc! { "_id": ROW, "format": FORMAT, "seen": seen }]),
        )])
        .await
}
