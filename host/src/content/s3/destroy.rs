//! Deleting by version id, and listing again until nothing is left. A lock is never bypassed, and no
//! delete marker is ever made.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use aws_sdk_s3::types::{Delete, ObjectIdentifier};

use super::Bucket;
use super::client::{Failure, in_words};
use super::listing::{Entry, fits_xml};
use crate::content::{Removal, Warrant, is_off_limits, is_plain, side_by_side};
use crate::error::Result;

/// A quarter of what a request may hold, so that a batch of records makes several that run side by side.
const VERSIONS_AT_ONCE: usize = 250;
const ROUNDS: u32 = 6;
const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const WORTH_ANOTHER_TRY: [&str; 4] = ["InternalError", "SlowDown", "ServiceUnavailable", "OperationAborted"];

/// Why a key was not deleted.
#[derive(Clone)]
struct Setback {
    removal: Removal,
    is_final: bool,
}

impl Bucket {
    pub(super) async fn remove_all(&self, warrant: &Warrant) -> Result<Vec<Removal>> {
        let refused = |key: &String| Some((key.clone(), is_off_limits(key)?));
        let mut settled: HashMap<String, Removal> = warrant.keys().iter().filter_map(refused).collect();
        let (mut had_bytes, mut setbacks) = (HashSet::new(), HashMap::<String, Setback>::new());
        for round in 0..=ROUNDS {
            let open: Vec<&String> =
                warrant.keys().iter().filter(|key| !settled.contains_key(*key)).collect();
            let look =
                async |key: &&String| self.unless_unavailable(self.look(key, had_bytes.contains(*key)).await);
            let looks = side_by_side(open.iter().map(look).collect()).await?;
            let mut doomed = Vec::new();
            for (key, look) in open.into_iter().zip(looks) {
                let setback = setbacks.remove(key).filter(|it| it.is_final || round == ROUNDS);
                let removal = match (look, setback) {
                    (Err(words), _) => Removal::Refused(words),
                    (Ok(Look::Gone(removal)), _) | (_, Some(Setback { removal, .. })) => removal,
                    _ if round == ROUNDS => {
                        Removal::Refused("the store calls it deleted, and still lists it".into())
                    }
                    (Ok(Look::Left(entries)), None) => {
                        had_bytes
                            .extend(entries.iter().any(|entry| entry.etag.is_some()).then(|| key.clone()));
                        doomed.extend(entries);
                        continue;
                    }
                };
                settled.insert(key.clone(), removal);
            }
            if doomed.is_empty() {
                break;
            }
            if round > 0 {
                tokio::time::sleep((FIRST_BACK_OFF * (1 << round)).mul_f64(fastrand::f64())).await;
            }
            let (together, alone): (Vec<_>, Vec<_>) =
                doomed.into_iter().partition(|it| it.key.chars().all(fits_xml));
            let requests = together.chunks(VERSIONS_AT_ONCE).chain(alone.chunks(1));
            let failures =
                side_by_side(requests.map(|entries| self.delete(entries, warrant)).collect()).await?;
            setbacks.extend(failures.into_iter().flatten());
        }
        Ok(warrant.keys().iter().map(|key| settled.get(key).cloned().unwrap_or(Removal::TooLate)).collect())
    }

    async fn look(&self, key: &str, had_bytes: bool) -> Result<Look, Failure> {
        let entries = self.entries(key).await?;
        if !entries.is_empty() {
            return Ok(Look::Left(entries));
        }
        let refused = |cause: &str| Ok(Look::Gone(Removal::Refused(cause.into())));
        if had_bytes {
            return Ok(Look::Gone(Removal::Deleted));
        }
        if !is_plain(key) || key.contains('\\') {
            return refused("the bucket has no such key, but a client or the store may have rewritten it");
        }
        // `absent` goes on a certificate, so it gets a second opinion. Some stores serve what `HEAD` denies.
        let request = self.client().await?.get_object().bucket(&self.address.bucket).key(self.full(key));
        match request.send().await.map_err(Failure::from) {
            Err(failure) if failure.has_code(&["NoSuchKey"]) => Ok(Look::Gone(Removal::Absent)),
            Err(failure) => Err(failure),
            Ok(_) => refused("the store serves it, but does not list it"),
        }
    }

    async fn delete(&self, entries: &[Entry], warrant: &Warrant) -> Result<Vec<(String, Setback)>> {
        let all = |removal: Removal| {
            let setback = Setback { removal, is_final: true };
            entries.iter().map(|entry| (entry.key.clone(), setback.clone())).collect()
        };
        if !warrant.is_valid() {
            return Ok(all(Removal::TooLate));
        }
        // The SDK's own retries must not outlast the warrant either.
        Ok(match tokio::time::timeout(warrant.time_left(), self.send(entries)).await {
            Ok(Ok(setbacks)) => setbacks,
            Ok(Err(Failure::Refused { words, .. })) => all(Removal::Refused(words)),
            Ok(Err(failure)) => all(Removal::Failed(failure.words())),
            Err(_) => all(Removal::TooLate),
        })
    }

    async fn send(&self, entries: &[Entry]) -> Result<Vec<(String, Setback)>, Failure> {
        let (client, bucket) = (self.client().await?, &self.address.bucket);
        if let [Entry { key, version, .. }] = entries
            && !key.chars().all(fits_xml)
        {
            client.delete_object().bucket(bucket).key(self.full(key)).version_id(version).send().await?;
            return Ok(Vec::new());
        }
        let object =
            |it: &Entry| ObjectIdentifier::builder().key(self.full(&it.key)).version_id(&it.version).build();
        let objects: Result<Vec<_>, _> = entries.iter().map(object).collect();
        let delete =
            objects.and_then(|objects| Delete::builder().set_objects(Some(objects)).quiet(true).build());
        let delete = delete.map_err(|cause| Failure::Unavailable(cause.to_string()))?;
        let answer = client.delete_objects().bucket(bucket).delete(delete).send().await?;
        let setback = |error: &aws_sdk_s3::types::Error| {
            let (key, code) =
                (error.key()?.strip_prefix(&self.address.prefix)?, error.code().unwrap_or_default());
            let removal = Removal::Refused(in_words(code, error.message()));
            Some((key.to_owned(), Setback { removal, is_final: !WORTH_ANOTHER_TRY.contains(&code) }))
        };
        Ok(answer.errors().iter().filter_map(setback).collect())
    }
}

enum Look {
    Left(Vec<Entry>),
    /// As far as a listing can tell.
    Gone(Removal),
}
