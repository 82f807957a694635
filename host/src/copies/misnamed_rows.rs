//! Versions and derived rows that name their record otherwise than the config says. No run would find
//! them, so the record would be called destroyed while they remain.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use super::link_fields::LinkFields;
use crate::base::{Id, value};
use crate::decide::Case;
use crate::record::derived::Derived;
use crate::record::{Document, field};
use crate::store::{Query, StoreResult, by_id};
use crate::work::View;

/// Turns `dispose` into `error` for each record that a row names in another form, such as an ObjectId as text,
/// or in a field of another spelling.
pub async fn check(view: View<'_>, fields: &LinkFields, cases: &mut [Case]) -> StoreResult<()> {
    let layout = view.layout;
    let versions = layout.versions.iter().map(|it| (&it.collection, &it.document, None));
    let derived = layout.derived.iter().filter_map(|it| it.rows().map(|(rows, path)| (rows, path, Some(it))));
    for (collection, declared, derived) in versions.chain(derived) {
        for path in [declared].into_iter().chain(fields.variants(collection, declared)) {
            let mut meant: HashMap<Id, usize> = HashMap::new();
            for (number, case) in
                cases.iter().enumerate().filter(|(_, it)| it.goes() && !it.is_freshly_marked(&view))
            {
                let own = derived.map_or_else(|| vec![case.id.clone()], |it| it.references_to(&case.id));
                let forms = case.id.other_forms(&layout.documents).into_iter().chain([case.id.clone()]);
                for form in forms.filter(|form| path != declared || !own.contains(form)) {
                    // `7` and `"7"` can be two records, and then each form is first that of its own.
                    if form == case.id || !meant.contains_key(&form) {
                        meant.insert(form, number);
                    }
                }
            }
            // A row that names the record rightly too goes with it.
            let is_left = |row: &Document, form: &Id| {
                let id = &cases[meant[form]].id;
                derived.is_none_or(|it| it.admits(row) && !it.owners_of(row).contains(id))
                    && field::id(row, declared).as_ref() != Some(id)
            };
            let paths = derived.map_or_else(|| vec![declared.clone()], Derived::paths);
            let used = rows_with(view, (collection, path), &meant, paths, is_left).await?;
            let others =
                by_id(&*view.job.store, &layout.documents, Query::by_id(used.keys()).ids_only()).await?;
            for (form, row) in &used {
                let case = &mut cases[meant[form]];
                if *form != case.id && others.contains_key(form) {
                    continue;
                }
                let (how, advice) = match format!("as {}", value::kind(form.value())) {
                    _ if path != declared => {
                        (format!("in `{path}`"), format!("store the id in `{declared}`"))
                    }
                    how if derived.is_some() && form.value().as_str() == Some(&case.id.to_string()) => {
                        (how, "set `as_text = true` for that derived copy".into())
                    }
                    how => (how, "store the id there as the record has it".into()),
                };
                case.decision.fail(
                    "reference",
                    format!(
                        "The row `{row}` of `{collection}` names it {how}, and would stay behind: {advice}"
                    ),
                );
            }
        }
    }
    Ok(())
}

/// Those of `forms` that some row has at `path` and for which it `counts`, each with that row's id.
pub async fn rows_with<T>(
    view: View<'_>,
    (collection, path): (&str, &String),
    forms: &HashMap<Id, T>,
    also_read: Vec<String>,
    counts: impl Fn(&Document, &Id) -> bool,
) -> StoreResult<HashMap<Id, Id>> {
    let (query, mut used) =
        (Query::by(path, forms.keys()).reading(also_read.iter().chain([path])), HashMap::new());
    if !query.matches_nothing() {
        let mut rows = view.job.store.scan(collection, query).await?;
        while let Some(row) = rows.try_next().await? {
            let found = field::reach(&row, path).into_iter().map(Id::new);
            used.extend(
                found
                    .filter(|form| forms.contains_key(form) && counts(&row, form))
                    .map(|form| (form, Id::of(&row))),
            );
        }
    }
    Ok(used)
}
