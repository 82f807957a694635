//! Reaching a table, and reading it a page at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_config::BehaviorVersion;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::operation::scan::ScanOutput;
use aws_sdk_dynamodb::types::TimeToLiveStatus;
use aws_sdk_dynamodb::{Client, Config};

use super::item::Item;
use crate::base::{Error, Result};

/// A page is 1 MB at most.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
/// About a minute in all, so that a throttled scan slows down and goes on.
const SCAN_ATTEMPTS: u32 = 10;

pub struct Table<'a> {
    client: Client,
    name: &'a str,
    pub keys: Vec<String>,
    /// Up to six hours old.
    pub item_count: u64,
    pub ttl_is_on: bool,
    pub ttl_attribute: Option<String>,
}

impl<'a> Table<'a> {
    pub async fn open(name: &'a str) -> Result<Self> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            return Err(Error::input("the URL is not `dynamodb://` and a table's name")
                .hint("the region goes in `AWS_REGION`, and any other endpoint in `AWS_ENDPOINT_URL`"));
        }
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
        let config = aws_config::defaults(BehaviorVersion::latest()).timeout_config(timeouts).load().await;
        if config.region().is_none() {
            return Err(Error::input("no AWS region is set").hint("set `AWS_REGION`, or `AWS_PROFILE`"));
        }
        let client = Client::new(&config);
        let table = client.describe_table().table_name(name).send().await;
        let table = table.map_err(|cause| failure(&client, name, cause))?.table;
        let ttl = client.describe_time_to_live().table_name(name).send().await;
        let ttl = ttl.map_err(|cause| failure(&client, name, cause))?.time_to_live_description;
        let status = ttl.as_ref().and_then(|ttl| ttl.time_to_live_status());
        Ok(Self {
            client,
            name,
            keys: table.iter().flat_map(|it| it.key_schema()).map(|key| key.attribute_name.clone()).collect(),
            item_count: table.and_then(|table| table.item_count).map_or(0, i64::unsigned_abs),
            ttl_is_on: matches!(status, Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling)),
            ttl_attribute: ttl.and_then(|ttl| ttl.attribute_name),
        })
    }

    /// Only a page with no `last_evaluated_key` is the last: an empty one need not be.
    pub async fn page(
        &self,
        attributes: &BTreeSet<&str>,
        after: Option<Item>,
        limit: Option<u64>,
    ) -> Result<ScanOutput> {
        // Aliases, since names such as `ttl` are reserved words.
        let aliases = Vec::from_iter((0..attributes.len()).map(|number| format!("#a{number}")));
        let names = aliases.iter().cloned().zip(attributes.iter().map(ToString::to_string));
        let scan = self.client.scan().table_name(self.name).set_exclusive_start_key(after);
        scan.projection_expression(aliases.join(", "))
            .set_expression_attribute_names(Some(names.collect()))
            .set_limit(limit.and_then(|limit| limit.try_into().ok()))
            .customize()
            .config_override(
                Config::builder().retry_config(RetryConfig::standard().with_max_attempts(SCAN_ATTEMPTS)),
            )
            .send()
            .await
            .map_err(|cause| failure(&self.client, self.name, cause))
    }
}

fn failure<E>(client: &Client, table: &str, error: SdkError<E>) -> Error
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let Some(code) = error.code() else {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let causes = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
        return Error::unfinished(format!("cannot reach DynamoDB: {causes}"))
            .hint("check the AWS credentials, the region and `AWS_ENDPOINT_URL`");
    };
    let answer = format!("DynamoDB answered `{code:.60}` ({:.300})", error.message().unwrap_or_default());
    match code {
        "ResourceNotFoundException" => {
            let region = client.config().region().map(ToString::to_string).unwrap_or_default();
            Error::input(format!("there is no table `{table}` in `{region}`"))
                .hint("check its name, the region and the account")
        }
        "AccessDeniedException" => Error::input(answer).hint(
            "the audit needs `dynamodb:DescribeTable`, `dynamodb:DescribeTimeToLive` and `dynamodb:Scan`",
        ),
        "UnrecognizedClientException" | "InvalidSignatureException" | "ExpiredTokenException" => {
            Error::input(answer).hint("check the AWS credentials")
        }
        "ValidationException" => Error::input(answer),
        _ => Error::unfinished(answer),
    }
}
