//! Destroying content in a versioned bucket, against the bare calls that it takes.

use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use futures_util::{StreamExt, stream};

use crate::data::{self, keys, rate};
use crate::phases::both_phases;
use crate::support::cloud::place;
use crate::support::mongod::wait;
use crate::support::seaweed::{Bucket, Kind, Seaweed};

/// As many as a run has under way.
const REQUESTS_AT_ONCE: usize = 48;

/// On a twentieth of the records. Dispono's side is a whole run, with all its work in the database.
pub fn against_bare_calls(records: usize) -> [f64; 2] {
    let records = records / 20;
    let bucket = filled(records);
    let bare = rate(records, || wait(list_and_delete(&bucket, records)));
    assert_eq!(bucket.entries(), [""; 0]);

    let (site, bucket) = (data::site(records, |site, records| site.add_rows(&records)), filled(records));
    site.keep_content(&place(&bucket.name, "", Seaweed::shared().port));
    site.dispono("init").exits(0);
    [both_phases(&site, records), bare]
}

fn filled(records: usize) -> Bucket {
    let bucket = Bucket::new(Kind::Versioned);
    let put = async |key: String| {
        // A new bucket's first writes can fail while the server makes room for it.
        for _ in 0..20 {
            let request = bucket.client.put_object().bucket(&bucket.name).key(&key);
            if request.body(key.clone().into_bytes().into()).send().await.is_ok() {
                return;
            }
        }
        panic!("`{key}` cannot be written");
    };
    wait(stream::iter((0..records).flat_map(keys)).for_each_concurrent(4, put));
    bucket
}

/// One listing for each key, and one deletion for each thousand versions. Nothing is checked afterwards.
async fn list_and_delete(Bucket { name, client }: &Bucket, records: usize) {
    let list = async |key: String| {
        let listing = client.list_object_versions().bucket(name).prefix(key).send().await.unwrap();
        let versions = listing.versions.unwrap().into_iter();
        stream::iter(versions.map(|it| {
            ObjectIdentifier::builder().set_key(it.key).set_version_id(it.version_id).build().unwrap()
        }))
    };
    let delete = async |versions| {
        let versions = Delete::builder().set_objects(Some(versions)).quiet(true).build().unwrap();
        assert!(
            client.delete_objects().bucket(name).delete(versions).send().await.unwrap().errors().is_empty()
        );
    };
    let versions =
        stream::iter((0..records).flat_map(keys)).map(list).buffer_unordered(REQUESTS_AT_ONCE).flatten();
    versions.chunks(1000).for_each_concurrent(3, delete).await;
}
