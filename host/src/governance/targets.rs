//! From ids as people type them to the records that they mean, many at a time.

use std::collections::{HashMap, HashSet};

use futures_util::TryStreamExt;

use super::event_list::Scope;
use crate::record::{Id, Layout, field};
use crate::store::{Query, Store, StoreResult};

/// For each of `texts`, the records that it stands for, or why there are none.
pub async fn resolve(
    store: &dyn Store,
    layout: &Layout,
    scope: Scope,
    texts: &[&str],
) -> StoreResult<Vec<Result<Vec<Id>, String>>> {
    let paths = match scope {
        Scope::Record => ["_id"].into_iter().chain(layout.registration_number.as_deref()).collect(),
        Scope::Dossier => Vec::from_iter(layout.dossiers.as_ref().map(|place| place.reference.as_str())),
    };
    let readings: Vec<Vec<Id>> = texts.iter().map(|text| Id::readings(text)).collect();
    let mut by_path: Vec<HashMap<Id, Vec<Id>>> = Vec::new();
    for path in paths {
        let query = Query::by(path, readings.iter().flatten().cloned()).reading([path]);
        let (mut rows, mut records) =
            (store.scan(&layout.documents, query).await?, HashMap::<_, Vec<_>>::new());
        while let Some(row) = rows.try_next().await? {
            for value in field::reach(&row, path) {
                records.entry(Id::new(value.clone())).or_default().push(Id::of(&row));
            }
        }
        by_path.push(records);
    }
    let one = |(text, readings): (&&str, &Vec<Id>)| {
        let readings: HashSet<&Id> = readings.iter().collect();
        let mut groups: Vec<&Vec<Id>> = Vec::new();
        for records in &by_path {
            // Extended JSON is how to name one id exactly, so there a registration number is no rival.
            if groups.is_empty() || !Id::is_exact(text) {
                groups.extend(readings.iter().filter_map(|reading| records.get(reading)));
            }
        }
        let ids: HashSet<&Id> = groups.iter().copied().flatten().collect();
        match (scope, ids.len(), groups.len()) {
            (Scope::Record, 0, _) => Err(format!("no record has the id or registration number `{text}`")),
            (Scope::Dossier, 0, _) => Err(format!("no record is in a dossier `{text}`")),
            (Scope::Record, 1, _) | (Scope::Dossier, _, 1) => Ok(ids.into_iter().cloned().collect()),
            _ => Err(format!("`{text}` matches more than one: give its id as Extended JSON")),
        }
    };
    Ok(texts.iter().zip(&readings).map(one).collect())
}
