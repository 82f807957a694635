//! Handing the log over to a new key. Each step is safe to repeat.

use std::path::Path;

use super::key::{self, Key};
use super::keyring::{self, Keyring};
use super::notary::{LogSettings, Notary, Occasion};
use super::published::broken;
use super::tree::{self, Head};
use super::{Author, Event, pages};
use crate::base::{Actor, Error, Result};
use crate::store::{Store, Write, atomically};

/// The new key replaces the config's file, unless it goes to `out`. Returns its public key.
pub async fn rotate(
    store: &dyn Store,
    actor: &Actor,
    settings: &LogSettings,
    out: Option<&Path>,
    is_lost: bool,
) -> Result<String> {
    let head = Head::read(store)
        .await?
        .ok_or_else(|| Error::input("the log has no key yet").hint("run `dispono init`"))?;
    let path = out.map_or_else(|| settings.key.with_added_extension("next"), Path::to_owned);
    let is_handed_over =
        Key::load(&path).is_ok_and(|new| new.public == head.key && !head.handovers.is_empty());
    if !is_handed_over {
        let old = if is_lost { None } else { Some(Notary::open(store, settings, Occasion::Work).await?) };
        let from = match &old {
            Some(notary) => notary.key.public.clone(),
            None => settings.published(Some(&head))?.public_key().await?.unwrap_or(head.key),
        };
        let new = Key::create(&path, key::origin_of(&from))?;
        if new.public == from || new.origin() != key::origin_of(&from) {
            return Err(Error::file(&path, "it holds a key already").hint("name a new file"));
        }
        hand_over(store, actor, &from, old.as_ref().map(|notary| &notary.key), &new).await?;
    }
    let with_new_key = LogSettings { key: path.clone(), ..settings.clone() };
    let notary = Notary::open(store, &with_new_key, Occasion::Work).await.map_err(Error::midway)?;
    notary.seal(store, &[]).await.map_err(Error::midway)?;
    if out.is_none() {
        std::fs::rename(&path, &settings.key).map_err(|cause| Error::file(&settings.key, cause).midway())?;
    }
    Ok(notary.key.public)
}

async fn hand_over(store: &dyn Store, actor: &Actor, from: &str, old: Option<&Key>, new: &Key) -> Result<()> {
    let (author, signers) = (Author::new(actor), Vec::from_iter(old.into_iter().chain([new])));
    let event =
        [Event::KeyRotated { from: from.to_owned(), to: new.public.clone(), was_lost: old.is_none() }];
    let handing = atomically(store, async |tx| {
        let Some(mut head) = Head::read(tx).await?.filter(|head| head.key == from) else {
            return Ok(Err(broken("its key is not the published one")));
        };
        let seal = Keyring::new(from, &head.handovers).open(&head.checkpoint);
        let seal = seal.map_err(|cause| broken(&format!("its checkpoint {cause}")));
        match seal.and_then(|seal| keyring::handover(from, &new.public, seal.size, &signers)) {
            Ok(note) => head.handovers.push(note),
            Err(cause) => return Ok(Err(cause)),
        }
        tx.write(tree::COLLECTION, Write::Put(vec![Head { key: new.public.clone(), ..head }.row()?])).await?;
        pages::append(tx, &author, store.now().await?, &event).await.map(|_| Ok(()))
    });
    handing.await?
}
