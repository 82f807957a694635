//! The hold register: the holds that are placed through Dispono, a row for each thing that one covers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use bson::{Bson, DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use crate::log::Actor;
use crate::policy::{Condition, Conditions, Reading, Vocabulary, sha256};
use crate::record::{Id, Layout, Moment, holds};
use crate::store::{Equality, FORMAT, Index, Query, Read, StoreError, StoreResult, check_format, from_row};

pub const HOLDS: &str = "dispono_holds";
/// The `on` of every condition, so that one query finds all that may concern a batch.
const CONDITION: &str = "condition";

pub fn indexes() -> [Index; 2] {
    [Index::on("dispono_on", "on"), Index::on("dispono_name", "name")]
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Record { collection: String, id: Bson },
    Dossier { collection: String, id: Bson },
    Where(Condition),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub name: String,
    pub scope: Scope,
    pub reason: String,
    pub by: Actor,
    pub at: DateTime,
}

impl Placement {
    pub fn key(&self) -> Bson {
        let covered = match &self.scope {
            Scope::Where(condition) => sha256(condition.text.as_bytes()).into(),
            other => other.on(),
        };
        doc! { "name": &self.name, "covers": covered }.into()
    }

    pub fn row(&self) -> StoreResult<Document> {
        let mut row = doc! { "_id": self.key(), "format": FORMAT, "on": self.scope.on() };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }

    pub fn parse(row: Document) -> StoreResult<Self> {
        check_format(HOLDS, &row)?;
        Ok(from_row(&row)?)
    }
}

impl Scope {
    fn on(&self) -> Bson {
        match self {
            Scope::Record { collection, id } | Scope::Dossier { collection, id } => {
                Id::new(id).key_in(collection)
            }
            Scope::Where(_) => CONDITION.into(),
        }
    }
}

/// Remembers the conditions that were last in force, which are costly to load.
#[derive(Default)]
pub struct Register(RefCell<Option<Arc<Conditions>>>);

/// The register's holds that may concern some documents.
pub struct InForce {
    names: HashMap<Id, Vec<String>>,
    pub conditions: Arc<Conditions>,
}

impl Register {
    pub async fn read<'a>(
        &self,
        reader: &dyn Read,
        layout: &Layout,
        vocabulary: &Vocabulary,
        documents: impl IntoIterator<Item = &'a Document>,
    ) -> StoreResult<InForce> {
        let documents = Vec::from_iter(documents);
        let places = documents.iter().flat_map(|document| places(layout, document));
        let holds = read_holds(reader, Query::by("on", places.chain([CONDITION.into()]))).await?;
        let mut in_force = self.among(holds, vocabulary)?;
        in_force.add_equal(reader, &layout.documents, documents.iter().map(|it| Id::of(it))).await?;
        if let Some(place) = &layout.dossiers {
            let ids = documents.iter().filter_map(|it| holds::dossier_id(layout, it).ok()?);
            in_force.add_equal(reader, &place.collection, ids).await?;
        }
        Ok(in_force)
    }

    pub fn among(
        &self,
        holds: impl IntoIterator<Item = (String, Scope)>,
        vocabulary: &Vocabulary,
    ) -> StoreResult<InForce> {
        let (mut names, mut given) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (name, scope) in holds {
            match scope {
                Scope::Where(condition) => given.push((name, condition)),
                _ => names.entry(Id::new(scope.on())).or_default().push(name),
            }
        }
        given.sort_by(|a, b| (&a.0, &a.1.text).cmp(&(&b.0, &b.1.text)));
        let conditions = match self.0.take().filter(|known| known.given == given) {
            Some(known) => known,
            None => Arc::new(
                Conditions::load(given, vocabulary)
                    .map_err(|cause| StoreError::Unavailable(cause.message))?,
            ),
        };
        self.0.replace(Some(conditions.clone()));
        Ok(InForce { names, conditions })
    }
}

async fn read_holds(reader: &dyn Read, query: Query) -> StoreResult<Vec<(String, Scope)>> {
    let rows = reader.find(HOLDS, &query).await?;
    let holds: StoreResult<_> =
        rows.into_iter().map(|row| Placement::parse(row).map(|it| (it.name, it.scope))).collect();
    // One that cannot be read could cover any record, so it stops the work.
    holds.map_err(|cause| StoreError::Unsuitable(format!("a hold in `{HOLDS}` cannot be read: {cause}")))
}

impl InForce {
    /// Adds the holds that name one of `ids` in another spelling, where `collection` takes that for the same id.
    async fn add_equal(
        &mut self,
        reader: &dyn Read,
        collection: &str,
        ids: impl Iterator<Item = Id>,
    ) -> StoreResult<()> {
        let Some(collation) = reader.collation(collection).await? else { return Ok(()) };
        let ids = Vec::from_iter(ids);
        let query = Query::by("on", ids.iter().map(|id| id.key_in(collection))).compared_by(Some(collation));
        let named = |(name, scope)| match scope {
            Scope::Record { collection: own, id } | Scope::Dossier { collection: own, id } => {
                (own == collection).then(|| (name, Id::new(id)))
            }
            Scope::Where(_) => None,
        };
        let holds = Vec::from_iter(read_holds(reader, query).await?.into_iter().filter_map(named));
        if holds.is_empty() {
            return Ok(());
        }
        let equality =
            Equality::among(reader, collection, ids.iter().chain(holds.iter().map(|it| &it.1)).cloned())
                .await?;
        for id in &ids {
            for (name, _) in
                holds.iter().filter(|(_, held)| held != id && equality.common(held) == equality.common(id))
            {
                self.names.entry(Id::new(id.key_in(collection))).or_default().push(name.clone());
            }
        }
        Ok(())
    }

    pub fn names(&self, layout: &Layout, id: &Id) -> bool {
        self.names.contains_key(&Id::new(id.key_in(&layout.documents)))
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.conditions.given.is_empty()
    }

    /// Those that name the document, or its dossier.
    pub fn naming(&self, layout: &Layout, document: &Document) -> Vec<String> {
        if self.names.is_empty() {
            return Vec::new();
        }
        places(layout, document)
            .filter_map(|place| self.names.get(&Id::new(place)))
            .flatten()
            .cloned()
            .collect()
    }

    /// Each document as the bundle reads it, with every hold on it.
    pub fn readings(
        &self,
        layout: &Layout,
        vocabulary: &Vocabulary,
        documents: &[Document],
        dossiers: &holds::DossiersById,
        now: Moment,
    ) -> Vec<Reading> {
        let read = |document| {
            let mut reading = vocabulary.read(document, layout, dossiers);
            reading.add_holds(self.naming(layout, document));
            reading
        };
        let mut readings: Vec<Reading> = documents.iter().map(read).collect();
        self.conditions.apply(&mut readings, now);
        readings
    }
}

fn places(layout: &Layout, document: &Document) -> impl Iterator<Item = Bson> {
    let dossier = layout.dossiers.as_ref().zip(holds::dossier_id(layout, document).ok().flatten());
    let dossier = dossier.map(|(place, id)| id.key_in(&place.collection));
    [Id::of(document).key_in(&layout.documents)].into_iter().chain(dossier)
}
