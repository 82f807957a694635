//! Facts about a record, and the mapping that reads them from BSON.

mod attribute;
pub mod dating;
pub mod derived;
pub mod export;
mod facts;
pub mod field;
pub mod holds;
mod inventory;
mod layout;
mod logged;
mod outcome;
mod read;
mod shape;
pub mod spelling;
mod unmapped;

pub use attribute::{Attribute, AttributeType, Value};
pub use bson::Document;
pub use facts::Facts;
pub use inventory::{Inventory, Version};
pub use layout::{DOCUMENTS, Dossiers, Layout, Objects, Versions, is_ordinary, is_own};
pub use outcome::CopyOutcome;
pub use shape::{DISPOSED, DISPOSING, Lifecycle, Shape};
pub use unmapped::Unmapped;

/// Why a record cannot be read. The text names fields and types, and never an attribute's value,
/// because it goes into the log.
pub type Unreadable = String;
