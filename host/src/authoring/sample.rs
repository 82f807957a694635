//! Sample records for the demo. Their dates follow today's, so that the demo never ages.

use std::collections::BTreeMap;

use bson::oid::ObjectId;
use bson::{Bson, Document, doc};

use crate::base::Moment;
use crate::policy::sha256;
use crate::record::field;

const RECORDS: u32 = 360;
const PER_DOSSIER: u32 = 20;
/// The subject of a few records.
pub const PERSON: &str = "customer-4711@example.com";
const HELD_DOSSIER: u32 = 3;
const DAY_MILLIS: i64 = 86_400_000;

/// Class, prefix of the registration number, schedule, and years of retention.
const KINDS: [(&str, &str, &str, i64); 6] = [
    ("invoice", "INV", "FIN-10", 10),
    ("contract", "CON", "LEG-10", 10),
    ("email", "EML", "GEN-3", 3),
    ("invoice", "INV", "FIN-10", 10),
    ("patient-file", "PAT", "MED-8", 8),
    ("minutes", "MIN", "GOV-5", 5),
];

pub struct Sample {
    pub documents: Vec<Document>,
    pub files: Vec<(String, String)>,
    versions: Vec<Document>,
    /// How many versions name each file, by its digest.
    references: BTreeMap<String, i32>,
}

impl Sample {
    pub fn new() -> Self {
        let mut sample = Self {
            documents: Vec::new(),
            files: Vec::new(),
            versions: Vec::new(),
            references: BTreeMap::new(),
        };
        (0..RECORDS).for_each(|number| sample.add(number));
        sample
    }

    pub fn collections(&self) -> [(&'static str, Vec<Document>); 5] {
        let dossier = |number| {
            let holds = Vec::from_iter((number == HELD_DOSSIER).then_some("tax-audit"));
            doc! { "_id": dossier_id(number), "holds": holds }
        };
        let object = |(digest, refs): (&String, &i32)| {
            doc! { "_id": { "tenant": "acme", "sha256": digest }, "key": key_of(digest), "refs": refs }
        };
        [
            ("documents", self.documents.clone()),
            ("dossiers", (0..RECORDS.div_ceil(PER_DOSSIER)).map(dossier).collect()),
            ("profiles", vec![doc! { "_id": "P-1", "email": PERSON, "lastSeen": days_ago(3) }]),
            ("versions", self.versions.clone()),
            ("objects", self.references.iter().map(object).collect()),
        ]
    }

    fn add(&mut self, number: u32) {
        let (class, prefix, schedule, years) = KINDS[number as usize % KINDS.len()];
        let id = ObjectId::from_parts(0x65f1_c0de, [0; 5], [0, (number >> 8) as u8, number as u8]);
        let registration = format!("{prefix}-{number:04}");
        // One in seven is not yet due.
        let overdue_days =
            if number % 7 == 6 { -1 - i64::from(number * number % 730) } else { 30 + i64::from(number) };
        if number.is_multiple_of(4) {
            let draft = if class == "invoice" {
                "A blank invoice form".into()
            } else {
                format!("Draft of {registration}")
            };
            self.add_version(id, draft, None);
        }
        let preview = number.is_multiple_of(3).then(|| format!("previews/{registration}.txt"));
        let current = self.add_version(id, format!("The text of {registration}"), preview);
        let mut document = doc! {
            "_id": id, "class": class, "registrationNumber": &registration,
            "title": format!("Sample {class} {number}"), "createdAt": days_ago(overdue_days + years * 366),
            "recordVersion": 1, "dossier": { "id": dossier_id(number / PER_DOSSIER) }, "current": current,
            "lifecycle": {
                "state": if number.is_multiple_of(2) { "closed" } else { "registered" }, "holds": [],
                "retention": { "dispositionDue": days_ago(overdue_days), "scheduleId": schedule, "action": "destroy" },
            },
        };
        for (path, value) in particulars(class, number) {
            field::set(&mut document, path, value);
        }
        if [6, 27, 48].contains(&number) {
            field::set(&mut document, "metadata.person", PERSON.into());
        }
        self.documents.push(document);
    }

    /// Returns the version's pointers.
    fn add_version(&mut self, document: ObjectId, text: String, preview: Option<String>) -> Document {
        let digest = sha256(text.as_bytes());
        let renditions: Vec<Document> = preview.iter().map(|key| doc! { "key": key }).collect();
        let pointers =
            doc! { "object": { "key": key_of(&digest), "sha256": &digest }, "renditions": renditions };
        self.files.extend(preview.map(|key| (key, format!("Preview: {text}"))));
        if !self.references.contains_key(&digest) {
            self.files.push((key_of(&digest), text));
        }
        *self.references.entry(digest).or_default() += 1;
        let mut version = doc! { "_id": ObjectId::new(), "documentId": document };
        version.extend(pointers.clone());
        self.versions.push(version);
        pointers
    }
}

/// What sets a record apart from the plain ones of its class.
fn particulars(class: &str, number: u32) -> Vec<(&'static str, Bson)> {
    const ACTION: &str = "lifecycle.retention.action";
    let nth = number / KINDS.len() as u32;
    let age = if nth.is_multiple_of(3) { 17 } else { 30 + i64::from(nth) };
    let one = |path, value: Bson| vec![(path, value)];
    match (class, nth) {
        ("invoice", 7) => one("lifecycle.retention.dispositionDue", "03/04/2020".into()),
        ("invoice", 22) => one(ACTION, "review".into()),
        ("contract", _) => one("metadata.amount", (i64::from(nth) * 21_000).into()),
        ("email", _) if nth % 10 == 1 => one("metadata.counterparty", "shipping-supplier".into()),
        ("patient-file", 7) => Vec::new(),
        ("patient-file", _) => one("metadata.born", days_ago(age * 365)),
        ("minutes", _) if nth.is_multiple_of(2) => one(ACTION, "permanent".into()),
        _ => Vec::new(),
    }
}

/// Someone who has not asked to be forgotten yet.
pub fn further_profile() -> Document {
    doc! { "_id": "P-2", "email": "customer-5120@example.com", "lastSeen": days_ago(3) }
}

fn days_ago(days: i64) -> Bson {
    Moment::from_millis((Moment::now().millis() / DAY_MILLIS - days) * DAY_MILLIS).into()
}

fn dossier_id(number: u32) -> String {
    format!("D-{number:02}")
}

fn key_of(digest: &str) -> String {
    format!("acme/{}/{digest}", &digest[..2])
}
