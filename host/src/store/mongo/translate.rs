//! Queries and writes in MongoDB's own language.

use bson::{Bson, Document, RawDocumentBuf, doc};
use mongodb::options::{CollationStrength, FindOptions, ReadConcern};

use crate::base::value;
use crate::record::spelling;
use crate::store::{Change, Collation, Kind, Query, StoreError, StoreResult, Test};

/// The server takes a command of 16 MiB. This leaves room for its envelope.
pub const MAX_COMMAND_BYTES: usize = 15 << 20;
/// Where a projection puts the fields that are spelt like those that were asked for.
const ALIKE: &str = "_dispono_alike";

pub fn encoded(part_of_command: &Document) -> StoreResult<RawDocumentBuf> {
    let raw = RawDocumentBuf::try_from(part_of_command)?;
    if raw.as_bytes().len() > MAX_COMMAND_BYTES { Err(StoreError::TooLarge) } else { Ok(raw) }
}

pub fn filter(query: &Query) -> Document {
    let mut tests: Vec<Document> =
        query.tests.iter().map(|(path, test)| doc! { path: operator(test) }).collect();
    if tests.len() > 1 {
        doc! { "$and": tests }
    } else {
        tests.pop().unwrap_or_default()
    }
}

fn operator(test: &Test) -> Document {
    match test {
        Test::In(values) => doc! { "$in": values },
        Test::Exists => doc! { "$exists": true },
        Test::Is(Kind::List) => doc! { "$type": "array" },
        Test::Is(Kind::EmptyList) => doc! { "$size": 0 },
        Test::Is(Kind::Date) => doc! { "$type": "date" },
        // A range holds one type only, and a wildcard index serves it where it does not serve `$type`.
        Test::Is(Kind::Text) => doc! { "$gte": "" },
        Test::Is(Kind::Number) => doc! { "$gte": f64::NEG_INFINITY },
        Test::After(moment) => doc! { "$gt": *moment },
        Test::Over(bound) => doc! { "$gt": bound },
        Test::UpTo(bound) => doc! { "$lte": bound },
        // An index on a list serves a pattern, where it would serve only one end of a range.
        Test::StartsWith(starts) => {
            doc! { "$in": Vec::from_iter(starts.iter().filter_map(|it| pattern_of_start(it))) }
        }
        Test::AtLeast(least) => doc! { "$gte": least },
        Test::Positive => doc! { "$gt": 0 },
        Test::Not(test) => doc! { "$not": operator(test) },
    }
}

/// None for text that no pattern can hold.
fn pattern_of_start(start: &str) -> Option<Bson> {
    // A pattern has 32 KiB at most, so a longer start finds a little too much.
    let escaped = start
        .chars()
        .take(4000)
        .flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]));
    let pattern = String::from_iter(['^'].into_iter().chain(escaped)).try_into().ok()?;
    Some(bson::Regex { pattern, options: bson::raw::cstr!("").into() }.into())
}

pub fn options(query: &Query) -> StoreResult<FindOptions> {
    let projection = query.fields.as_ref().map(|fields| {
        let names = fields.iter().map(String::as_str).chain(["_id"]);
        let mut projection: Document = names.map(|name| (name.to_owned(), Bson::Int32(1))).collect();
        projection.extend(query.reads_alike.then(|| (ALIKE.to_owned(), spelt_alike(fields).into())));
        projection
    });
    Ok(FindOptions::builder()
        .collation(query.collation.as_ref().map(collation).transpose()?)
        .projection(projection)
        .limit(query.limit.map(|limit| limit as i64))
        .sort(
            query
                .order
                .as_ref()
                .map(|path| doc! { path: 1 })
                .or(query.is_backwards.then(|| doc! { "_id": -1 })),
        )
        .read_concern(query.is_durable.then(ReadConcern::majority))
        .build())
}

pub fn collation(Collation(own): &Collation) -> StoreResult<mongodb::options::Collation> {
    let (flag, word) = (|name| own.get_bool(name).ok(), |name| own.get_str(name).ok());
    let strength =
        own.get("strength").and_then(value::whole).map(|level| CollationStrength::try_from(level as u32));
    Ok(mongodb::options::Collation::builder()
        .locale(own.get_str("locale")?)
        .strength(strength.transpose()?)
        .case_level(flag("caseLevel"))
        .case_first(word("caseFirst").map(str::parse).transpose()?)
        .numeric_ordering(flag("numericOrdering"))
        .alternate(word("alternate").map(str::parse).transpose()?)
        .max_variable(word("maxVariable").map(str::parse).transpose()?)
        .normalization(flag("normalization"))
        .backwards(flag("backwards"))
        .build())
}

/// The server picks them out, since the rest of a row can be large.
fn spelt_alike(fields: &[String]) -> Document {
    let is_other = doc! { "$not": { "$in": ["$$this.k", { "$literal": fields }] } };
    let pattern = spelling::pattern_of_roots(fields);
    let is_alike = doc! { "$regexMatch": { "input": "$$this.k", "regex": pattern, "options": "i" } };
    doc! { "$filter": { "input": { "$objectToArray": "$$ROOT" }, "cond": { "$and": [is_other, is_alike] } } }
}

/// A row that a query with [`options`] has found.
pub fn row(raw: RawDocumentBuf) -> StoreResult<Document> {
    let mut row = Document::try_from(raw)?;
    if let Some(Bson::Array(fields)) = row.remove(ALIKE) {
        for field in fields.iter().filter_map(Bson::as_document) {
            row.insert(field.get_str("k")?, field.get("v"));
        }
    }
    Ok(row)
}

pub fn update_many(ids: &[Bson], change: &Change) -> Document {
    let unset = change.unset.iter().map(|path| (path.clone(), Bson::Boolean(true)));
    let add = change.add.iter().map(|(path, amount)| (path.clone(), Bson::Int32(*amount)));
    let operators = [("$set", change.set.clone()), ("$unset", unset.collect()), ("$inc", add.collect())];
    let update: Document = (operators.into_iter())
        .filter(|(_, fields)| !fields.is_empty())
        .map(|(name, fields)| (name.to_owned(), fields.into()))
        .collect();
    doc! { "q": { "_id": { "$in": ids } }, "u": update, "multi": true }
}

pub fn replace_one(row: Document, upsert: bool) -> Document {
    let id = row.get("_id").cloned().unwrap_or(Bson::Null);
    doc! { "q": { "_id": id }, "u": row, "upsert": upsert }
}

pub fn delete_many(ids: Vec<Bson>) -> Document {
    doc! { "q": { "_id": { "$in": ids } }, "limit": 0 }
}
