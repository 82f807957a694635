//! Placing and releasing the register's holds. Neither needs a bundle that loads.

use std::collections::{BTreeSet, HashSet};

use futures_util::TryStreamExt;

use crate::disposition::register::{HOLDS, Placement, Scope};
use crate::disposition::{fence, setup};
use crate::error::{Error, Result, did_you_mean};
use crate::log::{Author, Covered, Event, HoldChange, Subject, pages};
use crate::record::Id;
use crate::store::{Query, Read, Store, StoreResult, Write, atomically};

const MAX_NAME_CHARS: usize = 200;

pub fn name(text: &str) -> Result<String> {
    match text.trim().chars().count() {
        1..=MAX_NAME_CHARS => Ok(text.trim().to_owned()),
        _ => Err(Error::input(format!("a hold's name has from 1 to {MAX_NAME_CHARS} characters"))),
    }
}

/// Once this returns, no batch marks or claims what `scopes` cover. What the hold covers already stays as
/// it was placed, and only the log has the new reason.
pub async fn place(
    store: &dyn Store,
    author: &Author,
    name: &str,
    scopes: &[Scope],
    reason: &str,
) -> Result<()> {
    setup::upgrade(store).await?;
    let placing = fence::ahead_of_all_batches(store, async |tx| {
        let at = store.now().await?;
        let placement = |scope: &Scope| {
            let (name, reason, by) = (name.to_owned(), reason.to_owned(), author.actor.clone());
            Placement { name, scope: scope.clone(), reason, by, at: at.into() }
        };
        let placements: Vec<Placement> = scopes.iter().map(placement).collect();
        let earlier = read(tx, &Query::by_id(placements.iter().map(Placement::key))).await?;
        let mut known: HashSet<Id> = earlier.iter().map(identity).collect();
        let new: Vec<&Placement> = placements.iter().filter(|it| known.insert(identity(it))).collect();
        tx.write(HOLDS, Write::Put(new.iter().map(|it| it.row()).collect::<StoreResult<_>>()?)).await?;
        let events: Vec<Event> = placements.iter().map(placed).collect();
        pages::append(tx, author, at, &events).await.map(drop)
    });
    Ok(placing.await?)
}

/// Returns what the hold covered.
pub async fn release(store: &dyn Store, author: &Author, name: &str, reason: &str) -> Result<Vec<Placement>> {
    setup::identity(store).await?;
    let released = atomically(store, async |tx| {
        let placements = named(tx, name).await?;
        tx.write(HOLDS, Write::Delete(placements.iter().map(Placement::key).collect())).await?;
        let events: Vec<Event> =
            placements.iter().map(|it| Event::HoldReleased(change(it, reason))).collect();
        pages::append(tx, author, store.now().await?, &events).await?;
        Ok(placements)
    });
    Ok(released.await?)
}

/// Oldest first.
pub async fn named(reader: &dyn Read, name: &str) -> StoreResult<Vec<Placement>> {
    let mut placements = read(reader, &Query::by("name", [name])).await?;
    placements.sort_by_key(|placement| placement.at);
    Ok(placements)
}

/// By name, then oldest first.
pub async fn all(store: &dyn Store) -> StoreResult<Vec<Placement>> {
    let rows = store.scan(HOLDS, Query::all()).await?;
    let mut placements: Vec<Placement> =
        rows.and_then(async |row| Placement::parse(row)).try_collect().await?;
    placements.sort_by(|a, b| (&a.name, a.at).cmp(&(&b.name, b.at)));
    Ok(placements)
}

pub async fn unknown(store: &dyn Store, name: &str) -> Result<Error> {
    let placements = all(store).await?;
    let names: BTreeSet<&str> = placements.iter().map(|placement| placement.name.as_str()).collect();
    let hint = match names.is_empty() {
        true => "`dispono hold list` shows the holds in force".to_owned(),
        false => did_you_mean(name, &Vec::from_iter(names)),
    };
    Ok(Error::input(format!("there is no hold `{name}`")).hint(hint))
}

pub fn placed(placement: &Placement) -> Event {
    Event::HoldPlaced(change(placement, &placement.reason))
}

fn covered(scope: &Scope) -> Covered {
    match scope {
        Scope::Record { collection, id } => {
            Covered::Record(Subject { collection: collection.clone(), id: Id::new(id) })
        }
        Scope::Dossier { id, .. } => Covered::Dossier { dossier: Id::new(id) },
        Scope::Where(condition) => Covered::Matches { r#where: condition.text.clone() },
    }
}

async fn read(reader: &dyn Read, query: &Query) -> StoreResult<Vec<Placement>> {
    reader.find(HOLDS, query).await?.into_iter().map(Placement::parse).collect()
}

/// The same condition over other fields is placed anew, which is how it comes to fit the bundle again.
fn identity(placement: &Placement) -> Id {
    let fields = if let Scope::Where(condition) = &placement.scope { &condition.fields[..] } else { &[] };
    Id::new(bson::doc! { "key": placement.key(), "fields": fields })
}

fn change(placement: &Placement, reason: &str) -> HoldChange {
    HoldChange { hold: placement.name.clone(), covered: covered(&placement.scope), reason: reason.to_owned() }
}
