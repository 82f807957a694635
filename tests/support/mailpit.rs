//! A real mail server of one test's own, which keeps all that it is sent.

use std::process::{Child, Command};

use serde_json::Value;

use super::mongod::{free_port, watched};
use super::web::Web;

pub struct Mailpit {
    pub smtp_url: String,
    api: String,
    watchdog: Child,
}

#[derive(Debug)]
pub struct Mail {
    pub from: String,
    pub to: String,
    pub subject: String,
    /// With `\n` at the end of a line.
    pub text: String,
    /// As it was sent, with its headers.
    pub raw: String,
}

impl Mailpit {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(options: &[&str]) -> Self {
        let found = Command::new("mailpit").arg("--help").output();
        assert!(found.is_ok(), "`mailpit` is not on the PATH: `tests/run` installs it");
        let (mut command, _) = watched("mailpit");
        let [http, smtp] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        command.args(["--disable-version-check", "--smtp-disable-rdns", "--listen", &http, "--smtp", &smtp]);
        let watchdog = command.args(options).spawn().unwrap();
        let server =
            Self { smtp_url: format!("smtp://{smtp}"), api: format!("http://{http}/api/v1"), watchdog };
        Web::new().await_server(&format!("http://{http}/readyz"));
        server
    }

    /// What has come since the last call, in the order of the addresses.
    pub fn take(&self) -> Vec<Mail> {
        let (web, text) = (Web::new(), |value: &Value| value.as_str().unwrap().to_owned());
        let get = |path: &str| web.get(&format!("{}/{path}", self.api)).send().is(200);
        let read = |listed: &Value| {
            let path = format!("message/{}", text(&listed["ID"]));
            let mail = get(&path).json();
            let to = mail["To"].as_array().unwrap().iter().map(|it| text(&it["Address"]));
            Mail {
                from: text(&mail["From"]["Address"]),
                to: Vec::from_iter(to).join(", "),
                subject: text(&mail["Subject"]),
                text: text(&mail["Text"]).replace("\r\n", "\n"),
                raw: get(&format!("{path}/raw")).text(),
            }
        };
        let mut all = Vec::from_iter(get("messages").json()["messages"].as_array().unwrap().iter().map(read));
        web.request("DELETE", &format!("{}/messages", self.api)).send().is(200);
        all.sort_by(|a, b| a.to.cmp(&b.to));
        all
    }
}

impl Drop for Mailpit {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.watchdog.wait().unwrap();
    }
}
