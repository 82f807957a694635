//! Facts about a record, and the mapping that reads them from BSON.

mod attribute;
pub mod dating;
pub mod derived;
pub mod export;
pub mod extended_json;
mod facts;
pub mod field;
pub mod holds;
mod id;
mod inventory;
mod layout;
mod logged;
mod moment;
mod read;
pub mod spelling;

pub use attribute::{Attribute, AttributeType, Value};
pub use facts::Facts;
pub use id::Id;
pub use inventory::{CopyOutcome, Inventory, Version};
pub use layout::{DISPOSED, DISPOSING, DOCUMENTS, Dossiers, Layout, Lifecycle, Objects, Versions};
pub use moment::Moment;

/// Why a record cannot be read. The text names fields and types, and never an attribute's value,
/// because it goes into the log.
pub type Unreadable = String;
