//! Records that name a file by another form of its key. Sharing compares keys byte for byte, so it would
//! not keep the file for them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use futures_util::TryStreamExt;
use tokio::sync::OnceCell;

use super::link_fields::LinkFields;
use super::looks::Looks;
use crate::base::Id;
use crate::content::forms;
use crate::decide::Case;
use crate::record::field;
use crate::store::{Query, StoreResult, Test};
use crate::work::Context;

/// Hashes of the plain keys that the store's URLs and absolute paths could stand for. A run reads those once,
/// and most stores have none.
pub struct RootedKeys {
    hasher: RandomState,
    meant: HashSet<u64>,
}

/// Together they find the rows that could name one of `keys` in another form.
async fn tests(
    context: &Context<'_>,
    rooted_keys: &OnceCell<RootedKeys>,
    keys: &BTreeSet<&String>,
) -> StoreResult<Vec<Test>> {
    let location = context.job.content.location();
    let is_rooted = Test::StartsWith(forms::rooted_starts(&location));
    let read = async || {
        let (hasher, mut meant) = (RandomState::new(), HashSet::new());
        let note = |key: &str, _: &str, _| {
            meant.extend(forms::plain_forms(key, &location).iter().map(|form| hasher.hash_one(form)))
        };
        each_key(context, &is_rooted, note).await.map(|()| RootedKeys { hasher, meant })
    };
    let rooted = rooted_keys.get_or_try_init(read).await?;
    let mut tests = vec![
        Test::In(keys.iter().flat_map(|key| forms::other_forms(key)).map(Into::into).collect()),
        Test::StartsWith(keys.iter().map(|key| format!("{key}?")).collect()),
    ];
    tests.extend(
        keys.iter().any(|key| rooted.meant.contains(&rooted.hasher.hash_one(key))).then_some(is_rooted),
    );
    Ok(tests)
}

/// Turns `dispose` into `error` for each record whose file another record may need under another form of its key.
pub async fn check(
    context: &Context<'_>,
    looks: &Looks<'_>,
    rooted_keys: &OnceCell<RootedKeys>,
    fields: &LinkFields,
    cases: &mut [Case],
) -> StoreResult<()> {
    let is_open = |case: &Case| case.goes() && !case.is_freshly_marked(context);
    let own: BTreeSet<&String> =
        cases.iter().filter(|it| is_open(it)).flat_map(|it| &it.inventory.keys).collect();
    if own.is_empty() {
        return Ok(());
    }
    let (location, tests) = (context.job.content.location(), tests(context, rooted_keys, &own).await?);

    // By alias: the key that it stands for, and the row that has it.
    let mut aliases: HashMap<String, (String, String)> = HashMap::new();
    for test in &tests {
        let note = |alias: &str, collection: &str, row: Id| {
            let meant = forms::plain_forms(alias, &location).into_iter().find(|form| own.contains(form));
            aliases.extend(
                meant.map(|key| (alias.to_owned(), (key, format!("the row `{row}` of `{collection}`")))),
            );
        };
        each_key(context, test, note).await?;
    }
    let elsewhere = in_other_fields(context, fields, &own).await?;
    // One that has a file of its own is no alias.
    let found = looks.at(aliases.keys()).await?;
    let is_alias = |alias: &String| found.get(alias).is_some_and(|it| !it.presence.is_there());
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
        } else if let Some(reason) = case.inventory.keys.iter().find_map(|key| elsewhere.get(key)) {
            case.decision.fail("key", reason);
        }
    }
    Ok(())
}

/// Those of `keys` that a row names only in a field of another spelling, each with the reason to keep it.
async fn in_other_fields(
    context: &Context<'_>,
    fields: &LinkFields,
    keys: &BTreeSet<&String>,
) -> StoreResult<HashMap<String, String>> {
    let mut found = HashMap::new();
    for (collection, paths) in context.job.layouts.iter().map(|layout| layout.key_holders()) {
        for (path, variant) in
            paths.iter().flat_map(|path| fields.variants(collection, path).iter().map(move |it| (path, it)))
        {
            let query = Query::by(variant, keys.iter().copied()).reading([path, variant.as_str()]);
            let mut rows = context.job.store.scan(collection, query).await?;
            while let Some(row) = rows.try_next().await? {
                for key in
                    field::texts(&row, variant).filter(|key| !field::texts(&row, path).any(|own| own == *key))
                {
                    let row = Id::of(&row);
                    found.insert(key.to_owned(), format!("`{key}` may be needed by the row `{row}` of `{collection}`, in `{variant}`: add that field to `keys`, or store the key in `{path}`"));
                }
            }
        }
    }
    Ok(found)
}

/// Gives `visit` the keys of every row that has one which passes `test`, each with its collection and its row's id.
async fn each_key(
    context: &Context<'_>,
    test: &Test,
    mut visit: impl FnMut(&str, &str, Id),
) -> StoreResult<()> {
    for (collection, paths) in context.job.layouts.iter().map(|layout| layout.key_holders()) {
        for path in paths {
            let query = Query::all().and(path, test.clone()).reading([path]);
            if query.matches_nothing() {
                continue;
            }
            let mut rows = context.job.store.scan(collection, query).await?;
            while let Some(row) = rows.try_next().await? {
                field::texts(&row, path).for_each(|key| visit(key, collection, Id::of(&row)));
            }
        }
    }
    Ok(())
}
