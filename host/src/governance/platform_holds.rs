//! Finding the holds that the platform wrote. No index has them, so this reads whole collections.

use std::collections::{BTreeSet, HashSet};

use futures_util::TryStreamExt;

use crate::base::Id;
use crate::ledger::holds::HoldScope;
use crate::record::{Document, Layout, Part, Unreadable, holds};
use crate::store::{Kind, Query, Scan, StoreResult, Test};

/// Stands for a value that keeps its record, and is no list of holds.
const UNREADABLE: &str = "(unreadable)";

/// Gives `visit` each hold's name with a record or a parent that has it. That of a part counts as its record's.
pub async fn each(
    store: &dyn Scan,
    layouts: &[Layout],
    mut visit: impl FnMut(String, HoldScope),
) -> StoreResult<()> {
    let mut seen = HashSet::new();
    for layout in layouts {
        let record = |id| HoldScope::Record { collection: layout.documents.clone(), id };
        for path in &layout.holds {
            let note = async |row: Document| {
                names(holds::named_at(layout, &row, path)).for_each(|name| visit(name, record(Id::of(&row))));
                Ok(())
            };
            each_row(store, &layout.documents, path, &[], note).await?;
        }
        for (parent, path) in layout.parents.iter().flat_map(|it| it.holds.iter().map(move |path| (it, path)))
        {
            let is_listed =
                layouts.iter().any(|it| it.documents == *parent.collection() && it.holds.contains(path));
            let note = async |row: Document| {
                names(holds::named_in_parent(parent, &row, path))
                    .for_each(|name| visit(name, HoldScope::on_a(parent, Id::of(&row))));
                Ok(())
            };
            if !is_listed && seen.insert((parent.collection(), path)) {
                each_row(store, parent.collection(), path, &[], note).await?;
            }
        }
        for (part, path) in layout.parts.iter().flat_map(|it| it.holds.iter().map(move |path| (it, path))) {
            let note = async |row: Document| {
                for name in names(holds::among_paths(&row, path, &part.holds, true)) {
                    let records = records_of(store, layout, part, &row).await?;
                    records.into_iter().for_each(|id| visit(name.clone(), record(id)));
                }
                Ok(())
            };
            each_row(store, &part.collection, path, &part.paths, note).await?;
        }
    }
    Ok(())
}

/// Those that may have a hold at `path`.
async fn each_row(
    store: &dyn Scan,
    collection: &str,
    path: &String,
    also_read: &[String],
    mut visit: impl AsyncFnMut(Document) -> StoreResult<()>,
) -> StoreResult<()> {
    let query = Query::all().and(path, Test::Exists).and(path, Test::Is(Kind::EmptyList).negated());
    let mut rows = store.scan(collection, query.reading(also_read.iter().chain([path]))).await?;
    while let Some(row) = rows.try_next().await? {
        visit(row).await?;
    }
    Ok(())
}

fn names(read: Result<Vec<String>, Unreadable>) -> impl Iterator<Item = String> {
    BTreeSet::from_iter(read.unwrap_or_else(|_| vec![UNREADABLE.to_owned()])).into_iter()
}

/// The records that `row` is a `part` of, at whatever depth.
async fn records_of<'a>(
    store: &dyn Scan,
    layout: &'a Layout,
    mut part: &'a Part,
    row: &Document,
) -> StoreResult<Vec<Id>> {
    let mut rows = vec![row.clone()];
    loop {
        let (link, owner) = (&part.link, part.owner.map(|number| &layout.parts[number]));
        let query =
            Query::by(&link.to, rows.iter().filter(|it| part.admits(it)).flat_map(|it| link.targets_of(it)));
        rows = store
            .find(&link.collection, &query.reading(owner.into_iter().flat_map(Part::owner_paths)))
            .await?;
        let Some(owner) = owner else { return Ok(rows.iter().map(Id::of).collect()) };
        part = owner;
    }
}
