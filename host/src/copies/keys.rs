//! Whether each key of a record leads to its content, while the record can still be kept. A key that
//! does not would end as `absent`, with the bytes still there.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::pairing;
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
/// A transaction lives a minute. After a look this long it may have to start again, and must not take as long.
const SLOW: Duration = Duration::from_secs(20);

pub type Presences = HashMap<String, Presence>;

/// What one run or plan has found out about keys so far.
#[derive(Default)]
pub struct KeysSeen {
    /// By collection, whether each of the latest keys was absent.
    latest: RefCell<HashMap<String, HashMap<String, bool>>>,
    /// The collections whose keys were mostly absent at some point, with the counts in words.
    mostly_absent: RefCell<HashMap<String, String>>,
    slow_look: RefCell<Presences>,
    /// Whoever makes a plan need not have them.
    has_the_jobs_rights: bool,
    /// Set in a plan that has reported the content as out of reach.
    pub is_out_of_reach: bool,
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
pub async fn check(view: View<'_>, seen: &KeysSeen, cases: &mut [Case]) -> StoreResult<()> {
    let layout = view.layout;
    let notes_revisions = layout.reuses_ids() || view.job.content.has_namesakes();
    let is_in_doubt = seen.mostly_absent.borrow().contains_key(&layout.documents);
    let needs_a_look =
        |case: &&mut Case| case.goes() && (notes_revisions || is_in_doubt || !case.is_freshly_marked(&view));
    let mut cases = Vec::from_iter(cases.iter_mut().filter(needs_a_look));
    let checking = async {
        let found = look(&view, seen, cases.iter().flat_map(|case| &case.inventory.keys)).await?;
        let namesakes = match view.job.content.has_namesakes() && !found.is_empty() {
            true => permission(&view, view.job.settings.content.revisions).await?,
            false => Permission::Given,
        };
        let faults = faults(view, seen, &found, namesakes).await?;
        for case in &mut cases {
            if let Some(cause) = case.inventory.keys.iter().find_map(|key| faults.get(key.as_str())) {
                case.decision.fail("key", cause);
            } else if !case.inventory.keys.is_empty()
                && case.bag.is_none()
                && (layout.reuses_ids() || namesakes == Permission::Denied)
            {
                case.revisions =
                    digests(case.inventory.keys.iter().filter_map(|key| found.get_key_value(key)));
                // An empty list would stand for every revision.
                case.revisions.extend(case.revisions.is_empty().then(|| "none".to_owned()));
            }
        }
        Result::<()>::Ok(())
    };
    checking.await.map_err(StoreError::outage)
}

/// Empty where a plan cannot reach the content.
pub async fn look(
    context: &Context<'_>,
    seen: &KeysSeen,
    keys: impl IntoIterator<Item = &String>,
) -> Result<Presences> {
    let (mut found, mut open) = (Presences::new(), Vec::new());
    for key in std::collections::BTreeSet::from_iter(keys) {
        match seen.slow_look.borrow().get(key) {
            Some(presence) => drop(found.insert(key.clone(), presence.clone())),
            None => open.push(key.as_str()),
        }
    }
    if open.is_empty() || seen.is_out_of_reach {
        return Ok(found);
    }
    let started = Instant::now();
    found.extend(open.iter().map(ToString::to_string).zip(context.job.content.look(&open).await?));
    if started.elapsed() > SLOW {
        seen.slow_look.replace(found.clone());
    }
    Ok(found)
}

/// Of every revision that was found.
pub fn digests<'a>(found: impl IntoIterator<Item = (&'a String, &'a Presence)>) -> Vec<String> {
    let of_key = |(key, presence): (&String, &Presence)| match presence {
        Presence::There(revisions) => revisions.iter().map(|revision| revision.digest(key)).collect(),
        _ => Vec::new(),
    };
    found.into_iter().flat_map(of_key).collect()
}

/// What is wrong with each key that must keep its record.
async fn faults<'a>(
    view: View<'_>,
    seen: &KeysSeen,
    found: &'a Presences,
    namesakes: Permission,
) -> Result<HashMap<&'a str, String>> {
    let (content, mut faults, mut missing, mut there) =
        (&*view.job.content, HashMap::new(), Vec::new(), Vec::new());
    for (key, presence) in found {
        let Presence::There(revisions) = presence else {
            missing.push(key.as_str());
            continue;
        };
        there.push(key.as_str());
        let hint = "if files that share a name are always revisions of one file, set `revisions = true` under `[content]`";
        match namesakes {
            Permission::Denied if revisions.len() > 1 && !is_off("files that share a name") => {
                let files = revisions.len();
                faults.insert(
                    key.as_str(),
                    format!("{files} files are called `{key:.200}`, and some may be another's: {hint}"),
                );
            }
            Permission::AsBefore if revisions.len() > 1 => {
                let message =
                    format!("Several files are called `{key:.200}`, and all of them go with its record");
                view.warn_once("revisions", &message, &format!("{hint}, and otherwise `revisions = false`"));
            }
            _ => {}
        }
    }
    if seen.has_the_jobs_rights && !there.is_empty() {
        for (key, _) in content.read_only(&there).await?.iter().filter_map(|key| found.get_key_value(key)) {
            faults
                .insert(key, format!("`{key:.200}` cannot be deleted: the job may not write to its folder"));
        }
    }
    let mostly_absent = seen.note(view.layout, found);
    if !missing.is_empty() && !is_off("a key that leads to no file") {
        // In a location that is not mounted, every key is absent.
        pairing::foresee(view.job).await?;
        faults.extend(of_missing(&view, found, missing, mostly_absent).await?);
    }
    Ok(faults)
}

async fn of_missing<'a>(
    context: &Context<'_>,
    found: &Presences,
    missing: Vec<&'a str>,
    mostly_absent: Option<String>,
) -> Result<Vec<(&'a str, String)>> {
    let content = &*context.job.content;
    let accepted = context.job.settings.content.absent.map(|absent| absent == AbsentKeys::Accept);
    let hint =
        "correct `url` under `[content]` or, if the files are really gone, set `absent = \"accept\"` there";
    let suspicion = match mostly_absent {
        Some(counts) if permission(context, accepted).await? == Permission::AsBefore => {
            let message = format!("In `{}`, {counts}, and their records go all the same", content.location());
            context.warn_once(
                "absent",
                &message,
                &format!("{hint}. With `absent = \"error\"`, such records are kept"),
            );
            None
        }
        counts => counts.filter(|_| accepted != Some(true)),
    };
    let meant = forms::meant_by(content, &missing).await?;
    let absent = missing.iter().filter(|key| matches!(found.get(**key), Some(Presence::Absent)));
    let as_folders = Vec::from_iter(absent.map(|key| format!("{key}/")));
    let listings = as_folders.iter().zip(content.under(&as_folders).await?);
    let folders: HashSet<&String> =
        listings.filter(|(_, keys)| keys.as_ref().is_ok_and(|it| !it.is_empty())).map(|it| it.0).collect();
    let fault = |(key, meant): (&'a str, Option<String>)| {
        let fault = match (found.get(key), meant) {
            (_, Some(meant)) => format!(
                "`{key}` does not lead to the content, which is there as `{meant}`: store the key in that form"
            ),
            (Some(Presence::Undeletable(cause)), _) => {
                format!("`{key:.200}` could never be deleted: {cause}")
            }
            _ if forms::is_a_url(key) => {
                format!("`{key:.200}` is a URL, and no key in `{}`", content.location())
            }
            _ if folders.contains(&format!("{key}/")) => {
                format!("`{key:.200}` is a folder of files, and no file")
            }
            _ => format!("`{key:.200}` is absent, and {}: {hint}", suspicion.as_ref()?),
        };
        Some((key, fault))
    };
    Ok(missing.into_iter().zip(meant).filter_map(fault).collect())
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
    pub fn with_the_jobs_rights() -> Self {
        Self { has_the_jobs_rights: true, ..Self::default() }
    }

    pub fn for_a_plan(is_out_of_reach: bool) -> Self {
        Self { is_out_of_reach, ..Self::default() }
    }

    /// Returns the counts in words, once the collection's keys have been mostly absent.
    fn note(&self, layout: &Layout, found: &Presences) -> Option<String> {
        let mut all = self.latest.borrow_mut();
        let latest = all.entry(layout.documents.clone()).or_default();
        if latest.len() >= KEYS_JUDGED_TOGETHER {
            latest.clear();
        }
        let is_absent = |presence: &Presence| matches!(presence, Presence::Absent);
        latest.extend(found.iter().map(|(key, presence)| (key.clone(), is_absent(presence))));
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
