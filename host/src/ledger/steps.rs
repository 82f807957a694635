//! The disposition record of a family that is too large for one transaction, from its claim to its last step.

use serde_json::json;

use super::dispositions::{ContentCopy, Disposition, Steps};
use crate::log::{Destruction, LoggedCopy};
use crate::policy::sha256;
use crate::record::derived::{DerivedCopy, OfParts};
use crate::record::parts::Parts;
use crate::record::{CopyOutcome, Inventory, Layout};

const FILES: &str = "files of its parts";

impl Disposition {
    /// For a claim that has just been noted. It gives up nothing yet, so that it can still be made void.
    pub fn in_steps(mut self, inventory: &Inventory, rows: u64) -> Self {
        self.derived.retain(|copy| copy.parts.is_some());
        self.derived
            .iter_mut()
            .for_each(|copy| *copy = DerivedCopy::pending(&copy.name, &copy.place, copy.parts));
        let (objects, versions, revisions) = Default::default();
        Self {
            steps: Some(Steps { rows, content: digest_of(inventory) }),
            objects,
            versions,
            revisions,
            ..self
        }
    }

    /// Whether the record's own keys and versions are still those of its claim.
    pub fn was_claimed_with(&self, own: &Inventory) -> bool {
        self.steps.as_ref().is_some_and(|steps| steps.content == digest_of(own))
    }

    /// Whether it has steps left, and the files of the latest one are settled.
    pub fn may_take_a_step(&self) -> bool {
        self.steps.is_some() && self.unsettled_keys().next().is_none()
    }

    /// Once some have gone, only their number can tell.
    pub fn has_new_parts(&self, parts: &Parts) -> bool {
        match self.rows_gone() {
            0 => !self.has_the_parts(parts),
            gone => self.steps.as_ref().is_none_or(|steps| gone + parts.count() > steps.rows),
        }
    }

    /// The rows that its steps have deleted.
    pub fn rows_gone(&self) -> u64 {
        self.derived.iter().filter(|copy| copy.parts == Some(OfParts::Rows)).map(|copy| copy.count).sum()
    }

    /// Takes on the keys and the copies of one step. `shared` says how many rows of a collection stay so far.
    pub fn add_step(&mut self, step: &Inventory, revisions: &[String], shared: impl Fn(&str) -> u64) {
        self.objects = step.keys.iter().map(|key| ContentCopy::pending(key)).collect();
        self.versions = step.versions.iter().map(|version| version.id.clone()).collect();
        self.revisions = revisions.to_vec();
        self.for_plugins = Vec::from_iter(step.for_plugins.clone());
        let mut earlier = std::mem::replace(&mut self.derived, step.derived.clone());
        for copy in self.derived.iter_mut().filter(|copy| copy.parts.is_some()) {
            let gone: u64 = earlier
                .extract_if(.., |it| (&it.name, it.parts) == (&copy.name, copy.parts))
                .map(|it| it.count)
                .sum();
            copy.settle(gone + copy.count, shared(&copy.name));
        }
        self.derived.extend(earlier);
    }

    /// Keeps only a count of the files that are settled, and returns their account for the log.
    pub fn sum_up_files(&mut self, layout: &Layout) -> Option<Destruction> {
        let settled = self.objects.extract_if(.., |copy| copy.outcome.is_settled());
        let copies = Vec::from_iter(settled.map(|copy| LoggedCopy { key: copy.key, outcome: copy.outcome }));
        copies.first()?;
        let count = |outcome| copies.iter().filter(|copy| copy.outcome == outcome).count() as u64;
        let earlier = self.derived.extract_if(.., |copy| copy.parts == Some(OfParts::Files)).next();
        let mut files =
            earlier.unwrap_or_else(|| DerivedCopy::pending(FILES, "content", Some(OfParts::Files)));
        files.settle(files.count + count(CopyOutcome::Deleted), files.shared + count(CopyOutcome::Shared));
        self.derived.push(files);
        Some(Destruction { copies, derived: Vec::new(), ..self.account(layout, None) })
    }
}

fn digest_of(inventory: &Inventory) -> String {
    let mut versions = Vec::from_iter(inventory.versions.iter().map(|version| version.id.exact()));
    versions.sort();
    sha256(json!([inventory.keys, versions]).to_string().as_bytes())
}
