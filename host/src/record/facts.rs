//! What a policy gets to know about a record.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Value;
use crate::base::Moment;

/// The serialised form is part of the log's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Facts {
    /// Left out of the serialised form, like `collection`: every entry has both already.
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub collection: String,
    pub class: String,
    pub state: String,
    pub action: String,
    /// Those on any row of its family.
    pub holds: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// All of them. The first is `schedule`, which sets the date.
    #[serde(skip_serializing_if = "is_at_most_one")]
    pub schedules: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<Moment>,
    /// By its collection's mapping, whatever a schedule says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub never_due: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dossier: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub events: BTreeMap<String, Moment>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attrs: BTreeMap<String, Value>,
    /// The fields that are to go, where the rest of the record stays. `due` is then theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redacts: Vec<String>,
    /// The id of the erasure request that this would answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Only that request makes it due, and it is someone else's data too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_others: bool,
}

impl Facts {
    /// A rule sees one schedule, so a record that has several is asked about under each.
    pub fn under_each_schedule(&self) -> impl Iterator<Item = Cow<'_, Self>> {
        let others =
            self.schedules.iter().skip(1).map(|id| Self { schedule: Some(id.clone()), ..self.clone() });
        [Cow::Borrowed(self)].into_iter().chain(others.map(Cow::Owned))
    }
}

fn is_at_most_one(items: &[String]) -> bool {
    items.len() <= 1
}
