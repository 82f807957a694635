//! An emulator of DynamoDB on loopback, which the tests of this process share, and a table on it for each.

#![cfg(feature = "dynamodb")]

use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::types::{
    AttributeDefinition, AttributeValue, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
    TimeToLiveSpecification,
};

use super::mongod::{free_port, wait, watched};
use super::seaweed::{KEYS, REGION};

pub struct Moto {
    pub port: u16,
    client: Client,
    _watchdog: Child,
}

impl Moto {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Moto> = LazyLock::new(Moto::start);
        &SHARED
    }

    fn start() -> Self {
        let found = Command::new("sh").args(["-c", "command -v moto_server"]).output().unwrap();
        assert!(found.status.success(), "`moto_server` is not on the PATH: `tests/run` installs it");
        let ((mut command, _), port) = (watched("moto_server"), free_port());
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]);
        command.envs(KEYS).env("AWS_REGION", REGION).env("AWS_EC2_METADATA_DISABLED", "true");
        let config = aws_sdk_dynamodb::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(Credentials::new(KEYS[0].1, KEYS[1].1, None, None, "tests"))
            .region(Region::new(REGION))
            .endpoint_url(format!("http://127.0.0.1:{port}"));
        let server =
            Self { port, client: Client::from_conf(config.build()), _watchdog: command.spawn().unwrap() };
        let started = Instant::now();
        while let Err(cause) = wait(server.client.list_tables().send()) {
            assert!(started.elapsed() < Duration::from_secs(120), "`moto_server` did not start: {cause:?}");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }
}

pub struct Table {
    pub name: String,
}

impl Table {
    /// The partition key comes first, and then any sort key.
    pub fn new(keys: &[(&str, ScalarAttributeType)]) -> Self {
        let name = format!("t{}", bson::oid::ObjectId::new());
        let mut create = Moto::shared().client.create_table().table_name(&name);
        for ((key, kind), role) in keys.iter().zip([KeyType::Hash, KeyType::Range]) {
            let definition = AttributeDefinition::builder().attribute_name(*key).attribute_type(kind.clone());
            let element = KeySchemaElement::builder().attribute_name(*key).key_type(role);
            create = create
                .attribute_definitions(definition.build().unwrap())
                .key_schema(element.build().unwrap());
        }
        wait(create.billing_mode(BillingMode::PayPerRequest).send()).unwrap();
        Self { name }
    }

    pub fn expire_by(&self, attribute: &str) {
        let ttl = TimeToLiveSpecification::builder().enabled(true).attribute_name(attribute).build().unwrap();
        let update = Moto::shared().client.update_time_to_live().table_name(&self.name);
        wait(update.time_to_live_specification(ttl).send()).unwrap();
    }

    pub fn put<'a>(&self, item: impl IntoIterator<Item = (&'a str, AttributeValue)>) {
        let item = item.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        wait(Moto::shared().client.put_item().table_name(&self.name).set_item(Some(item)).send()).unwrap();
    }
}
