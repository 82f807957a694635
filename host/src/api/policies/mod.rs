//! Working on a bundle in a folder. Only `diff` over the store needs a database.

mod authoring;
mod deciding;

pub use authoring::{Built, build, check, create, test};
pub use deciding::{Diff, Eval, RecordFile, diff, eval};

pub use crate::authoring::diff::{Change, Difference, Side};
pub use crate::authoring::explain::Explanation;
pub use crate::authoring::templates::{GUEST_FOLDER, Language};
pub use crate::policy::Decision;
