//! A site with a console and an OpenID provider, and the people who use them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::mongod::free_port;
use crate::support::provider::{CLIENT, Provider};
use crate::support::web::{Reply, Web};
use crate::support::*;

const PEOPLE: &str = r#"
[serve.access]
manager = ["group:records"]
counsel = ["group:counsel"]
author = ["user:ada"]
auditor = ["group:audit"]
application = ["group:applications"]

[roles]
legal = ["group:legal-reviewers", "lawyer"]
finance = ["group:finance", "accountant"]
reviewer = ["group:legal-reviewers"]
"#;

/// A contract needs `legal`, a ledger `finance`, and a deal both.
pub const APPROVALS: &str = r#"@id("everything") permit (principal, action, resource);
    @approval("legal") forbid (principal, action, resource) when { ["contract", "deal"].contains(resource.class) };
    @approval("finance") forbid (principal, action, resource) when { ["ledger", "deal"].contains(resource.class) };"#;

pub struct Office {
    pub console: Console,
    pub provider: Provider,
    pub site: Site,
}

/// Someone at the API, with their token.
pub struct Program<'a>(pub &'a Console, pub String);

/// Someone who has signed in at the pages.
pub struct Person<'a> {
    pub web: Web,
    pub form_token: String,
    program: Program<'a>,
}

impl Office {
    /// The console has the manual's role in MongoDB, and the rules are [`APPROVALS`]. `lines` go under `[run]`.
    pub fn new(lines: &str) -> Self {
        let site = Site::secured("");
        site.configure(lines);
        site.policy(APPROVALS);
        let store_url = site.url_of("console");
        Self::on(site, &store_url)
    }

    pub fn on(site: Site, store_url: &str) -> Self {
        let port = free_port();
        let provider = Provider::start(&format!("http://127.0.0.1:{port}"));
        let oidc = format!(
            "issuer = {:?}, client_id = {CLIENT:?}, scopes = ['profile', 'groups']",
            provider.issuer()
        );
        edit_config(&site, |text| {
            format!("{text}\n[serve]\nmax_rate = 100000\noidc = {{ {oidc} }}\n{PEOPLE}")
        });
        Self { console: site.serve_at(port, store_url), provider, site }
    }

    pub fn api(&self, account: &str) -> Program<'_> {
        Program(&self.console, self.provider.token(account))
    }

    pub fn sign_in(&self, account: &str) -> Person<'_> {
        let web = Web::new();
        let form_token = form_token(&web.sign_in(&self.console.url, account).is(200));
        Person { web, form_token, program: self.api(account) }
    }
}

pub fn edit_config(site: &Site, edit: impl FnOnce(String) -> String) {
    let text = edit(std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap());
    // The console may be reading it.
    std::fs::rename(site.folder.write("new.toml", text).path("new.toml"), site.folder.path("dispono.toml"))
        .unwrap();
}

pub fn form_token(page: &Reply) -> String {
    page.text().split(r#"name="token" value=""#).nth(1).unwrap().split('"').next().unwrap().to_owned()
}

pub fn of_class(id: &str, class: &str) -> platform::Record {
    record(id).with("class", class)
}

/// The ids of `items`, which must be text, in alphabetical order.
pub fn ids(items: &[Value]) -> Vec<&str> {
    let mut ids = Vec::from_iter(items.iter().map(|it| it["id"].as_str().unwrap()));
    ids.sort();
    ids
}

/// For one part of a path, or a value in a query.
pub fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_mins(1), "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Program<'_> {
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        Web::new().get(&self.0.at(&format!("/api/v1/{path}"))).bearer(&self.1).send()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        Web::new().post(&self.0.at(&format!("/api/v1/{path}"))).bearer(&self.1).json(&body).send()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.get(path).is(200).json()
    }

    #[track_caller]
    pub fn does(&self, path: &str, body: Value) -> Value {
        self.post(path, body).is(200).json()
    }

    /// The items of every page.
    #[track_caller]
    pub fn all(&self, path: &str) -> Vec<Value> {
        self.all_with(path, |_| {})
    }

    #[track_caller]
    pub fn all_with(&self, path: &str, mut after_each_page: impl FnMut(&[Value])) -> Vec<Value> {
        let (mut all, mut after) = (Vec::new(), String::new());
        loop {
            let page =
                self.read(&format!("{path}{}after={after}", if path.contains('?') { '&' } else { '?' }));
            let items = page["items"].as_array().unwrap();
            after_each_page(items);
            all.extend(items.clone());
            let Some(next) = page["next"].as_str() else { return all };
            assert_ne!(std::mem::replace(&mut after, next.into()), next);
        }
    }

    /// Answers for a record as it is now. `further` adds to the request.
    #[track_caller]
    pub fn answer(&self, answer: &str, id: &str, further: Value) -> Reply {
        let mut body = json!({ "answer": answer, "records": [self.read(&format!("records/{id}"))] });
        body.as_object_mut().unwrap().extend(further.as_object().cloned().unwrap_or_default());
        self.post("reviews", body)
    }

    #[track_caller]
    pub fn approve(&self, id: &str) {
        self.answer("approve", id, Value::Null).is(200).says(r#""approved":1"#);
    }

    /// `may_be_deleted` and `is_held`.
    #[track_caller]
    pub fn standing(&self, id: &str) -> [bool; 2] {
        let record = self.read(&format!("records/{id}"));
        ["may_be_deleted", "is_held"].map(|name| record[name].as_bool().unwrap())
    }
}

impl Person<'_> {
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.web.get(&self.program.0.at(path)).send()
    }

    /// Sends a form with its token, and returns the page that comes of it.
    #[track_caller]
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let fields = [fields, &[("token", &self.form_token)]].concat();
        let reply = self.web.post(&self.program.0.at(path)).form(&fields).send();
        let Some(work) = reply.header("location").and_then(|it| it.strip_prefix("/work/")) else {
            return reply;
        };
        eventually("the work ends", || self.program.get(&format!("work/{work}")).status != 202);
        self.get(&format!("/work/{work}"))
    }
}
