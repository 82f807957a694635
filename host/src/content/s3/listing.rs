//! Every version and delete marker of a key, or under a prefix.

use aws_sdk_s3::types::EncodingType;
use percent_encoding::percent_decode_str;

use super::Bucket;
use super::client::Failure;
use super::entry::Entry;
use crate::base::is_off;

impl Bucket {
    /// Of exactly this key.
    pub(super) async fn entries(&self, key: &str) -> Result<Vec<Entry>, Failure> {
        // A store that does not encode its listing shows a stand-in for what XML cannot hold.
        let is_it = |listed: &str| {
            let alike = |(shown, own): (char, char)| shown == own || (shown == '\u{fffd}' && !fits_xml(own));
            is_off("exactly that key")
                || listed.chars().count() == key.chars().count() && listed.chars().zip(key.chars()).all(alike)
        };
        let entries = self.list(key, Some("/"), is_it).await?;
        Ok(entries.into_iter().map(|entry| Entry { key: key.to_owned(), ..entry }).collect())
    }

    pub(super) async fn entries_under(&self, prefix: &str) -> Result<Vec<Entry>, Failure> {
        self.list(prefix, None, |listed| listed.starts_with(prefix)).await
    }

    /// Reads to the end, since not every store lists a key's versions ahead of longer keys.
    async fn list(
        &self,
        prefix: &str,
        delimiter: Option<&str>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Entry>, Failure> {
        let (mut entries, mut markers) = (Vec::new(), (None, None));
        loop {
            let request = self
                .client()
                .await?
                .list_object_versions()
                .bucket(&self.address.bucket)
                .prefix(self.full(prefix));
            let request = request.set_delimiter(delimiter.map(String::from)).encoding_type(EncodingType::Url);
            let page = request
                .set_key_marker(markers.0.clone())
                .set_version_id_marker(markers.1.clone())
                .send()
                .await?;
            let decoded = |key: &str| match page.encoding_type() {
                Some(_) => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
                None => key.to_owned(),
            };
            let objects = (page.versions().iter())
                .map(|it| (it.key(), it.version_id(), it.is_latest(), Some(it.e_tag().unwrap_or_default())));
            let deletions =
                page.delete_markers().iter().map(|it| (it.key(), it.version_id(), it.is_latest(), None));
            for (key, version, is_latest, etag) in objects.chain(deletions) {
                let key = decoded(key.unwrap_or_default());
                entries.extend(key.strip_prefix(&self.address.prefix).filter(|key| is_wanted(key)).map(
                    |key| Entry {
                        key: key.to_owned(),
                        // A deletion that names no version would only hide the object.
                        version: version.filter(|id| !id.is_empty()).unwrap_or("null").to_owned(),
                        is_latest: is_latest == Some(true),
                        etag: etag.map(String::from),
                    },
                ));
            }
            if is_off("a listing's later pages") || page.is_truncated() != Some(true) {
                return Ok(entries);
            }
            let next = (page.next_key_marker().map(decoded), page.next_version_id_marker().map(String::from));
            if next.0.is_none() || next == markers {
                return Err(Failure::Unavailable("the store's listing does not come to an end".into()));
            }
            markers = next;
        }
    }
}

pub fn fits_xml(character: char) -> bool {
    !character.is_control() && !['\u{fffe}', '\u{ffff}'].contains(&character)
}
