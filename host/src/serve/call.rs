//! A request that has been let in, as an operation sees it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use axum::http::request::Parts;
use serde_json::{Map, Value, json};

use super::fields::Fields;
use super::site::Site;
use super::visitors::Visitor;
use super::who::{API, Who};
use super::work::Work;
use crate::api::console::{About, Access};
use crate::api::{Session, records};
use crate::base::{Error, Result, locked};

pub const DEMO_ROLES: [Access; 5] =
    [Access::Manager, Access::Reviewer, Access::Counsel, Access::Author, Access::Auditor];

pub struct Call {
    pub site: Arc<Site>,
    pub head: Parts,
    pub fields: Fields,
    pub about: About,
    pub visitor: Option<Visitor>,
    pub access: BTreeSet<Access>,
    pub session: Session,
    pub work: Arc<Work>,
}

impl Call {
    pub fn new(
        site: Arc<Site>,
        head: Parts,
        fields: Fields,
        about: About,
        visitor: Option<Visitor>,
        work: Arc<Work>,
    ) -> Self {
        let session = site.session(visitor.as_ref().map(|it| it.actor.clone()), work.progress.clone());
        let access = visitor.as_ref().map(|it| access_of(&site, &about, it)).unwrap_or_default();
        Self { site, head, fields, about, visitor, access, session, work }
    }

    /// Whose results and whose draft these are.
    pub fn owner(&self) -> &str {
        self.visitor.as_ref().map_or("", |it| &it.actor.name)
    }

    /// The roles in which they may approve.
    pub fn roles(&self) -> Vec<String> {
        self.visitor.as_ref().map(|it| self.about.roles_of(&it.actor)).unwrap_or_default()
    }

    pub fn has_any(&self, wanted: &[Access]) -> bool {
        wanted.iter().any(|it| self.access.contains(it))
    }

    /// The record that `id` and `collection` name, as the operations take it.
    pub async fn record(&self) -> Result<String> {
        self.record_if_any().await?.ok_or_else(|| Error::input("`id` must be filled in"))
    }

    pub async fn record_if_any(&self) -> Result<Option<String>> {
        match (self.fields.text("collection"), self.ids("id").into_iter().next()) {
            (Some(collection), Some(id)) => {
                let id = records::id_in(&self.session, &collection, &id).await?;
                Ok(Some(self.about.name_of(Some(&collection), &id.exact())))
            }
            (_, id) => Ok(id),
        }
    }

    /// A person's are tidied. A program's are taken as they are, since `a ` and `a` can be two records.
    pub fn ids(&self, name: &str) -> Vec<String> {
        match self.head.uri.path().starts_with(API) {
            true => self.fields.all(name).filter(|it| !it.is_empty()).map(String::from).collect(),
            false => self.fields.lines(name),
        }
    }

    /// What they asked for earlier, while their role still allows it.
    pub fn earlier_work(&self, id: &str) -> Result<Arc<Work>> {
        let work = self.site.works.of(self.owner(), id)?;
        match work.who {
            Who::With(any) if !self.has_any(any) => {
                Err(Error::not_found("your role no longer allows this result"))
            }
            _ => Ok(work),
        }
    }

    /// Shown with the result.
    pub fn note(&self, error: &Error) {
        self.session.observer.warning(error);
    }

    pub fn note_about(&self, what: impl std::fmt::Display, error: &Error) {
        self.note(&Error { hint: error.hint.clone(), ..Error::input(format!("{what}: {error}")) });
    }

    pub fn folder(&self) -> Result<&Path> {
        self.work.folder()
    }

    /// What every template is given.
    pub fn context(&self) -> Value {
        let (about, actor) = (&self.about, self.visitor.as_ref().map(|it| &it.actor));
        let pairs = Vec::from_iter(
            self.fields.pairs.iter().filter(|it| !["token", "confirmed", "back"].contains(&it.0.as_str())),
        );
        json!({
            "path": self.head.uri.path(),
            "address": self.head.uri.path_and_query().map(|it| it.as_str()),
            "is_a_post": self.head.method == "POST",
            "typed": Map::from_iter(pairs.iter().rev().map(|(name, value)| (name.clone(), value.as_str().into()))),
            "pairs": pairs,
            "notes": *locked(&self.work.progress.notes),
            "me": actor.map(|it| json!({ "name": it.known_as(), "roles": self.roles() })),
            "may": self.access,
            "token": self.visitor.as_ref().map(|it| &it.form_token),
            "site": {
                "organisation": about.organisation, "is_a_demo": self.site.is_a_demo, "has_an_issuer": self.site.issuer.is_some(),
                "has_erasure": about.has_erasure, "has_dossiers": about.has_dossiers, "has_parents": about.has_parents,
                "has_archive": about.has_archive, "fields": about.fields(),
            },
        })
    }
}

/// Read from the config for each request, so that a role that is taken away ends at once.
pub fn access_of(site: &Site, about: &About, visitor: &Visitor) -> BTreeSet<Access> {
    match &visitor.actor.person {
        None => DEMO_ROLES.into_iter().collect(),
        Some(_) if site.is_a_demo => {
            DEMO_ROLES.into_iter().filter(|it| it.name() == visitor.actor.name).collect()
        }
        Some(_) => about.access_of(&visitor.actor),
    }
}
