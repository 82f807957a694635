//! Holds and marks rest on where a layout says that things are. So a config that forgets one of those
//! places is refused until a person accepts that.

use std::collections::BTreeSet;

use bson::doc;
use serde::{Deserialize, Serialize};

use super::Job;
use super::record::Stage;
use super::setup::{self, META, STORE_ROW};
use crate::error::{Error, Result, quoted};
use crate::log::{Author, Event, pages};
use crate::record::Layout;
use crate::store::{Change, Query, StoreResult, Transaction, Write, atomically};

pub const FIELD: &str = "collections";

/// One collection, as the store remembers it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Governed {
    name: String,
    dispositions: String,
    /// Those by which a mark is undone or seen through.
    structure: BTreeSet<String>,
    /// Those of holds, of content, and of the facts that a hold's condition can read.
    places: BTreeSet<String>,
}

impl Governed {
    pub fn of(layout: &Layout) -> Self {
        let named = |(what, place): (&str, &String)| format!("{what} = {place}");
        let kind = if layout.lifecycle.is_some() { "default" } else { "flat" }.to_owned();
        let mut structure = vec![("layout", &kind), ("dispositions", &layout.dispositions)];
        if let Some(it) = &layout.lifecycle {
            structure.push(("lifecycle.state", &it.state));
            structure.extend(it.pointers.iter().map(|path| ("lifecycle.pointers", path)));
        }
        if let Some(it) = &layout.versions {
            structure.extend([("versions", &it.collection), ("versions.document", &it.document)]);
            structure.extend([("versions.key", &it.key), ("versions.rendition_keys", &it.rendition_keys)]);
        }
        if let Some(it) = &layout.objects {
            structure.extend([
                ("objects", &it.collection),
                ("objects.key", &it.key),
                ("objects.refs", &it.refs),
            ]);
        }
        let no_class = "(the collection's name)".to_owned();
        let mut places = vec![("class", layout.class.as_ref().unwrap_or(&no_class))];
        places.extend(layout.holds.iter().map(|path| ("holds", path)));
        places.extend(layout.keys.iter().map(|path| ("keys", path)));
        for (what, path) in [
            ("action", &layout.action),
            ("schedule", &layout.schedule),
            ("created", &layout.created),
            ("events", &layout.events),
            ("tenant", &layout.tenant),
        ] {
            places.extend(path.iter().map(|path| (what, path)));
        }
        if let Some(it) = &layout.dossiers {
            places.extend([
                ("dossiers", &it.collection),
                ("dossiers.reference", &it.reference),
                ("dossiers.holds", &it.holds),
            ]);
        }
        let [structure, places] = [structure, places].map(|all| all.into_iter().map(named).collect());
        Self { name: layout.documents.clone(), dispositions: layout.dispositions.clone(), structure, places }
    }

    fn lost_in(&self, today: &[Self]) -> Option<String> {
        let Some(new) = today.iter().find(|it| it.name == self.name) else {
            return Some(format!("`{}` is no longer governed", self.name));
        };
        let lost = Vec::from_iter(
            self.structure.difference(&new.structure).chain(self.places.difference(&new.places)),
        );
        (!lost.is_empty()).then(|| format!("the mapping of `{}` no longer has {}", self.name, quoted(lost)))
    }
}

pub fn governed(job: &Job) -> Vec<Governed> {
    job.layouts.iter().map(Governed::of).collect()
}

/// What the config has lost since it was last accepted, in words.
pub async fn losses(job: &Job) -> Result<Option<String>> {
    let (earlier, today) = (earlier(job).await?, governed(job));
    let lost = Vec::from_iter(earlier.iter().filter_map(|it| it.lost_in(&today)));
    Ok((!lost.is_empty()).then(|| lost.join("; ")))
}

pub async fn require_no_loss(job: &Job) -> Result<()> {
    losses(job).await?.map_or(Ok(()), |lost| {
        Err(Error::input(lost).hint(
            "holds and shared content there would no longer be seen. Correct `[collections]` or, if that is meant, \
             stop the job and run `dispono init --remap`",
        ))
    })
}

/// Fails while records are on their way that only the earlier mapping could see through.
pub async fn require_none_under_way(job: &Job) -> Result<()> {
    let today = governed(job);
    for old in earlier(job).await? {
        let marks = Query::by("stage", [Stage::Marked, Stage::Claimed]).and_by("collection", [&old.name]);
        if !today.iter().any(|new| new.name == old.name && new.structure == old.structure)
            && !job.store.find(&old.dispositions, &marks.ids_only().at_most(1)).await?.is_empty()
        {
            return Err(Error::input(format!("`{}` has records that are marked or claimed", old.name))
                .hint("see them through or restore them with the earlier config, and then change it"));
        }
    }
    Ok(())
}

/// Remembers today's mappings, so that what they add cannot be lost unseen either.
pub async fn note(job: &Job) -> Result<()> {
    let earlier = earlier(job).await?;
    if earlier.is_empty() || earlier == governed(job) {
        return Ok(());
    }
    let (author, now) = (Author::on(&*job.store).await?, job.store.now().await?);
    let accepted = losses(job).await?.map(|lost| Event::Remapped { lost });
    let change = Change { set: doc! { FIELD: stored(job)? }, ..Change::default() };
    let write = async |tx: &dyn Transaction| {
        tx.write(META, Write::Update(vec![(vec![STORE_ROW.into()], change.clone())])).await?;
        pages::append(tx, &author, now, accepted.as_slice()).await.map(drop)
    };
    Ok(atomically(&*job.store, write).await?)
}

pub fn stored(job: &Job) -> StoreResult<bson::Bson> {
    Ok(bson::serialize_to_bson(&governed(job))?)
}

async fn earlier(job: &Job) -> Result<Vec<Governed>> {
    Ok(setup::read_identity(&*job.store).await?.map(|it| it.collections).unwrap_or_default())
}
