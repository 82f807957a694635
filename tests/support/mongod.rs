//! Real servers on free loopback ports. Each ends with the process that started it, however that ends.

use std::future::IntoFuture;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bson::{Document, doc};
use mongodb::Client;

/// Runs the server until its own input closes, then ends it and removes its folder.
const WATCHDOG: &str =
    r#"trap '' HUP INT TERM; data=$1; shift; "$@" & read -r _; kill -9 $!; wait; rm -rf "$data""#;
const START_UP: Duration = Duration::from_secs(90);

pub struct Mongod {
    pub port: u16,
    folder: PathBuf,
    watchdog: Child,
}

impl Mongod {
    /// The one-member replica set that the tests of this process share, each in its own database.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Mongod> = LazyLock::new(|| {
            let server = Mongod::start(&["--replSet", "rs0"]);
            server.initiate(&server.client(""));
            server
        });
        &SHARED
    }

    pub fn start(options: &[&str]) -> Self {
        Self::launch("mongod", &[&["--dbpath", "."], options].concat())
    }

    pub fn launch(program: &str, options: &[&str]) -> Self {
        let found = Command::new(program).arg("--version").output();
        assert!(found.is_ok(), "`{program}` is not on the PATH: `tests/run` installs it");
        let ((mut command, folder), port) = (watched(program), free_port());
        command.args(["--bind_ip", "127.0.0.1", "--nounixsocket", "--port", &port.to_string()]);
        command.args(["--logpath", "log"]).args(options);
        Self { port, folder, watchdog: command.spawn().unwrap() }
    }

    pub fn url(&self) -> String {
        format!("mongodb://127.0.0.1:{}/?replicaSet=rs0", self.port)
    }

    /// Waits until the server answers. `options` go on the end of the URL.
    pub fn client(&self, options: &str) -> Client {
        let url = format!(
            "mongodb://127.0.0.1:{}/?directConnection=true&serverSelectionTimeoutMS=5000{options}",
            self.port
        );
        let client = wait(Client::with_uri_str(url)).unwrap();
        self.await_hello(&client, |_| true);
        client
    }

    pub fn initiate(&self, client: &Client) {
        self.initiate_as("rs0", client);
    }

    pub fn initiate_as(&self, name: &str, client: &Client) {
        let member = doc! { "_id": 0, "host": format!("127.0.0.1:{}", self.port) };
        let command = doc! { "replSetInitiate": { "_id": name, "members": [member] } };
        wait(client.database("admin").run_command(command)).unwrap();
        self.await_hello(client, |hello| hello.get_bool("isWritablePrimary").unwrap());
    }

    fn await_hello(&self, client: &Client, is_ready: impl Fn(&Document) -> bool) {
        let (started, admin) = (Instant::now(), client.database("admin"));
        while !wait(admin.run_command(doc! { "hello": 1 })).is_ok_and(|hello| is_ready(&hello)) {
            let log = || std::fs::read_to_string(self.folder.join("log")).unwrap_or_default();
            assert!(started.elapsed() < START_UP, "`mongod` did not start:\n{}", log());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Mongod {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.watchdog.wait().unwrap();
    }
}

/// A command that runs `server` in a new folder, under the watchdog.
pub fn watched(server: &str) -> (Command, PathBuf) {
    let name = server.rsplit('/').next().unwrap();
    let folder = tempfile::Builder::new().prefix(&format!("dispono-{name}-")).tempdir().unwrap().keep();
    let mut command = Command::new("sh");
    command.args(["-c", WATCHDOG, "sh"]).arg(&folder).arg(server).current_dir(&folder).env("TMPDIR", &folder);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    (command, folder)
}

pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

/// Lets tests read as plain steps, with no `async`.
pub fn wait<F: IntoFuture>(future: F) -> F::Output {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(async { future.await })
}
