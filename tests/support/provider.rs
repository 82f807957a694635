//! A real OpenID provider, whose accounts are in `tests/browser/provider.mjs`. It ends when it is dropped, or with
//! the process.

use std::process::{Child, Stdio};

use super::mongod::{free_port, watched};
use super::project;
use super::web::Web;

pub const CLIENT: &str = "dispono";
pub const SECRET: &str = "console-secret";
pub const APPLICATION: &str = "billing-app";

pub struct Provider {
    issuer: String,
    watchdog: Child,
}

impl Provider {
    /// It sends people back to `/signed-in` of that console, which need not have started.
    pub fn start(console_url: &str) -> Self {
        assert!(std::env::var_os("BROWSER_TOOLS").is_some(), "BROWSER_TOOLS is not set: `tests/run` sets it");
        let ((mut command, _), port) = (watched("node"), free_port());
        command.arg(project("tests/browser/provider.mjs")).arg(port.to_string());
        command.arg(format!("{}/signed-in", console_url.trim_end_matches('/'))).stderr(Stdio::inherit());
        let provider =
            Self { issuer: format!("http://127.0.0.1:{port}"), watchdog: command.spawn().unwrap() };
        Web::new().await_server(&format!("{}/.well-known/openid-configuration", provider.issuer));
        provider
    }

    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// An access token for the console, of a person or of [`APPLICATION`]. It lasts an hour.
    pub fn token(&self, account: &str) -> String {
        self.token_with(account, "")
    }

    pub fn token_for(&self, account: &str, audience: &str) -> String {
        self.token_with(account, &format!("&audience={audience}"))
    }

    /// It ended an hour ago, which is more than any allowance for clocks that differ.
    pub fn expired_token(&self, account: &str) -> String {
        self.token_with(account, "&expires_in=-3600")
    }

    fn token_with(&self, account: &str, options: &str) -> String {
        Web::new()
            .get(&format!("{}/test/token?account={account}{options}", self.issuer))
            .send()
            .is(200)
            .text()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.watchdog.wait().unwrap();
    }
}
