//! The judge's promises about parts, and about the families that go in steps.

use bson::Document;

use super::judge::{Judge, promise};
use super::model::{Part, Seen};

impl Judge<'_> {
    /// After a commit, whose entries have been read.
    pub async fn compare_parts(&mut self) {
        let mut stored = Vec::new();
        for collection in self.model.collections {
            stored.extend(
                self.rows(&format!("{collection}_parts"))
                    .await
                    .iter()
                    .map(|row: &Document| row.get_i32("_id").unwrap() as usize),
            );
        }
        for number in 0..self.model.parts.len() {
            let part = &self.model.parts[number];
            let owners = || part.owners.iter().map(|n| &self.model.records[*n]);
            if part.gone_under.is_some() || stored.contains(&number) {
                let is_needed =
                    part.gone_under.is_some() || part.is_spared || owners().any(|it| it.survives());
                promise!(self, is_needed, "destroyed means gone: part {number} is left");
                continue;
            }
            promise!(self, !part.is_held, "a hold wins: part {number} is gone");
            let survivors = Vec::from_iter(owners().filter(|it| it.survives()));
            let is_a_step = matches!(survivors[..], [owner] if owner.in_steps_since.is_some());
            promise!(self, survivors.is_empty() || is_a_step, "never someone else's: part {number} is gone");
            for owner in survivors {
                promise!(self, !self.model.is_held(owner), "a hold wins: part {number} is gone");
                promise!(
                    self,
                    Some(part.since) <= owner.in_steps_since,
                    "never early: part {number} has had no grace"
                );
                promise!(
                    self,
                    self.is_published(owner.claimed_on.as_ref().unwrap()).await,
                    "proof first: part {number} is gone"
                );
            }
            self.model.parts[number].gone_under = owners().filter_map(|it| it.claimed_on.clone()).max();
            self.counts.parts += 1;
        }
    }

    /// Returns whether `key` is that of a part's file.
    pub async fn deletion_for_a_part(&self, key: &str) -> bool {
        let Some(number) = (0..self.model.parts.len()).find(|number| Part::key(*number) == key) else {
            return false;
        };
        let claim = self.model.parts[number].gone_under.as_ref();
        promise!(self, claim.is_some(), "never someone else's: part {number} needs `{key}`");
        promise!(
            self,
            self.is_published(claim.unwrap()).await,
            "proof first: `{key}` went before its claim was published"
        );
        true
    }

    /// Whether the file `key` is that of a part which is there, or of a record that has yet to finish with it.
    pub fn is_needed_by_a_part(&self, key: &str) -> bool {
        let is_unfinished = |n: &usize| {
            self.model.records[*n].seen == Seen::Claimed || self.model.records[*n].in_steps_since.is_some()
        };
        let mut parts = self.model.parts.iter().enumerate();
        parts.any(|(number, it)| {
            Part::key(number) == key && (it.gone_under.is_none() || it.owners.iter().any(is_unfinished))
        })
    }
}
