//! A real S3 server on loopback, which the tests of this process share, and a bucket on it for each.

#![allow(dead_code, reason = "the unit tests and the end-to-end tests each use a part")]

use std::collections::BTreeSet;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use aws_sdk_s3::Client;
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_s3::types::{
    BucketVersioningStatus, ObjectLockLegalHold, ObjectLockLegalHoldStatus, VersioningConfiguration,
};

use super::mongod::{free_port, wait, watched};

pub const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "tests"), ("AWS_SECRET_ACCESS_KEY", "not-a-secret")];
pub const REGION: &str = "us-east-1";

pub struct Seaweed {
    pub port: u16,
    pub client: Client,
    _watchdog: Child,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Versioned,
    Lockable,
}

impl Seaweed {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Seaweed> = LazyLock::new(Seaweed::start);
        &SHARED
    }

    fn start() -> Self {
        assert!(
            Command::new("weed").arg("version").output().is_ok(),
            "`weed` is not on the PATH: `tests/run` installs it"
        );
        let mut ports = BTreeSet::new();
        while ports.len() < 8 {
            ports.insert(free_port());
        }
        let flags = ["s3", "master", "volume", "filer"]
            .map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
        let (mut command, _) = watched("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=2000", "-s3", "-s3.port.iceberg=0"]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]).envs(KEYS);
        command.args(flags.concat().iter().zip(&ports).map(|(flag, port)| format!("-{flag}={port}")));
        let port = *ports.first().unwrap();
        let server = Self { port, client: client(port), _watchdog: command.spawn().unwrap() };
        let (started, client) = (Instant::now(), &server.client);
        let write = || {
            wait(client.create_bucket().bucket("ready").send()).ok();
            wait(client.put_object().bucket("ready").key("ready").body(vec![0; 1024].into()).send())
                .map_err(Box::new)
        };
        while let Err(cause) = write() {
            assert!(started.elapsed() < Duration::from_secs(120), "`weed` did not start: {cause:?}");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }
}

pub fn client(port: u16) -> Client {
    let config = aws_sdk_s3::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .credentials_provider(Credentials::new(KEYS[0].1, KEYS[1].1, None, None, "tests"))
        .region(Region::new(REGION))
        .retry_config(RetryConfig::standard())
        .endpoint_url(format!("http://127.0.0.1:{port}"))
        .force_path_style(true);
    Client::from_conf(config.build())
}

pub struct Bucket {
    pub name: String,
    pub client: Client,
}

impl Bucket {
    pub fn new(kind: Kind) -> Self {
        let (name, client) = (format!("b{}", bson::oid::ObjectId::new()), Seaweed::shared().client.clone());
        wait(
            client
                .create_bucket()
                .bucket(&name)
                .object_lock_enabled_for_bucket(kind == Kind::Lockable)
                .send(),
        )
        .unwrap();
        if kind == Kind::Versioned {
            let enabled = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
            wait(client.put_bucket_versioning().bucket(&name).versioning_configuration(enabled).send())
                .unwrap();
        }
        Self { name, client }
    }

    /// Returns the version's id.
    pub fn put(&self, key: &str, bytes: impl Into<Vec<u8>>) -> String {
        let request = self.client.put_object().bucket(&self.name).key(key).body(bytes.into().into());
        wait(request.send()).unwrap().version_id.unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let object = wait(self.client.get_object().bucket(&self.name).key(key).send()).ok()?;
        Some(wait(object.body.collect()).unwrap().to_vec())
    }

    /// As a platform does, which on a versioned bucket only adds a marker.
    pub fn hide(&self, key: &str) {
        wait(self.client.delete_object().bucket(&self.name).key(key).send()).unwrap();
    }

    pub fn set_legal_hold(&self, key: &str, version: &str, is_on: bool) {
        let status = if is_on { ObjectLockLegalHoldStatus::On } else { ObjectLockLegalHoldStatus::Off };
        let request = self.client.put_object_legal_hold().bucket(&self.name).key(key).version_id(version);
        wait(request.legal_hold(ObjectLockLegalHold::builder().status(status).build()).send()).unwrap();
    }

    /// The key of each version and marker, up to a thousand, but for Dispono's own markers.
    pub fn entries(&self) -> Vec<String> {
        let all = wait(self.client.list_object_versions().bucket(&self.name).send()).unwrap();
        let keys =
            all.versions().iter().map(|it| it.key()).chain(all.delete_markers().iter().map(|it| it.key()));
        let keys = keys.flatten().filter(|key| !key.contains(".dispono") && !key.ends_with('/'));
        let mut keys: Vec<String> = keys.map(String::from).collect();
        keys.sort();
        keys
    }
}
