//! Content in a bucket of S3, or of a compatible store. Keys are used byte for byte.

mod client;
mod destroy;
mod entry;
mod listing;
mod locks;
mod writer;

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::http::HttpResponse;
use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::ReplicationRuleStatus;
use futures_util::{StreamExt, stream};
use tokio::sync::OnceCell;

pub use client::BucketAddress;

use self::client::Failure;
use self::entry::Entry;
use super::FileWriter;
use super::{Chunks, ContentStore, MARKER, Presence, Removal, Revision, Warrant, side_by_side};
use crate::base::{Error, Result};

pub struct Bucket {
    address: BucketAddress,
    client: OnceCell<Client>,
    may_lock: OnceCell<bool>,
}

impl Bucket {
    pub fn new(address: BucketAddress) -> Self {
        Self { address, client: OnceCell::new(), may_lock: OnceCell::new() }
    }

    #[cfg(test)]
    pub fn through(client: Client, bucket: &str, prefix: &str) -> Self {
        let (bucket, prefix, timeout) = (bucket.into(), prefix.into(), std::time::Duration::from_secs(60));
        Self {
            client: client.into(),
            ..Self::new(BucketAddress { bucket, prefix, endpoint: None, region: None, timeout })
        }
    }

    async fn client(&self) -> Result<&Client, Failure> {
        self.client.get_or_try_init(|| self.address.connect()).await.map_err(Failure::Unsuitable)
    }

    fn full(&self, key: &str) -> String {
        format!("{}{key}", self.address.prefix)
    }

    fn out_of_reach(&self, failure: Failure) -> Error {
        if let Failure::Unsuitable(error) = failure {
            return error;
        }
        Error::unfinished(format!("`{}` is out of reach: {}", self.location(), failure.words()))
            .hint("check the store, the credentials and their permissions, and `url`, `endpoint` and `region` in the config")
    }

    /// A refusal is about one key, and is given in words.
    fn unless_unavailable<T>(&self, result: Result<T, Failure>) -> Result<Result<T, String>> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Refused { words, .. }) => Ok(Err(words)),
            Err(failure) => Err(self.out_of_reach(failure)),
        }
    }

    async fn fetch(&self, key: &str, version: Option<&str>) -> Result<Chunks<'_>, Failure> {
        let request = self.client().await?.get_object().bucket(&self.address.bucket).key(self.full(key));
        let body = request.set_version_id(version.map(String::from)).send().await?.body;
        let next = move |mut body: ByteStream| async move {
            let chunk = tokio::time::timeout(self.address.timeout, body.try_next()).await;
            let chunk = chunk
                .map_err(|_| "a download stalled".to_owned())
                .and_then(|it| it.map_err(|cause| cause.to_string()));
            let chunk = chunk.map_err(|words| self.out_of_reach(Failure::Unavailable(words)))?;
            Ok(chunk.map(|chunk| (chunk.to_vec(), body)))
        };
        Ok(stream::try_unfold(body, next).boxed())
    }
}

#[async_trait]
impl ContentStore for Bucket {
    fn location(&self) -> String {
        self.place("")
    }

    async fn marker(&self) -> Result<Option<String>> {
        Ok(self.get_bytes(MARKER).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn leave_marker(&self, text: &str) -> Result<()> {
        let writing = async {
            let request =
                self.client().await?.put_object().bucket(&self.address.bucket).key(self.full(MARKER));
            Ok(request.if_none_match("*").body(text.as_bytes().to_vec().into()).send().await?)
        };
        writing.await.map(drop).map_err(|failure| self.out_of_reach(failure))
    }

    async fn contains(&self, key: &str) -> Result<bool> {
        match self.entries(key).await {
            Ok(entries) => Ok(entries.iter().any(|entry| entry.is_latest && entry.etag.is_some())),
            Err(failure @ Failure::Refused { .. })
                if !failure.has_code(&["AccessDenied", "NotImplemented"]) =>
            {
                Ok(false)
            }
            Err(failure) => Err(self.out_of_reach(failure)),
        }
    }

    async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>> {
        side_by_side(keys.iter().map(|key| self.presence(key)).collect()).await
    }

    async fn try_deleting(&self) -> Result<Option<String>> {
        self.unless_unavailable(self.delete_a_key_of_its_own().await).map(Result::err)
    }

    async fn revisions(&self, key: &str) -> Result<Vec<Revision>> {
        let entries = self.unless_unavailable(self.entries(key).await)?;
        let mut entries =
            entries.map_err(|words| Error::input(format!("`{key}` cannot be listed: {words}")))?;
        entries.sort_by_key(|entry| !entry.is_latest);
        Ok(entries.iter().filter_map(Entry::revision).collect())
    }

    async fn read<'a>(&'a self, key: &str, revision: &Revision) -> Result<Chunks<'a>> {
        let chunks = self.unless_unavailable(self.fetch(key, Some(&revision.id)).await)?;
        chunks.map_err(|words| Error::input(format!("`{key}` cannot be read: {words}")))
    }

    async fn under(&self, prefixes: &[String]) -> Result<Vec<Result<Vec<String>, String>>> {
        let one = async |prefix: &String| {
            let entries = self.unless_unavailable(self.entries_under(prefix).await)?;
            Ok(entries.map(|entries| {
                BTreeSet::from_iter(entries.into_iter().map(|it| it.key)).into_iter().collect()
            }))
        };
        side_by_side(prefixes.iter().map(one).collect()).await
    }

    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        self.remove_all(&warrant).await
    }

    async fn may_lock(&self) -> Result<bool> {
        self.has_object_lock().await
    }

    async fn locks(&self, keys: &[&str], prefixes: &[&str]) -> Result<HashMap<String, String>> {
        self.visible_locks(keys, prefixes).await
    }

    async fn replicas(&self) -> Result<Vec<String>> {
        let client = self.client().await.map_err(|failure| self.out_of_reach(failure))?;
        let rules = match client.get_bucket_replication().bucket(&self.address.bucket).send().await {
            Ok(answer) => answer.replication_configuration.map(|it| it.rules).unwrap_or_default(),
            Err(error) if error.raw_response().is_some_and(has_no_rules) => Vec::new(),
            Err(error) => match Failure::from(error) {
                failure if failure.has_code(&["ReplicationConfigurationNotFoundError", "NotImplemented"]) => {
                    Vec::new()
                }
                Failure::Refused { words, .. } => return Err(Error::input(words)),
                failure => return Err(self.out_of_reach(failure)),
            },
        };
        let enabled = rules.into_iter().filter(|rule| rule.status == ReplicationRuleStatus::Enabled);
        Ok(enabled.filter_map(|rule| Some(rule.destination?.bucket)).collect())
    }
}

/// Some stores answer with an empty configuration, in a form that the SDK refuses.
fn has_no_rules(answer: &HttpResponse) -> bool {
    answer.status().is_success()
        && answer.body().bytes().is_some_and(|body| !String::from_utf8_lossy(body).contains("Rule"))
}
