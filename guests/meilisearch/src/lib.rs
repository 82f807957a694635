//! Deletes each record's documents from a Meilisearch index, waits for the task, and looks again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dispono_purge::http::{self, Request, Response};
use dispono_purge::{Answer, Claimed, Outcome, Result, Target};
use serde_json::{Value, json};

const FETCHED_AT_ONCE: usize = 1000;
/// A filter finds no value of more than 468 bytes, once Meilisearch has normalised it, which can lengthen it.
const LONGEST_VALUE: usize = 200;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// For each id that was given, the ids of its documents.
type Found = BTreeMap<String, Vec<String>>;

struct Index<'a> {
    target: &'a Target,
    url: String,
    /// The attribute by which documents name their record. Without it, their own id does.
    attribute: Option<&'a str>,
}

fn check(target: &Target) -> Result<()> {
    target.takes_only(&["url", "index", "attribute"], &["key"])?;
    let index = Index::of(target)?;
    index.primary_key()?;
    index.find(&["dispono-check"].into())?;
    // To delete nothing shows that the key may delete.
    index.delete(json!([]))
}

fn purge(target: &Target, records: &[Claimed]) -> Result<Vec<Answer>> {
    let index = Index::of(target)?;
    let values = BTreeSet::from_iter(records.iter().map(|it| it.id.as_str()).filter(|it| index.can_have(it)));
    let before = index.find(&values)?;
    // Even an id that was not found, since a task that adds it may be waiting.
    index.delete(if index.attribute.is_some() {
        json!(Vec::from_iter(before.values().flatten()))
    } else {
        json!(values)
    })?;
    let after = index.find(&values)?;
    let outcome = |id: &str| match id {
        _ if !index.can_have(id) => Outcome::Refused("Meilisearch cannot look for such an id".into()),
        _ if after.contains_key(id) => Outcome::Refused("it is still in the index".into()),
        _ if before.contains_key(id) => Outcome::Deleted,
        _ => Outcome::Absent,
    };
    Ok(records.iter().map(|record| record.answer(outcome(&record.id))).collect())
}

impl<'a> Index<'a> {
    fn of(target: &'a Target) -> Result<Self> {
        let name = target.setting("index").ok_or("it needs `index` under `settings`")?;
        let url = format!("{}/indexes/{}", target.url()?, http::escaped(name));
        Ok(Self { target, url, attribute: target.setting("attribute") })
    }

    fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, format!("{}{path}", self.url)).bearer(self.target.secret("key"))
    }

    /// An index that has never had a document has none.
    fn primary_key(&self) -> Result<Option<String>> {
        Ok(body_of(&self.request("GET", "").send()?)?["primaryKey"].as_str().map(String::from))
    }

    fn can_have(&self, value: &str) -> bool {
        match self.attribute {
            Some(_) => (1..=LONGEST_VALUE).contains(&value.len()) && !value.contains(['"', '\\']),
            None => !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
        }
    }

    fn find(&self, values: &BTreeSet<&str>) -> Result<Found> {
        if let Some(attribute) = self.attribute {
            return self.find_by(attribute, values);
        }
        let lookup = |id: &&str| self.request("GET", &format!("/documents/{id}?fields=dispono"));
        let mut found = Found::new();
        for (id, response) in values.iter().zip(http::send_all(&Vec::from_iter(values.iter().map(lookup)))?) {
            // A missing index has the same status.
            if response.status != 404 || parsed(&response)?["code"] != "document_not_found" {
                body_of(&response)?;
                found.insert((*id).to_owned(), vec![(*id).to_owned()]);
            }
        }
        Ok(found)
    }

    /// A filter ignores letter case, so it also finds other records' documents, which must stay.
    fn find_by(&self, attribute: &str, values: &BTreeSet<&str>) -> Result<Found> {
        let (Some(key), mut found) = (self.primary_key()?, Found::new()) else { return Ok(Found::new()) };
        let listed = Vec::from_iter(values.iter().map(|value| format!("\"{value}\""))).join(", ");
        for offset in (0..).step_by(FETCHED_AT_ONCE) {
            let query = json!({
                "filter": format!("{} IN [{listed}]", json!(attribute)), "fields": [key, attribute],
                "offset": offset, "limit": FETCHED_AT_ONCE,
            });
            let page = body_of(&self.request("POST", "/documents/fetch").json(query.to_string()).send()?)?;
            let documents = page["results"].as_array().ok_or("its answer has no `results`")?;
            for document in documents {
                let value = text_at(document, attribute)?;
                if values.contains(value.as_str()) {
                    found.entry(value).or_default().push(text_at(document, &key)?);
                }
            }
            if documents.len() < FETCHED_AT_ONCE {
                break;
            }
        }
        Ok(found)
    }

    /// Any deletion is accepted, so only its task says how it ended.
    fn delete(&self, ids: Value) -> Result<()> {
        let accepted =
            body_of(&self.request("POST", "/documents/delete-batch").json(ids.to_string()).send()?)?;
        let url = format!("{}/tasks/{}", self.target.url()?, accepted["taskUid"]);
        let (poll, mut pause) =
            (Request::new("GET", url).bearer(self.target.secret("key")), Duration::from_millis(5));
        loop {
            let task = body_of(&poll.send()?)?;
            match task["status"].as_str().unwrap_or_default() {
                "succeeded" => return Ok(()),
                "enqueued" | "processing" => dispono_purge::sleep(pause),
                other => return Err(format!("its task ended as `{other}`: {}", task["error"]["code"]).into()),
            }
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
    }
}

fn text_at(document: &Value, path: &str) -> Result<String> {
    match document.get(path).unwrap_or_else(|| path.split('.').fold(document, |inner, name| &inner[name])) {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("a document has no single id in `{path}`, so other records may need it").into()),
    }
}

fn parsed(response: &Response) -> Result<Value> {
    let status = response.status;
    Ok(serde_json::from_slice(&response.body).map_err(|_| format!("the status is {status}, with no JSON"))?)
}

/// An error's message can quote a value, so only its code is passed on.
fn body_of(response: &Response) -> Result<Value> {
    match (response.status, parsed(response)?) {
        (200..300, body) => Ok(body),
        (status, body) => {
            Err(format!("Meilisearch answers with the status {status}: {}", body["code"]).into())
        }
    }
}

dispono_purge::plugin!(check, purge);
