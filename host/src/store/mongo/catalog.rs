//! What a collection is, and what it refuses.

use std::collections::HashSet;

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use mongodb::Database;

use super::error::{code, code_of};
use super::translate;
use crate::base::{Id, value};
use crate::record::field;
use crate::store::{Collation, Constraints, StoreError, StoreResult, UniqueIndex};

pub async fn describe(
    database: &Database,
    collection: &str,
    is_sharded: bool,
) -> StoreResult<Option<Constraints>> {
    let Some(options) = options(database, collection).await? else { return Ok(None) };
    if let Some(kind) = unfit(&options) {
        return Ok(Some(Constraints { unfit: Some(kind), ..Constraints::default() }));
    }
    let validator = options.get_document("validator").ok().filter(|_| is_enforced(&options));
    let mut constraints = Constraints { validator: validator.cloned(), ..Constraints::default() };
    if is_sharded {
        constraints.shard_key = shard_key(database, collection).await?;
    }
    let pre_images = options.get_document("changeStreamPreAndPostImages");
    constraints.keeps_pre_images = pre_images.is_ok_and(|it| is_set(it, "enabled"));
    // A clustered collection keeps its TTL here, and not on an index.
    if options.get("expireAfterSeconds").is_some_and(|seconds| seconds.as_str().is_none()) {
        constraints.expiring.push("_id_".into());
    }
    // Read raw, since the driver's own type cannot hold a TTL of NaN.
    for index in list(database, doc! { "listIndexes": collection }).await? {
        let name = index.get_str("name")?.to_owned();
        if index.contains_key("expireAfterSeconds") && !constraints.expiring.contains(&name) {
            constraints.expiring.push(name.clone());
        }
        if is_set(&index, "unique") || is_set(&index, "prepareUnique") {
            let paths: Vec<String> = index.get_document("key")?.keys().cloned().collect();
            let present = paths.iter().map(|path| doc! { path: { "$exists": true } });
            let sparse = is_set(&index, "sparse").then(|| doc! { "$or": Vec::from_iter(present) });
            let covers = index.get_document("partialFilterExpression").ok().cloned().or(sparse);
            constraints.unique.push(UniqueIndex { name, paths, covers });
        }
    }
    Ok(Some(constraints))
}

/// What a collection with these options is, if no transaction can delete from it.
pub fn unfit(options: &Document) -> Option<&'static str> {
    let kinds = [("viewOn", "a view"), ("timeseries", "a time series"), ("capped", "a capped collection")];
    kinds.into_iter().find(|(option, _)| is_set(options, option)).map(|(_, kind)| kind)
}

async fn shard_key(database: &Database, collection: &str) -> StoreResult<Vec<String>> {
    let catalog = database.client().database("config").collection::<Document>("collections");
    match catalog.find_one(doc! { "_id": format!("{}.{collection}", database.name()) }).await {
        Err(cause) if code_of(&cause) == Some(code::UNAUTHORIZED) => {
            key_of_a_merge(database, collection).await
        }
        found => Ok(found?
            .iter()
            .flat_map(|it| it.get_document("key"))
            .flat_map(Document::keys)
            .cloned()
            .collect()),
    }
}

/// `_id` and the shard key, by which a `$merge` finds its rows. A role of one database cannot be granted
/// the cluster's catalog, but whoever may update the collection can have a merge explained.
async fn key_of_a_merge(database: &Database, collection: &str) -> StoreResult<Vec<String>> {
    fn fields_in(plan: &Bson) -> Option<&Bson> {
        match plan {
            Bson::Document(stage) => (stage.get_document("$merge").ok().and_then(|merge| merge.get("on")))
                .or_else(|| stage.values().find_map(fields_in)),
            Bson::Array(stages) => stages.iter().find_map(fields_in),
            _ => None,
        }
    }
    let merge =
        doc! { "$merge": { "into": collection, "whenMatched": "merge", "whenNotMatched": "discard" } };
    let aggregate = doc! { "aggregate": collection, "pipeline": [merge], "cursor": {} };
    let plan = match database.run_command(doc! { "explain": aggregate, "verbosity": "queryPlanner" }).await {
        Err(cause) if code_of(&cause) == Some(code::UNAUTHORIZED) => return Ok(Vec::new()),
        plan => Bson::from(plan?),
    };
    let fields = fields_in(&plan).ok_or_else(|| {
        StoreError::Unsuitable(format!(
            "the shard key of `{collection}` cannot be told: grant `find` on `config.collections`"
        ))
    })?;
    Ok(value::items(fields).iter().filter_map(Bson::as_str).map(String::from).collect())
}

pub async fn collation(database: &Database, collection: &str) -> StoreResult<Option<Collation>> {
    let options = options(database, collection).await?.unwrap_or_default();
    Ok(options.get_document("collation").ok().cloned().map(Collation))
}

pub async fn equal_groups(
    database: &Database,
    collation: &Collation,
    ids: Vec<Id>,
) -> StoreResult<Vec<Vec<Id>>> {
    let ids = Vec::from_iter(HashSet::<Id>::from_iter(ids));
    if ids.len() < 2 {
        return Ok(vec![ids]);
    }
    let rows = Vec::from_iter(ids.iter().map(|id| doc! { "id": id.value() }));
    let given = doc! { "$documents": { "$literal": rows } };
    translate::encoded(&given)?;
    let pipeline = [given, doc! { "$group": { "_id": "$id", "ids": { "$push": "$id" } } }];
    let groups = database.aggregate(pipeline).collation(translate::collation(collation)?).await?;
    let ids_in = |group: Document| field::reach(&group, "ids").into_iter().map(Id::new).collect();
    Ok(groups.map_ok(ids_in).try_collect().await?)
}

pub async fn meet(
    database: &Database,
    condition: &Document,
    documents: &[Document],
) -> StoreResult<Vec<bool>> {
    // As a literal, so that text which starts with `$` stays text.
    let given = doc! { "$documents": { "$literal": documents } };
    translate::encoded(&given)?;
    let pipeline = [given, doc! { "$match": condition }, doc! { "$project": { "_id": 1 } }];
    let meeting =
        async { database.aggregate(pipeline).await?.map_ok(|row| Id::of(&row)).try_collect().await };
    let meeting: HashSet<Id> = meeting.await.map_err(|cause| match code_of(&cause) {
        // Each operator fails with codes of its own.
        Some(code) if code != code::UNAUTHORIZED => {
            StoreError::Refused(format!("a condition on its stub cannot be evaluated (MongoDB error {code})"))
        }
        _ => cause.into(),
    })?;
    Ok(documents.iter().map(|document| meeting.contains(&Id::of(document))).collect())
}

pub async fn enforce(database: &Database, collection: &str, condition: Document) -> StoreResult<()> {
    let options = options(database, collection).await?.unwrap_or_default();
    let mut command = doc! { "collMod": collection };
    match options.get_document("validator").ok().filter(|validator| !validator.is_empty()) {
        Some(_) if !is_enforced(&options) => {
            return Err(StoreError::Unsuitable(format!(
                "the validator of `{collection}` is off or only warns, and a guard would switch it on"
            )));
        }
        Some(existing) => {
            let parts = existing.get_array("$and").into_iter().flatten().filter_map(Bson::as_document);
            if parts.chain([existing]).any(|part| *part == condition) {
                return Ok(());
            }
            command.insert("validator", doc! { "$and": [existing, condition] });
        }
        None => command.extend(doc! {
            "validator": condition, "validationLevel": "strict", "validationAction": "error",
        }),
    }
    database.run_command(command).await?;
    Ok(())
}

pub async fn options(database: &Database, collection: &str) -> StoreResult<Option<Document>> {
    let found = list(database, doc! { "listCollections": 1, "filter": { "name": collection } }).await?;
    Ok(found.first().map(|info| info.get_document("options").cloned().unwrap_or_default()))
}

pub async fn list(database: &Database, command: Document) -> StoreResult<Vec<Document>> {
    Ok(database.run_cursor_command(command).await?.try_collect().await?)
}

fn is_enforced(options: &Document) -> bool {
    options.get_str("validationLevel").ok() != Some("off")
        && options.get_str("validationAction").ok() != Some("warn")
}

/// Old clients wrote these flags as numbers.
fn is_set(index: &Document, flag: &str) -> bool {
    index.get(flag).is_some_and(|value| value.as_bool().unwrap_or(value::whole(value) != Some(0)))
}
