//! A plugin that is compiled, and what is believed of its answers.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::network::Service;
use super::sandbox::Sandbox;
use super::sandbox::world::{Answer, Claimed, Outcome, Target};
use super::{Purger, secrecy};
use crate::base::{Error, Result, quoted, read_at_most};
use crate::policy::sha256;

/// They are inside the program, so that it needs no compiler for them.
pub const SHIPPED: [(&str, &[u8]); 2] = [
    ("builtin:meilisearch", include_bytes!("../../plugins/meilisearch.wasm")),
    ("builtin:webhook", include_bytes!("../../plugins/webhook.wasm")),
];
/// Room for a guest that brings its language's interpreter along.
const MAX_FILE_MIB: u64 = 64;

/// Where a component's bytes are.
#[derive(Clone)]
pub enum Origin {
    Shipped(&'static [u8]),
    File(PathBuf),
}

/// What one plugin is given.
#[derive(Clone)]
pub struct Settings {
    pub collection: String,
    pub allow: Vec<url::Origin>,
    pub settings: BTreeMap<String, String>,
    /// For each call.
    pub timeout: Duration,
}

#[derive(Clone)]
pub struct Component {
    hash: String,
    sandbox: Sandbox,
}

/// A component, with all that it may use.
struct Plugin {
    component: Component,
    target: Target,
    settings: Settings,
    service: Arc<dyn Service>,
}

impl Origin {
    pub fn shipped(name: &str) -> Option<Self> {
        SHIPPED.iter().find(|it| it.0 == name).map(|it| Self::Shipped(it.1))
    }
}

impl Component {
    pub fn load(origin: &Origin) -> Result<Self> {
        let path = match origin {
            Origin::Shipped(bytes) => return Self::compile(bytes),
            Origin::File(path) => path,
        };
        let shipped = format!("name a component's file, or one of {}", quoted(SHIPPED.map(|it| it.0)));
        let bytes = read_at_most(path, MAX_FILE_MIB).map_err(|error| error.hint(shipped))?;
        Self::compile(&bytes).map_err(|error| Error { hint: error.hint.clone(), ..Error::file(path, error) })
    }

    pub fn compile(bytes: &[u8]) -> Result<Self> {
        Ok(Self { hash: format!("sha256:{}", sha256(bytes)), sandbox: Sandbox::of(bytes)? })
    }

    pub fn with(
        self,
        settings: Settings,
        secrets: Vec<(String, String)>,
        service: Arc<dyn Service>,
    ) -> Arc<dyn Purger> {
        let target = Target {
            collection: settings.collection.clone(),
            origins: settings.allow.iter().map(url::Origin::ascii_serialization).collect(),
            settings: Vec::from_iter(settings.settings.clone()),
            secrets,
        };
        Arc::new(Plugin { component: self, target, settings, service })
    }
}

impl Plugin {
    fn fit_for_the_log(&self, words: &str, records: &[Claimed]) -> String {
        let values = records.iter().flat_map(|it| &it.fields).flat_map(|it| &it.1);
        secrecy::without(words, self.target.secrets.iter().map(|it| &it.1), values)
    }
}

#[async_trait]
impl Purger for Plugin {
    fn hash(&self) -> &str {
        &self.component.hash
    }

    async fn check(&self) -> Result<(), String> {
        let Settings { allow, timeout, .. } = &self.settings;
        let call = self.component.sandbox.call(allow, &self.service, *timeout);
        call.check(self.target.clone()).await.map_err(|words| self.fit_for_the_log(&words, &[]))
    }

    async fn purge(&self, records: &[Claimed]) -> Result<Vec<Outcome>, String> {
        let Settings { allow, timeout, .. } = &self.settings;
        let call = self.component.sandbox.call(allow, &self.service, *timeout);
        let answers = call.purge(self.target.clone(), records.to_vec()).await;
        let outcomes =
            in_their_order(records, answers.map_err(|words| self.fit_for_the_log(&words, records))?)?;
        let safe = |outcome| match outcome {
            Outcome::Refused(words) => Outcome::Refused(self.fit_for_the_log(&words, records)),
            settled => settled,
        };
        Ok(outcomes.into_iter().map(safe).collect())
    }
}

/// A plugin that has mixed up some records is believed about none.
fn in_their_order(records: &[Claimed], answers: Vec<Answer>) -> Result<Vec<Outcome>, String> {
    let is_one_each = answers.len() == records.len();
    let mut outcomes: HashMap<String, Outcome> = answers.into_iter().map(|it| (it.key, it.outcome)).collect();
    let ordered: Option<Vec<Outcome>> = records.iter().map(|it| outcomes.remove(&it.key)).collect();
    ordered
        .filter(|_| is_one_each)
        .ok_or_else(|| "it did not answer once for each record that it was given".into())
}
