//! A replica set with authentication on, whose users have the roles of the manual and no more.

use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use bson::{Document, doc};
use mongodb::Client;

use super::mongod::{Mongod, wait};
use super::{Folder, Ran, Site};

/// Each user, with their role in MongoDB.
const USERS: [(&str, &str); 9] = [
    ("job", "disponoJob"),
    ("auditor", "disponoAuditor"),
    ("counsel", "disponoCounsel"),
    ("console", "disponoConsole"),
    ("notifier", "disponoNotifier"),
    ("lawyer", "disponoReviewer"),
    ("accountant", "disponoReviewer"),
    ("director", "disponoReviewer"),
    ("clerk", "disponoReviewer"),
];

pub const ROLES: &str = r#"
[roles]
legal = ["lawyer", "director"]
finance = ["accountant", "director"]
reviewer = ["clerk"]
"#;

fn server() -> &'static (Mongod, Client, Folder) {
    static SERVER: LazyLock<(Mongod, Client, Folder)> = LazyLock::new(|| {
        let secrets = Folder::new();
        let quick = "scramSHA256IterationCount=5000";
        let server =
            Mongod::start(&["--replSet", "rs0", "--keyFile", &key_file(&secrets), "--setParameter", quick]);
        let first = server.client("");
        server.initiate(&first);
        let (root, _) = first_user(&first, &server.url());
        (server, root, secrets)
    });
    &SERVER
}

/// Writes the secret that a deployment's servers share, and returns its path.
pub fn key_file(folder: &Folder) -> String {
    let key = folder.write("key", "sharedbythemembers").path("key");
    std::fs::set_permissions(&key, PermissionsExt::from_mode(0o600)).unwrap();
    key.to_str().unwrap().to_owned()
}

/// Creates the administrator, and returns their client and URL.
pub fn first_user(anonymous: &Client, plain_url: &str) -> (Client, String) {
    let root = doc! { "createUser": "root", "pwd": "secret", "roles": ["root"] };
    wait(anonymous.database("admin").run_command(root)).unwrap();
    let url = url(plain_url, "root", "admin");
    (wait(Client::with_uri_str(&url)).unwrap(), url)
}

fn url(of_anyone: &str, user: &str, source: &str) -> String {
    let server = of_anyone.rsplit('@').next().unwrap().trim_start_matches("mongodb://");
    format!("mongodb://{user}:secret@{}&authSource={source}", server.split("&authSource").next().unwrap())
}

impl Site {
    /// Set up by the administrator. Its config connects as `job`, has [`ROLES`], and these lines under `[run]`.
    pub fn secured(run: &str) -> Self {
        let (server, root, _) = server();
        let site = Self::on(root, url(&server.url(), "root", "admin"));
        site.dispono("init").exits(0);
        site.for_the_job(run)
    }

    /// Creates the manual's roles and their users. The config then connects as `job`.
    pub fn for_the_job(mut self, run: &str) -> Self {
        let roles =
            include_str!("../../docs/roles.json").replace("\"dms\"", &format!("{:?}", self.db.0.name()));
        for mut role in serde_json::from_str::<Vec<Document>>(&roles).unwrap() {
            let mut command = doc! { "createRole": role.remove("role") };
            command.extend(role);
            self.db.command(command);
        }
        for (user, role) in USERS {
            self.db.command(doc! { "createUser": user, "pwd": "secret", "roles": [role], "mechanisms": ["SCRAM-SHA-256"] });
        }
        self.url = self.url_of("job");
        self.configure(&format!("{run}\n{ROLES}"));
        self
    }

    /// `change` is `grantPrivilegesToRole` or `revokePrivilegesFromRole`.
    pub fn change_the_jobs_role(&self, change: &str, collection: &str, actions: &[&str]) {
        self.change_role("disponoJob", change, collection, actions);
    }

    pub fn change_role(&self, role: &str, change: &str, collection: &str, actions: &[&str]) {
        let resource = doc! { "db": self.db.0.name(), "collection": collection };
        self.db.command(doc! { change: role, "privileges": [{ "resource": resource, "actions": actions }] });
    }

    /// For a config that no longer governs the default layout.
    pub fn init_as_the_administrator(&self) {
        self.folder.dispono_at(&url(&self.url, "root", "admin"), "init --remap").exits(0);
    }

    pub fn url_of(&self, user: &str) -> String {
        url(&self.url, user, self.db.0.name())
    }

    pub fn by(&self, user: &str, arguments: &str) -> Ran {
        self.folder.dispono_at(&self.url_of(user), arguments)
    }
}
