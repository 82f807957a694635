//! The audit of each TTL setting in a MongoDB database.

mod document;
mod kinds;
mod monitor;
mod scan;

use std::time::Duration;

use bson::{Bson, doc};
use futures_util::TryStreamExt;
use mongodb::Database;
use serde_json::json;

use super::findings::{Finding, Findings};
use super::settings::{self, TtlKind, TtlSetting};
use super::spikes::Timeline;
use super::{Audit, Report, Request};
use crate::base::{Id, Moment, Result};
use crate::store::StoreResult;

const DOCUMENTS_BETWEEN_PROGRESS: u64 = 1000;

pub async fn audit(database: &Database, request: &Request<'_>) -> Result<Audit> {
    let (all, mut audit) = (settings::list(database).await?, Audit::default());
    if all.is_empty() {
        return Ok(audit);
    }
    let monitor = monitor::ask(database).await?;
    for setting in &all {
        audit.reports.push(examine(database, setting, &all, monitor.allowance, request).await?);
    }
    match monitor.is_on {
        Ok(true) => {}
        Ok(false) => audit.server_finding = Some(Finding::of_set_up(&kinds::MONITOR_OFF)),
        Err(doubt) => audit.doubt = Some(doubt),
    }
    Ok(audit)
}

async fn examine(
    database: &Database,
    setting: &TtlSetting,
    all: &[TtlSetting],
    allowance: Duration,
    request: &Request<'_>,
) -> StoreResult<Report> {
    let mut report = empty_report(setting);
    let Some(lifetime) = setting.seconds.filter(|_| setting.is_usable).map(Duration::from_secs) else {
        report.findings.push(Finding::of_set_up(if setting.is_usable {
            &kinds::NAN
        } else {
            &kinds::UNUSABLE
        }));
        return Ok(report);
    };
    let allowance = match setting.kind {
        // A bucket goes only when its whole span has expired.
        TtlKind::TimeSeries { bucket_seconds } => allowance + Duration::from_secs(bucket_seconds),
        _ => allowance,
    };
    (request.progress)(&setting.collection, 0);
    report.sample = scan::sample(database, &setting.collection, request.sample).await?;
    // The monitor goes by the server's clock.
    let now = Moment::from(*database.run_command(doc! { "hello": 1 }).await?.get_datetime("localTime")?);
    let (mut findings, mut timeline) = (Findings::default(), Timeline::starting(now));
    let mut rows = scan::documents(database, setting, all, report.sample.as_ref(), request).await?;
    while let Some(row) = rows.try_next().await? {
        let (id, is_held) = (|| Id::of(&row), document::is_held(&row, request.hold_fields));
        match document::date(&row, setting).map(|date| date.plus(lifetime)) {
            // Taking its date away is how a held document is saved.
            Err(kind) if is_held && [&kinds::MISSING, &kinds::NULL].contains(&kind) => {}
            Err(kind) => findings.add(kind, id, None),
            Ok(expiry) => {
                if is_held {
                    findings.add(&kinds::HELD, id, Some(expiry));
                }
                if expiry.plus(allowance) < now {
                    findings.add(&kinds::OVERDUE, id, Some(expiry));
                }
                timeline.add(id, expiry);
            }
        }
        report.checked += 1;
        if report.checked.is_multiple_of(DOCUMENTS_BETWEEN_PROGRESS) {
            (request.progress)(&setting.collection, report.checked);
        }
    }
    let weight = report.sample.as_ref().map_or(1.0, |sample| sample.of as f64 / sample.size as f64);
    report.findings = findings.into_list();
    report.findings.extend(setting.orphans_chunks.then(|| Finding::of_set_up(&kinds::ORPHANED_CHUNKS)));
    report
        .findings
        .extend(timeline.spikes(weight).map(|occurrences| Finding { kind: &kinds::SPIKE, occurrences }));
    Ok(report)
}

fn empty_report(setting: &TtlSetting) -> Report {
    let TtlSetting { collection, index, kind, field, seconds, .. } = setting;
    let filter = setting.partial_filter.clone().map(|filter| Bson::from(filter).into_relaxed_extjson());
    let means = match (index, kind) {
        (Some(index), _) => format!("index `{index}`"),
        (None, TtlKind::Clustered) => "clustered".to_owned(),
        (None, _) => "time series".to_owned(),
    };
    let lifetime = seconds.map_or("NaN".to_owned(), |seconds| seconds.to_string());
    let only = filter.as_ref().map(|filter| format!(", where {filter}")).unwrap_or_default();
    let mut described = json!(kind);
    described["field"] = json!(field);
    described["seconds"] = json!(seconds);
    described["partial_filter"] = json!(filter);
    Report {
        title: format!("`{collection}`, {means}: expires {lifetime} s after `{field}`{only}"),
        place: json!({ "collection": collection, "index": index }),
        setting: described,
        checked: 0,
        sample: None,
        findings: Vec::new(),
    }
}
