//! Checking the reasons and the ids of runs that people type.

use crate::base::{Error, Result};
use crate::log::pages;
use crate::store::{Query, Scan};

/// A reason is repeated in every decision that it causes.
const MAX_REASON_CHARS: usize = 2000;

/// Trimmed.
pub fn reason(text: &str) -> Result<String> {
    match text.trim().chars().count() {
        0 => Err(Error::input("the reason is empty").hint("say why: it goes into the log")),
        1..=MAX_REASON_CHARS => Ok(text.trim().to_owned()),
        _ => Err(Error::input(format!("the reason is longer than {MAX_REASON_CHARS} characters"))),
    }
}

/// The id of a run, or of another command, that has written to the log.
pub async fn known_run(store: &dyn Scan, typed: &str) -> Result<String> {
    let run = typed.trim().to_lowercase();
    if store.find(pages::COLLECTION, &Query::by("run", [&run]).ids_only().at_most(1)).await?.is_empty() {
        return Err(Error::input(format!("there is no run `{typed}`"))
            .hint("`dispono run` prints its id, and `dispono log show` has them all"));
    }
    Ok(run)
}
