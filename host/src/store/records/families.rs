//! Reading the families of some records, with a query for each kind of parent and none for each record.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bson::Document;

use super::parts;
use crate::base::Id;
use crate::policy::Vocabulary;
use crate::record::{Family, Layout, Parent};
use crate::store::{Equality, Query, Read, Scan, StoreResult};

/// Parents, under each value by which a record has named them.
type RowsByTarget = HashMap<Id, Vec<Arc<Document>>>;

/// For each of `documents`, its parents with the fields that any of `vocabularies` reads, and no parts.
pub async fn of_parents<'a>(
    reader: &dyn Read,
    layout: &Layout,
    vocabularies: &[&Vocabulary],
    documents: impl IntoIterator<Item = &'a Document> + Clone,
) -> StoreResult<Vec<Family>> {
    let mut rows = Vec::new();
    for parent in &layout.parents {
        let period = layout.dating.after.of_parent().filter(|it| it.parent == parent.name);
        let paths = (parent.holds.iter().chain([&parent.link.to]))
            .chain(parent.date.iter().flat_map(|date| date.paths()))
            .chain(period.into_iter().flat_map(|it| it.paths()))
            .chain(vocabularies.iter().flat_map(|it| it.paths_in(Some(&parent.name))));
        let targets = documents.clone().into_iter().flat_map(|it| parent.targets_in(it)).collect();
        rows.push(read(reader, parent, targets, Vec::from_iter(paths)).await?);
    }
    let family =
        |document| Family::under(&layout.parents, document, |number, target| rows[number].get(target));
    Ok(documents.into_iter().map(family).collect())
}

/// Like [`of_parents`], with what their parts come to, however many those are. It is not for a transaction.
pub async fn whole(
    store: &dyn Scan,
    layout: &Layout,
    vocabularies: &[&Vocabulary],
    documents: &[Document],
) -> StoreResult<Vec<Family>> {
    let mut families = of_parents(store, layout, vocabularies, documents).await?;
    let zone = vocabularies.last().map(|it| it.zone.clone()).unwrap_or(jiff::tz::TimeZone::UTC);
    let all = parts::summed_up(store, layout, &Vec::from_iter(documents), &zone).await?;
    families.iter_mut().zip(all).for_each(|(family, gathering)| family.parts = gathering.parts);
    Ok(families)
}

async fn read(
    reader: &dyn Read,
    parent: &Parent,
    targets: HashSet<Id>,
    paths: Vec<&String>,
) -> StoreResult<RowsByTarget> {
    let (link, mut by_value) = (&parent.link, HashMap::<_, Vec<_>>::new());
    let rows = reader.find(&link.collection, &Query::by(&link.to, &targets).reading_alike(paths)).await?;
    let with_values = |row: Document| match parent.is_dossier {
        true => (vec![Id::of(&row)], Arc::new(row)),
        false => (link.values_of(&row), Arc::new(row)),
    };
    let rows = Vec::from_iter(rows.into_iter().map(with_values));
    let values = rows.iter().flat_map(|(values, _)| values).chain(&targets).cloned();
    let equality = Equality::among(reader, &link.collection, values).await?;
    for (values, row) in &rows {
        values.iter().for_each(|value| by_value.entry(equality.common(value)).or_default().push(row.clone()));
    }
    let with_rows = |target: &Id| Some((target.clone(), by_value.get(equality.common(target))?.clone()));
    Ok(targets.iter().filter_map(with_rows).collect())
}
