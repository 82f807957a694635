//! `dispono.toml`.

mod bundle_fit;
mod checked;
mod conditions;
mod dates;
mod derived;
pub mod duration;
mod families;
mod family;
mod fields;
mod key_paths;
mod keys;
mod layouts;
mod load;
mod location;
mod mapping;
mod no_effect;
mod renaming;
mod run;
mod text;
mod written;

pub use checked::{Config, ContentTable};
pub use load::Environment;
#[cfg(any(test, feature = "lab"))]
pub use written::parse_layouts;

pub const STARTER: &str = include_str!("starter.toml");
