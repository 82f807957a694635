//! `dispono serve` on a site. It ends when it is dropped, or with the process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::mongod::watched;
use super::{Folder, Site, provider};

pub struct Console {
    /// Such as `http://127.0.0.1:8420`.
    pub url: String,
    /// What it printed. Without `oidc`, that opens a session.
    pub link: String,
    /// It has the site's config, policies and checkpoints, but not the log's key.
    pub folder: Folder,
    watchdog: Child,
}

impl Site {
    /// On any free port, as the config's user of the store.
    pub fn serve(&self) -> Console {
        self.serve_at(0, &self.url)
    }

    pub fn serve_at(&self, port: u16, store_url: &str) -> Console {
        let folder = Folder::new();
        for name in ["dispono.toml", "policies", "checkpoints"] {
            std::os::unix::fs::symlink(self.folder.path(name), folder.path(name)).unwrap();
        }
        let (command, _) = watched(env!("CARGO_BIN_EXE_dispono"));
        let mut command = folder.command_through(command, &format!("serve --json --port {port}"));
        command.env("DISPONO_STORE_URL", store_url).env("DISPONO_OIDC_SECRET", provider::SECRET);
        let mut watchdog = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (sender, lines) = std::sync::mpsc::channel();
        let output = BufReader::new(watchdog.stdout.take().unwrap());
        std::thread::spawn(move || output.lines().map_while(Result::ok).for_each(|it| _ = sender.send(it)));
        // The watchdog keeps the output open even if the console has failed.
        let lines = std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_mins(1)).ok());
        let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
        let ready = lines.find(|it| it["kind"] != "warning").expect("the console did not start");
        assert_eq!(ready["kind"], "serving", "{ready}");
        let text = |name: &str| ready[name].as_str().unwrap().to_owned();
        Console { url: format!("http://{}", text("address")), link: text("link"), folder, watchdog }
    }
}

impl Console {
    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// Without `oidc`, it is also the API's bearer token.
    pub fn secret(&self) -> &str {
        self.link.split_once("secret=").unwrap().1
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.watchdog.wait().unwrap();
    }
}
