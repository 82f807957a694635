//! A real Meilisearch, which the tests of one process share.

use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::mongod::{free_port, wait, watched};

pub const KEY: &str = "a-key-that-is-only-for-tests";

pub struct Meilisearch {
    pub url: String,
    client: Client<HttpConnector, Full<Bytes>>,
    _watchdog: Child,
}

impl Meilisearch {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Meilisearch> = LazyLock::new(Meilisearch::start);
        &SHARED
    }

    fn start() -> Self {
        let found = Command::new("meilisearch").arg("--version").output();
        assert!(found.is_ok(), "`meilisearch` is not on the PATH: `tests/run` installs it");
        let ((mut command, _), address) = (watched("meilisearch"), format!("127.0.0.1:{}", free_port()));
        command.args(["--no-analytics", "--log-level", "OFF", "--master-key", KEY, "--http-addr", &address]);
        let client = Client::builder(TokioExecutor::new()).build_http();
        let (server, started) = (
            Self { url: format!("http://{address}"), client, _watchdog: command.spawn().unwrap() },
            Instant::now(),
        );
        while wait(server.call("GET", "/health", Value::Null)).is_none() {
            assert!(started.elapsed() < Duration::from_mins(1), "`meilisearch` did not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> Option<Value> {
        let request = hyper::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request
            .header("authorization", format!("Bearer {KEY}"))
            .header("content-type", "application/json");
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let response = self.client.request(request.body(body.into()).unwrap()).await.ok()?;
        serde_json::from_slice(&response.into_body().collect().await.ok()?.to_bytes()).ok()
    }

    /// Returns once its task has succeeded.
    pub fn change(&self, method: &str, path: &str, body: Value) {
        let task = format!("/tasks/{}", wait(self.call(method, path, body)).unwrap()["taskUid"]);
        loop {
            let task = wait(self.call("GET", &task, Value::Null)).unwrap();
            if task["status"] == "succeeded" {
                return;
            }
            assert!(task["status"] == "enqueued" || task["status"] == "processing", "{task}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Makes the index if need be.
    pub fn add(&self, index: &str, key: &str, documents: impl IntoIterator<Item = Value>) {
        self.change(
            "POST",
            &format!("/indexes/{index}/documents?primaryKey={key}"),
            json!(Vec::from_iter(documents)),
        );
    }

    /// The first thousand values of `key`, sorted.
    pub fn ids(&self, index: &str, key: &str) -> Vec<String> {
        let page =
            wait(self.call("GET", &format!("/indexes/{index}/documents?limit=1000"), Value::Null)).unwrap();
        let mut ids = Vec::from_iter(
            page["results"].as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()),
        );
        ids.sort();
        ids
    }

    /// One of `[[plugins]]`. `settings` are besides the index.
    pub fn table(&self, of: &str, index: &str, settings: &str) -> String {
        format!(
            "[[plugins]]\nname = {index:?}\nof = {of:?}\ncomponent = 'builtin:meilisearch'\nallow = [{:?}]\n\
             secrets.key = 'MEILI_KEY'\nsettings = {{ index = {index:?}{settings} }}\n",
            self.url
        )
    }
}
