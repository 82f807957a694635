//! Whether each key of a record leads to its content, while the record can still be kept. A key that
//! does not would end as `absent`, with the bytes still there.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::case::Case;
use super::pass::Pass;
use super::{pairing, setup};
use crate::content::{AbsentKeys, Presence, forms};
use crate::error::Result;
use crate::record::Layout;
use crate::store::{StoreError, StoreResult};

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
    latest: HashMap<String, HashMap<String, bool>>,
    /// The collections whose keys were mostly absent at some point, with the counts in words.
    mostly_absent: HashMap<String, String>,
    slow_look: Presences,
    /// Set in a plan that has reported the content as out of reach.
    pub is_out_of_reach: bool,
}

/// What may pass although it looks like a mistake.
#[derive(Clone, Copy, PartialEq)]
enum Leave {
    Given,
    /// The config does not say, and the store was paired by a release that did not ask.
    AsBefore,
    Denied,
}

/// Turns `dispose` into `error` for each record that has a key which cannot be trusted.
pub async fn check(pass: &Pass<'_>, layout: &Layout, cases: &mut [Case]) -> StoreResult<()> {
    let notes_revisions = layout.lifecycle.is_none() || pass.job.content.has_namesakes();
    let is_in_doubt = pass.keys_seen.borrow().mostly_absent.contains_key(&layout.documents);
    let needs_a_look =
        |case: &&mut Case| case.goes() && (notes_revisions || is_in_doubt || !case.is_freshly_marked(pass));
    let mut cases = Vec::from_iter(cases.iter_mut().filter(needs_a_look));
    let checking = async {
        let found = look(pass, cases.iter().flat_map(|case| &case.inventory.keys)).await?;
        let namesakes = match pass.job.content.has_namesakes() && !found.is_empty() {
            true => leave(pass, pass.job.settings.content.revisions).await?,
            false => Leave::Given,
        };
        let faults = faults(pass, layout, &found, namesakes).await?;
        for case in &mut cases {
            if let Some(cause) = case.inventory.keys.iter().find_map(|key| faults.get(key.as_str())) {
                case.decision.fail("key", cause);
            } else if !case.inventory.keys.is_empty()
                && (layout.lifecycle.is_none() || namesakes == Leave::Denied)
            {
                case.revisions =
                    digests(case.inventory.keys.iter().filter_map(|key| found.get_key_value(key)));
                // An empty list would stand for every revision.
                case.revisions.extend(case.revisions.is_empty().then(|| "none".to_owned()));
            }
        }
        Result::<()>::Ok(())
    };
    checking.await.map_err(|cause| StoreError::Unavailable(cause.message))
}

/// Empty where a plan cannot reach the content.
pub async fn look(pass: &Pass<'_>, keys: impl IntoIterator<Item = &String>) -> Result<Presences> {
    let (mut found, mut open) = (Presences::new(), Vec::new());
    for key in std::collections::BTreeSet::from_iter(keys) {
        match pass.keys_seen.borrow().slow_look.get(key) {
            Some(presence) => drop(found.insert(key.clone(), presence.clone())),
            None => open.push(key.as_str()),
        }
    }
    if open.is_empty() || pass.keys_seen.borrow().is_out_of_reach {
        return Ok(found);
    }
    let started = Instant::now();
    found.extend(open.iter().map(ToString::to_string).zip(pass.job.content.look(&open).await?));
    if started.elapsed() > SLOW {
        pass.keys_seen.borrow_mut().slow_look = found.clone();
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
    pass: &Pass<'_>,
    layout: &Layout,
    found: &'a Presences,
    namesakes: Leave,
) -> Result<HashMap<&'a str, String>> {
    let (content, mut faults, mut missing, mut there) =
        (&*pass.job.content, HashMap::new(), Vec::new(), Vec::new());
    for (key, presence) in found {
        let Presence::There(revisions) = presence else {
            missing.push(key.as_str());
            continue;
        };
        there.push(key.as_str());
        let hint = "if files that share a name are always revisions of one file, set `revisions = true` under `[content]`";
        match namesakes {
            Leave::Denied if revisions.len() > 1 => {
                let files = revisions.len();
                faults.insert(
                    key.as_str(),
                    format!("{files} files are called `{key:.200}`, and some may be another's: {hint}"),
                );
            }
            Leave::AsBefore if revisions.len() > 1 => {
                let message =
                    format!("Several files are called `{key:.200}`, and all of them go with its record");
                pass.warn_once("revisions", &message, &format!("{hint}, and otherwise `revisions = false`"));
            }
            _ => {}
        }
    }
    // Whoever makes a plan need not have the job's rights.
    if pass.lease.is_some() && !there.is_empty() {
        for (key, _) in content.read_only(&there).await?.iter().filter_map(|key| found.get_key_value(key)) {
            faults
                .insert(key, format!("`{key:.200}` cannot be deleted: the job may not write to its folder"));
        }
    }
    let mostly_absent = pass.keys_seen.borrow_mut().note(layout, found);
    if !missing.is_empty() {
        // In a location that is not mounted, every key is absent.
        pairing::foresee(pass.job).await?;
        faults.extend(of_missing(pass, found, missing, mostly_absent).await?);
    }
    Ok(faults)
}

async fn of_missing<'a>(
    pass: &Pass<'_>,
    found: &Presences,
    missing: Vec<&'a str>,
    mostly_absent: Option<String>,
) -> Result<Vec<(&'a str, String)>> {
    let content = &*pass.job.content;
    let accepted = pass.job.settings.content.absent.map(|absent| absent == AbsentKeys::Accept);
    let hint =
        "correct `url` under `[content]` or, if the files are really gone, set `absent = \"accept\"` there";
    let suspicion = match mostly_absent {
        Some(counts) if leave(pass, accepted).await? == Leave::AsBefore => {
            let message = format!("In `{}`, {counts}, and their records go all the same", content.location());
            pass.warn_once(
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
async fn leave(pass: &Pass<'_>, given: Option<bool>) -> Result<Leave> {
    Ok(match given {
        Some(true) => Leave::Given,
        None if setup::read_identity(&*pass.job.store)
            .await?
            .is_some_and(|it| it.paired && !it.is_strict) =>
        {
            Leave::AsBefore
        }
        _ => Leave::Denied,
    })
}

impl KeysSeen {
    /// Returns the counts in words, once the collection's keys have been mostly absent.
    fn note(&mut self, layout: &Layout, found: &Presences) -> Option<String> {
        let latest = self.latest.entry(layout.documents.clone()).or_default();
        if latest.len() >= KEYS_JUDGED_TOGETHER {
            latest.clear();
        }
        let is_absent = |presence: &Presence| matches!(presence, Presence::Absent);
        latest.extend(found.iter().map(|(key, presence)| (key.clone(), is_absent(presence))));
        let in_batch = (found.values().filter(|it| is_absent(it)).count(), found.len());
        let lately = (latest.values().filter(|is_absent| **is_absent).count(), latest.len());
        let is_suspicious =
            |(absent, all): &(usize, usize)| *absent >= SUSPICIOUSLY_MANY && absent * 2 > *all;
        if let Some((absent, all)) = [in_batch, lately].into_iter().find(is_suspicious) {
            let counts = format!("{absent} of {all} keys of `{}` have no file", layout.documents);
            self.mostly_absent.entry(layout.documents.clone()).or_insert(counts);
        }
        self.mostly_absent.get(&layout.documents).cloned()
    }
}
