//! From ids as people type them to the records and dossiers that they mean, many at a time.

use std::collections::{HashMap, HashSet};

use futures_util::TryStreamExt;

use super::compact;
use super::dispositions::RECORD_ID;
use crate::base::{Error, Id, Result, quoted};
use crate::record::{DOCUMENTS, Layout, field};
use crate::store::{Query, Scan, StoreResult};

/// Keeps each query far below the largest command.
pub const IDS_AT_ONCE: usize = 1000;
/// Enough to show that a name is ambiguous.
const MOST_LISTED: usize = 10;

/// A record, by the position of its layout and its id.
pub type Found = (usize, Id);

/// For each of `texts`, the one record that has it for an id or a registration number.
pub async fn records(
    store: &dyn Scan,
    layouts: &[Layout],
    texts: &[impl AsRef<str>],
) -> StoreResult<Vec<Result<Found>>> {
    let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
    let all = matches(store, layouts, &texts).await?;
    Ok(texts.iter().zip(all).map(|(text, found)| only_record(layouts, text, found)).collect())
}

pub async fn matches<'t>(
    store: &dyn Scan,
    layouts: &[Layout],
    texts: &[&'t str],
) -> StoreResult<Vec<HashSet<Found>>> {
    let mut all = vec![HashSet::new(); texts.len()];
    for (position, layout) in layouts.iter().enumerate() {
        let spellings =
            |(n, text): (usize, &&'t str)| spellings(layouts, layout, text).map(move |it| (n, it));
        let (numbers, texts): (Vec<usize>, Vec<&str>) = texts.iter().enumerate().flat_map(spellings).unzip();
        for (number, ids) in numbers.into_iter().zip(matches_in(store, layout, &texts).await?) {
            all[number].extend(ids.into_iter().map(|id| (position, id)));
        }
    }
    Ok(all)
}

/// What `text` could say of a record in `layout`: all of it, and what follows `COLLECTION/`.
pub fn spellings<'t>(
    layouts: &[Layout],
    layout: &Layout,
    text: &'t str,
) -> impl Iterator<Item = &'t str> + use<'t> {
    let is_named = layouts.len() > 1 || layout.documents != DOCUMENTS;
    let rest = text.strip_prefix(&layout.documents).and_then(|rest| rest.strip_prefix('/'));
    [text].into_iter().chain(rest.filter(|_| is_named))
}

async fn matches_in(store: &dyn Scan, layout: &Layout, texts: &[&str]) -> StoreResult<Vec<Vec<Id>>> {
    let mut all = vec![Vec::new(); texts.len()];
    for path in ["_id"].into_iter().chain(layout.registration_number.as_deref()) {
        // Extended JSON is how to name one id exactly, so there a registration number is no rival.
        let is_open = |(text, found): &(&&str, &mut Vec<Id>)| found.is_empty() || !Id::is_exact(text);
        let (open, found): (Vec<&str>, Vec<_>) = texts.iter().zip(&mut all).filter(is_open).unzip();
        for (found, groups) in found.into_iter().zip(rows_with(store, &layout.documents, path, &open).await?)
        {
            found.extend(groups.into_values().flatten());
        }
    }
    if layout.goes_at_its_claim() {
        // A flat document's stub is its disposition record or, with compact evidence, its entries.
        let (open, found): (Vec<&str>, Vec<_>) =
            texts.iter().zip(&mut all).filter(|it| it.1.is_empty()).unzip();
        for (found, groups) in
            found.into_iter().zip(rows_with(store, &layout.dispositions, RECORD_ID, &open).await?)
        {
            let is_own = |key: &Id| {
                key.value()
                    .as_document()
                    .is_some_and(|key| key.get_str("collection").is_ok_and(|it| it == layout.documents))
            };
            found.extend(groups.into_iter().filter(|(_, keys)| keys.iter().any(is_own)).map(|(id, _)| id));
        }
        let mut open = Vec::from_iter(texts.iter().zip(&mut all).filter(|it| it.1.is_empty()));
        for open in open.chunks_mut(IDS_AT_ONCE) {
            let gone =
                compact::disposals(store, layout, open.iter().flat_map(|it| Id::readings(it.0))).await?;
            for (text, found) in open {
                let readings = Id::readings(text).into_iter().filter(|id| gone.contains_key(id));
                found.extend(readings.take(if Id::is_exact(text) { 1 } else { usize::MAX }));
            }
        }
    }
    Ok(all)
}

pub fn only_record(layouts: &[Layout], text: &str, found: HashSet<Found>) -> Result<Found> {
    let none = || {
        Error::input(format!("no record has the id or registration number `{text}`"))
            .hint(r#"give an id as it is printed, or as Extended JSON such as '{"$oid":"..."}'"#)
    };
    let name = |(position, id): &Found| match layouts {
        [_] => id.exact(),
        _ => format!("{}/{}", layouts[*position].documents, id.exact()),
    };
    only(text, "record", found.into_iter().collect(), name)?.ok_or_else(none)
}

/// The collection and the id of the one dossier that `text` means. It may be empty, or known only to its records.
pub async fn dossier(store: &dyn Scan, layouts: &[Layout], text: &str) -> Result<(String, Id)> {
    let mut found = HashSet::new();
    for (layout, place) in layouts.iter().filter_map(|layout| Some((layout, layout.dossiers.as_ref()?))) {
        let mut rows = rows_with(store, &place.collection, "_id", &[text]).await?;
        if rows.iter().all(HashMap::is_empty) {
            rows = rows_with(store, &layout.documents, &place.reference, &[text]).await?;
        }
        found.extend(rows.into_iter().flat_map(HashMap::into_keys).map(|id| (place.collection.clone(), id)));
    }
    let dossier = only(text, "dossier", found.into_iter().collect(), |(_, id)| id.exact())?;
    dossier.ok_or_else(|| Error::input(format!("there is no dossier `{text}`")))
}

/// Every record that a text could mean.
pub struct Meant {
    pub records: Vec<Id>,
    /// Why the text will not do: it names nothing, or is ambiguous.
    pub fault: Option<Error>,
}

/// For each of `texts`, the records of one layout that have it for an id or a registration number.
pub async fn meant(store: &dyn Scan, layout: &Layout, texts: &[&str]) -> StoreResult<Vec<Meant>> {
    let layouts = std::slice::from_ref(layout);
    let one = |(text, found): (&&str, HashSet<Found>)| Meant {
        records: found.iter().map(|(_, id)| id.clone()).collect(),
        fault: only_record(layouts, text, found).err(),
    };
    Ok(texts.iter().zip(matches(store, layouts, texts).await?).map(one).collect())
}

/// For each of `texts`, the records that are in that dossier.
pub async fn members(store: &dyn Scan, layout: &Layout, texts: &[&str]) -> StoreResult<Vec<Meant>> {
    let Some(place) = &layout.dossiers else {
        let fault = || Error::input(format!("`{}` has no dossiers", layout.documents));
        return Ok(texts.iter().map(|_| Meant { records: Vec::new(), fault: Some(fault()) }).collect());
    };
    let one = |(text, found): (&&str, HashMap<Id, Vec<Id>>)| {
        let none = || Error::input(format!("no record is in a dossier `{text}`"));
        let dossier = only(text, "dossier", found.keys().collect(), |id| id.exact());
        let fault = dossier.and_then(|dossier| dossier.ok_or_else(none)).err();
        Meant { records: found.into_values().flatten().collect(), fault }
    };
    let found = rows_with(store, &layout.documents, &place.reference, texts).await?;
    Ok(texts.iter().zip(found).map(one).collect())
}

fn only<T>(text: &str, what: &str, mut found: Vec<T>, name: impl Fn(&T) -> String) -> Result<Option<T>> {
    if found.len() <= 1 {
        return Ok(found.pop());
    }
    let mut ids: Vec<String> = found.iter().map(name).collect();
    ids.sort();
    Err(Error::input(format!("`{text}` matches more than one {what}"))
        .hint(format!("name one by its id: {}", quoted(ids.iter().take(MOST_LISTED)))))
}

/// For each of `texts`, the values at `path` that it could mean, with the ids of the rows that have them.
async fn rows_with(
    store: &dyn Scan,
    collection: &str,
    path: &str,
    texts: &[&str],
) -> StoreResult<Vec<HashMap<Id, Vec<Id>>>> {
    let mut all = Vec::new();
    for texts in texts.chunks(IDS_AT_ONCE) {
        let readings: Vec<Vec<Id>> = texts.iter().map(|text| Id::readings(text)).collect();
        let query = Query::by(path, readings.iter().flatten().cloned()).reading([path]);
        let (mut rows, mut by_value) = (store.scan(collection, query).await?, HashMap::<_, Vec<_>>::new());
        while let Some(row) = rows.try_next().await? {
            for value in field::reach(&row, path) {
                by_value.entry(Id::new(value.clone())).or_default().push(Id::of(&row));
            }
        }
        for (text, readings) in texts.iter().zip(readings) {
            let found = readings.iter().filter_map(|reading| by_value.get_key_value(reading));
            // The first reading of Extended JSON is the value that it spells.
            let found = found.take(if Id::is_exact(text) { 1 } else { usize::MAX });
            all.push(found.map(|(value, ids)| (value.clone(), ids.clone())).collect());
        }
    }
    Ok(all)
}
