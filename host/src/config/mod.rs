//! `dispono.toml`.

mod bundle_fit;
mod checked;
mod derived;
pub mod duration;
mod fields;
mod keys;
mod layouts;
mod load;
mod location;
mod mapping;
mod no_effect;
mod parts;
mod run;
mod text;
mod written;

pub use checked::Config;
pub use load::Environment;
#[cfg(any(test, feature = "lab"))]
pub use written::parse_layouts;

pub const STARTER: &str = include_str!("starter.toml");
