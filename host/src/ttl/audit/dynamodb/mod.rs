//! The audit of a DynamoDB table's TTL.

mod item;
mod kinds;
mod table;

use serde_json::json;

use self::item::Check;
use self::table::Table;
use super::findings::{Finding, Findings};
use super::{Audit, Report, Request, Sample};
use crate::base::{Moment, Result};
use crate::record::field;

pub async fn audit(name: &str, request: &Request<'_>) -> Result<Audit> {
    (request.progress)(name, 0);
    let table = Table::open(name).await?;
    let own = table.ttl_attribute.as_deref();
    let attribute = request.attribute.or(own);
    let (state, flaw) = match own.filter(|_| table.ttl_is_on) {
        None => ("TTL is off".to_owned(), Some(&kinds::TTL_OFF)),
        Some(own) => {
            (format!("TTL reads `{own}`"), (attribute != Some(own)).then_some(&kinds::OTHER_ATTRIBUTE))
        }
    };
    let audited =
        attribute.filter(|_| flaw.is_some()).map(|name| format!("; audited as if it read `{name}`"));
    let mut report = Report {
        title: format!("`{name}`: {state}{}", audited.unwrap_or_default()),
        place: json!({ "table": name }),
        setting: json!({ "type": "dynamodb", "field": attribute, "enabled": flaw.is_none() }),
        checked: 0,
        sample: None,
        findings: Vec::from_iter(flaw.map(Finding::of_set_up)),
    };
    if let Some(attribute) = attribute {
        scan(&table, attribute, request, &mut report, |read| (request.progress)(name, read)).await?;
    }
    Ok(Audit { reports: vec![report], ..Audit::default() })
}

async fn scan(
    table: &Table<'_>,
    attribute: &str,
    request: &Request<'_>,
    report: &mut Report,
    progress: impl Fn(u64),
) -> Result<()> {
    let check = Check { attribute, keys: &table.keys, hold_fields: request.hold_fields, now: Moment::now() };
    let holds = request.hold_fields.iter().flat_map(|path| [path.as_str(), field::root(path)]);
    let attributes = table.keys.iter().map(String::as_str).chain(holds).chain([attribute]).collect();
    let (mut findings, mut after) = (Findings::default(), None);
    loop {
        // One more than the sample, to learn whether the table has more.
        let limit = request.sample.map(|size| size - report.checked + 1);
        let page = table.page(&attributes, after, limit).await?;
        for item in page.items() {
            if request.sample == Some(report.checked) {
                let (size, of) = (report.checked, table.item_count.max(report.checked + 1));
                let words = format!("the first {size} of about {of} items, in the order of a scan");
                report.sample = Some(Sample { size, of, words });
                break;
            }
            check.item(item, &mut findings);
            report.checked += 1;
        }
        progress(report.checked);
        after = page.last_evaluated_key.filter(|key| !key.is_empty());
        if after.is_none() || report.sample.is_some() {
            report.findings.extend(findings.into_list());
            return Ok(());
        }
    }
}
