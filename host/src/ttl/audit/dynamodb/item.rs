//! One item, as DynamoDB's TTL sees it.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};

use super::kinds;
use crate::base::{Id, Moment};
use crate::ttl::audit::findings::{Findings, Kind};

const DAY: u64 = 86_400;
/// AWS deletes "within a few days", and gives no bound.
const ALLOWANCE: Duration = Duration::from_secs(7 * DAY);
/// AWS says that TTL ignores a time further back than this.
const FIVE_YEARS: Duration = Duration::from_secs(1826 * DAY);
/// September 2001 in milliseconds. In seconds it is past the year 9999, the usual spelling of "never".
const FEWEST_MILLISECONDS: f64 = 1e12;

pub type Item = HashMap<String, AttributeValue>;

pub struct Check<'a> {
    pub attribute: &'a str,
    pub keys: &'a [String],
    pub hold_fields: &'a [String],
    pub now: Moment,
}

impl Check<'_> {
    pub fn item(&self, item: &Item, findings: &mut Findings) {
        let (id, is_held) = (|| self.key(item), self.hold_fields.iter().any(|path| has_hold(item, path)));
        match expiry(item.get(self.attribute)) {
            // Taking its expiry away is how a held item is saved.
            Err(kind) if is_held && [&kinds::MISSING, &kinds::NULL].contains(&kind) => {}
            Err(kind) => findings.add(kind, id, None),
            Ok(expiry) => {
                // Even where the time is too old, since doubt must not hide a hold.
                if is_held {
                    findings.add(&kinds::HELD, id, Some(expiry));
                }
                if expiry.millis() == 0 {
                    findings.add(&kinds::ZERO, id, None);
                } else if expiry.plus(FIVE_YEARS) < self.now {
                    findings.add(&kinds::TOO_OLD, id, None);
                } else if expiry.plus(ALLOWANCE) < self.now {
                    findings.add(&kinds::OVERDUE, id, Some(expiry));
                }
            }
        }
    }

    /// In DynamoDB's JSON, as `aws dynamodb get-item --key` takes it.
    fn key(&self, item: &Item) -> Id {
        let part = |name: &String| {
            let typed = match item.get(name)? {
                AttributeValue::S(text) => doc! { "S": text },
                AttributeValue::N(numeral) => doc! { "N": numeral },
                other => doc! { "B": base64(other.as_b().ok()?.as_ref())? },
            };
            Some((name.clone(), typed.into()))
        };
        Id::new(self.keys.iter().filter_map(part).collect::<Document>())
    }
}

/// When the item expires, or why it never does.
fn expiry(value: Option<&AttributeValue>) -> Result<Moment, &'static Kind> {
    match value {
        None => Err(&kinds::MISSING),
        Some(AttributeValue::Null(_)) => Err(&kinds::NULL),
        Some(AttributeValue::S(_)) => Err(&kinds::TEXT),
        Some(AttributeValue::N(numeral)) if let Ok(seconds) = numeral.parse::<f64>() => match seconds {
            FEWEST_MILLISECONDS.. => Err(&kinds::MILLISECONDS),
            _ => Ok(Moment::from_millis((seconds * 1000.0) as i64)),
        },
        Some(_) => Err(&kinds::WRONG_TYPE),
    }
}

/// A dot is a step into a map, or into each map of a list. It can also be part of a name.
fn has_hold(map: &Item, path: &str) -> bool {
    fn items(value: &AttributeValue) -> &[AttributeValue] {
        value.as_l().map_or(std::slice::from_ref(value), Vec::as_slice)
    }
    let inside = |(name, rest): (&str, &str)| {
        let inner = map.get(name).into_iter().flat_map(items);
        inner.filter_map(|value| value.as_m().ok()).any(|inner| has_hold(inner, rest))
    };
    let is_hold = |value: &AttributeValue| {
        !value.is_null() && value.as_bool() != Ok(&false) && !items(value).is_empty()
    };
    map.get(path).is_some_and(is_hold) || path.split_once('.').is_some_and(inside)
}

/// Extended JSON has the encoder.
fn base64(bytes: &[u8]) -> Option<String> {
    let json = Id::new(Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }).json();
    json["$binary"]["base64"].as_str().map(String::from)
}
