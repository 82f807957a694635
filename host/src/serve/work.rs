//! What was asked for by a POST: its progress while it lasts, and then its result and its files.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::failure::Problem;
use super::reply::Answer;
use super::visitors::new_secret;
use super::who::Who;
use crate::api::Observer;
use crate::base::{Error, Result, locked};

/// Long enough to print a destruction list, and to have it signed the next day.
const KEPT_FOR: Duration = Duration::from_hours(72);
const MOST_KEPT_FOR_EACH: usize = 50;
const MOST_UNDER_WAY_FOR_EACH: usize = 16;
pub const MOST_NOTES: usize = 200;

#[derive(Default)]
pub struct Progress {
    pub words: Mutex<String>,
    /// Warnings, and what was refused while the rest went on.
    pub notes: Mutex<Vec<Problem>>,
}

pub struct Work {
    pub id: String,
    owner: String,
    /// Whom its route is open to.
    pub who: Who,
    began: Instant,
    pub progress: Arc<Progress>,
    pub answer: OnceLock<Answer>,
    folder: OnceLock<TempDir>,
}

#[derive(Default)]
pub struct Works(Mutex<VecDeque<Arc<Work>>>);

impl Observer for Arc<Progress> {
    fn progress(&self, message: &dyn Fn() -> String) {
        *locked(&self.words) = message();
    }

    fn warning(&self, warning: &Error) {
        let mut notes = locked(&self.notes);
        match notes.len() {
            ..MOST_NOTES => notes.push(warning.into()),
            MOST_NOTES => notes.push((&Error::input("there are more notes, which are left out")).into()),
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        false
    }
}

impl Work {
    pub fn new(owner: &str, who: Who) -> Arc<Self> {
        let (id, owner, began) = (new_secret(), owner.to_owned(), Instant::now());
        Arc::new(Self {
            id,
            owner,
            who,
            began,
            progress: Arc::default(),
            answer: OnceLock::new(),
            folder: OnceLock::new(),
        })
    }

    /// For the files that it makes. They go with it.
    pub fn folder(&self) -> Result<&Path> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder.path());
        }
        let new = tempfile::tempdir().map_err(Error::unfinished)?;
        Ok(self.folder.get_or_init(|| new).path())
    }

    pub fn has_files(&self) -> bool {
        self.folder.get().is_some()
    }
}

impl Works {
    /// Returns false if its owner has too many under way. Those with files are forgotten last.
    pub fn add(&self, work: &Arc<Work>) -> bool {
        let mut all = locked(&self.0);
        all.retain(|it| it.began.elapsed() < KEPT_FOR);
        let own = || all.iter().enumerate().filter(|(_, it)| it.owner == work.owner);
        if own().filter(|(_, it)| it.answer.get().is_none()).count() >= MOST_UNDER_WAY_FOR_EACH {
            return false;
        }
        let oldest = own()
            .filter(|(_, it)| it.answer.get().is_some())
            .min_by_key(|(_, it)| it.has_files())
            .map(|it| it.0);
        oldest.filter(|_| own().count() >= MOST_KEPT_FOR_EACH).and_then(|at| all.remove(at));
        all.push_back(work.clone());
        true
    }

    pub fn of(&self, owner: &str, id: &str) -> Result<Arc<Work>> {
        let found = locked(&self.0).iter().find(|it| it.owner == owner && it.id == id).cloned();
        found.ok_or_else(|| {
            Error::not_found("this result is no longer kept, or is someone else's")
                .hint("what was recorded is in the log")
        })
    }
}
