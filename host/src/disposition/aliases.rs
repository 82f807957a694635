//! Records that name a file by another form of its key. Sharing compares keys byte for byte, so it would
//! not keep the file for them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use bson::Bson;
use futures_util::TryStreamExt;

use super::case::Case;
use super::keys;
use super::pass::Pass;
use crate::content::{Presence, forms};
use crate::record::{Id, field};
use crate::store::{Query, StoreError, StoreResult, Test};

/// Hashes of the plain keys that the store's URLs and absolute paths could stand for. A run reads those once,
/// and most stores have none.
pub struct RootedKeys {
    hasher: RandomState,
    meant: HashSet<u64>,
}

/// Turns `dispose` into `error` for each record whose file another record may need under another form of its key.
pub async fn check(pass: &Pass<'_>, cases: &mut [Case]) -> StoreResult<()> {
    let is_open = |case: &Case| case.goes() && !case.is_freshly_marked(pass);
    let own: BTreeSet<&String> =
        cases.iter().filter(|it| is_open(it)).flat_map(|it| &it.inventory.keys).collect();
    if own.is_empty() {
        return Ok(());
    }
    let location = pass.job.content.location();
    let is_rooted = Test::StartsWith(forms::rooted_starts(&location));
    let read = async || {
        let mut rooted = RootedKeys { hasher: RandomState::new(), meant: HashSet::new() };
        let note = |key: &str, _: &str, _| {
            rooted
                .meant
                .extend(forms::plain_forms(key, &location).iter().map(|form| rooted.hasher.hash_one(form)));
        };
        each_key(pass, &is_rooted, note).await.map(|()| rooted)
    };
    let rooted = pass.rooted_keys.get_or_try_init(read).await?;
    let mut tests =
        vec![Test::In(own.iter().flat_map(|key| forms::other_forms(key)).map(Bson::from).collect())];
    tests.extend(
        own.iter().any(|key| rooted.meant.contains(&rooted.hasher.hash_one(key))).then_some(is_rooted),
    );

    // By alias: the key that it stands for, and the row that has it.
    let mut aliases: HashMap<String, (String, String)> = HashMap::new();
    for test in &tests {
        let note = |alias: &str, collection: &str, row: Id| {
            let meant = forms::plain_forms(alias, &location).into_iter().find(|form| own.contains(form));
            aliases.extend(
                meant.map(|key| (alias.to_owned(), (key, format!("the row `{row}` of `{collection}`")))),
            );
        };
        each_key(pass, test, note).await?;
    }
    // One that has a file of its own is no alias.
    let found =
        keys::look(pass, aliases.keys()).await.map_err(|cause| StoreError::Unavailable(cause.message))?;
    let is_alias = |alias: &String| found.get(alias).is_some_and(|it| !matches!(it, Presence::There(_)));
    let by_key: HashMap<&String, _> =
        aliases.iter().filter(|it| is_alias(it.0)).map(|(alias, (key, row))| (key, (alias, row))).collect();
    for case in cases.iter_mut().filter(|case| is_open(case)) {
        if let Some((key, (alias, row))) =
            case.inventory.keys.iter().find_map(|key| by_key.get_key_value(key))
        {
            case.decision.fail(
                "key",
                format!("`{key}` may be needed by {row}, as `{alias}`: store the plain key there"),
            );
        }
    }
    Ok(())
}

/// Gives `visit` the keys of every row that has one which passes `test`, each with its collection and its row's id.
async fn each_key(pass: &Pass<'_>, test: &Test, mut visit: impl FnMut(&str, &str, Id)) -> StoreResult<()> {
    for (collection, paths) in pass.job.layouts.iter().map(|layout| layout.key_holders()) {
        for path in paths {
            let query = Query::all().and(path, test.clone()).reading([path]);
            if query.matches_nothing() {
                continue;
            }
            let mut rows = pass.job.store.scan(collection, query).await?;
            while let Some(row) = rows.try_next().await? {
                let keys = field::reach(&row, path).into_iter().filter_map(Bson::as_str);
                keys.for_each(|key| visit(key, collection, Id::of(&row)));
            }
        }
    }
    Ok(())
}
