//! Placing and releasing the register's holds. Neither needs a bundle that loads.

use std::collections::BTreeSet;

use crate::base::{Error, Result, did_you_mean};
use crate::ledger::holds::{self, HoldScope, Placement};
use crate::ledger::{fences, identity};
use crate::log::{Author, Covered, Event, HoldChange, Subject, pages};
use crate::store::{Scan, Store, Transaction, atomically};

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
    scopes: &[HoldScope],
    reason: &str,
) -> Result<()> {
    identity::upgrade(store).await?;
    let placing = fences::ahead_of_all_batches(store, async |tx| {
        let at = store.now().await?;
        let placement = |scope: &HoldScope| {
            let (name, reason, by) = (name.to_owned(), reason.to_owned(), author.actor.clone());
            Placement { name, scope: scope.clone(), reason, by, at: at.into() }
        };
        let placements: Vec<Placement> = scopes.iter().map(placement).collect();
        holds::add(tx, &placements).await?;
        let events: Vec<Event> = placements.iter().map(placed).collect();
        pages::append(tx, author, at, &events).await.map(drop)
    });
    Ok(placing.await?)
}

/// Returns whether there was such a hold. A large one ends in several transactions.
pub async fn release(store: &dyn Store, author: &Author, name: &str, reason: &str) -> Result<bool> {
    identity::require(store).await?;
    let release_some = async |tx: &dyn Transaction| {
        let released = |scope: &HoldScope| Event::HoldReleased(change(name, scope, reason));
        let events = Vec::from_iter(holds::remove_some(tx, name).await?.iter().map(released));
        pages::append(tx, author, store.now().await?, &events).await.map(|_| !events.is_empty())
    };
    let was_in_force = atomically(store, release_some).await?;
    let in_part =
        |cause| Error::from(cause).midway().hint("a part of the hold may be left: give this command again");
    while was_in_force && atomically(store, release_some).await.map_err(in_part)? {}
    Ok(was_in_force)
}

pub async fn unknown(store: &dyn Scan, name: &str) -> Result<Error> {
    let placements = holds::all(store).await?;
    let names: BTreeSet<&str> = placements.iter().map(|placement| placement.name.as_str()).collect();
    let hint = match names.is_empty() {
        true => "`dispono hold list` shows the holds in force".to_owned(),
        false => did_you_mean(name, &Vec::from_iter(names)),
    };
    Ok(Error::input(format!("there is no hold `{name}`")).hint(hint))
}

pub fn placed(placement: &Placement) -> Event {
    Event::HoldPlaced(change(&placement.name, &placement.scope, &placement.reason))
}

fn covered(scope: &HoldScope) -> Covered {
    match scope {
        HoldScope::Record { collection, id } => {
            Covered::Record(Subject { collection: collection.clone(), id: id.clone() })
        }
        HoldScope::Dossier { id, .. } => Covered::Dossier { dossier: id.clone() },
        HoldScope::Parent { collection, id } => {
            Covered::Parent { parent: id.clone(), parent_collection: collection.clone() }
        }
        HoldScope::Where(condition) => Covered::Matches { r#where: condition.text.clone() },
    }
}

fn change(name: &str, scope: &HoldScope, reason: &str) -> HoldChange {
    HoldChange { hold: name.to_owned(), covered: covered(scope), reason: reason.to_owned() }
}
