//! Other names for the parts of the default layout. What is not given keeps its name.

use serde::{Deserialize, Serialize};

use super::fields::{Field, Fields};
use crate::record::{Dossiers, Lifecycle, Objects, Versions};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DossierNames {
    collection: Option<String>,
    reference: Option<Field>,
    holds: Option<Field>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LifecycleNames {
    state: Option<Field>,
    candidates: Option<Vec<String>>,
    disposed_at: Option<Field>,
    record_version: Option<Field>,
    stamp: Option<Field>,
    pub pointers: Option<Fields>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct VersionNames {
    collection: Option<String>,
    document: Option<Field>,
    key: Option<Field>,
    digest: Option<Field>,
    rendition_keys: Option<Field>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ObjectNames {
    collection: Option<String>,
    tenant: Option<Field>,
    digest: Option<Field>,
    key: Option<Field>,
    refs: Option<Field>,
}

impl DossierNames {
    pub fn apply(self, part: &mut Dossiers) {
        rename(&mut part.collection, self.collection);
        rename(&mut part.reference, self.reference);
        rename(&mut part.holds, self.holds);
    }
}

impl LifecycleNames {
    pub fn apply(self, part: &mut Lifecycle) {
        rename(&mut part.state, self.state);
        rename(&mut part.candidates, self.candidates);
        rename(&mut part.disposed_at, self.disposed_at);
        rename(&mut part.record_version, self.record_version);
        rename(&mut part.stamp, self.stamp);
        rename(&mut part.pointers, self.pointers);
    }
}

impl VersionNames {
    pub fn apply(self, part: &mut Versions) {
        rename(&mut part.collection, self.collection);
        rename(&mut part.document, self.document);
        rename(&mut part.key, self.key);
        rename(&mut part.digest, self.digest);
        rename(&mut part.rendition_keys, self.rendition_keys);
    }
}

impl ObjectNames {
    pub fn apply(self, part: &mut Objects) {
        rename(&mut part.collection, self.collection);
        rename(&mut part.tenant, self.tenant);
        rename(&mut part.digest, self.digest);
        rename(&mut part.key, self.key);
        rename(&mut part.refs, self.refs);
    }
}

pub fn rename<T>(name: &mut T, given: Option<impl Into<T>>) {
    if let Some(given) = given {
        *name = given.into();
    }
}
