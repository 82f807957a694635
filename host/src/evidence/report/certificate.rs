//! A certificate of destruction. Whatever it states is in an entry that its proof file proves.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;

use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value, json};

use super::annex::Annex;
use super::certified::Certified;
use super::series::{AllSeries, Letterhead, Summary};
use crate::base::{Actor, Error, Id, Result};
use crate::evidence::agreement::Agreement;
use crate::log::proof::Prover;
use crate::log::published::broken;
use crate::log::search::{Logged, Search};
use crate::log::{Event, Subject, bundles};
use crate::policy::{Bundle, sha256};
use crate::record::{Layout, field};
use crate::store::{Query, Scan, by_id};

/// Some eight hundred printed pages.
pub const MAX_RECORDS: usize = 100_000;
const RECORDS_AT_ONCE: usize = 500;
/// Up to this many records, the annex has all that is known of each.
const MOST_IN_FULL: usize = 10;

/// What the page says besides its records.
#[derive(Serialize)]
pub struct Heading<'a> {
    #[serde(flatten)]
    pub letterhead: Letterhead,
    pub number: &'a str,
    pub annex: String,
    pub database: &'a str,
    pub scope: String,
    pub proof: String,
    pub proof_in_a_shell: String,
}

pub struct Certificate {
    pub page: String,
    /// As xlsx.
    pub annex: Vec<u8>,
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
    let (mut seen, mut series, mut annex, mut days) =
        (HashSet::new(), AllSeries::default(), Annex::new()?, BTreeSet::new());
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
                let (number, entries) =
                    (numbers.get(&id).cloned(), [disposed.entry.clone(), claim.entry.clone()]);
                let record = Certified::new(id, number, entries, &vocabularies[hash]);
                series.add(record.item(), &vocabularies[hash]);
                record.add_to(&mut annex, heading.number)?;
                days.insert(format!("{:.10}", record.done_at()));
                records.extend((disposals.len() <= MOST_IN_FULL).then_some(record));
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
        summary: Summary,
    }
    let about = json!({
        "warnings": Vec::from_iter(findings.iter().filter_map(in_words)), "public_key": prover.public_key,
        "checkpoint": prover.seal.note, "issued_at": store.now().await?, "issued_by": actor,
        "first_day": days.first(), "last_day": days.last(),
    });
    let page = super::render(
        "certificate.html",
        Page { heading, about, records: &records, summary: series.summary() },
    )?;
    Ok(Certificate { page, annex: annex.finish()?, records: disposals.len(), findings })
}

/// From the stubs.
async fn numbers(store: &dyn Scan, layout: Option<&Layout>, ids: &[Id]) -> Result<HashMap<Id, String>> {
    let Some((layout, path)) = layout.and_then(|it| Some((it, it.registration_number.as_ref()?))) else {
        return Ok(HashMap::new());
    };
    let stubs = by_id(store, &layout.documents, Query::by_id(ids).reading([path])).await?;
    Ok(stubs.into_iter().filter_map(|(id, stub)| Some((id, field::id(&stub, path)?.to_string()))).collect())
}

/// The day of the last disposal, and a digest of them all. The same records always get the same number.
pub fn number_of(disposals: &[Logged]) -> String {
    let last =
        disposals.last().and_then(|it| serde_json::from_str::<Value>(&it.line).ok()).unwrap_or_default();
    let digest =
        disposals.iter().fold(String::new(), |digest, it| sha256(format!("{digest}{}", it.line).as_bytes()));
    format!("CD-{:.8}-{:.8}", last["at"].as_str().unwrap_or_default().replace('-', ""), digest.to_uppercase())
}
