//! Where a record's parts are. The phases know no collection or field but through a layout.

use std::collections::BTreeSet;
use std::time::Duration;

use bson::{Bson, Document};

use super::dating::Dating;
use super::derived::{Derived, DerivedCopy};
use super::shape::{DISPOSED, Lifecycle, Shape};
use super::{Unreadable, field, spelling};
use crate::base::names::are_alike;

pub const DOCUMENTS: &str = "documents";
pub const STANDARD_ACTION: &str = "lifecycle.retention.action";

const STUB: [&str; 6] = ["tenant", "class", "registrationNumber", "dossier", "recordVersion", "lifecycle"];

/// Fields are dotted paths. A flat layout has no `versions` or `objects`.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub documents: String,
    pub dispositions: String,
    pub due: String,
    pub dating: Dating,
    pub holds: Vec<String>,
    /// Whether a hold can be a plain `true`, and no hold `false`.
    pub has_hold_flags: bool,
    /// Without it, the class is the collection's name.
    pub class: Option<String>,
    pub action: Option<String>,
    /// The action where no field gives one, if it is not `destroy`.
    pub on_expiry: Option<&'static str>,
    pub schedule: Option<String>,
    pub created: Option<String>,
    pub events: Option<String>,
    pub registration_number: Option<String>,
    pub tenant: Option<String>,
    pub default_tenant: Option<String>,
    /// Content keys in the document itself. With `versions`, they only repeat what a version names.
    pub keys: Vec<String>,
    pub shape: Shape,
    pub dossiers: Option<Dossiers>,
    pub versions: Option<Versions>,
    pub objects: Option<Objects>,
    pub derived: Vec<Derived>,
    /// Whether there is a place to transfer records to.
    pub has_archive: bool,
    /// In place of the job's.
    pub grace: Option<Duration>,
    /// Whether the log alone accounts for a flat document that has gone, with no disposition record.
    pub is_compact: bool,
    /// Its table in the config, for the log.
    pub mapping: Option<serde_json::Value>,
}

#[derive(Clone, Debug)]
pub struct Dossiers {
    pub collection: String,
    /// The document's field that holds its dossier's id.
    pub reference: String,
    pub holds: String,
}

#[derive(Clone, Debug)]
pub struct Versions {
    pub collection: String,
    pub document: String,
    pub key: String,
    pub digest: String,
    pub rendition_keys: String,
}

#[derive(Clone, Debug)]
pub struct Objects {
    pub collection: String,
    pub tenant: String,
    pub digest: String,
    pub key: String,
    pub refs: String,
}

impl Versions {
    pub fn fields(&self) -> [&str; 4] {
        [&self.document, &self.key, &self.digest, &self.rendition_keys]
    }
}

impl Objects {
    pub fn fields(&self) -> [&str; 4] {
        [&self.tenant, &self.digest, &self.key, &self.refs]
    }
}

impl Layout {
    pub fn standard(default_tenant: Option<String>, also_in_stub: &[String]) -> Self {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
        let stub = [names(&["_id"]), names(&STUB), also_in_stub.to_vec()].concat();
        Self {
            documents: DOCUMENTS.into(),
            dispositions: "dispositions".into(),
            due: "lifecycle.retention.dispositionDue".into(),
            holds: names(&["lifecycle.holds"]),
            class: Some("class".into()),
            action: Some(STANDARD_ACTION.into()),
            schedule: Some("lifecycle.retention.scheduleId".into()),
            created: Some("createdAt".into()),
            events: Some("lifecycle.events".into()),
            registration_number: Some("registrationNumber".into()),
            tenant: Some("tenant".into()),
            default_tenant,
            keys: names(&["current.object.key", "current.renditions.key"]),
            shape: Shape::Stubbed(Lifecycle {
                state: "lifecycle.state".into(),
                candidates: names(&["registered", "closed"]),
                disposed_at: "lifecycle.disposedAt".into(),
                record_version: "recordVersion".into(),
                stamp: "lifecycle.dispono".into(),
                pointers: names(&["current.object", "current.renditions"]),
                stub,
            }),
            dossiers: Some(Dossiers {
                collection: "dossiers".into(),
                reference: "dossier.id".into(),
                holds: "holds".into(),
            }),
            versions: Some(Versions {
                collection: "versions".into(),
                document: "documentId".into(),
                key: "object.key".into(),
                digest: "object.sha256".into(),
                rendition_keys: "renditions.key".into(),
            }),
            objects: Some(Objects {
                collection: "objects".into(),
                tenant: "_id.tenant".into(),
                digest: "_id.sha256".into(),
                key: "key".into(),
                refs: "refs".into(),
            }),
            ..Self::default()
        }
    }

    pub fn lifecycle(&self) -> Option<&Lifecycle> {
        if let Shape::Stubbed(lifecycle) = &self.shape { Some(lifecycle) } else { None }
    }

    pub fn lifecycle_mut(&mut self) -> Option<&mut Lifecycle> {
        if let Shape::Stubbed(lifecycle) = &mut self.shape { Some(lifecycle) } else { None }
    }

    /// Whether the claim deletes the document, so that it leaves no stub.
    pub fn goes_at_its_claim(&self) -> bool {
        matches!(self.shape, Shape::Flat)
    }

    /// Whether a new document can take the id, and the keys, of one that is claimed. A stub prevents that.
    pub fn reuses_ids(&self) -> bool {
        self.goes_at_its_claim()
    }

    /// The path of a document's stamp, if Dispono writes to its documents.
    pub fn stamp(&self) -> Option<&String> {
        self.lifecycle().map(|lifecycle| &lifecycle.stamp)
    }

    /// The path of a document's state, if it has one.
    pub fn state(&self) -> Option<&String> {
        self.lifecycle().map(|lifecycle| &lifecycle.state)
    }

    pub fn is_stub(&self, document: &Document) -> bool {
        self.lifecycle().is_some_and(|lifecycle| lifecycle.state_of(document) == Some(DISPOSED))
    }

    /// Where `document` has its derived copy of the kind `derived`.
    pub fn copy_of(&self, derived: &Derived, document: &Document) -> Result<DerivedCopy, Unreadable> {
        derived.copy_of(document, || self.tenant_of(document))
    }

    /// Every collection that holds a part of these records.
    pub fn collections(&self) -> impl Iterator<Item = &String> {
        [&self.documents, &self.dispositions]
            .into_iter()
            .chain(self.dossiers.iter().map(|dossiers| &dossiers.collection))
            .chain(self.versions.iter().map(|versions| &versions.collection))
            .chain(self.objects.iter().map(|objects| &objects.collection))
    }

    /// The paths that decisions rest on, and that Dispono never changes.
    pub fn facts(&self) -> impl Iterator<Item = &String> {
        let optional = [&self.class, &self.action, &self.schedule, &self.events, &self.tenant];
        (optional.into_iter().flatten().chain(&self.registration_number))
            .chain([&self.due].into_iter().chain(&self.holds))
            .chain(self.dossiers.iter().map(|dossiers| &dossiers.reference))
    }

    /// Whether the user wrote `key`, such as `versions.key`, in the mapping.
    pub fn names(&self, key: &str) -> bool {
        self.mapping
            .as_ref()
            .and_then(|mapping| key.split('.').try_fold(mapping, |it, name| it.get(name)))
            .is_some()
    }

    /// Whether the mapping gives `path` a meaning.
    pub fn reads(&self, path: &str) -> bool {
        self.facts().chain(&self.created).chain(&self.keys).any(|own| own == path)
    }

    /// Fails where `document` has a field in another spelling, without which it could go early or leave content.
    pub fn check_spelling(&self, document: &Document) -> Result<(), Unreadable> {
        let optional = [&self.action, &self.schedule, &self.events, &self.tenant].into_iter().flatten();
        let mut paths = optional.chain([&self.due]).chain(self.dossiers.iter().map(|it| &it.reference));
        paths.try_for_each(|path| {
            let spelt = spelling::near_miss(document, path).filter(|spelt| !self.reads(spelt));
            spelt.map_or(Ok(()), |spelt| Err(spelling::misspelt(&spelt, path)))
        })?;
        let place = self.dossiers.as_ref().filter(|it| field::id(document, &it.reference).is_none());
        let Some((place, word)) = place.zip(self.dossier_in_one_word()) else { return Ok(()) };
        let spelt = document
            .keys()
            .find(|name| are_alike(name, &word) && field::id(document, name).is_some() && !self.reads(name));
        spelt.map_or(Ok(()), |spelt| Err(spelling::misspelt(spelt, &place.reference)))
    }

    /// A document that lacks `case.id` may have `caseId`.
    fn dossier_in_one_word(&self) -> Option<String> {
        self.dossiers
            .as_ref()
            .filter(|it| it.reference.contains('.'))
            .map(|it| it.reference.replace('.', "_"))
    }

    /// After fields were renamed: the stub keeps those, and not whatever now has a default name.
    pub fn fit_the_stub(&mut self) {
        let mut needed: Vec<String> = self.facts().cloned().collect();
        let Some(lifecycle) = self.lifecycle_mut() else { return };
        needed.extend([&lifecycle.state, &lifecycle.record_version, &lifecycle.stamp].map(String::clone));
        let is_unused = |kept: &String| {
            STUB.contains(&kept.as_str()) && !needed.iter().any(|path| field::within(path, kept))
        };
        lifecycle.stub.retain(|kept| !is_unused(kept));
        lifecycle.stub.extend(needed);
    }

    /// The places of those of a record's derived `copies` that are files.
    pub fn prefixes_among<'a>(&'a self, copies: &'a [DerivedCopy]) -> impl Iterator<Item = &'a String> {
        let are_files = |copy: &&DerivedCopy| {
            self.derived.iter().any(|it| it.name == copy.name && it.template().is_some())
        };
        copies.iter().filter(are_files).map(|copy| &copy.place)
    }

    pub fn has_content(&self) -> bool {
        !self.key_holders().1.is_empty() || self.derived.iter().any(|it| it.template().is_some())
    }

    /// The collection whose rows say which content a record needs, and their paths to its keys.
    pub fn key_holders(&self) -> (&str, Vec<&str>) {
        match &self.versions {
            Some(rows) => (&rows.collection, vec![&rows.key, &rows.rendition_keys]),
            None => (&self.documents, self.keys.iter().map(String::as_str).collect()),
        }
    }

    /// The top-level fields that the phases read. The rest of a document can be large.
    pub fn fields<'a>(&'a self, attributes: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        let lifecycle = self.lifecycle().into_iter().flat_map(|it| {
            [&it.state, &it.record_version, &it.stamp].into_iter().chain(&it.pointers).chain(&it.stub)
        });
        let paths = (self.facts().chain(&self.created).chain(&self.keys))
            .chain(self.dating.only.iter().map(|(path, _)| path))
            .chain(lifecycle)
            .chain(attributes);
        let roots = paths.map(|path| field::root(path)).chain(self.unmapped().map(|(_, name)| name));
        BTreeSet::from_iter(roots.map(String::from).chain(self.dossier_in_one_word())).into_iter().collect()
    }

    pub fn tenant_of(&self, document: &Document) -> Result<Option<Bson>, Unreadable> {
        let own = self.tenant.as_ref().map(|path| field::get(document, path)).transpose()?;
        Ok(own.flatten().cloned().or_else(|| self.default_tenant.as_deref().map(Bson::from)))
    }

    /// Whether the document is in a state from which it can be marked.
    pub fn is_candidate(&self, document: &Document) -> bool {
        self.lifecycle().is_none_or(|lifecycle| {
            let states = field::reach(document, &lifecycle.state);
            let mut states = states.iter().filter_map(|state| state.as_str());
            states.any(|state| lifecycle.candidates.iter().any(|candidate| candidate == state))
        })
    }
}

/// Whether the collection is one of those that only Dispono writes to.
pub fn is_own(collection: &str) -> bool {
    collection.starts_with("dispono_")
}

/// Whether Dispono may delete rows from it.
pub fn is_ordinary(collection: &str) -> bool {
    let is_reserved = is_own(collection) || collection.starts_with("system.");
    // A GridFS file's row is the only way to its chunks.
    let is_gridfs = [".files", ".chunks"].iter().any(|end| collection.ends_with(end));
    !(is_reserved || is_gridfs || collection.is_empty() || collection.contains(['$', '\0']))
}
