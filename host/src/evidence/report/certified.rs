//! One record of a certificate, from its two entries in the log.

use serde::Serialize;
use serde_json::Value;

use super::annex::Annex;
use super::series::{Item, Line, described, method_in_words};
use crate::base::{Id, Moment, Result};
use crate::log::Subject;
use crate::policy::Vocabulary;

#[derive(Serialize)]
pub struct Certified {
    id: Id,
    /// The id, as people read it.
    name: String,
    number: Option<String>,
    disposed: Value,
    claim: Value,
    schedules: Vec<String>,
    title: String,
    authority: String,
    created: Option<String>,
    due: Option<String>,
}

impl Certified {
    /// `vocabulary` is that of the claim's bundle.
    pub fn new(
        id: Id,
        number: Option<String>,
        [disposed, claim]: [Value; 2],
        vocabulary: &Vocabulary,
    ) -> Self {
        let facts = &claim["facts"];
        let ids =
            facts["schedules"].as_array().map_or(std::slice::from_ref(&facts["schedule"]), Vec::as_slice);
        let schedules = Vec::from_iter(ids.iter().filter_map(Value::as_str).map(String::from));
        let [title, authority] = described(&schedules, vocabulary);
        let zone = &vocabulary.zone;
        let day = |at: &Value| Some(Moment::parse(at.as_str()?, zone).ok()?.local(zone).date().to_string());
        let due = day(&claim["due"]).or(claim["due_year"].as_i64().map(|year| year.to_string()));
        Self {
            name: id.to_string(),
            id,
            number,
            created: day(&facts["created"]),
            due,
            disposed,
            claim,
            schedules,
            title,
            authority,
        }
    }

    pub fn done_at(&self) -> &str {
        text(&self.disposed["at"])
    }

    pub fn item(&self) -> Item<'_> {
        let subject = Subject { collection: text(&self.disposed["collection"]).into(), id: self.id.clone() };
        let line = Line {
            id: subject.to_string(),
            number: self.number.clone(),
            created: self.created.clone(),
            due: self.due.clone(),
            state: format!("{:.10}", self.done_at()),
            remark: self.remark(),
        };
        let people = self.approvals().map(|(who, _)| who).collect();
        Item {
            schedules: &self.schedules,
            class: text(&self.claim["facts"]["class"]),
            method: self.method(),
            people,
            line,
        }
    }

    /// `number` is the certificate's.
    pub fn add_to(&self, annex: &mut Annex, number: &str) -> Result<()> {
        let (claim, disposed) = (&self.claim, &self.disposed);
        let files =
            items(&disposed["copies"]).map(|it| format!("{}: {}", text(&it["key"]), text(&it["outcome"])));
        let others = items(&disposed["derived"]).map(|it| {
            let plugin = it["plugin"].as_str().map(|hash| format!(", by the word of the plugin {hash}"));
            format!(
                "{}: {} ({}{})",
                text(&it["name"]),
                text(&it["outcome"]),
                it["count"].as_u64().unwrap_or(0),
                plugin.unwrap_or_default()
            )
        });
        let bag = disposed
            .get("bag")
            .map(|it| format!("archived in {} ({})", text(&it["location"]), text(&it["digest"])));
        annex.add([
            number,
            text(&disposed["collection"]),
            &self.name,
            self.number.as_deref().unwrap_or_default(),
            text(&claim["facts"]["class"]),
            &self.schedules.join(", "),
            &self.title,
            &self.authority,
            self.created.as_deref().unwrap_or_default(),
            self.due.as_deref().unwrap_or_default(),
            &format!("{:.19}", self.done_at()).replace('T', " "),
            method_in_words(self.method()),
            &listed(self.approvals().map(|(who, at)| format!("{who}, on {at:.10}")), "; "),
            &listed(files.chain(others).chain(bag), "; "),
            &self.remark(),
            &text(&claim["reason"]).replace('`', "\""),
            &listed(items(&claim["rules"]).map(text), ", "),
            text(&disposed["run"]),
            text(&claim["policy_hash"]),
        ])
    }

    fn method(&self) -> &'static str {
        match (text(&self.disposed["kind"]), self.disposed.get("bag")) {
            ("redacted", _) => "redact",
            (_, Some(_)) => "transfer",
            _ => "destroy",
        }
    }

    /// Who and in which role, and when.
    fn approvals(&self) -> impl Iterator<Item = (String, &str)> {
        items(&self.claim["approvals"]).map(|it| {
            let doubt = if it["by"]["authenticated"] == true { "" } else { " (unauthenticated)" };
            (
                format!(
                    "{}{doubt}, as {}",
                    it["by"]["person"]["known_as"].as_str().unwrap_or(text(&it["by"]["name"])),
                    text(&it["role"])
                ),
                text(&it["at"]),
            )
        })
    }

    /// Empty for a record that was deleted whole, with every copy.
    fn remark(&self) -> String {
        let disposed = &self.disposed;
        let files =
            |outcome: &str| items(&disposed["copies"]).filter(|it| it["outcome"] == outcome).count() as u64;
        let shared =
            files("shared") + items(&disposed["derived"]).filter_map(|it| it["shared"].as_u64()).sum::<u64>();
        let names = |list: &Value| Some(listed(items(list).map(text), ", ")).filter(|it| !it.is_empty());
        let remarks = [
            disposed
                .get("fields")
                .map(|it| format!("Erased only: {}", names(it).unwrap_or("no field had a value".into()))),
            disposed.get("bag").map(|_| "Archived first".to_owned()),
            disposed["request"].as_str().map(|id| format!("On the request {id}")),
            (shared > 0).then(|| format!("{shared} shared, and so kept")),
            (files("absent") > 0).then(|| format!("{} absent", files("absent"))),
            names(&disposed["out_of_reach"]).map(|it| format!("Out of reach: {it}")),
        ];
        listed(remarks.into_iter().flatten(), ". ")
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn listed(parts: impl Iterator<Item = impl Into<String>>, separator: &str) -> String {
    Vec::<String>::from_iter(parts.map(Into::into)).join(separator)
}
