//! Who acts. Nothing that a person can type or set has a say in it.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::folded;

/// The serialised form is part of the log's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    pub name: String,
    /// The database that knows the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub authenticated: bool,
    /// Set for someone who signed in at the console. `name` is then the issuer's subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<Person>,
}

/// What an OpenID Connect issuer said of someone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Person {
    pub issuer: String,
    /// For people to read. It tells no two persons apart.
    pub known_as: String,
    /// Only those that the config names.
    pub groups: Vec<String>,
}

/// How a config names a group, and a user, of the issuer.
pub const GROUP: &str = "group:";
pub const USER: &str = "user:";

impl Actor {
    pub fn of_the_system() -> Self {
        let name = uzers::get_effective_username().map(|name| name.to_string_lossy().into_owned());
        let name = name.unwrap_or_else(|| format!("uid {}", uzers::get_effective_uid()));
        Self { name, source: None, authenticated: false, person: None }
    }

    /// Whether a config means this actor: a database user by `name` or `name@source`, and a person of the issuer by
    /// `user:SUBJECT` or `group:NAME`. Neither kind can pass for the other.
    pub fn is_called(&self, listed: &str) -> bool {
        match (&self.person, listed.strip_prefix(USER), listed.strip_prefix(GROUP)) {
            (Some(_), Some(subject), _) => subject == self.name,
            (Some(person), _, Some(group)) => person.groups.iter().any(|own| own == group),
            (None, None, None) => {
                listed == self.name
                    || self.source.as_ref().is_some_and(|source| listed == format!("{}@{source}", self.name))
            }
            _ => false,
        }
    }

    /// One name in two databases, or in two letter cases, may well be one person. So may any two that are known in
    /// different ways.
    pub fn could_be(&self, other: &Self) -> bool {
        match self.person {
            _ if !self.is_known_like(other) => true,
            Some(_) => self.name == other.name,
            None => folded(&self.name) == folded(&other.name),
        }
    }

    /// Whether both are users of the database, or both of one issuer.
    pub fn is_known_like(&self, other: &Self) -> bool {
        self.person.as_ref().map(|it| &it.issuer) == other.person.as_ref().map(|it| &it.issuer)
    }

    pub fn known_as(&self) -> &str {
        self.person.as_ref().map_or(&self.name, |person| &person.known_as)
    }
}

impl Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`{}", self.known_as(), if self.authenticated { "" } else { " (unauthenticated)" })
    }
}
