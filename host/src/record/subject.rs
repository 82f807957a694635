//! Whose data a record is, and what becomes of it when they ask to be forgotten.

use bson::Document;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::field;
use crate::base::names::caseless;
use crate::base::{Id, plain_text};

/// The name under which policies see a request.
pub const ERASURE_REQUESTED: &str = "erasure_requested";
/// A shorter value, such as a customer's number, is in other texts by chance.
const TELLING_CHARS: usize = 6;

#[derive(Clone, Debug)]
pub struct Erasure {
    pub subject: Vec<String>,
    pub action: OnErasure,
    /// The user's word that a subject's value tells nothing of the person, and so may be in the log.
    pub is_opaque: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OnErasure {
    Destroy,
    Redact,
    /// With the reason that the person is given.
    Keep(String),
}

impl Erasure {
    pub fn subjects_of(&self, document: &Document) -> Vec<Id> {
        let values = self.subject.iter().flat_map(|path| field::reach_any(document, path));
        values.filter(|value| value.as_str() != Some("")).map(Id::new).collect()
    }

    /// The subjects of `document` that must stay out of the log, as text.
    pub fn telling_values(&self, document: &Document) -> Vec<String> {
        if self.is_opaque { Vec::new() } else { telling(&self.subjects_of(document)) }
    }

    pub fn keeps(&self) -> bool {
        matches!(self.action, OnErasure::Keep(_))
    }
}

/// Those of `subjects` by which a text that has them would name the person.
pub fn telling(subjects: &[Id]) -> Vec<String> {
    subjects
        .iter()
        .filter_map(|it| plain_text(it.value()))
        .filter(|it| it.chars().count() >= TELLING_CHARS)
        .collect()
}

/// Whether `text` has one of `values`, in any letter case, and escaped as in a URL or not.
pub fn names_one_of(text: &str, values: &[String]) -> bool {
    let forms = || [caseless(text), caseless(&percent_decode_str(text).decode_utf8_lossy())];
    !values.is_empty() && forms().iter().any(|text| values.iter().any(|it| text.contains(&caseless(it))))
}

/// By which `request` knows its subject in a record, once it has dropped the value.
pub fn digest(request: &str, subject: &Id) -> String {
    hex::encode(&Sha256::new().chain_update(request).chain_update(subject.bytes()).finalize()[..16])
}
