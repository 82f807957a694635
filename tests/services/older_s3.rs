//! S3 stores that do not take what the AWS SDK sends by default.

use std::time::{Duration, Instant};

use crate::support::cloud::{Cloud, place};
use crate::support::flaky_s3::{Answer, error};
use crate::support::mongod::{free_port, wait, watched};
use crate::support::seaweed::{self, Bucket, KEYS, Kind};
use crate::support::*;

#[test]
fn a_store_that_wants_content_md5_deletes() {
    let program = std::env::var("OLDER_MINIO").expect("OLDER_MINIO is not set: `tests/run` sets it");
    let ((mut command, _), port) = (watched(&program), free_port());
    command.args(["--config-dir", "config", "server", "--address", &format!("127.0.0.1:{port}"), "data"]);
    command.envs([("MINIO_ROOT_USER", KEYS[0].1), ("MINIO_ROOT_PASSWORD", KEYS[1].1)]);
    command.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
    let mut watchdog = command.spawn().unwrap();
    let (bucket, started) =
        (Bucket { name: "records".into(), client: seaweed::client(port) }, Instant::now());
    while let Err(cause) = wait(bucket.client.create_bucket().bucket(&bucket.name).send()) {
        assert!(started.elapsed() < Duration::from_secs(120), "`minio` did not start: {cause:?}");
        std::thread::sleep(Duration::from_millis(100));
    }

    let site = Site::before_init();
    site.keep_content(&place(&bucket.name, "dms", port));
    site.add_rows(&[record("a"), record("b").held()]);
    ["dms/files/a", "dms/files/b"].iter().for_each(|key| _ = bucket.put(key, "bytes"));
    site.dispono("init").exits(0).never_says("may not delete");
    site.run().exits(0);
    site.assert_copies("a", &[("files/a", "deleted")]);
    assert_eq!(bucket.entries(), ["dms/files/b"]);
    assert_eq!(bucket.get("dms/.dispono-trial"), None);
    watchdog.wait().unwrap();
}

#[test]
fn init_warns_where_it_may_not_delete() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.s3.answers(
        |request| if request.deletes() { Answer::Own(403, error("AccessDenied")) } else { Answer::Real },
    );
    cloud.dispono("init").exits(0).says("may not delete").says("AccessDenied");
    cloud.s3.recovers();
    cloud.dispono("init").exits(0).never_says("may not delete");
    assert_eq!(cloud.bucket.get("dms/.dispono-trial"), None);
}
