//! A certificate of destruction. Whatever it states is in an entry that its proof file proves.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io::Write;

use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{Actor, Error, Id, Result};
use crate::evidence::agreement::Agreement;
use crate::log::proof::Prover;
use crate::log::published::broken;
use crate::log::search::{Logged, Search};
use crate::log::{Event, Subject, bundles};
use crate::policy::{Bundle, Vocabulary};
use crate::record::{Layout, field};
use crate::store::{Query, Scan, by_id};

/// Some thirty thousand printed pages.
pub const MAX_RECORDS: usize = 100_000;
const RECORDS_AT_ONCE: usize = 500;

#[derive(Serialize)]
struct Certified {
    id: String,
    number: Option<String>,
    disposed: Value,
    claim: Value,
    schedules: Vec<Value>,
}

/// What the page says besides its records.
#[derive(Serialize)]
pub struct Heading<'a> {
    pub database: &'a str,
    pub scope: String,
    pub proof: String,
    pub proof_in_a_shell: String,
}

pub struct Certificate {
    pub page: String,
    pub records: usize,
    /// Where the store does not agree with the log.
    pub findings: Vec<Event>,
}

pub async fn disposals(store: &dyn Scan, search: Search) -> Result<Vec<Logged>> {
    let entries = search.with("kind", ["disposed", "redacted"]).read(store).await?.take(MAX_RECORDS + 1);
    // Parsed again a batch at a time, which takes far less memory.
    let all: Vec<Logged> =
        entries.map_ok(|logged| Logged { entry: Value::Null, ..logged }).try_collect().await?;
    if all.len() > MAX_RECORDS {
        return Err(Error::input(format!("a certificate has at most {MAX_RECORDS} records"))
            .hint("choose a shorter time with `--from` and `--to`"));
    }
    Ok(all)
}

pub async fn issue(
    store: &dyn Scan,
    actor: &Actor,
    layouts: &[Layout],
    disposals: &[Logged],
    prover: &mut Prover<'_, impl Write>,
    heading: Heading<'_>,
) -> Result<Certificate> {
    let (mut records, mut vocabularies, findings) = (Vec::new(), HashMap::new(), RefCell::new(Vec::new()));
    let report = |finding| findings.borrow_mut().push(finding);
    let mut seen = HashSet::new();
    let mut agreement = Agreement::new(store, layouts, &report);
    for batch in disposals.chunks(RECORDS_AT_ONCE) {
        let parsed = |it: &Logged| Logged {
            entry: serde_json::from_str(&it.line).unwrap_or_default(),
            line: it.line.clone(),
            ..*it
        };
        let batch: Vec<Logged> = batch.iter().map(parsed).collect();
        agreement
            .check_entries(&Vec::from_iter(
                batch.iter().filter(|it| it.text("kind") == "disposed").map(|it| it.entry.clone()),
            ))
            .await?;
        for batch in batch.chunk_by(|a, b| a.text("collection") == b.text("collection")) {
            let (collection, ids) =
                (batch[0].text("collection"), Vec::from_iter(batch.iter().filter_map(Logged::id)));
            let numbers = numbers(store, layouts.iter().find(|it| it.documents == collection), &ids).await?;
            let claims = Search::among(collection, ids).with("step", ["claim"]).read(store).await?;
            let claims: Vec<(Option<Id>, Logged)> =
                claims.map_ok(|claim| (claim.id(), claim)).try_collect().await?;
            for disposed in batch {
                let id = Id::new(disposed.id());
                prover.prove(disposed).await?;
                let has_a_stub = |it: &&Layout| {
                    it.documents == collection && !it.reuses_ids() && disposed.text("kind") == "disposed"
                };
                if let Some(layout) = layouts
                    .iter()
                    .find(has_a_stub)
                    .filter(|_| !seen.insert((collection.to_owned(), id.clone())))
                {
                    let reason =
                        "The log has more than one disposal of it: it came back, or an entry is forged";
                    report(Event::finding("disagreement", Some(Subject::new(layout, id.clone())), reason));
                }
                let claim = claims
                    .iter()
                    .rfind(|(of, claim)| of.as_ref() == Some(&id) && claim.position < disposed.position);
                let (_, claim) = claim.ok_or_else(|| broken(&format!("it has no claim of `{id}`")))?;
                prover.prove(claim).await?;
                let hash = claim.text("policy_hash");
                if !vocabularies.contains_key(hash) {
                    vocabularies.insert(
                        hash.to_owned(),
                        Bundle::vocabulary_of(bundles::unpack(store, hash).await?.path())?,
                    );
                }
                let schedules = schedules(&claim.entry["facts"], &vocabularies[hash]);
                let (number, disposed, claim) =
                    (numbers.get(&id).cloned(), disposed.entry.clone(), claim.entry.clone());
                records.push(Certified { id: id.to_string(), number, disposed, claim, schedules });
            }
        }
    }
    let findings = findings.take();
    let in_words =
        |event: &Event| Some(format!("{}: {}", event.subject()?.id, json!(event)["reason"].as_str()?));
    #[derive(Serialize)]
    struct Page<'a> {
        #[serde(flatten)]
        heading: Heading<'a>,
        #[serde(flatten)]
        about: Value,
        records: &'a [Certified],
    }
    let about = json!({
        "warnings": Vec::from_iter(findings.iter().filter_map(in_words)), "public_key": prover.public_key,
        "checkpoint": prover.seal.note, "issued_at": store.now().await?, "issued_by": actor,
    });
    let page = super::render("certificate.html", Page { heading, about, records: &records })?;
    Ok(Certificate { page, records: records.len(), findings })
}

/// From the stubs.
async fn numbers(store: &dyn Scan, layout: Option<&Layout>, ids: &[Id]) -> Result<HashMap<Id, String>> {
    let Some((layout, path)) = layout.and_then(|it| Some((it, it.registration_number.as_ref()?))) else {
        return Ok(HashMap::new());
    };
    let stubs = by_id(store, &layout.documents, Query::by_id(ids).reading([path])).await?;
    Ok(stubs.into_iter().filter_map(|(id, stub)| Some((id, field::id(&stub, path)?.to_string()))).collect())
}

fn schedules(facts: &Value, vocabulary: &Vocabulary) -> Vec<Value> {
    let ids = facts["schedules"].as_array().map_or(std::slice::from_ref(&facts["schedule"]), Vec::as_slice);
    let described = |id: &str| {
        let row = vocabulary.schedules.iter().flat_map(|file| &file.rows).find(|row| row.id == id);
        json!({ "id": id, "title": row.map(|row| &row.title), "authority": row.map(|row| &row.authority) })
    };
    ids.iter().filter_map(Value::as_str).map(described).collect()
}
