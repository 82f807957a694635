mod list;
mod place;
mod release;
mod show;

use std::cell::RefCell;

use clap::Subcommand;
use serde::Serialize;

use super::session::Session;
use super::{Exit, describe};
use crate::error::Result;
use crate::governance::coverage::Cover;

/// Place, release and look at legal holds
#[derive(Subcommand)]
pub enum Hold {
    Place(place::Place),
    Release(release::Release),
    List(list::List),
    Show(show::Show),
}

impl Hold {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Place(command) => command.execute(session).await,
            Self::Release(command) => command.execute(session).await,
            Self::List(command) => command.execute(session).await,
            Self::Show(command) => command.execute(session).await,
        }
    }
}

/// A hold's records, by how they are covered.
#[derive(Default, Serialize)]
struct Counts {
    covers: u64,
    in_doubt: u64,
    too_late: u64,
    unknown: u64,
}

impl Counts {
    fn count(counts: &RefCell<Self>, cover: Cover, session: &Session) {
        let counts = &mut *counts.borrow_mut();
        *match cover {
            Cover::Held => &mut counts.covers,
            Cover::InDoubt => &mut counts.in_doubt,
            Cover::TooLate => &mut counts.too_late,
            Cover::Unknown => &mut counts.unknown,
        } += 1;
        session.output.progress(|| format!("{} records covered", counts.covers));
    }

    fn lines(&self, restored: u64) -> Vec<String> {
        let rest = [
            (self.in_doubt, "kept as well, as the condition cannot be evaluated on them, or nearly matches"),
            (restored, "were marked, and are restored"),
            (self.too_late, "past their claim: the hold came too late"),
            (self.unknown, "destroyed earlier, whose stubs cannot tell whether they matched"),
        ];
        [format!("{:>9}  covered in all", self.covers)].into_iter().chain(describe::nonzero(&rest)).collect()
    }
}
