//! Who acts. Nothing that a person can type or set has a say in it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::names::folded;

/// The serialised form is part of the log's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    pub name: String,
    /// The database that knows the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub authenticated: bool,
}

impl Actor {
    pub fn of_the_system() -> Self {
        let name = uzers::get_effective_username().map(|name| name.to_string_lossy().into_owned());
        let name = name.unwrap_or_else(|| format!("uid {}", uzers::get_effective_uid()));
        Self { name, source: None, authenticated: false }
    }

    /// Whether a config means this actor by `name`, or by `name@source`.
    pub fn is_called(&self, listed: &str) -> bool {
        listed == self.name
            || self.source.as_ref().is_some_and(|source| listed == format!("{}@{source}", self.name))
    }

    /// One name in two databases, or in two letter cases, may well be one person.
    pub fn could_be(&self, other: &Self) -> bool {
        folded(&self.name) == folded(&other.name)
    }
}

impl Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`{}", self.name, if self.authenticated { "" } else { " (unauthenticated)" })
    }
}
