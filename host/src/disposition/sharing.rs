//! Which keys a batch may destroy, and which it must keep for other records.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bson::oid::ObjectId;
use bson::{Bson, doc};

use super::case::Case;
use super::journal::Journal;
use super::objects::{self, Object, ObjectsByKey};
use super::pass::Pass;
use super::survivors::{self, Survivors};
use super::tombstone;
use crate::log::Event;
use crate::record::{Id, Layout};
use crate::store::{Change, FORMAT, Read, StoreResult, Transaction, Write};

/// A row for each key that a CLAIM kept.
pub const KEPT_KEYS: &str = "dispono_kept_keys";

/// For which keys survivors are looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those whose count the batch does not explain. That is enough to find errors, but not to release.
    Suspicious,
    Every,
}

pub struct Sharing {
    objects: ObjectsByKey,
    survivors: Survivors,
}

/// What becomes of each key of a batch.
#[derive(Default)]
pub struct Verdicts {
    pub condemned: Vec<String>,
    pub kept: Vec<String>,
}

/// How often the versions that are leaving name one object.
#[derive(Clone, Copy, Default)]
struct Namings {
    as_object: i32,
    as_rendition: i32,
}

type NamingsByObject = HashMap<Id, Namings>;

impl Sharing {
    /// Fails each case whose references do not add up.
    pub async fn check(
        pass: &Pass<'_>,
        layout: &Layout,
        reader: &dyn Read,
        cases: &mut [Case],
        scope: Scope,
    ) -> StoreResult<Self> {
        let objects = objects::read_all(pass, layout, reader, &keys_of(cases)).await?;
        let mut sharing = Self { objects, survivors: Survivors::new() };
        for case in cases.iter_mut().filter(|case| case.goes()) {
            if let Err(cause) = sharing.add_namings(layout, case, &mut NamingsByObject::new()) {
                case.decision.fail("references", cause);
            }
        }
        let namings = sharing.namings(layout, cases);
        let mut keys = keys_of(cases);
        keys.retain(|key| scope == Scope::Every || sharing.is_still_counted(key, &namings));
        sharing.survivors =
            survivors::naming(pass, layout, reader, &keys, &leaving_rows(layout, cases)).await?;

        let mut staying = Vec::new();
        for case in cases.iter_mut().filter(|case| case.goes()) {
            let unexplained = |key: &&String| {
                !sharing.survivors.contains_key(*key) && sharing.is_still_counted(key, &namings)
            };
            if let Some(key) = case.inventory.keys.iter().find(unexplained) {
                let reason = format!(
                    "`{key}` has more references than versions that name it: an upload may be under way, \
                     or its count has drifted"
                );
                case.decision.fail("references", reason);
                staying.push(&case.inventory);
            }
        }
        // They are survivors now, and the rest of the batch must leave them their bytes.
        for inventory in staying {
            for key in &inventory.keys {
                sharing.survivors.entry(key.clone()).or_default();
            }
        }
        Ok(sharing)
    }

    /// Releases the references of the cases that go, and puts a tombstone on what nobody needs.
    pub async fn release(
        &self,
        pass: &Pass<'_>,
        layout: &Layout,
        tx: &dyn Transaction,
        cases: &[Case],
        journal: &mut Journal,
    ) -> StoreResult<Verdicts> {
        let namings = self.namings(layout, cases);
        let mut verdicts = Verdicts::default();
        let mut changes: BTreeMap<_, HashMap<(i32, bool), Vec<Bson>>> = BTreeMap::new();
        for key in keys_of(cases) {
            let survivors = self.survivors.get(key).map(|named| named.references);
            let mut left = 0;
            for object in self.rows(key) {
                let refs = object.refs.unwrap_or(0);
                // A tombstone sets the count to exactly 0, which is what lets the guard refuse an upload.
                let released = if survivors.is_some() { self.released(key, object, &namings) } else { refs };
                if released != 0 || survivors.is_none() {
                    changes
                        .entry(object.foreign)
                        .or_default()
                        .entry((released, survivors.is_none()))
                        .or_default()
                        .push(object.id.value().clone());
                }
                left += if object.foreign.is_none() { i64::from(refs - released) } else { 0 };
            }
            if let Some(named) = survivors.filter(|named| layout.objects.is_some() && left < *named) {
                let reason =
                    format!("`{key}` is kept: its count is {left}, but at least {named} versions name it");
                journal.log(Event::finding("count_too_low", None, reason));
            }
            if survivors.is_some() { &mut verdicts.kept } else { &mut verdicts.condemned }
                .push(key.to_owned());
        }
        for (foreign, changes) in changes {
            let Some(place) = objects::place(pass, layout, foreign) else { continue };
            let update = |((released, dies), ids): ((i32, bool), _)| {
                let change = if dies { tombstone::placing(pass) } else { Change::default() };
                (ids, Change { add: Some((place.refs.clone(), released.saturating_neg())), ..change })
            };
            tx.write(&place.collection, Write::Update(changes.into_iter().map(update).collect())).await?;
        }
        survivors::orphaned(layout, tx, &self.survivors).await?.into_iter().for_each(|it| journal.log(it));
        // Two last owners, each claimed while the other looks like a survivor, conflict here.
        let until = pass.stamp().plus(pass.job.settings.quarantine);
        let row =
            |key: &String| doc! { "_id": key, "format": FORMAT, "until": until, "nonce": ObjectId::new() };
        tx.write(KEPT_KEYS, Write::Put(verdicts.kept.iter().map(row).collect())).await?;
        Ok(verdicts)
    }

    fn rows(&self, key: &str) -> &[Object] {
        self.objects.get(key).map_or(&[], Vec::as_slice)
    }

    fn namings(&self, layout: &Layout, cases: &[Case]) -> NamingsByObject {
        let mut namings = NamingsByObject::new();
        for case in cases.iter().filter(|case| case.goes()) {
            // `check` has failed the cases for which this fails.
            self.add_namings(layout, case, &mut namings).ok();
        }
        namings
    }

    fn add_namings(&self, layout: &Layout, case: &Case, namings: &mut NamingsByObject) -> Result<(), String> {
        let is_uncounted = |key: &&String| self.rows(key).iter().any(|it| it.refs.is_none());
        if let Some(key) = case.inventory.keys.iter().find(is_uncounted) {
            let refs = layout.objects.as_ref().map_or("refs", |place| &place.refs);
            return Err(format!("The `{refs}` of `{key}` is missing, or no whole number"));
        }
        let Some(place) = &layout.objects else { return Ok(()) };
        let tenant = layout.tenant_of(&case.document)?.map(Id::new);
        let own = |key: &str| {
            self.rows(key).iter().filter(|object| object.foreign.is_none() && object.tenant == tenant)
        };
        for version in &case.inventory.versions {
            let Some(object) = own(&version.key).find(|object| object.holds(version)) else {
                let whose = tenant.as_ref().map_or_else(
                    || "and the document names no tenant: set `tenant` under `[store]`".to_owned(),
                    |tenant| format!("with its digest and the tenant `{tenant}`"),
                );
                return Err(format!("`{}` has no row in `{}` {whose}", version.key, place.collection));
            };
            namings.entry(object.id.clone()).or_default().as_object += 1;
            let renditions: HashSet<&String> =
                version.renditions.iter().filter(|it| **it != version.key).collect();
            for object in renditions.into_iter().filter_map(|key| own(key).next()) {
                namings.entry(object.id.clone()).or_default().as_rendition += 1;
            }
        }
        Ok(())
    }

    /// Not every platform counts renditions, so they release only what no version's object accounts for.
    fn released(&self, key: &str, object: &Object, namings: &NamingsByObject) -> i32 {
        let Namings { as_object, as_rendition } =
            namings.get(&object.id).filter(|_| object.foreign.is_none()).copied().unwrap_or_default();
        let refs = object.refs.unwrap_or(0).max(0);
        let others =
            self.survivors.get(key).map_or(0, |named| i32::try_from(named.references).unwrap_or(i32::MAX));
        let spare = (refs - as_object).saturating_sub(others).max(0);
        refs.min(as_object + as_rendition.min(spare))
    }

    fn is_still_counted(&self, key: &str, namings: &NamingsByObject) -> bool {
        self.rows(key).iter().any(|object| object.refs > Some(self.released(key, object, namings)))
    }
}

pub fn keys_of(cases: &[Case]) -> BTreeSet<&str> {
    let going = cases.iter().filter(|case| case.goes());
    going.flat_map(|case| &case.inventory.keys).map(String::as_str).collect()
}

pub fn leaving_rows(layout: &Layout, cases: &[Case]) -> HashSet<Id> {
    let going = cases.iter().filter(|case| case.goes());
    match layout.versions {
        Some(_) => {
            going.flat_map(|case| &case.inventory.versions).map(|version| version.id.clone()).collect()
        }
        None => going.map(|case| case.id.clone()).collect(),
    }
}
