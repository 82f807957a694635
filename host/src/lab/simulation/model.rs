//! What is true of each record, by the platform's own account. It shares no code with the phases.

use std::collections::BTreeSet;

pub const CLASSES: [&str; 3] = ["invoice", "memo", "deed"];
/// Each with the classes that it lets go. The last one fails on memos.
pub const POLICIES: [(&str, &[&str]); 3] = [
    (r#"permit (principal, action, resource) when { resource.class != "deed" };"#, &["invoice", "memo"]),
    (
        r#"permit (principal, action, resource) when { ["memo", "deed"].contains(resource.class) };"#,
        &["memo", "deed"],
    ),
    (
        r#"permit (principal, action, resource);
        forbid (principal, action, resource) when { resource.class == "memo" && 9223372036854775807 + 1 < 0 };"#,
        &["invoice", "deed"],
    ),
];

pub const LARGEST_FAMILY: usize = 2;

/// From a document's creation to its stage.
pub const STAGE: i64 = 3_600_000;

pub fn person(n: usize) -> String {
    format!("p{}", n % 3)
}

/// The collection in the default layout.
pub const DOCUMENTS: &str = "documents";
/// The flat one. It has the same ids as the other, and uses them again.
pub const NOTES: &str = "notes";

#[derive(Debug, Default)]
pub struct Model {
    pub collections: &'static [&'static str],
    pub is_compact: bool,
    pub has_derived_copies: bool,
    /// Whether records have parts, and a team for a parent.
    pub has_families: bool,
    pub has_erasures: bool,
    pub has_a_plugin: bool,
    pub records: Vec<Record>,
    pub parts: Vec<Part>,
    /// By the platform, and by counsel.
    pub held_teams: [[bool; 2]; 2],
    pub held_dossiers: [bool; 2],
    pub memos_are_held: bool,
    /// The names of the records on which counsel has placed a hold.
    pub registered_holds: BTreeSet<String>,
    /// Keys with a reference whose version is still to come.
    pub uploading: Vec<&'static str>,
    /// Keys whose count has been too low.
    pub drifted: BTreeSet<&'static str>,
    pub steps: u64,
    pub marks: u64,
    pub brake_is_latched: bool,
}

#[derive(Debug, Default)]
pub struct Record {
    pub collection: &'static str,
    pub id: String,
    pub class: &'static str,
    pub action: &'static str,
    pub title: i32,
    pub due: Due,
    pub dossier: usize,
    pub team: usize,
    /// How many parts it has ever had.
    pub parts_added: usize,
    /// From the claim of a large family to its last step, the step of the simulation at which it was claimed.
    pub in_steps_since: Option<u64>,
    /// The steps in which it was last marked, and in which its parts last changed.
    pub marked_in: u64,
    pub parts_changed_in: u64,
    /// Each with its object's key, and its rendition's.
    pub versions: Vec<(&'static str, Option<String>)>,
    /// Those of a flat document.
    pub files: Vec<String>,
    pub has_derived_copies: bool,
    pub has_own_hold: bool,
    pub created: i64,
    /// The field that is redacted.
    pub secret: Option<i32>,
    pub has_had_its_stage: bool,
    /// When it was marked for a redaction, and with which secret.
    pub redaction_mark: Option<(i64, Option<i32>)>,
    /// The ids of the erasure requests that are in force for it.
    pub requests: Vec<String>,
    /// As it is now.
    pub is_approved: bool,
    pub is_rejected: bool,
    /// The step since which it has been held without a break.
    pub held_since: Option<u64>,
    pub seen: Seen,
    /// The runs that have marked it, each with the page of the log that says so.
    pub marked_on: Vec<(String, String)>,
    pub claimed_on: Option<String>,
    /// The `_id` of its disposition record, which tells it from other flat documents that have had its id.
    pub claimed_row: Option<bson::Bson>,
}

/// Its position in the model is its id.
#[derive(Debug, Default)]
pub struct Part {
    /// The positions of its records, which are all in one collection.
    pub owners: Vec<usize>,
    pub has_a_file: bool,
    pub is_held: bool,
    /// Whether an owner has come under a hold after its claim. The part may then outlast all its owners.
    pub is_spared: bool,
    /// The step at which it was added.
    pub since: u64,
    /// Once its row is gone, the page of the log with the claim under which it went.
    pub gone_under: Option<String>,
}

impl Part {
    pub fn key(number: usize) -> String {
        format!("part-{number}")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Due {
    #[default]
    Unreadable,
    At(i64),
}

/// How far the log says that a record has come. A mark that has no row leaves it `Kept`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seen {
    #[default]
    Kept,
    Marked {
        at: i64,
        state: State,
    },
    Claimed,
    Disposed,
}

/// What must not change during a grace: the number of its files and parts, and a flat document's date.
pub type State = (usize, Option<Due>);

impl Record {
    pub fn is_flat(&self) -> bool {
        self.collection == NOTES
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.collection, self.id)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let of_versions =
            self.versions.iter().flat_map(|(key, rendition)| [Some(*key), rendition.as_deref()]);
        of_versions.flatten().chain(self.files.iter().map(String::as_str))
    }

    pub fn names(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    pub fn state(&self) -> State {
        (self.versions.len() + self.files.len() + self.parts_added, self.is_flat().then_some(self.due))
    }

    pub fn survives(&self) -> bool {
        matches!(self.seen, Seen::Kept | Seen::Marked { .. })
    }

    pub fn has_a_document(&self) -> bool {
        self.survives() || !self.is_flat()
    }
}

impl Model {
    /// The collection and the id of the row that is derived from record `n`, and the key of its file.
    pub fn derived_from(&self, n: usize) -> (String, i32, String) {
        let record = &self.records[n];
        (format!("{}_text", record.collection), n as i32, format!("thumbnails/{}/{n}", record.name()))
    }

    /// Once a flat document is gone, only a hold on its id covers what is left of it.
    pub fn is_held(&self, record: &Record) -> bool {
        let by_its_fields = record.has_own_hold
            || self.held_dossiers[record.dossier]
            || self.has_families && self.held_teams[record.team].contains(&true)
            || (self.memos_are_held && record.class == "memo");
        self.registered_holds.contains(&record.name()) || by_its_fields && record.has_a_document()
    }

    /// A hold on a part saves its family up to the claim.
    pub fn has_a_held_part(&self, record: &Record) -> bool {
        let is_its = |part: &Part| part.owners.iter().any(|n| std::ptr::eq(&self.records[*n], record));
        self.parts.iter().any(|part| part.is_held && part.gone_under.is_none() && is_its(part))
    }

    pub fn note_holds(&mut self) {
        for n in 0..self.records.len() {
            let since = self.records[n].held_since.unwrap_or(self.steps);
            self.records[n].held_since = self.is_held(&self.records[n]).then_some(since);
        }
        let is_paused = |it: &Record| it.seen == Seen::Claimed && it.held_since.is_some();
        for part in &mut self.parts {
            part.is_spared |= part.owners.iter().any(|n| is_paused(&self.records[*n]));
        }
    }

    /// Whether its parts and their files are too many for one transaction.
    pub fn is_large(&self, record: &Record) -> bool {
        let own = self.parts.iter().filter(|it| {
            it.gone_under.is_none() && it.owners.iter().any(|n| std::ptr::eq(&self.records[*n], record))
        });
        own.map(|part| 1 + usize::from(part.has_a_file)).sum::<usize>() > LARGEST_FAMILY
    }

    /// The promise that destroying it would break, if any.
    pub fn objection(&self, record: &Record, policy: usize, now: i64) -> Option<&'static str> {
        let is_allowed = ["destroy", "transfer"].contains(&record.action)
            || record.action == "review" && (record.is_approved || record.in_steps_since.is_some());
        match record.due {
            _ if self.is_held(record) || record.in_steps_since.is_none() && self.has_a_held_part(record) => {
                Some("a hold wins")
            }
            Due::At(due) if due > now && (!record.is_flat() || record.requests.is_empty()) => {
                Some("never early")
            }
            _ if record.action == "transfer" && self.is_large(record) => Some("doubt keeps"),
            Due::At(_) if is_allowed && !record.is_rejected && POLICIES[policy].1.contains(&record.class) => {
                None
            }
            _ => Some("doubt keeps"),
        }
    }

    /// How many are not yet claimed, and may be, whole or for a redaction.
    pub fn may_go(&self, policy: usize, now: i64) -> usize {
        let may_go = |it: &&Record| {
            it.survives() && self.objection(it, policy, now).is_none() && !self.has_a_held_part(it)
                || self.may_be_redacted(it, policy, now)
        };
        self.records.iter().filter(may_go).count()
    }

    /// The keys that have no row to guard them, and that a record may come to share because they are needed.
    pub fn living_previews(&self) -> Vec<String> {
        let keys = self.records.iter().filter(|record| record.survives()).flat_map(Record::keys);
        keys.filter(|key| key.starts_with("preview")).map(String::from).collect()
    }
}
