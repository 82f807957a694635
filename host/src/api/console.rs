//! What the console needs to know of the config: where it listens, and who may do what.

pub use crate::config::console::{Access, ConsoleSettings, Oidc};
pub use crate::evidence::report::{with_quotes, with_separators};
pub use crate::plugin::{Network, Service};

use std::collections::BTreeSet;

use super::session::Session;
use super::shared::Shared;
use crate::base::{Actor, GROUP, Result};
use crate::config::{Config, Environment};
use crate::log::key::Key;
use crate::record::{DOCUMENTS, Layout};
use crate::work::ReviewSettings;

/// The config as it is now.
pub struct About {
    pub settings: ConsoleSettings,
    pub organisation: Option<String>,
    pub has_erasure: bool,
    pub has_dossiers: bool,
    pub has_parents: bool,
    pub has_archive: bool,
    review: ReviewSettings,
    names_collections: bool,
}

/// Makes the console's key if there is none. Nothing here needs the store, which may be down. A demo never reaches the
/// store that the environment names.
pub fn prepare(session: &Session, is_a_demo: bool) -> Result<(Shared, About)> {
    let environment = if is_a_demo { Environment::Ignored } else { Environment::Overrides };
    let config = Config::load(&session.config_path, environment)?;
    let path = &config.console.key;
    let key = if path.exists() { Key::load(path) } else { Key::create(path, "dispono-console") };
    let key = key.map_err(|error| {
        error.hint("this is the console's key: name a place for it with `key` under `[serve]`")
    })?;
    Ok((Shared::new(environment, key), About::of(config)))
}

pub fn about(session: &Session) -> Result<About> {
    session.config().map(About::of)
}

/// Whom the session acts as.
pub async fn actor(session: &Session) -> Result<Actor> {
    session.actor(&*session.open(crate::store::Access::Read).await?.1).await
}

impl About {
    fn of(config: Config) -> Self {
        let any = |has: fn(&Layout) -> bool| config.layouts.iter().any(has);
        Self {
            has_erasure: any(|it| it.erasure.is_some()),
            has_dossiers: any(|it| it.dossiers.is_some()),
            has_parents: any(|it| it.parents.iter().any(|parent| !parent.is_dossier)),
            names_collections: config.layouts.len() > 1 || any(|it| it.documents != DOCUMENTS),
            has_archive: config.archive.is_some(),
            settings: config.console,
            organisation: config.letterhead.organisation,
            review: config.review,
        }
    }

    pub fn access_of(&self, actor: &Actor) -> BTreeSet<Access> {
        let given = self
            .settings
            .access
            .iter()
            .filter(|(_, all)| all.iter().any(|it| actor.is_called(it)))
            .map(|it| *it.0);
        given.chain(self.review.roles_of(actor).next().map(|_| Access::Reviewer)).collect()
    }

    /// The roles in which `actor` may approve.
    pub fn roles_of(&self, actor: &Actor) -> Vec<String> {
        self.review.roles_of(actor).cloned().collect()
    }

    /// Whether the config gives that group of the issuer any access or role.
    pub fn names_group(&self, group: &str) -> bool {
        self.settings
            .access
            .values()
            .chain(self.review.roles.values())
            .flatten()
            .any(|it| it.strip_prefix(GROUP) == Some(group))
    }

    /// The paths of the fields that reviewers may see.
    pub fn fields(&self) -> &[String] {
        &self.review.fields
    }

    /// Whether a run would refuse the approvals that this console signs.
    pub fn distrusts(&self, shared: &Shared) -> bool {
        !self.review.keys.is_empty() && !self.review.keys.iter().any(|it| it == shared.public_key())
    }

    /// A record, as the operations take it.
    pub fn name_of(&self, collection: Option<&str>, id: &str) -> String {
        collection
            .filter(|it| self.names_collections && !it.is_empty())
            .map_or(id.to_owned(), |name| format!("{name}/{id}"))
    }
}
