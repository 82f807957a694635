//! A site whose content is in a bucket, under the prefix `dms/`.

use std::ops::Deref;

use super::Site;
use super::flaky_s3::FlakyS3;
use super::platform::Record;
use super::seaweed::{Bucket, Kind, REGION};

pub struct Cloud {
    pub site: Site,
    pub bucket: Bucket,
    pub s3: FlakyS3,
}

impl Deref for Cloud {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// The lines of a config's table for a bucket.
pub fn place(bucket: &str, prefix: &str, port: u16) -> String {
    format!("url = \"s3://{bucket}/{prefix}\"\nendpoint = \"http://127.0.0.1:{port}\"\nregion = {REGION:?}\n")
}

impl Cloud {
    /// Set up, with no grace.
    pub fn new(kind: Kind) -> Self {
        let (site, bucket, s3) = (Site::before_init(), Bucket::new(kind), FlakyS3::start());
        site.keep_content(&place(&bucket.name, "dms", s3.port));
        site.dispono("init").exits(0);
        Self { site, bucket, s3 }
    }

    pub fn add(&self, records: impl IntoIterator<Item = Record>) {
        let records = Vec::from_iter(records);
        self.add_rows(&records);
        for key in std::collections::BTreeSet::from_iter(records.iter().flat_map(Record::keys)) {
            self.bucket.put(&format!("dms/{key}"), key.as_str());
        }
    }
}
