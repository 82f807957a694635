//! Sites whose collections are in a layout of their own.

use bson::{DateTime, Document, doc};

use super::{Site, project};

impl Site {
    /// Set up, with no grace, a policy that permits everything, and these `[collections.NAME]` tables.
    pub fn mapped(tables: &str) -> Self {
        let site = Self::before_init();
        site.configure(&format!("grace = \"0s\"\n{tables}"));
        site.init_collections();
        site
    }

    /// With the config and the bundle of one under `policies/`, but this site's store and folders.
    pub fn example(name: &str) -> Self {
        Self::example_with(name, &[])
    }

    /// `changes` are texts of its config, and what takes their place.
    pub fn example_with(name: &str, changes: &[(&str, &str)]) -> Self {
        let (site, example) = (Self::before_init(), project("policies").join(name));
        let config = std::fs::read_to_string(example.join("dispono.toml"))
            .unwrap()
            .replace("policies = \".\"", &format!("policies = {example:?}"))
            .replace("mongodb://127.0.0.1:27017/?replicaSet=rs0", &site.url)
            .replace("database = ", &format!("database = {:?} # ", site.db.0.name()))
            .replace("file:///srv/attachments", "content")
            .replace("file:///srv/librechat", "content")
            .replace("file:///srv/archive", "archive")
            .replace("file:///var/lib/dispono/", "")
            .replace("/var/lib/dispono/", "");
        site.folder
            .write("dispono.toml", changes.iter().fold(config, |text, (old, new)| text.replace(old, new)));
        site.init_collections();
        site
    }

    pub fn init_collections(&self) {
        let config: toml::Table =
            std::fs::read_to_string(self.folder.path("dispono.toml")).unwrap().parse().unwrap();
        for (name, mapping) in config["collections"].as_table().unwrap() {
            for name in std::iter::once(name.as_str()).chain(relatives(mapping)) {
                self.db.command(doc! { "create": name });
            }
        }
        self.dispono("init").exits(0);
    }

    /// Those of the documents that are there, which must be text.
    pub fn ids(&self, collection: &str) -> Vec<String> {
        self.db.find(collection, doc! {}).iter().map(|row| row.get_str("_id").unwrap().to_owned()).collect()
    }

    pub fn count(&self, collection: &str) -> usize {
        self.db.find(collection, doc! {}).len()
    }

    pub fn set(&self, collection: &str, id: &str, fields: Document) {
        self.db.update(collection, doc! { "_id": id }, doc! { "$set": fields });
    }

    pub fn add_files(&self, keys: &[&str]) {
        keys.iter().for_each(|key| _ = self.folder.write(format!("content/{key}"), key));
    }

    /// The log agrees with the store, and every decision with its bundle.
    #[track_caller]
    pub fn assert_proven(&self) {
        self.dispono("log verify").exits(0);
        assert_eq!(
            self.dispono("log replay --json").exits(0).of_kind("replay")[0]["not_replayable"],
            self.unread()
        );
    }

    fn unread(&self) -> usize {
        self.log().of_kind("decision").iter().filter(|entry| entry["facts"].is_null()).count()
    }
}

/// The collections of a mapping's parts and parents.
fn relatives(mapping: &toml::Value) -> Vec<&str> {
    let parts = mapping.get("parts").and_then(toml::Value::as_array).into_iter().flatten();
    let parents =
        mapping.get("parents").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.values());
    let own = parts.chain(parents).map(|it| (it["collection"].as_str().unwrap(), relatives(it)));
    own.flat_map(|(name, inner)| std::iter::once(name).chain(inner)).collect()
}

pub fn minutes_ago(minutes: i64) -> DateTime {
    DateTime::from_millis(DateTime::now().timestamp_millis() - minutes * 60_000)
}

pub fn days_ago(days: i64) -> DateTime {
    minutes_ago(days * 24 * 60)
}
