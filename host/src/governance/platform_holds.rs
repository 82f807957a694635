//! Finding the holds that the platform wrote. No index has them, so this reads whole collections.

use futures_util::TryStreamExt;

use crate::base::Id;
use crate::ledger::holds::HoldScope;
use crate::record::{Layout, holds};
use crate::store::{Kind, Query, Scan, StoreResult, Test};

/// Stands for a value that keeps its record, and is no list of holds.
const UNREADABLE: &str = "(unreadable)";

/// Gives `visit` each hold's name with a record or a dossier that has it.
pub async fn each(
    store: &dyn Scan,
    layouts: &[Layout],
    mut visit: impl FnMut(String, HoldScope),
) -> StoreResult<()> {
    for layout in layouts {
        let documents = layout.holds.iter().map(|path| (&layout.documents, path));
        let dossiers = layout
            .dossiers
            .iter()
            .flat_map(|place| holds::paths_in_dossiers(layout, place).map(|path| (&place.collection, path)));
        for (collection, path) in documents.chain(dossiers) {
            let query = Query::all().and(path, Test::Exists).and(path, Test::Is(Kind::EmptyList).negated());
            let mut rows = store.scan(collection, query.reading([path])).await?;
            while let Some(row) = rows.try_next().await? {
                let mut names =
                    holds::named_at(layout, &row, path).unwrap_or_else(|_| vec![UNREADABLE.to_owned()]);
                names.sort();
                names.dedup();
                let scope = match (collection.clone(), Id::of(&row)) {
                    (collection, id) if collection == layout.documents => {
                        HoldScope::Record { collection, id }
                    }
                    (collection, id) => HoldScope::Dossier { collection, id },
                };
                names.into_iter().for_each(|name| visit(name, scope.clone()));
            }
        }
    }
    Ok(())
}
