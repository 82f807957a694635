//! The draft of a config. A library quotes every name in it, and a comment escapes them, so that they stay text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use toml::Value;

use super::keys::{Key, Place};
use super::references::Reference;
use super::roles::{Belonging, Roles};
use super::survey::{Collection, Survey};
use crate::base::names::singular;
use crate::record::link::Form;

/// What a draft has where a person must choose. No config loads with it for a period.
pub const UNCHOSEN: &str = "?";

const HEADING: &str = "\
# A draft by `dispono discover`, from a sample of each collection. Every line is a guess, with its evidence above it.
# It does not load until a person has put a period in place of each \"?\". Delete the collections that are not to
# expire. Check each part: its rows are destroyed with their record. Then read `dispono plan`.";

struct Draft<'a> {
    survey: &'a Survey,
    roles: Roles<'a>,
    lines: Vec<String>,
    /// The collection and the field of each clue that has had its comment.
    mentioned: BTreeSet<(&'a str, &'a str)>,
    /// By the name of its table, the lines of each content store that some key needs.
    stores: BTreeMap<String, String>,
}

impl Survey {
    /// Without a `url`, it leaves that to the environment. Also returns the collections that it maps as records.
    pub fn draft(&self, url: Option<&str>) -> (String, Vec<&str>) {
        let (lines, mentioned, stores) = Default::default();
        let mut draft = Draft { survey: self, roles: Roles::of(self), lines, mentioned, stores };
        let records = Vec::from_iter(draft.roles.records());
        records.iter().for_each(|collection| draft.records(collection));
        if records.is_empty() {
            // With no mapping, a config would govern the default layout.
            draft.lines.push(format!("\n[collections.NAME]\ndate = \"FIELD\"\nafter = {}", text(UNCHOSEN)));
        }
        draft.the_rest();
        let url = url
            .map_or("# Set DISPONO_STORE_URL, which keeps the password out of this file.".into(), |url| {
                format!("url = {}", text(url))
            });
        let stores =
            String::from_iter(draft.stores.iter().map(|(table, lines)| format!("\n[{table}]\n{lines}\n")));
        let config = format!(
            "{HEADING}\n\n[store]\n{url}\ndatabase = {}\n{stores}{}\n",
            text(&self.database),
            draft.lines.join("\n")
        );
        (config, records.iter().map(|it| it.name.as_str()).collect())
    }
}

impl<'a> Draft<'a> {
    fn records(&mut self, collection: &'a Collection) {
        let table = format!("collections.{}", key(&collection.name));
        self.lines.push(format!("\n[{table}]"));
        self.date(collection, true);
        self.lines.push(format!("after = {}", text(UNCHOSEN)));
        self.holds(collection);
        self.keys(collection);
        let mut names = BTreeSet::new();
        for reference in self.roles.parents_of(&collection.name) {
            let name = Some(singular(&reference.target.collection))
                .filter(|it| names.insert(it.clone()))
                .unwrap_or(reference.path.clone());
            self.lines.push(format!("\n[{table}.parents.{}]", key(&name)));
            self.link(&reference.target.collection, reference, [&reference.path, &reference.target.path]);
            for parent in self.survey.collections.iter().filter(|it| it.name == reference.target.collection) {
                self.holds(parent);
                for (path, evidence) in &parent.periods {
                    self.clue(parent, path, evidence);
                    let (name, path, unchosen) = (text(&name), text(path), text(UNCHOSEN));
                    self.comment(format!("To go by it, write above: after = {{ of = {name}, path = {path}, unit = {unchosen} }}"));
                }
            }
        }
        self.parts(&collection.name, &format!("{table}.parts"));
    }

    fn parts(&mut self, owner: &str, table: &str) {
        let own = self.roles.belongings.iter().filter(|it| it.owner == owner);
        for (part, reference) in
            Vec::from_iter(own.map(|Belonging { part, reference, .. }| (*part, *reference)))
        {
            self.lines.push(format!("\n[[{table}]]"));
            let ends = [&reference.path, &reference.target.path];
            self.link(part, reference, if reference.collection == part { ends } else { [ends[1], ends[0]] });
            for collection in self.survey.collections.iter().filter(|it| it.name == part) {
                self.date(collection, false);
                self.holds(collection);
                self.keys(collection);
            }
            self.parts(part, &format!("{table}.parts"));
        }
    }

    fn link(&mut self, collection: &str, reference: &'a Reference, [field, to]: [&String; 2]) {
        self.mentioned.insert((&reference.collection, &reference.path));
        self.comment(format!("`{}` of `{}`: {}.", reference.path, reference.collection, reference.evidence));
        self.lines.push(format!("collection = {}\nfield = {}", text(collection), text(field)));
        self.lines.extend((to != "_id").then(|| format!("to = {}", text(to))));
        self.lines.extend(match (reference.form, &reference.prefix) {
            (Form::Value, _) => None,
            (Form::DbRef, _) => Some("reference = \"dbref\"".into()),
            (Form::Text, None) => Some("reference = \"text\"".into()),
            (Form::Text, Some(prefix)) => {
                Some(format!("prefix = {}", text(prefix.as_deref().unwrap_or(UNCHOSEN))))
            }
        });
    }

    /// A part's is only of use where every row has it.
    fn date(&mut self, collection: &'a Collection, is_a_record: bool) {
        let Some(date) = collection.dates.first().filter(|it| is_a_record || it.is_everywhere) else {
            return;
        };
        self.clue(collection, &date.path, &date.evidence);
        self.lines.push(format!("date = {}", text(&date.path)));
        self.lines.extend(date.unit.map(|unit| format!("unit = {}", text(unit))));
        self.lines.extend(date.needs_a_zone.then(|| format!("zone = {}", text(UNCHOSEN))));
        self.lines.extend(date.has_zeros.then(|| "zero = \"never\"".into()));
    }

    fn holds(&mut self, collection: &'a Collection) {
        collection.holds.iter().for_each(|(path, evidence)| self.clue(collection, path, evidence));
        let paths = Vec::from_iter(collection.holds.iter().map(|(path, _)| path.as_str()));
        self.lines.extend((!paths.is_empty()).then(|| format!("holds = {}", Value::from(paths))));
    }

    fn keys(&mut self, collection: &'a Collection) {
        let mut entries = Vec::new();
        for Key { path, place, evidence } in &collection.keys {
            self.clue(collection, path, evidence);
            let path = text(path);
            match place {
                Place::GridFs { bucket, is_by_id } => {
                    let name = bucket.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                    let by = if *is_by_id { "\nby = \"id\"" } else { "" };
                    self.stores.insert(format!("contents.{name}"), format!("url = {}{by}", text(&format!("gridfs://{bucket}"))));
                    entries.push(format!("{{ path = {path}, store = {} }}", text(&name)));
                }
                Place::Below { is_rooted } => {
                    self.stores.insert("content".into(), "# Where the files are: `file:///srv/folder` or `s3://bucket/prefix`.\nurl = \"\"".into());
                    entries.push(if *is_rooted { format!("{{ path = {path}, strip = \"/\" }}") } else { path.to_string() });
                }
                Place::Url => self.comment(format!(
                    "If the files are yours, add to `keys`: {{ path = {path}, strip = \"https://HOST/\", decode = \"url\" }}"
                )),
                Place::Name => self.comment(format!("If files are stored under these names, add to `keys`: {path}")),
            }
        }
        self.lines.extend((!entries.is_empty()).then(|| format!("keys = [{}]", entries.join(", "))));
    }

    fn the_rest(&mut self) {
        let mut clues = self.survey.clues();
        clues.retain(|it| !self.mentioned.contains(&(it.collection, it.field)));
        self.lines.extend((!clues.is_empty()).then(|| "\n# The mappings above make no use of these:".into()));
        for clue in clues {
            self.comment(format!(
                "- `{}` of `{}`, perhaps a {}: {}.",
                clue.field, clue.collection, clue.seems, clue.evidence
            ));
        }
    }

    fn clue(&mut self, collection: &'a Collection, path: &'a str, evidence: &str) {
        self.mentioned.insert((&collection.name, path));
        self.comment(format!("`{path}`: {evidence}."));
    }

    fn comment(&mut self, words: impl Display) {
        let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
        self.lines.push(format!("# {}", String::from_iter(words.to_string().chars().map(escaped))));
    }
}

fn text(text: &str) -> Value {
    Value::from(text)
}

/// As a step of a table's name.
fn key(name: &str) -> String {
    let line = toml::Table::from_iter([(name.to_owned(), Value::from(0))]).to_string();
    line.trim_end().trim_end_matches(" = 0").to_owned()
}
