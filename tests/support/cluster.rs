//! Real clusters on loopback, each for one test.

use bson::{Document, doc};
use mongodb::Client;

use super::mongod::{Mongod, wait};

use super::{Folder, Site, secured};

const SMALL: [&str; 2] = ["--wiredTigerCacheSizeGB", "0.25"];

pub struct Cluster {
    pub client: Client,
    url: String,
    pub servers: Vec<Mongod>,
}

impl Cluster {
    /// A router, two shards and a config server.
    pub fn sharded() -> Self {
        Self::sharded_from("", None)
    }

    /// Of MongoDB 7.0, with authentication on. Its sites connect as the administrator.
    pub fn oldest_sharded() -> Self {
        let folder = std::env::var("MONGODB_7").expect("MONGODB_7 is not set: `tests/run` sets it");
        let secrets = Folder::new();
        let cluster = Self::sharded_from(&format!("{folder}/"), Some(&secured::key_file(&secrets)));
        assert!(cluster.admin(doc! { "buildInfo": 1 }).get_str("version").unwrap().starts_with("7.0"));
        cluster
    }

    fn sharded_from(folder: &str, key_file: Option<&str>) -> Self {
        let secrets = Vec::from_iter(key_file.into_iter().flat_map(|path| ["--keyFile", path]));
        let launch = |program, options: &[&str]| {
            Mongod::launch(&format!("{folder}{program}"), &[options, &secrets].concat())
        };
        let sets = [("config", "--configsvr"), ("one", "--shardsvr"), ("two", "--shardsvr")];
        let mut servers = Vec::from(sets.map(|(name, role)| {
            launch("mongod", &[&["--dbpath", ".", "--replSet", name, role], &SMALL[..]].concat())
        }));
        let mut seeds = Vec::new();
        for (server, (name, _)) in servers.iter().zip(sets) {
            server.initiate_as(name, &server.client(""));
            seeds.push(format!("{name}/127.0.0.1:{}", server.port));
        }
        let router = launch("mongos", &["--configdb", &seeds[0]]);
        let (mut client, mut url) =
            (router.client(""), format!("mongodb://127.0.0.1:{}/?directConnection=true", router.port));
        if key_file.is_some() {
            (client, url) = secured::first_user(&client, &url);
        }
        servers.push(router);
        let cluster = Self { client, url, servers };
        seeds[1..].iter().for_each(|shard| drop(cluster.admin(doc! { "addShard": shard })));
        cluster
    }

    /// Hashed keys spread the rows over both shards from the start.
    pub fn shard(&self, site: &Site, collection: &str, key: Document) {
        let name = format!("{}.{collection}", site.db.0.name());
        self.admin(doc! { "shardCollection": name, "key": key, "collation": { "locale": "simple" } });
    }

    /// Its URL starts from the first primary.
    pub fn of_three_members() -> Self {
        let options = [&["--replSet", "rs0", "--setParameter", "enableTestCommands=1"], &SMALL[..]].concat();
        let servers = Vec::from([(); 3].map(|()| Mongod::start(&options)));
        let direct = Vec::from_iter(servers.iter().map(|server| server.client("")));
        let members =
            (0..).zip(&servers).map(|(n, it)| doc! { "_id": n, "host": format!("127.0.0.1:{}", it.port) });
        let config = doc! { "_id": "rs0", "members": Vec::from_iter(members) };
        wait(direct[0].database("admin").run_command(doc! { "replSetInitiate": config })).unwrap();
        let client =
            wait(Client::with_uri_str(format!("{}&serverSelectionTimeoutMS=90000", servers[0].url())))
                .unwrap();
        let mut cluster = Self { client, url: String::new(), servers };
        cluster.url = format!("mongodb://{}/?replicaSet=rs0", cluster.primary());
        cluster
    }

    /// Waits until one takes writes.
    pub fn primary(&self) -> String {
        let probe = self.client.database("probe").collection("probe");
        assert!((0..10).any(|_| wait(probe.insert_one(doc! {})).is_ok()), "there is no primary");
        self.admin(doc! { "hello": 1 }).get_str("me").unwrap().to_owned()
    }

    pub fn admin(&self, command: Document) -> Document {
        wait(self.client.database("admin").run_command(command)).unwrap()
    }

    pub fn site(&self) -> Site {
        Site::on(&self.client, self.url.clone())
    }
}
