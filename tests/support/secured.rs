//! A replica set with authentication on, whose users have the roles of the manual and no more.

use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use bson::{Document, doc};
use mongodb::Client;

use super::mongod::{Mongod, wait};
use super::{Folder, Ran, Site};

/// Each user, with their role in MongoDB.
const USERS: [(&str, &str); 7] = [
    ("job", "disponoJob"),
    ("auditor", "disponoAuditor"),
    ("counsel", "disponoCounsel"),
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
        let key = secrets.write("key", "sharedbythemembers").path("key");
        std::fs::set_permissions(&key, PermissionsExt::from_mode(0o600)).unwrap();
        let quick = "scramSHA256IterationCount=5000";
        let server =
            Mongod::start(&["--replSet", "rs0", "--keyFile", key.to_str().unwrap(), "--setParameter", quick]);
        let first = server.client("");
        server.initiate(&first);
        let root = doc! { "createUser": "root", "pwd": "secret", "roles": ["root"] };
        wait(first.database("admin").run_command(root)).unwrap();
        let root = wait(Client::with_uri_str(url(&server, "root", "admin"))).unwrap();
        (server, root, secrets)
    });
    &SERVER
}

fn url(server: &Mongod, user: &str, source: &str) -> String {
    format!("{}&authSource={source}", server.url().replace("//", &format!("//{user}:secret@")))
}

impl Site {
    /// Set up by the administrator. Its config connects as `job`, has [`ROLES`], and these lines under `[run]`.
    pub fn secured(run: &str) -> Self {
        let (server, root, _) = server();
        let mut site = Self::on(root, url(server, "root", "admin"));
        site.dispono("init").exits(0);
        let roles =
            include_str!("../../docs/roles.json").replace("\"dms\"", &format!("{:?}", site.db.0.name()));
        for mut role in serde_json::from_str::<Vec<Document>>(&roles).unwrap() {
            let mut command = doc! { "createRole": role.remove("role") };
            command.extend(role);
            site.db.command(command);
        }
        for (user, role) in USERS {
            site.db.command(doc! { "createUser": user, "pwd": "secret", "roles": [role], "mechanisms": ["SCRAM-SHA-256"] });
        }
        site.url = site.url_of("job");
        site.configure(&format!("{run}\n{ROLES}"));
        site
    }

    pub fn url_of(&self, user: &str) -> String {
        url(&server().0, user, self.db.0.name())
    }

    pub fn by(&self, user: &str, arguments: &str) -> Ran {
        self.folder.dispono_at(&self.url_of(user), arguments)
    }
}
