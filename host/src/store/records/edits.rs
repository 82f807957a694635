//! Writing a redaction to a record's rows.

use std::collections::{BTreeMap, HashSet};

use crate::base::{Id, is_off};
use crate::record::Layout;
use crate::record::parts::Parts;
use crate::record::redaction::Redaction;
use crate::store::{Change, StoreResult, Transaction, Write};

/// Every row of each family is changed or fenced, so an edit or a hold that came after the read conflicts.
pub async fn write(
    tx: &dyn Transaction,
    layout: &Layout,
    records: &[(&Id, &Redaction, &Parts)],
) -> StoreResult<()> {
    let (mut changes, mut others) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, HashSet<_>>::new());
    for (id, redaction, parts) in records {
        others.entry(&layout.documents).or_default().insert(*id);
        parts.rows.iter().for_each(|row| _ = others.entry(&row.collection).or_default().insert(&row.id));
        for edit in redaction.own_edits(parts) {
            // The platform may be guarding its own writes with that count.
            let count = layout.lifecycle().filter(|_| edit.collection == layout.documents);
            let add = count.map(|it| (it.record_version.clone(), 1));
            let change = Change { set: edit.set.clone(), unset: edit.unset.clone(), add };
            changes.entry(&edit.collection).or_default().push((vec![edit.id.clone().into()], change));
            others.entry(&edit.collection).or_default().remove(&edit.id);
        }
    }
    for (collection, changes) in changes {
        tx.write(collection, Write::Update(changes)).await?;
    }
    for (collection, ids) in others.into_iter().filter(|_| !is_off("a redaction's fence")) {
        tx.write(collection, Write::Fence(ids.into_iter().map(Into::into).collect())).await?;
    }
    Ok(())
}
