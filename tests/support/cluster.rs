//! Real clusters on loopback, each for one test.

use bson::{Document, doc};
use mongodb::Client;

use super::Site;
use super::mongod::{Mongod, wait};

const SMALL: [&str; 2] = ["--wiredTigerCacheSizeGB", "0.25"];

pub struct Cluster {
    pub client: Client,
    url: String,
    pub servers: Vec<Mongod>,
}

impl Cluster {
    /// A router, two shards and a config server.
    pub fn sharded() -> Self {
        let sets = [("config", "--configsvr"), ("one", "--shardsvr"), ("two", "--shardsvr")];
        let mut servers = Vec::from(
            sets.map(|(name, role)| Mongod::start(&[&["--replSet", name, role], &SMALL[..]].concat())),
        );
        let mut seeds = Vec::new();
        for (server, (name, _)) in servers.iter().zip(sets) {
            server.initiate_as(name, &server.client(""));
            seeds.push(format!("{name}/127.0.0.1:{}", server.port));
        }
        let router = Mongod::launch("mongos", &["--configdb", &seeds[0]]);
        let (client, url) =
            (router.client(""), format!("mongodb://127.0.0.1:{}/?directConnection=true", router.port));
        servers.push(router);
        let cluster = Self { client, url, servers };
        seeds[1..].iter().for_each(|shard| drop(cluster.admin(doc! { "addShard": shard })));
        cluster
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
