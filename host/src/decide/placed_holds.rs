//! The holds that were placed through Dispono, as they bear on some documents.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::base::{Id, Moment, is_off};
use crate::ledger;
use crate::ledger::holds::{HoldScope, InForce};
use crate::policy::{Conditions, Reading, Vocabulary};
use crate::record::holds::{self, DossiersById};
use crate::record::{Document, Layout};
use crate::store::{Equality, Read, StoreError, StoreResult, collation_of};
use crate::work::View;

pub struct PlacedHolds {
    /// By collection and id, the names of the holds on a record or a dossier.
    names: HashMap<String, HashMap<Id, Vec<String>>>,
    pub conditions: Arc<Conditions>,
}

type LastConditions = RefCell<Option<Arc<Conditions>>>;

impl PlacedHolds {
    pub async fn on(view: View<'_>, documents: &[&Document]) -> StoreResult<Self> {
        let named = Vec::from_iter(documents.iter().flat_map(|document| places(view.layout, document)));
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
                HoldScope::Record { collection, id } | HoldScope::Dossier { collection, id } => {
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
        let named = |placement: InForce| match placement.scope {
            HoldScope::Record { collection: own, id } | HoldScope::Dossier { collection: own, id } => {
                (own == collection).then_some((placement.name, id))
            }
            HoldScope::Where(_) => None,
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

    /// The names of the holds on one record or dossier.
    pub fn at(&self, collection: &str, id: &Id) -> &[String] {
        self.names.get(collection).and_then(|ids| ids.get(id)).map_or(&[], Vec::as_slice)
    }

    /// Those that name the document, or its dossier.
    pub fn naming(&self, layout: &Layout, document: &Document) -> Vec<String> {
        if self.names.is_empty() || is_off("holds in the register") {
            return Vec::new();
        }
        places(layout, document).flat_map(|(collection, id)| self.at(collection, &id)).cloned().collect()
    }

    /// Each document as the bundle reads it, with every hold on it.
    pub fn readings(
        &self,
        layout: &Layout,
        vocabulary: &Vocabulary,
        documents: &[Document],
        dossiers: &DossiersById,
        now: Moment,
    ) -> Vec<Reading> {
        let read = |document| {
            let mut reading = vocabulary.read(document, layout, dossiers);
            reading.add_holds(self.naming(layout, document));
            reading
        };
        let mut readings: Vec<Reading> = documents.iter().map(read).collect();
        if !is_off("holds by condition") {
            self.conditions.apply(&mut readings, now);
        }
        readings
    }
}

/// What a hold could name to cover `document`: itself, and its dossier.
pub fn places<'a>(layout: &'a Layout, document: &Document) -> impl Iterator<Item = (&'a str, Id)> + use<'a> {
    let dossier = layout.dossiers.as_ref().zip(holds::dossier_id(layout, document).ok().flatten());
    [(layout.documents.as_str(), Id::of(document))]
        .into_iter()
        .chain(dossier.map(|(place, id)| (place.collection.as_str(), id)))
}
