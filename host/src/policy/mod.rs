//! Policy bundles, and the decisions that they give. Nothing here does I/O once it is loaded.

mod bundle;
mod cedar;
mod decision;
mod files;
mod floor;
mod manifest;
mod wasm;

pub use bundle::Bundle;
pub use decision::{Decision, Outcome};
pub use files::{BundleFile, sha256};
