//! A lock in the content store that can be seen before the claim keeps the whole record.

use std::collections::BTreeSet;

use super::derived::owners;
use super::looks::Looks;
use super::paused::Paused;
use super::sharing;
use crate::base::is_off;
use crate::decide::Case;
use crate::store::StoreResult;
use crate::work::View;

/// The keys of `cases` must have been looked at.
pub async fn check(
    view: View<'_>,
    looks: &Looks<'_>,
    paused: &Paused,
    cases: &mut [Case],
) -> StoreResult<()> {
    let prefixes = |case: &Case| Vec::from_iter(view.layout.prefixes_among(&case.inventory.derived).cloned());
    let all_prefixes: Vec<String> = cases.iter().filter(|case| case.goes()).flat_map(prefixes).collect();
    let mut locks = looks.locks(all_prefixes).await?;
    if is_off("a visible lock") || locks.is_empty() {
        return Ok(());
    }
    // What stays for another record anyway is in nobody's way.
    let locked: BTreeSet<&str> = locks.keys().map(String::as_str).collect();
    let shared = sharing::survivors_of(view, &locked, cases).await?;
    let going = cases.iter().filter(|case| case.goes_whole()).map(|case| case.id.clone()).collect();
    let others = owners::under_other_prefixes(view, paused, &locked, &going).await?;
    let others: BTreeSet<String> = others.into_iter().map(String::from).collect();
    locks.retain(|key, _| !shared.contains_key(key));
    for case in cases.iter_mut().filter(|case| case.goes()) {
        let prefixes = prefixes(case);
        let is_own = |key: &String| {
            case.inventory.keys.contains(key)
                || (!others.contains(key) && prefixes.iter().any(|it| key.starts_with(it)))
        };
        if let Some((key, cause)) = locks.iter().filter(|(key, _)| is_own(key)).min() {
            case.decision.fail("locked", format!("`{key}` {cause}"));
        }
    }
    Ok(())
}
