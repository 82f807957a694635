//! A record in the words that rules use, wherever a layout keeps them.

use std::collections::BTreeMap;

use bson::{Document, doc};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::case_rows::bson;
use crate::base::{Error, Result, Source, did_you_mean};
use crate::policy::Vocabulary;
use crate::record::{Layout, field};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub id: Option<String>,
    pub class: String,
    pub state: Option<String>,
    pub action: Option<String>,
    pub schedule: Option<Value>,
    pub created: Option<Value>,
    pub due: Option<Value>,
    pub holds: Option<Value>,
    pub tenant: Option<Value>,
    pub dossier: Option<Value>,
    #[serde(default)]
    pub events: BTreeMap<Spanned<String>, Value>,
    #[serde(default)]
    pub attrs: BTreeMap<Spanned<String>, Value>,
}

impl Record {
    /// Also returns, by name, the parents that have some of its attributes.
    pub fn document(
        self,
        source: &Source,
        vocabulary: &Vocabulary,
    ) -> Result<(Document, BTreeMap<String, Document>)> {
        let layout = Layout::standard(None, &[]);
        let or = |text: Option<String>, usual: &str| Some(Value::from(text.unwrap_or(usual.into())));
        let (state, due, mut parents) = (layout.state().cloned(), layout.due().clone(), BTreeMap::new());
        let mut fields = vec![
            (layout.class, Some(self.class.into())),
            (state, or(self.state, "closed")),
            (layout.action, or(self.action, "destroy")),
            (layout.schedule, self.schedule),
            (layout.created, self.created),
            (Some(due), self.due),
            (layout.holds.into_iter().next(), self.holds),
            (layout.tenant, self.tenant),
            (layout.dossiers.map(|dossiers| dossiers.reference), self.dossier),
        ];
        // A misspelt name would make a case pass for the wrong reason.
        let unknown = |name: &Spanned<String>, what: &str, known: Vec<&str>| {
            let error = Error::input(format!("the bundle has no {what} `{}`", name.get_ref()));
            source.at(name.span(), error.hint(did_you_mean(name.get_ref(), &known)))
        };
        for (name, value) in self.events {
            if !vocabulary.events.contains(name.get_ref()) {
                return Err(unknown(&name, "event", vocabulary.events.iter().map(String::as_str).collect()));
            }
            fields.push((
                layout.events.as_ref().map(|events| format!("{events}.{}", name.get_ref())),
                Some(value),
            ));
        }
        for (name, value) in self.attrs {
            let known = || vocabulary.attributes.keys().map(String::as_str).collect();
            let attribute = vocabulary
                .attributes
                .get(name.get_ref())
                .ok_or_else(|| unknown(&name, "attribute", known()))?;
            match &attribute.of {
                Some(parent) => {
                    field::set(parents.entry(parent.clone()).or_default(), &attribute.path, bson(value))
                }
                None => fields.push((Some(attribute.path.clone()), Some(value))),
            }
        }
        let mut document = doc! { "_id": self.id.unwrap_or("test".into()) };
        for (path, value) in fields.into_iter().filter_map(|(path, value)| path.zip(value)) {
            field::set(&mut document, &path, bson(value));
        }
        Ok((document, parents))
    }
}
