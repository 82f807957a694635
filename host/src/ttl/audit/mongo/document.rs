//! One document, as the TTL monitor sees it.

use bson::{Bson, Document};

use super::kinds;
use crate::base::Moment;
use crate::base::value::items;
use crate::ttl::audit::findings::Kind;
use crate::ttl::audit::settings::{TtlKind, TtlSetting};

/// The date that the lifetime is added to, or why the document never expires.
pub fn date(document: &Document, setting: &TtlSetting) -> Result<Moment, &'static Kind> {
    let values = values_at(document, &setting.field);
    // An index has an entry for each item of a list, but not for those of a list inside it.
    let entries = values.iter().flat_map(|value| items(value));
    match (entries.filter_map(Bson::as_datetime).min(), values.first()) {
        (Some(date), _) if setting.kind == TtlKind::Clustered && date.timestamp_millis() < 0 => {
            Err(&kinds::TOO_OLD)
        }
        (Some(date), _) => Ok((*date).into()),
        (None, None) => Err(&kinds::MISSING),
        (None, Some(Bson::Null)) => Err(&kinds::NULL),
        (None, Some(Bson::String(_))) => Err(&kinds::TEXT),
        (None, Some(_)) => Err(&kinds::WRONG_TYPE),
    }
}

pub fn is_held(document: &Document, hold_fields: &[String]) -> bool {
    let is_hold =
        |value: &Bson| !matches!(value, Bson::Null | Bson::Boolean(false)) && !items(value).is_empty();
    hold_fields.iter().any(|path| values_at(document, path).into_iter().any(is_hold))
}

/// As in an index's key, a step looks into each document of a list, or is a position in it.
fn values_at<'a>(document: &'a Document, path: &str) -> Vec<&'a Bson> {
    let mut names = path.split('.');
    let root = Vec::from_iter(names.next().and_then(|name| document.get(name)));
    names.fold(root, |values, name| {
        let step = |value: &'a Bson| {
            let by_position = value.as_array().and_then(|list| list.get(name.parse::<usize>().ok()?));
            items(value).iter().filter_map(move |item| item.as_document()?.get(name)).chain(by_position)
        };
        values.into_iter().flat_map(step).collect()
    })
}
