//! Writing files to a bucket.

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{Builder, StalledStreamProtectionConfig};
use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart};
use futures_util::{StreamExt, TryStreamExt};

use super::Bucket;
use super::client::Failure;
use crate::base::{Error, Result};
use crate::content::{Chunks, ContentStore, FileWriter};

const PART_BYTES: usize = 8 << 20;
/// An upload has 10,000 parts at most, so they grow after each run of this many.
const PARTS_OF_ONE_SIZE: usize = 500;
/// S3 can take several minutes to join the parts. With the default timeout, this is a quarter of an hour.
const TIMEOUTS_TO_COMPLETE: usize = 30;

#[async_trait]
impl FileWriter for Bucket {
    fn place(&self, path: &str) -> String {
        format!("s3://{}/{}", self.address.bucket, self.full(path))
    }

    async fn put(&self, path: &str, chunks: Chunks<'_>) -> Result<()> {
        let client = self.client().await.map_err(|failure| self.out_of_reach(failure))?;
        let mut upload = Upload { bucket: self, client, key: self.full(path), chunks: chunks.fuse().boxed() };
        let first = upload.next_part(PART_BYTES).await?;
        if first.len() >= PART_BYTES {
            return upload.in_parts(first).await;
        }
        let request = client.put_object().bucket(&self.address.bucket).key(&upload.key).body(first.into());
        request.send().await.map(drop).map_err(|cause| upload.failed(cause))
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.under(&[folder.to_owned()]).await?.pop().unwrap_or(Ok(Vec::new())).map_err(Error::unfinished)
    }

    async fn get<'a>(&'a self, path: &str) -> Result<Option<Chunks<'a>>> {
        match self.fetch(path, None).await {
            Err(failure) if failure.has_code(&["NoSuchKey"]) => Ok(None),
            chunks => chunks.map(Some).map_err(|failure| self.out_of_reach(failure)),
        }
    }
}

struct Upload<'a> {
    bucket: &'a Bucket,
    client: &'a Client,
    key: String,
    chunks: Chunks<'a>,
}

impl Upload<'_> {
    async fn next_part(&mut self, bytes: usize) -> Result<Vec<u8>> {
        let mut part = Vec::new();
        while part.len() < bytes
            && let Some(chunk) = self.chunks.try_next().await?
        {
            part.extend(chunk);
        }
        Ok(part)
    }

    async fn in_parts(&mut self, first: Vec<u8>) -> Result<()> {
        let (client, name) = (self.client, &self.bucket.address.bucket);
        let request = client
            .create_multipart_upload()
            .bucket(name)
            .key(&self.key)
            .checksum_algorithm(ChecksumAlgorithm::Crc32);
        let id = request.send().await.map_err(|cause| self.failed(cause))?.upload_id.unwrap_or_default();
        let sent = self.send_parts(&id, first).await;
        if sent.is_err() {
            // If this fails too, the parts wait for the bucket's lifecycle rule.
            client.abort_multipart_upload().bucket(name).key(&self.key).upload_id(id).send().await.ok();
        }
        sent
    }

    async fn send_parts(&mut self, id: &str, mut part: Vec<u8>) -> Result<()> {
        let (client, name, mut parts) = (self.client, &self.bucket.address.bucket, Vec::new());
        while !part.is_empty() {
            let number = parts.len() as i32 + 1;
            let request = client.upload_part().bucket(name).key(&self.key).upload_id(id).part_number(number);
            let patience = self.waiting(part.len() / PART_BYTES);
            let request = request.checksum_algorithm(ChecksumAlgorithm::Crc32).body(part.into());
            let sent = request.customize().config_override(patience).send().await;
            let sent = sent.map_err(|cause| self.failed(cause))?;
            let done = CompletedPart::builder().part_number(number).set_e_tag(sent.e_tag);
            parts.push(done.set_checksum_crc32(sent.checksum_crc32).build());
            part = self.next_part(PART_BYTES * (1 + parts.len() / PARTS_OF_ONE_SIZE)).await?;
        }
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts)).build();
        let request = client.complete_multipart_upload().bucket(name).key(&self.key).upload_id(id);
        // Meanwhile it sends only a space now and then, which would look like a stalled answer.
        let patience = self
            .waiting(TIMEOUTS_TO_COMPLETE)
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        let request = request.multipart_upload(parts).customize().config_override(patience);
        request.send().await.map(drop).map_err(|cause| self.failed(cause))
    }

    /// Gives one request several times the bucket's timeout.
    fn waiting(&self, timeouts: usize) -> Builder {
        let timeout = self.bucket.address.timeout.saturating_mul(timeouts.max(1) as u32);
        Builder::new().timeout_config(TimeoutConfig::builder().operation_attempt_timeout(timeout).build())
    }

    fn failed(&self, cause: impl Into<Failure>) -> Error {
        let failure = cause.into();
        let is_about_the_file = failure.has_code(&["EntityTooLarge"]);
        let error = Error::input(format!(
            "cannot write `s3://{}/{}`: {}",
            self.bucket.address.bucket,
            self.key,
            failure.words()
        ));
        if is_about_the_file { error } else { error.midway() }
    }
}
