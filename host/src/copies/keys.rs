//! Whether each key of a record leads to its content, while the record can still be kept. A key that
//! does not would end as `absent`, with the bytes still there.

use std::cell::RefCell;
use std::collections::HashMap;

use super::looks::{Looks, Sighting, Sightings};
use crate::base::{Result, is_off};
use crate::content::{AbsentKeys, Presence, forms};
use crate::decide::Case;
use crate::ledger::identity;
use crate::record::Layout;
use crate::store::{StoreError, StoreResult};
use crate::work::{Context, View};

/// Fewer absent keys than this can be lost files, and need not be a wrong config.
const SUSPICIOUSLY_MANY: usize = 20;
/// Small batches are judged together, up to this many keys.
const KEYS_JUDGED_TOGETHER: usize = 500;
const IF_ABSENT: &str =
    "correct `url` under `[content]` or, if the files are really gone, set `absent = \"accept\"` there";

/// What one run or plan has found out about keys so far.
#[derive(Default)]
pub struct KeysSeen {
    /// By collection, whether each of the latest keys was absent.
    latest: RefCell<HashMap<String, HashMap<String, bool>>>,
    /// The collections whose keys were mostly absent at some point, with the counts in words.
    mostly_absent: RefCell<HashMap<String, String>>,
}

/// What may pass although it looks like a mistake.
#[derive(Clone, Copy, PartialEq)]
enum Permission {
    Given,
    /// The config does not say, and the store was paired by a release that did not ask.
    AsBefore,
    Denied,
}

/// Turns `dispose` into `error` for each record that has a key which cannot be trusted.
pub async fn check(
    view: View<'_>,
    seen: &KeysSeen,
    looks: &Looks<'_>,
    cases: &mut [Case],
) -> StoreResult<()> {
    let (layout, expected) = (view.layout, view.job.settings.content);
    let mut cases =
        Vec::from_iter(cases.iter_mut().filter(|case| case.goes() && !case.inventory.keys.is_empty()));
    let found = looks.at(cases.iter().flat_map(|case| &case.inventory.keys)).await?;
    let namesakes = match view.job.content.has_namesakes() && !found.is_empty() {
        true => permission(&view, expected.revisions).await.map_err(StoreError::outage)?,
        false => Permission::Given,
    };
    let suspicion = suspicion(&view, seen.note(layout, &found)).await.map_err(StoreError::outage)?;
    for case in &mut cases {
        let own = Vec::from_iter(case.inventory.keys.iter().filter_map(|key| found.get_key_value(key)));
        let fault = own.iter().find_map(|(key, sighting)| match &sighting.presence {
            Presence::There(_) if sighting.is_read_only => {
                Some(format!("`{key:.200}` cannot be deleted: the job may not write to its folder"))
            }
            Presence::There(revisions) => of_namesakes(&view, key, revisions.len(), namesakes),
            _ => of_missing(&view, key, sighting, suspicion.as_deref())
                .filter(|_| !is_off("a key that leads to no file")),
        });
        case.lacks_a_file =
            expected.absent != Some(AbsentKeys::Accept) && own.iter().any(|it| !it.1.presence.is_there());
        if let Some(cause) = fault {
            case.decision.fail("key", cause);
        } else if case.bag.is_none() && (layout.reuses_ids() || namesakes == Permission::Denied) {
            case.revisions = own.iter().flat_map(|(key, sighting)| sighting.presence.digests(key)).collect();
            // An empty list would stand for every revision.
            case.revisions.extend(case.revisions.is_empty().then(|| "none".to_owned()));
        }
    }
    Ok(())
}

fn of_namesakes(context: &Context, key: &str, files: usize, namesakes: Permission) -> Option<String> {
    let hint = "if files that share a name are always revisions of one file, set `revisions = true` under `[content]`";
    if files > 1 && namesakes == Permission::AsBefore {
        let message = format!("Several files are called `{key:.200}`, and all of them go with its record");
        context.warn_once("revisions", &message, &format!("{hint}, and otherwise `revisions = false`"));
    }
    (files > 1 && namesakes == Permission::Denied && !is_off("files that share a name"))
        .then(|| format!("{files} files are called `{key:.200}`, and some may be another's: {hint}"))
}

fn of_missing(context: &Context, key: &str, sighting: &Sighting, suspicion: Option<&str>) -> Option<String> {
    Some(match (&sighting.presence, &sighting.meant) {
        (_, Some(meant)) => {
            format!(
                "`{key}` does not lead to the content, which is there as `{meant}`: store the key in that form"
            )
        }
        (Presence::Undeletable(cause), _) => format!("`{key:.200}` could never be deleted: {cause}"),
        _ if forms::is_a_url(key) => {
            format!("`{key:.200}` is a URL, and no key in `{}`", context.job.content.location())
        }
        _ if sighting.is_a_folder => format!("`{key:.200}` is a folder of files, and no file"),
        _ => format!("`{key:.200}` is absent, and {}: {IF_ABSENT}", suspicion?),
    })
}

/// Returns the counts of keys that are `mostly_absent`, if those are a reason to keep records.
async fn suspicion(context: &Context<'_>, mostly_absent: Option<String>) -> Result<Option<String>> {
    let Some(counts) = mostly_absent else { return Ok(None) };
    let accepted = context.job.settings.content.absent.map(|absent| absent == AbsentKeys::Accept);
    let permission = permission(context, accepted).await?;
    if permission == Permission::AsBefore {
        let message =
            format!("In `{}`, {counts}, and their records go all the same", context.job.content.location());
        context.warn_once(
            "absent",
            &message,
            &format!("{IF_ABSENT}. With `absent = \"error\"`, such records are kept"),
        );
    }
    Ok((permission == Permission::Denied).then_some(counts))
}

/// `given` is what the config says.
async fn permission(context: &Context<'_>, given: Option<bool>) -> Result<Permission> {
    Ok(match given {
        Some(true) => Permission::Given,
        None if identity::read(&*context.job.store).await?.is_some_and(|it| it.paired && !it.is_strict) => {
            Permission::AsBefore
        }
        _ => Permission::Denied,
    })
}

impl KeysSeen {
    /// Returns the counts in words, once the collection's keys have been mostly absent.
    fn note(&self, layout: &Layout, found: &Sightings) -> Option<String> {
        let mut all = self.latest.borrow_mut();
        let latest = all.entry(layout.documents.clone()).or_default();
        if latest.len() >= KEYS_JUDGED_TOGETHER {
            latest.clear();
        }
        let is_absent = |sighting: &Sighting| matches!(sighting.presence, Presence::Absent);
        latest.extend(found.iter().map(|(key, sighting)| (key.clone(), is_absent(sighting))));
        let in_batch = (found.values().filter(|it| is_absent(it)).count(), found.len());
        let lately = (latest.values().filter(|is_absent| **is_absent).count(), latest.len());
        let is_suspicious = |(absent, all): &(usize, usize)| {
            *absent >= SUSPICIOUSLY_MANY && !is_off("mostly absent keys") && absent * 2 > *all
        };
        if let Some((absent, all)) = [in_batch, lately].into_iter().find(is_suspicious) {
            let counts = format!("{absent} of {all} keys of `{}` have no file", layout.documents);
            self.mostly_absent.borrow_mut().entry(layout.documents.clone()).or_insert(counts);
        }
        self.mostly_absent.borrow().get(&layout.documents).cloned()
    }
}
