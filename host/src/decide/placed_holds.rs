//! The holds that were placed through Dispono, as they bear on some documents.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::base::{Id, Moment, is_off};
use crate::ledger;
use crate::ledger::holds::{HoldScope, InForce};
use crate::policy::{Conditions, Reading, Vocabulary};
use crate::record::{Document, Family, Layout};
use crate::store::{Equality, Read, StoreError, StoreResult, collation_of};
use crate::work::View;

pub struct PlacedHolds {
    /// By collection and id, the names of the holds on a record or a parent.
    names: HashMap<String, HashMap<Id, Vec<String>>>,
    pub conditions: Arc<Conditions>,
}

type LastConditions = RefCell<Option<Arc<Conditions>>>;

impl PlacedHolds {
    pub async fn on(view: View<'_>, documents: &[Document], families: &[Family]) -> StoreResult<Self> {
        let named = Vec::from_iter(
            documents.iter().zip(families).flat_map(|(it, family)| places(view.layout, it, family)),
        );
        Self::read(view.reader, &named, &view.job.bundle.vocabulary, &view.conditions).await
    }

    /// The conditions, and the holds on `places`, each of which is a collection and an id.
    pub async fn read(
        reader: &dyn Read,
        places: &[(&str, Id)],
        vocabulary: &Vocabulary,
        last: &LastConditions,
    ) -> StoreResult<Self> {
        let placements = ledger::holds::concerning(reader, places).await?;
        let mut placed = Self::among(placements.into_iter().map(|it| (it.name, it.scope)), vocabulary, last)?;
        for collection in BTreeSet::from_iter(places.iter().map(|it| it.0)) {
            let ids = places.iter().filter(|it| it.0 == collection).map(|it| &it.1);
            placed.add_equal(reader, collection, ids).await?;
        }
        Ok(placed)
    }

    pub fn among(
        holds: impl Iterator<Item = (String, HoldScope)>,
        vocabulary: &Vocabulary,
        last: &LastConditions,
    ) -> StoreResult<Self> {
        let (mut names, mut given) = (HashMap::<_, HashMap<_, Vec<_>>>::new(), Vec::new());
        for (name, scope) in holds {
            match scope {
                HoldScope::Where(condition) => given.push((name, condition)),
                HoldScope::Record { collection, id }
                | HoldScope::Dossier { collection, id }
                | HoldScope::Parent { collection, id } => {
                    names.entry(collection).or_default().entry(id).or_default().push(name);
                }
            }
        }
        given.sort_by(|a, b| (&a.0, &a.1.text).cmp(&(&b.0, &b.1.text)));
        let conditions = match last.take().filter(|known| known.given == given) {
            Some(known) => known,
            None => Arc::new(Conditions::load(given, vocabulary).map_err(StoreError::outage)?),
        };
        last.replace(Some(conditions.clone()));
        Ok(Self { names, conditions })
    }

    /// Adds the holds that name one of `ids` in another spelling, where `collection` takes that for the same id.
    async fn add_equal(
        &mut self,
        reader: &dyn Read,
        collection: &str,
        ids: impl Iterator<Item = &Id>,
    ) -> StoreResult<()> {
        let Some(collation) = collation_of(reader, collection).await? else { return Ok(()) };
        let ids = Vec::from_iter(ids.cloned());
        let named = |placement: InForce| {
            placement
                .scope
                .row()
                .filter(|it| it.0 == collection)
                .map(|(_, id)| (placement.name.clone(), id.clone()))
        };
        let holds = Vec::from_iter(
            ledger::holds::naming_equal(reader, collection, &ids, collation)
                .await?
                .into_iter()
                .filter_map(named),
        );
        if holds.is_empty() || is_off("a hold on an equal id") {
            return Ok(());
        }
        let equality =
            Equality::among(reader, collection, ids.iter().chain(holds.iter().map(|it| &it.1)).cloned())
                .await?;
        for id in &ids {
            for (name, _) in
                holds.iter().filter(|(_, held)| held != id && equality.common(held) == equality.common(id))
            {
                self.names
                    .entry(collection.into())
                    .or_default()
                    .entry(id.clone())
                    .or_default()
                    .push(name.clone());
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.conditions.given.is_empty()
    }

    /// The names of the holds on one record or parent.
    pub fn at(&self, collection: &str, id: &Id) -> &[String] {
        self.names.get(collection).and_then(|ids| ids.get(id)).map_or(&[], Vec::as_slice)
    }

    /// Those that name the document, or one of its parents.
    pub fn naming(&self, layout: &Layout, document: &Document, family: &Family) -> Vec<String> {
        if self.names.is_empty() || is_off("holds in the register") {
            return Vec::new();
        }
        places(layout, document, family)
            .into_iter()
            .flat_map(|(collection, id)| self.at(collection, &id))
            .cloned()
            .collect()
    }

    /// Each document as the bundle reads it, with every hold on it.
    pub fn readings(
        &self,
        layout: &Layout,
        vocabulary: &Vocabulary,
        documents: &[Document],
        families: &[Family],
        now: Moment,
    ) -> Vec<Reading> {
        let read = |(document, family)| {
            let mut reading = vocabulary.read(document, layout, family);
            reading.add_holds(self.naming(layout, document, family));
            reading
        };
        let mut readings: Vec<Reading> = documents.iter().zip(families).map(read).collect();
        if !is_off("holds by condition") {
            self.conditions.apply(&mut readings, now);
        }
        readings
    }
}

/// What a hold could name to cover `document`: itself, and its parents, even those that are not there.
pub fn places<'a>(layout: &'a Layout, document: &Document, family: &'a Family) -> Vec<(&'a str, Id)> {
    let mut places = vec![(layout.documents.as_str(), Id::of(document))];
    for parent in layout.parents.iter().filter(|it| it.link.to == "_id") {
        places.extend(parent.targets_in(document).into_iter().map(|id| (parent.collection().as_str(), id)));
    }
    let others = Vec::from_iter(family.parent_ids().filter(|it| !places.contains(it)));
    [places, others].concat()
}
