//! A first look at a database that Dispono does not govern yet. It only reads, and nothing that it gives out has a
//! field's value in it.

mod dates;
mod draft;
mod keys;
mod names;
mod references;
mod roles;
mod sample;
mod survey;

pub use draft::UNCHOSEN;
pub use survey::{Clue, Survey};
