//! The command that writes an entry, and the person who gave it.

use bson::oid::ObjectId;

use crate::base::Actor;
use crate::store::{Read, StoreResult};

/// One command's signature on its entries.
#[derive(Clone)]
pub struct Author {
    pub run: String,
    pub actor: Actor,
}

impl Author {
    pub fn new(actor: &Actor) -> Self {
        Self { run: ObjectId::new().to_hex(), actor: actor.clone() }
    }
}

/// The user that the store has authenticated or, with none, the system's.
pub async fn actor_on(store: &dyn Read) -> StoreResult<Actor> {
    let Some(catalog) = store.catalog() else { return Ok(Actor::of_the_system()) };
    let user = catalog.user().await?.map(|(name, source)| Actor {
        name,
        source: Some(source),
        authenticated: true,
        person: None,
    });
    Ok(user.unwrap_or_else(Actor::of_the_system))
}
