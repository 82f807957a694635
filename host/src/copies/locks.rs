//! A lock in the content store that can be seen before the claim keeps the whole record.

use std::collections::BTreeSet;

use super::derived::owners;
use super::paused::Paused;
use super::{sharing, survivors};
use crate::base::is_off;
use crate::decide::Case;
use crate::store::{StoreError, StoreResult};
use crate::work::View;

pub async fn check(view: View<'_>, paused: &Paused, cases: &mut [Case]) -> StoreResult<()> {
    let prefixes = |case: &Case| Vec::from_iter(view.layout.prefixes_among(&case.inventory.derived).cloned());
    let all_prefixes: Vec<String> = cases.iter().filter(|case| case.goes()).flat_map(prefixes).collect();
    let keys = Vec::from_iter(sharing::keys_of(cases));
    let locks = view.job.content.locks(&keys, &Vec::from_iter(all_prefixes.iter().map(String::as_str))).await;
    let mut locks = locks.map_err(StoreError::outage)?;
    if is_off("a visible lock") || locks.is_empty() {
        return Ok(());
    }
    // What stays for another record anyway is in nobody's way.
    let locked: BTreeSet<&str> = locks.keys().map(String::as_str).collect();
    let leaving = sharing::leaving_rows(view.layout, cases);
    let shared = survivors::naming(view, &locked, &leaving).await?;
    let going = cases.iter().filter(|case| case.goes()).map(|case| case.id.clone()).collect();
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
