//! Deleting by version id, and listing again until nothing is left. A lock is never bypassed, and no
//! delete marker is ever made.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use aws_sdk_s3::config::http::HttpRequest;
use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use md5::{Digest, Md5};

use super::Bucket;
use super::client::{Failure, in_words};
use super::entry::Entry;
use super::listing::fits_xml;
use crate::base::{Result, is_off};
use crate::content::{Presence, Removal, Warrant, is_off_limits, is_plain, side_by_side};

/// A quarter of what a request may hold, so that a batch of records makes several that run side by side.
const VERSIONS_AT_ONCE: usize = 250;
const TRIAL_KEY: &str = ".dispono-trial";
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
            let look = async |key: &&String| {
                self.unless_unavailable(self.what_is_left(key, had_bytes.contains(*key)).await)
            };
            let looks = side_by_side(open.iter().map(look).collect()).await?;
            let mut to_delete = Vec::new();
            for (key, look) in open.into_iter().zip(looks) {
                let setback = setbacks.remove(key).filter(|it| it.is_final || round == ROUNDS);
                let removal = match (look, setback) {
                    (Err(words), _) => Removal::Refused(words),
                    (Ok(Look::Gone(removal)), _) | (_, Some(Setback { removal, .. })) => removal,
                    (Ok(Look::Left(entries)), _) if covered(&entries, warrant).is_empty() => {
                        Removal::Rewritten
                    }
                    _ if round == ROUNDS => {
                        Removal::Refused("the store calls it deleted, and still lists it".into())
                    }
                    (Ok(Look::Left(entries)), None) => {
                        had_bytes
                            .extend(entries.iter().any(|entry| entry.etag.is_some()).then(|| key.clone()));
                        to_delete.extend(covered(&entries, warrant));
                        continue;
                    }
                };
                settled.insert(key.clone(), removal);
            }
            if to_delete.is_empty() {
                break;
            }
            if round > 0 {
                tokio::time::sleep((FIRST_BACK_OFF * (1 << round)).mul_f64(fastrand::f64())).await;
            }
            let (together, alone): (Vec<_>, Vec<_>) =
                to_delete.into_iter().partition(|it| it.key.chars().all(fits_xml));
            let requests = together.chunks(VERSIONS_AT_ONCE).chain(alone.chunks(1));
            let failures =
                side_by_side(requests.map(|entries| self.delete(entries, warrant)).collect()).await?;
            setbacks.extend(failures.into_iter().flatten());
        }
        Ok(warrant.keys().iter().map(|key| settled.get(key).cloned().unwrap_or(Removal::TooLate)).collect())
    }

    pub(super) async fn presence(&self, key: &str) -> Result<Presence> {
        if let Some(refusal) = is_off_limits(key) {
            return Ok(refusal.into());
        }
        Ok(match self.unless_unavailable(self.what_is_left(key, false).await)? {
            Ok(Look::Left(entries)) => Presence::There(entries.iter().filter_map(Entry::revision).collect()),
            Ok(Look::Gone(removal)) => removal.into(),
            Err(words) => Presence::Undeletable(words),
        })
    }

    /// Where the key may not be written, or would be locked, it is deleted without having been there.
    pub(super) async fn delete_a_key_of_its_own(&self) -> Result<(), Failure> {
        if !self.has_object_lock().await.map_err(Failure::Unsuitable)? {
            let request = self.client().await?.put_object().bucket(&self.address.bucket);
            request.key(self.full(TRIAL_KEY)).send().await.ok();
        }
        let mut entries = self.entries(TRIAL_KEY).await?;
        if entries.is_empty() {
            entries.push(Entry {
                key: TRIAL_KEY.into(),
                version: "null".into(),
                is_latest: true,
                etag: None,
            });
        }
        match self.send(&entries).await?.pop() {
            Some((_, Setback { removal: Removal::Refused(words), .. })) => {
                Err(Failure::Refused { code: String::new(), words })
            }
            _ => Ok(()),
        }
    }

    async fn what_is_left(&self, key: &str, had_bytes: bool) -> Result<Look, Failure> {
        if is_off("listing again") && had_bytes {
            return Ok(Look::Gone(Removal::Deleted));
        }
        let entries = self.entries(key).await?;
        if !entries.is_empty() {
            return Ok(Look::Left(entries));
        }
        let refused = |cause: &str| Ok(Look::Gone(Removal::Refused(cause.into())));
        if had_bytes {
            return Ok(Look::Gone(Removal::Deleted));
        }
        if (!is_plain(key) || key.contains('\\')) && !is_off("a rewritten key") {
            return refused("the bucket has no such key, but a client or the store may have rewritten it");
        }
        // `absent` goes on a certificate, so it gets a second opinion. Some stores serve what `HEAD` denies.
        let request = self.client().await?.get_object().bucket(&self.address.bucket).key(self.full(key));
        match request.send().await.map_err(Failure::from) {
            Err(failure) if failure.has_code(&["NoSuchKey"]) => Ok(Look::Gone(Removal::Absent)),
            Err(failure) => Err(failure),
            Ok(_) if is_off("a second opinion on absence") => Ok(Look::Gone(Removal::Absent)),
            Ok(_) => refused("the store serves it, but does not list it"),
        }
    }

    async fn delete(&self, entries: &[Entry], warrant: &Warrant) -> Result<Vec<(String, Setback)>> {
        let all = |removal: Removal| {
            let setback = Setback { removal, is_final: true };
            entries.iter().map(|entry| (entry.key.clone(), setback.clone())).collect()
        };
        if !warrant.is_valid() && !is_off("the warrant's deadline in S3") {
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
        let answer = client
            .delete_objects()
            .bucket(bucket)
            .delete(delete)
            .customize()
            .mutate_request(with_md5)
            .send()
            .await?;
        let setback = |error: &aws_sdk_s3::types::Error| {
            let (key, code) =
                (error.key()?.strip_prefix(&self.address.prefix)?, error.code().unwrap_or_default());
            let removal = Removal::Refused(in_words(code, error.message()));
            Some((key.to_owned(), Setback { removal, is_final: !WORTH_ANOTHER_TRY.contains(&code) }))
        };
        Ok(answer.errors().iter().filter_map(setback).collect())
    }
}

/// Delete markers go only once no other revision is left, so that none brings a hidden one back into view.
fn covered(entries: &[Entry], warrant: &Warrant) -> Vec<Entry> {
    let covers = |entry: &Entry| entry.revision().map(|revision| warrant.covers(&entry.key, &revision));
    let covers_all = !entries.iter().any(|entry| covers(entry) == Some(false));
    entries.iter().filter(|entry| covers(entry).unwrap_or(covers_all)).cloned().collect()
}

/// Every store takes `Content-MD5` on a deletion, and older ones take no other checksum.
fn with_md5(request: &mut HttpRequest) {
    let digest = aws_smithy_types::base64::encode(Md5::digest(request.body().bytes().unwrap_or_default()));
    let headers = request.headers_mut();
    for name in ["x-amz-sdk-checksum-algorithm", "x-amz-checksum-crc32"] {
        headers.remove(name);
    }
    headers.insert("content-md5", digest);
}

enum Look {
    Left(Vec<Entry>),
    /// As far as a listing can tell.
    Gone(Removal),
}
