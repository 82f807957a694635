//! Purge plugins: components of the world in `wit/purge`, which delete a record's copies in other services.

mod component;
mod network;
mod sandbox;
mod secrecy;

pub use component::{Component, Origin, SHIPPED, Settings};
pub use network::{Network, Service, origin_of};
pub use sandbox::world::{Claimed, Outcome};

use async_trait::async_trait;

/// An error is in words that may be logged.
#[async_trait]
pub trait Purger: Send + Sync {
    /// Of its component.
    fn hash(&self) -> &str;

    /// Whether its service can be reached, and is the right one.
    async fn check(&self) -> Result<(), String>;

    /// One outcome for each of `records`, in their order.
    async fn purge(&self, records: &[Claimed]) -> Result<Vec<Outcome>, String>;
}
