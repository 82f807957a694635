//! Parts that name their owner otherwise than the config says. The record would seem to have none, and they would
//! stay behind with their holds unread.

use std::collections::{BTreeSet, HashMap};

use super::link_fields::LinkFields;
use super::misnamed_rows::rows_with;
use crate::base::names::nearly_same;
use crate::base::{Id, plain_text, value};
use crate::decide::Case;
use crate::record::link::{Form, Link};
use crate::record::{Document, Part, field};
use crate::store::StoreResult;
use crate::store::records::references::Lookup;
use crate::work::View;

/// Turns `dispose` into `error` for each record in whose family a row is named in another form or field.
pub async fn check(view: View<'_>, fields: &LinkFields, cases: &mut [Case]) -> StoreResult<()> {
    for part in &view.layout.parts {
        let Part { collection, link, .. } = part;
        let variants = fields.variants(collection, &link.field).into_iter().cloned();
        for path in BTreeSet::from_iter([link.path(), link.field.clone()].into_iter().chain(variants)) {
            let is_declared = path == link.path();
            // By form: the value that it stands for, and the positions of the cases that have that.
            let mut meant: HashMap<Id, (Id, Vec<usize>)> = HashMap::new();
            for (number, case) in
                cases.iter().enumerate().filter(|(_, it)| it.goes() && !it.is_freshly_marked(&view))
            {
                for value in owners_in(case, part).flat_map(|owner| link.values_of(owner)) {
                    let right =
                        link.reference_to(value.clone()).filter(|_| is_declared && link.form != Form::DbRef);
                    for form in
                        forms(link, &value, fields.prefixes(part)).filter(|form| right.as_ref() != Some(form))
                    {
                        meant.entry(form).or_insert_with(|| (value.clone(), Vec::new())).1.push(number);
                    }
                }
            }
            let is_left = |row: &Document, form: &Id| {
                let is_of_another = || {
                    let named = field::texts(row, &format!("{}.$ref", link.field)).collect::<Vec<_>>();
                    !named.is_empty() && !named.iter().any(|name| nearly_same(name, &link.collection))
                };
                part.admits(row) && !link.targets_of(row).contains(&meant[form].0) && !is_of_another()
            };
            let used = rows_with(view, (collection, &path), &meant, part.owner_paths(), is_left).await?;
            // `7` and `"7"` can be two owners, and then each form is that of its own.
            let targets = |form: &Id| {
                if is_declared && link.form != Form::DbRef { link.targets(form.value()) } else { Vec::new() }
            };
            let lookup = Lookup {
                collection: &link.collection,
                path: &link.to,
                also_read: Vec::new(),
                compared_as_in: &link.collection,
            };
            let others = lookup
                .in_use(view.reader, used.keys().flat_map(targets).collect(), async |rows| Ok(rows))
                .await?;
            for (form, row) in
                used.iter().filter(|(form, _)| !targets(form).iter().any(|it| others.contains(it)))
            {
                let (value, numbers) = &meant[form];
                let (how, advice) = explain(link, &path, form, value);
                let reason = format!(
                    "The row `{row}` of `{collection}` names its owner {how}, and would stay behind: {advice}"
                );
                numbers.iter().for_each(|number| cases[*number].decision.fail("reference", &reason));
            }
        }
    }
    Ok(())
}

fn owners_in<'a>(case: &'a Case, part: &Part) -> impl Iterator<Item = &'a Document> {
    let rows = case.family.parts.rows.iter().filter(|row| part.owner == Some(row.part));
    part.owner.is_none().then_some(&case.document).into_iter().chain(rows.map(|row| &*row.fields))
}

/// Every way in which an application might store `value`.
fn forms(link: &Link, value: &Id, prefixes: &[String]) -> impl Iterator<Item = Id> {
    let text = plain_text(value.value());
    let prefixed =
        prefixes.iter().filter_map(move |prefix| Some(Id::new(format!("{prefix}{}", text.as_ref()?))));
    let declared = link.reference_to(value.clone());
    value.other_forms(&link.collection).into_iter().chain([value.clone()]).chain(declared).chain(prefixed)
}

/// How a row that has `form` at `path` names `value`, and what to do about it.
fn explain(link: &Link, path: &str, form: &Id, value: &Id) -> (String, String) {
    let otherwise = "or add a second part for that form";
    let prefix = form
        .value()
        .as_str()
        .zip(plain_text(value.value()))
        .and_then(|(form, text)| form.strip_suffix(&text));
    match prefix {
        _ if path.ends_with(".$id")
            || form.value().as_document().is_some_and(|it| it.contains_key("$ref")) =>
        {
            (
                "as a DBRef".into(),
                format!("set `reference = \"dbref\"` if its `$ref` is `{}`, {otherwise}", link.collection),
            )
        }
        _ if path != link.field => (format!("in `{path}`"), format!("correct `field`, {otherwise}")),
        _ if form == value => {
            ("as the owner has it".into(), format!("take `reference` and `prefix` out, {otherwise}"))
        }
        Some("") => ("as text".into(), format!("set `reference = \"text\"` with no `prefix`, {otherwise}")),
        Some(prefix) => {
            (format!("as text after `{prefix}`"), format!("set `prefix = {prefix:?}`, {otherwise}"))
        }
        None => {
            (format!("as {}", value::kind(form.value())), "store the value there as the owner has it".into())
        }
    }
}
