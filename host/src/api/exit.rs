//! How an operation ended. The number is the command's exit code, and a run also puts it in its metrics.

use crate::base::{Error, Remedy};

#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    NeedsAPerson = 1,
    BadInput = 2,
    Unfinished = 3,
}

impl Exit {
    pub fn after(error: &Error) -> Self {
        match error.remedy {
            Remedy::FixInput => Self::BadInput,
            Remedy::RunAgain => Self::Unfinished,
        }
    }

    pub fn done(needs_a_person: bool) -> Self {
        if needs_a_person { Self::NeedsAPerson } else { Self::Done }
    }
}
