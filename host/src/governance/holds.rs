//! Placing and releasing the register's holds. Neither needs a bundle that loads.

use std::collections::{BTreeSet, HashMap};

use super::hold_targets::{self, Kind, Target};
use crate::base::{Error, Id, Result, did_you_mean};
use crate::ledger::holds::{self, HoldScope, Placement, ROWS_AT_ONCE};
use crate::ledger::{fences, identity};
use crate::log::{Author, Covered, Event, HoldChange, Subject, pages};
use crate::record::Layout;
use crate::store::{Scan, Store, Transaction, atomically};

const MAX_NAME_CHARS: usize = 200;
/// What one transaction can write in its minute.
const MOST_PLACED_AT_ONCE: usize = 20_000;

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
    for scopes in scopes.chunks(MOST_PLACED_AT_ONCE) {
        place_some(store, author, name, scopes, reason).await?;
    }
    Ok(())
}

async fn place_some(
    store: &dyn Store,
    author: &Author,
    name: &str,
    scopes: &[HoldScope],
    reason: &str,
) -> Result<()> {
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

/// Ends the hold, or `only` a part of it. Returns whether there was any. A large one ends in several transactions.
pub async fn release(
    store: &dyn Store,
    author: &Author,
    name: &str,
    only: Option<&[HoldScope]>,
    reason: &str,
) -> Result<bool> {
    identity::require(store).await?;
    let (mut parts, mut any) = (only.map(|scopes| scopes.chunks(ROWS_AT_ONCE)), false);
    loop {
        let part = parts.as_mut().map(|parts| parts.next().unwrap_or_default());
        let release_some = async |tx: &dyn Transaction| {
            let released = |scope: &HoldScope| Event::HoldReleased(change(name, scope, reason));
            let events = Vec::from_iter(holds::remove_some(tx, name, part).await?.iter().map(released));
            pages::append(tx, author, store.now().await?, &events).await.map(|_| !events.is_empty())
        };
        let in_part = |cause: Error| cause.midway().hint("a part of it may be left: see `dispono hold show`");
        let has_released = atomically(store, release_some)
            .await
            .map_err(|cause| if any { in_part(cause.into()) } else { cause.into() })?;
        any |= has_released;
        if part.map_or(!has_released, <[_]>::is_empty) {
            return Ok(any);
        }
    }
}

/// The parts of the hold `name` that `targets` and a `condition` mean. One that means none, or several, is an error.
pub async fn parts_meant(
    store: &dyn Scan,
    layouts: &[Layout],
    name: &str,
    targets: &[Target],
    condition: Option<&str>,
) -> Result<Vec<HoldScope>> {
    let all = Vec::from_iter(holds::named(store, name).await?.into_iter().map(|it| it.scope));
    let mut by_id = HashMap::<&Id, Vec<&HoldScope>>::new();
    all.iter()
        .filter_map(|it| Some((it.row()?.1, it)))
        .for_each(|(id, it)| by_id.entry(id).or_default().push(it));
    let lacks = |what: String| {
        Error::input(format!("the hold `{name}` does not name {what}, so nothing was released"))
            .hint("it can release only what it names, and no record out of a dossier or a condition: see `dispono hold show`")
    };
    let mut parts = Vec::new();
    for (target, meant) in targets.iter().zip(hold_targets::look_up(store, layouts, targets).await?) {
        let found = meant
            .scopes
            .iter()
            .filter_map(HoldScope::row)
            .map(|(collection, id)| (Some(collection.as_str()), id.clone()));
        let mut own = Vec::new();
        for (collection, id) in found.chain(target.spellings()) {
            let is_meant = |it: &&&HoldScope| {
                matches!(it, HoldScope::Record { .. }) == (target.kind == Kind::Record)
                    && collection.is_none_or(|name| it.row().is_some_and(|row| row.0 == name))
            };
            own.extend(by_id.get(&id).into_iter().flatten().filter(is_meant).copied());
        }
        let place = target.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let first = own.first().ok_or_else(|| lacks(format!("`{}`{place}", target.id)))?;
        if own.iter().any(|it| it.row() != first.row()) {
            let error =
                Error::input(format!("`{}`{place} matches more than one part of the hold", target.id));
            return Err(error.hint("give its id as Extended JSON, after its collection and a `/`"));
        }
        parts.push((*first).clone());
    }
    if let Some(text) = condition {
        let own = all.iter().find(|it| matches!(it, HoldScope::Where(own) if own.text == text.trim()));
        parts.push(own.ok_or_else(|| lacks("that condition, letter for letter".into()))?.clone());
    }
    Ok(parts)
}

pub async fn unknown(store: &dyn Scan, name: &str) -> Result<Error> {
    let placements = holds::all(store).await?;
    let names: BTreeSet<&str> = placements.iter().map(|placement| placement.name.as_str()).collect();
    let hint = match names.is_empty() {
        true => "`dispono hold list` shows the holds in force".to_owned(),
        false => did_you_mean(name, &Vec::from_iter(names)),
    };
    Ok(Error::not_found(format!("there is no hold `{name}`"))
        .hint(format!("{hint} (`dispono hold history` has the released ones)")))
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
