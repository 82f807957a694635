//! The log, its verification, and certificates.

use schemars::JsonSchema;
use serde::Serialize;

use super::records::note_trouble;
use crate::api::certificate;
use crate::api::log::{self, Page, Show};
use crate::api::search::{Filter, Period};
use crate::api::verify::{self, Verified};
use crate::base::{Error, Result};
use crate::serve::call::Call;

#[derive(Serialize, JsonSchema)]
pub struct Certificate {
    /// Its `files` are under `work/`, and then this.
    work: String,
    /// The page, the annex and the proof.
    files: [String; 3],
    number: String,
    records: u64,
}

pub async fn entries(call: &Call) -> Result<Page> {
    let fields = &call.fields;
    let filter = Filter {
        id: call.record_if_any().await?,
        run: fields.text("run"),
        decisions: Vec::new(),
        policy_hash: None,
        period: period(call),
    };
    let request =
        Show { filter, kinds: Vec::from_iter(fields.text("kind")), past_deadline: false, after: None };
    log::page(&call.session, request, fields.text("after").as_deref(), fields.limit()?).await
}

pub async fn verify(call: &Call) -> Result<Verified> {
    let request = verify::Request { path: None, key: None, checkpoints: None };
    let verified =
        verify::verify(&call.session, request, &|_| {}, &|finding| note_trouble(call, finding)).await?;
    verified.faults.iter().for_each(|fault| call.note(&Error::input(&fault.reason)));
    Ok(verified)
}

pub async fn certificate(call: &Call) -> Result<Certificate> {
    let (id, run, period) = (call.record_if_any().await?, call.fields.text("run"), period(call));
    if [&id, &run, &period.since, &period.until].iter().all(|it| it.is_none()) {
        return Err(Error::input("give a period, or one record"));
    }
    let (number, out) = (call.fields.text("number"), call.folder()?.join("certificate.html"));
    let request = certificate::Request { id, run, period, organisation: None, authority: None, number, out };
    let issued = certificate::issue(&call.session, request).await?;
    issued.findings.iter().for_each(|finding| note_trouble(call, finding));
    let files = [issued.written, issued.annex, issued.proof]
        .map(|path| path.file_name().unwrap_or_default().display().to_string());
    Ok(Certificate { work: call.work.id.clone(), files, number: issued.number, records: issued.records })
}

fn period(call: &Call) -> Period {
    Period { since: call.fields.text("since"), until: call.fields.text("until") }
}
