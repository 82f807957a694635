//! Whom a route is open to, and whether it is for programs.

use crate::api::console::Access;

/// Starts the path of every route for programs.
pub const API: &str = "/api/";

/// There is no default, so a route is open to nobody who is not named.
#[derive(Clone, Copy)]
pub enum Who {
    Anyone,
    SignedIn,
    With(&'static [Access]),
}

impl Who {
    pub fn names(self) -> Vec<&'static str> {
        match self {
            Self::Anyone => vec!["anyone"],
            Self::SignedIn => vec!["signed-in"],
            Self::With(any) => any.iter().map(|it| it.name()).collect(),
        }
    }
}
