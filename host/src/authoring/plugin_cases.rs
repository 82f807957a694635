//! A plugin's test cases. Each has the replies for its requests, so nothing reaches the network.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hyper::body::Bytes;
use hyper::{Request, Response};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use toml::Spanned;

use crate::base::names::same_name;
use crate::base::{Error, Result, Source, did_you_mean};
use crate::plugin::{Claimed, Component, Outcome, Service, Settings, origin_of};

const MAX_FILE_MIB: u64 = 4;
const TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_ORIGIN: &str = "https://service.example";
const HINT: &str = "the file may have `allow`, `settings` and `secrets`. A `[[case]]` has `name` and `expect`, and may have \
    `records` and `replies`. A reply has `to`, and may have `has`, `status` and `body`";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    allow: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    #[serde(default)]
    secrets: BTreeMap<String, String>,
    #[serde(default)]
    case: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    /// Without any, it is a case of the check.
    #[serde(default)]
    records: Vec<Record>,
    #[serde(default)]
    replies: Vec<Reply>,
    expect: Spanned<Expected>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "an id as text, or a table with `id` and `fields`")]
enum Record {
    Id(String),
    WithFields { id: String, fields: BTreeMap<String, Vec<String>> },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`ok`, `error`, or a list with an outcome for each record")]
enum Expected {
    Whole(String),
    Each(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    /// A method and a path, with no query.
    to: String,
    /// Some text of the request's query, headers or body.
    #[serde(default)]
    has: String,
    status: Option<u16>,
    #[serde(default)]
    body: String,
}

pub struct Case {
    name: String,
    settings: Settings,
    secrets: Vec<(String, String)>,
    records: Vec<Claimed>,
    replies: Vec<Reply>,
    expected: String,
}

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct CaseResult {
    pub name: String,
    pub passed: bool,
    pub mismatches: Vec<String>,
}

/// The replies that are left, and what has gone wrong so far.
struct Script(Mutex<(Vec<Reply>, Vec<String>)>);

pub fn read(project: &Path) -> Result<Vec<Case>> {
    let source = Source::read(&project.join("tests/cases.toml"), MAX_FILE_MIB)?;
    let file: File = source.toml(HINT)?;
    let allow = file.allow.unwrap_or_else(|| Spanned::new(0..0, vec![USUAL_ORIGIN.into()]));
    let origins = allow.get_ref().iter().map(|text| origin_of(text)).collect::<Result<_>>();
    let allow = origins.map_err(|error| source.at(allow.span(), error))?;
    let settings =
        Settings { collection: "records".into(), allow, settings: file.settings, timeout: TIMEOUT };
    let claimed = |(record, key): (Record, usize)| match record {
        Record::Id(id) => Claimed { key: key.to_string(), id, fields: Vec::new() },
        Record::WithFields { id, fields } => {
            Claimed { key: key.to_string(), id, fields: Vec::from_iter(fields) }
        }
    };
    let one = |Written { name, records, replies, expect }| {
        let expected = expect.get_ref().in_words().map_err(|error| source.at(expect.span(), error))?;
        let (settings, secrets) = (settings.clone(), Vec::from_iter(file.secrets.clone()));
        Ok(Case {
            name,
            settings,
            secrets,
            records: records.into_iter().zip(1..).map(claimed).collect(),
            replies,
            expected,
        })
    };
    file.case.into_iter().map(one).collect()
}

impl Expected {
    fn in_words(&self) -> Result<String> {
        let (typed, known) = match self {
            Self::Whole(word) => (std::slice::from_ref(word), &["ok", "error"][..]),
            Self::Each(words) => (&words[..], &["deleted", "absent", "refused"][..]),
        };
        let word = |typed: &String| {
            let unknown = || {
                Error::input(format!("`{typed}` cannot be expected here")).hint(did_you_mean(typed, known))
            };
            known.iter().copied().find(|it| same_name(typed, it)).ok_or_else(unknown)
        };
        Ok(typed.iter().map(word).collect::<Result<Vec<_>>>()?.join(", "))
    }
}

impl Case {
    pub async fn run(self, component: &Component) -> CaseResult {
        let script = Arc::new(Script(Mutex::new((self.replies, Vec::new()))));
        let plugin = component.clone().with(self.settings, self.secrets, script.clone());
        let word = |outcome: &Outcome| match outcome {
            Outcome::Deleted => "deleted",
            Outcome::Absent => "absent",
            Outcome::Refused(_) => "refused",
        };
        let answer = match self.records.is_empty() {
            true => plugin.check().await.map(|()| "ok".to_owned()),
            false => {
                plugin.purge(&self.records).await.map(|all| Vec::from_iter(all.iter().map(word)).join(", "))
            }
        };
        let (unused, mut mismatches) = std::mem::take(&mut *script.0.lock().await);
        mismatches.extend(unused.iter().map(|reply| format!("no request took the reply to `{}`", reply.to)));
        if answer.as_deref().unwrap_or("error") != self.expected {
            let actual = answer.unwrap_or_else(|cause| format!("error: {cause}"));
            mismatches.push(format!("expected {}, but got {actual}", self.expected));
        }
        CaseResult { name: self.name, passed: mismatches.is_empty(), mismatches }
    }
}

#[async_trait]
impl Service for Script {
    async fn answer(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let to = format!("{} {}", request.method(), request.uri().path());
        let headers = request
            .headers()
            .iter()
            .map(|(name, value)| format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes())));
        let text = format!(
            "{}\n{}{}",
            request.uri(),
            headers.collect::<String>(),
            String::from_utf8_lossy(request.body())
        );
        let (replies, mismatches) = &mut *self.0.lock().await;
        let Some(reply) = replies.extract_if(.., |it| it.to == to && text.contains(&it.has)).next() else {
            mismatches.push(format!("the case has no reply that fits `{to}`"));
            return Err("there is no reply".into());
        };
        Response::builder()
            .status(reply.status.unwrap_or(200))
            .body(reply.body.into())
            .map_err(|cause| cause.to_string())
    }
}
