//! Whether each key of a record leads to its content, while the record can still be kept. A key that
//! does not would end as `absent`, with the bytes still there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::looks::{Looks, Sighting};
use crate::base::{Result, is_off};
use crate::content::{AbsentKeys, Place, Presence, forms};
use crate::decide::Case;
use crate::ledger::identity;
use crate::record::Layout;
use crate::store::{StoreError, StoreResult};
use crate::work::{Context, View};

/// Fewer absent keys than this can be lost files, and need not be a wrong config.
const SUSPICIOUSLY_MANY: usize = 20;
/// Small batches are judged together, up to this many keys.
const KEYS_JUDGED_TOGETHER: usize = 500;

/// What one run or plan has found out about keys so far.
#[derive(Default)]
pub struct KeysSeen {
    /// Whether each of the latest keys was absent.
    latest: RefCell<HashMap<Group, HashMap<String, bool>>>,
    /// The groups whose keys were mostly absent at some point, with the counts in words.
    mostly_absent: RefCell<HashMap<Group, String>>,
}

/// The keys of one collection in one store.
type Group = (String, Option<String>);

/// How the keys of one store are judged in one batch.
struct Terms<'a> {
    place: &'a Place,
    namesakes: Permission,
    /// The counts in words, where its keys are mostly absent and that is a reason to keep records.
    suspicion: Option<String>,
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
    let (layout, content) = (view.layout, &view.job.content);
    let mut cases =
        Vec::from_iter(cases.iter_mut().filter(|case| case.goes() && !case.inventory.keys.is_empty()));
    let (found, mut terms) =
        (looks.at(cases.iter().flat_map(|case| &case.inventory.keys)).await?, HashMap::new());
    for place in content.places() {
        let own = Vec::from_iter(found.iter().filter(|it| content.place_of(it.0).name == place.name));
        let judged = Terms::of(&view, place, !own.is_empty(), seen.note(layout, place, &own)).await;
        terms.insert(&place.name, judged.map_err(StoreError::outage)?);
    }
    for case in &mut cases {
        let own = case.inventory.keys.iter().filter_map(|key| found.get_key_value(key));
        let own =
            Vec::from_iter(own.map(|(key, sighting)| (key, sighting, &terms[&content.place_of(key).name])));
        let fault = own
            .iter()
            .find_map(|(key, sighting, terms)| terms.fault(&view, terms.place.inner(key), sighting));
        let may_be_absent = |terms: &Terms| terms.place.expected.absent == Some(AbsentKeys::Accept);
        case.lacks_a_file =
            own.iter().any(|(_, sighting, terms)| !sighting.presence.is_there() && !may_be_absent(terms));
        if let Some(cause) = fault {
            case.decision.fail("key", cause);
        } else if case.bag.is_none()
            && (layout.reuses_ids()
                || case.redaction.is_some()
                || own.iter().any(|it| it.2.namesakes == Permission::Denied))
        {
            case.revisions =
                own.iter().flat_map(|(key, sighting, _)| sighting.presence.digests(key)).collect();
            // An empty list would stand for every revision.
            case.revisions.extend(case.revisions.is_empty().then(|| "none".to_owned()));
        }
    }
    Ok(())
}

impl<'a> Terms<'a> {
    async fn of(
        context: &Context<'_>,
        place: &'a Place,
        has_keys: bool,
        mostly_absent: Option<String>,
    ) -> Result<Self> {
        let mut terms = Self { place, namesakes: Permission::Given, suspicion: None };
        if has_keys && place.store.has_namesakes() {
            terms.namesakes = terms.permission(context, place.expected.revisions).await?;
        }
        let Some(counts) = mostly_absent else { return Ok(terms) };
        let permission =
            terms.permission(context, place.expected.absent.map(|it| it == AbsentKeys::Accept)).await?;
        if permission == Permission::AsBefore {
            let message =
                format!("In `{}`, {counts}, and their records go all the same", place.store.location());
            let hint = format!("{}. With `absent = \"error\"`, such records are kept", terms.if_absent());
            context.warn_once("absent", &message, &hint);
        }
        Ok(Self { suspicion: (permission == Permission::Denied).then_some(counts), ..terms })
    }

    /// `key` is as its store sees it.
    fn fault(&self, context: &Context, key: &str, sighting: &Sighting) -> Option<String> {
        match &sighting.presence {
            Presence::There(_) if sighting.is_read_only => {
                Some(format!("`{key:.200}` cannot be deleted: the job may not write to its folder"))
            }
            Presence::There(revisions) => self.of_namesakes(context, key, revisions.len()),
            _ => self.of_missing(key, sighting).filter(|_| !is_off("a key that leads to no file")),
        }
    }

    fn of_namesakes(&self, context: &Context, key: &str, files: usize) -> Option<String> {
        let hint = || {
            let table = self.place.table();
            format!(
                "if files that share a name are always revisions of one file, set `revisions = true` under `{table}`"
            )
        };
        if files > 1 && self.namesakes == Permission::AsBefore {
            let message =
                format!("Several files are called `{key:.200}`, and all of them go with its record");
            context.warn_once(
                "revisions",
                &message,
                &format!("{}, and otherwise `revisions = false`", hint()),
            );
        }
        (files > 1 && self.namesakes == Permission::Denied && !is_off("files that share a name"))
            .then(|| format!("{files} files are called `{key:.200}`, and some may be another's: {}", hint()))
    }

    fn of_missing(&self, key: &str, sighting: &Sighting) -> Option<String> {
        Some(match (&sighting.presence, &sighting.meant) {
            (_, Some(meant)) => format!(
                "`{key}` does not lead to the content, which is there as `{meant}`: store the key in that form, or \
                 declare its own in `keys`"
            ),
            (Presence::Undeletable(cause), _) => format!("`{key:.200}` could never be deleted: {cause}"),
            _ if forms::is_a_url(key) => {
                format!("`{key:.200}` is a URL, and no key in `{}`", self.place.store.location())
            }
            _ if sighting.is_a_folder => format!("`{key:.200}` is a folder of files, and no file"),
            _ => format!("`{key:.200}` is absent, and {}: {}", self.suspicion.as_ref()?, self.if_absent()),
        })
    }

    fn if_absent(&self) -> String {
        format!(
            "correct `url` under `{}` or, if the files are really gone, set `absent = \"accept\"` there",
            self.place.table()
        )
    }

    /// `given` is what the config says.
    async fn permission(&self, context: &Context<'_>, given: Option<bool>) -> Result<Permission> {
        Ok(match given {
            Some(true) => Permission::Given,
            None if self.place.name.is_none()
                && identity::read(&*context.job.store)
                    .await?
                    .is_some_and(|it| it.paired && !it.is_strict) =>
            {
                Permission::AsBefore
            }
            _ => Permission::Denied,
        })
    }
}

impl KeysSeen {
    /// Returns the counts in words, once the collection's keys in `place` have been mostly absent.
    fn note(&self, layout: &Layout, place: &Place, found: &[(&String, &Rc<Sighting>)]) -> Option<String> {
        let (group, mut all) = ((layout.documents.clone(), place.name.clone()), self.latest.borrow_mut());
        let latest = all.entry(group.clone()).or_default();
        if latest.len() >= KEYS_JUDGED_TOGETHER {
            latest.clear();
        }
        let is_absent = |sighting: &Sighting| matches!(sighting.presence, Presence::Absent);
        latest.extend(found.iter().map(|(key, sighting)| ((*key).clone(), is_absent(sighting))));
        let in_batch = (found.iter().filter(|it| is_absent(it.1)).count(), found.len());
        let lately = (latest.values().filter(|is_absent| **is_absent).count(), latest.len());
        let is_suspicious = |(absent, all): &(usize, usize)| {
            *absent >= SUSPICIOUSLY_MANY && !is_off("mostly absent keys") && absent * 2 > *all
        };
        if let Some((absent, all)) = [in_batch, lately].into_iter().find(is_suspicious) {
            let counts = format!("{absent} of {all} keys of `{}` have no file", layout.documents);
            self.mostly_absent.borrow_mut().entry(group.clone()).or_insert(counts);
        }
        self.mostly_absent.borrow().get(&group).cloned()
    }
}
