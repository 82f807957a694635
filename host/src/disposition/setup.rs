//! Making a store ready for runs, and checking that it is.

use bson::doc;
use bson::oid::ObjectId;

use super::remap::{self, Governed};
use super::{Job, Pairing, approval, pairing, register, schema, tombstone, transfer};
use crate::error::{Error, Result, quoted};
use crate::log::notary::{Notary, Occasion};
use crate::log::{Author, Event, bundles, pages};
use crate::record::Layout;
pub use crate::store::META;
use crate::store::{
    Change, Query, Read, Store, StoreError, StoreResult, Transaction, Write, atomically, format_up_to,
};

pub const STORE_ROW: &str = "store";

/// That of the store's own row. From 2 on there can be holds, rejections and seals that a release which
/// knows only 1 would not see, so such a release must refuse the store.
const STORE_FORMAT: i64 = 2;

pub struct Identity {
    pub id: String,
    pub paired: bool,
    /// False where the pairing was made by a release that let absent keys and GridFS namesakes pass.
    pub is_strict: bool,
    format: i64,
    pub(super) collections: Vec<Governed>,
}

/// What [`Job::examine`] found, without writing anything.
pub struct Examined {
    earlier_id: Option<String>,
    id: String,
    pub pairing: Pairing,
    /// The store is paired, but not with this location.
    pub has_moved: bool,
}

impl Job {
    pub async fn examine(&self) -> Result<Examined> {
        loop {
            let identity = read_identity(&*self.store).await?;
            let examined = self.examine_as(identity.as_ref()).await;
            // The marker of an `init` that came in between would have looked like another store's.
            if stored_id(&*self.store).await? == identity.map(|it| it.id) {
                return examined;
            }
        }
    }

    async fn examine_as(&self, identity: Option<&Identity>) -> Result<Examined> {
        let has_moved = match identity {
            Some(identity) => identity.paired && !pairing::has_own_marker(self, &identity.id).await?,
            None => false,
        };
        let earlier_id = identity.map(|it| it.id.clone());
        // With a new id, the marker in the old location no longer counts.
        let id = earlier_id.clone().filter(|_| !has_moved).unwrap_or_else(|| ObjectId::new().to_hex());
        Ok(Examined { pairing: pairing::examine(self, &id).await?, earlier_id, id, has_moved })
    }

    /// Safe to repeat. Where another `init` has been first, `examined` is brought up to date.
    pub async fn set_up(&self, examined: &mut Examined, guard: bool) -> Result<()> {
        schema::create(&*self.store, schema::of_job(self).await?).await?;
        if let Some(archive) = &self.archive {
            transfer::prepare(&**archive).await?;
        }
        for place in self.layouts.iter().filter(|_| guard).flat_map(|layout| &layout.objects) {
            self.store.enforce(&place.collection, tombstone::guard(place)).await?;
        }
        remap::note(self).await?;
        while !self.store_identity(examined).await? {
            *examined = self.examine().await?;
        }
        upgrade(&*self.store).await?;
        bundles::keep(&*self.store, &self.bundle).await?;
        Notary::open(&*self.store, &self.log, Occasion::Init).await?.seal(&*self.store, &[]).await?;
        if examined.pairing == Pairing::Paired {
            pairing::pair(self, &examined.id).await?;
        }
        Ok(())
    }

    /// Returns whether the store was still as it had been examined.
    async fn store_identity(&self, examined: &Examined) -> Result<bool> {
        let (author, now) = (Author::on(&*self.store).await?, self.store.now().await?);
        let moved = examined.has_moved.then(|| Event::ContentMoved { location: self.content.location() });
        let row = doc! { "_id": STORE_ROW, "format": STORE_FORMAT, "id": &examined.id, "paired": false, remap::FIELD: remap::stored(self)? };
        let write = async |tx: &dyn Transaction| {
            if stored_id(tx).await? != examined.earlier_id {
                return Ok(false);
            }
            if examined.earlier_id.as_ref() != Some(&examined.id) {
                tx.write(META, Write::Put(vec![row.clone()])).await?;
            }
            pages::append(tx, &author, now, moved.as_slice()).await.map(|_| true)
        };
        Ok(atomically(&*self.store, write).await?)
    }

    /// A TTL index deletes on a date alone, behind the back of every hold.
    pub async fn set_up_findings(&self) -> Result<Vec<Event>> {
        let governed = self.layouts.iter().flat_map(Layout::collections).map(String::as_str);
        let mut findings = self.unwritable().await?;
        let lost = remap::losses(self).await?;
        findings
            .extend(lost.map(|lost| Event::finding("remapped", None, format!("A run would stop: {lost}"))));
        let content = self.content.collections();
        let own = [pages::COLLECTION, register::HOLDS, approval::REVIEWS];
        for collection in governed.chain(content.iter().map(|(name, _)| name.as_str())).chain(own) {
            let expiring = self.store.describe(collection).await?.unwrap_or_default().expiring;
            if !expiring.is_empty() {
                let indexes = quoted(&expiring);
                let reason = format!(
                    "The TTL index {indexes} on `{collection}` deletes whatever the holds say: drop it"
                );
                findings.push(Event::finding("ttl_index", None, reason));
            }
        }
        Ok(findings)
    }
}

/// Before a run, a hold or an answer.
pub async fn upgrade(store: &dyn Store) -> Result<()> {
    if identity(store).await?.format < STORE_FORMAT {
        schema::create(store, schema::since_format_2()).await?;
        pages::adopt_the_unsealed(store).await?;
        let change = Change { set: doc! { "format": STORE_FORMAT }, ..Change::default() };
        let update = || Write::Update(vec![(vec![STORE_ROW.into()], change.clone())]);
        atomically(store, async |tx| tx.write(META, update()).await).await?;
    }
    Ok(())
}

/// A misspelt database would otherwise look like one with nothing due.
pub async fn require_collections(store: &dyn Store, name: &str, layouts: &[Layout]) -> Result<()> {
    for collection in layouts.iter().map(|layout| &layout.documents) {
        let constraints = store.describe(collection).await?;
        if let Some(kind) = constraints.as_ref().and_then(|it| it.unfit) {
            return Err(Error::input(format!(
                "`{collection}` is {kind}, from which no transaction can delete"
            )));
        }
        if constraints.is_none() {
            return Err(Error::input(format!("the database `{name}` has no collection `{collection}`")).hint(format!(
                "check `database` under `[store]`, or fill an embedded store with `dispono load {collection} FILE`"
            )));
        }
    }
    Ok(())
}

pub async fn identity(store: &dyn Store) -> Result<Identity> {
    read_identity(store)
        .await?
        .ok_or_else(|| Error::input("the store is not set up").hint("run `dispono init` first"))
}

async fn stored_id(reader: &dyn Read) -> StoreResult<Option<String>> {
    let row = reader.find(META, &Query::by_id([STORE_ROW])).await?.pop();
    Ok(row.map(|row| row.get_str("id").map(String::from)).transpose()?)
}

pub(super) async fn read_identity(store: &dyn Store) -> Result<Option<Identity>> {
    let Some(row) = store.find(META, &Query::by_id([STORE_ROW])).await?.pop() else { return Ok(None) };
    let format = format_up_to(STORE_FORMAT, META, &row)?;
    let id =
        row.get_str("id").map_err(|_| Error::input(format!("the store's id is missing from `{META}`")))?;
    let collections = match row.get(remap::FIELD) {
        Some(stored) => bson::deserialize_from_bson(stored.clone()).map_err(StoreError::from)?,
        None => vec![Governed::of(&Layout::standard(None, &[]))],
    };
    Ok(Some(Identity {
        id: id.to_owned(),
        paired: row.get_bool("paired").unwrap_or(true),
        is_strict: row.get_bool("strict").unwrap_or(false),
        format,
        collections,
    }))
}
