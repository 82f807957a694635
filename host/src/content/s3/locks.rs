//! Object Lock, as far as it can be seen before a deletion is tried.

use std::collections::HashMap;

use aws_sdk_s3::types::ObjectLockLegalHoldStatus;

use super::Bucket;
use super::client::Failure;
use super::entry::Entry;
use crate::base::{Moment, Result};
use crate::content::side_by_side;

impl Bucket {
    pub(super) async fn visible_locks(
        &self,
        keys: &[&str],
        prefixes: &[&str],
    ) -> Result<HashMap<String, String>> {
        if keys.len() + prefixes.len() == 0 || !self.has_object_lock().await? {
            return Ok(HashMap::new());
        }
        let of_key = async |key: &&str| self.unless_unavailable(self.entries(key).await);
        let of_prefix = async |prefix: &&str| self.unless_unavailable(self.entries_under(prefix).await);
        let mut listings = side_by_side(keys.iter().map(of_key).collect()).await?;
        listings.extend(side_by_side(prefixes.iter().map(of_prefix).collect()).await?);
        let versions: Vec<Entry> =
            listings.into_iter().flatten().flatten().filter(|it| it.etag.is_some()).collect();
        let look = async |entry: &Entry| self.unless_unavailable(self.lock_on(entry).await);
        let locks = side_by_side(versions.iter().map(look).collect()).await?;
        Ok(versions
            .into_iter()
            .zip(locks)
            .filter_map(|(entry, lock)| Some((entry.key, lock.ok()??)))
            .collect())
    }

    pub(super) async fn has_object_lock(&self) -> Result<bool> {
        self.may_lock.get_or_try_init(|| self.ask_whether_it_locks()).await.copied()
    }

    async fn ask_whether_it_locks(&self) -> Result<bool> {
        let asking = async {
            Ok(self
                .client()
                .await?
                .get_object_lock_configuration()
                .bucket(&self.address.bucket)
                .send()
                .await?)
        };
        match asking.await {
            Ok(answer) => {
                Ok(answer.object_lock_configuration().is_some_and(|it| it.object_lock_enabled().is_some()))
            }
            // Where the bucket will not tell, its objects may.
            Err(failure @ Failure::Refused { .. }) => {
                Ok(!failure.has_code(&["ObjectLockConfigurationNotFoundError", "NotImplemented"]))
            }
            Err(failure) => Err(self.out_of_reach(failure)),
        }
    }

    async fn lock_on(&self, Entry { key, version, .. }: &Entry) -> Result<Option<String>, Failure> {
        let request = self.client().await?.head_object().bucket(&self.address.bucket).key(self.full(key));
        let object = request.version_id(version).send().await?;
        if object.object_lock_legal_hold_status() == Some(&ObjectLockLegalHoldStatus::On) {
            return Ok(Some("has a legal hold in the bucket".into()));
        }
        let until = object
            .object_lock_retain_until_date()
            .map(|at| Moment::from_millis(at.secs().saturating_mul(1000)));
        Ok(until
            .filter(|until| *until > Moment::now())
            .map(|until| format!("is under Object Lock until {until}")))
    }
}
