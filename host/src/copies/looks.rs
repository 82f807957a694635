//! What the content store says of one batch's keys. A transaction lives a minute and holds locks, so it never
//! asks the store: where it needs a key that was not looked at, it ends, and begins again after the look.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::pairing;
use crate::base::Result;
use crate::content::Presence;
use crate::store::{StoreError, StoreResult, reset_the_meter};
use crate::work::ReadOnlyJob;

/// A transaction can find out one after another that it needs keys, their aliases, and prefixes.
const MOST_ROUNDS: usize = 5;

/// What is at one key.
pub struct Sighting {
    pub presence: Presence,
    /// The job may not write to its folder.
    pub is_read_only: bool,
    /// Where it has no file, the key under which the store has what was probably meant.
    pub meant: Option<String>,
    pub is_a_folder: bool,
}

pub type Sightings = HashMap<String, Rc<Sighting>>;

pub struct Looks<'a> {
    job: &'a ReadOnlyJob,
    reach: Reach,
    /// Set while a transaction may be open.
    is_barred: Cell<bool>,
    keys: RefCell<Sightings>,
    prefixes: RefCell<HashSet<String>>,
    /// Whether the store of the prefixes can have locks, once it has been asked.
    may_lock: Cell<Option<bool>>,
    /// Among the keys and under the prefixes, each with its cause.
    locks: RefCell<HashMap<String, String>>,
    wanted: RefCell<Option<Wanted>>,
}

/// How far a command gets in the content store.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    /// A plan has reported the store as out of reach.
    None,
    /// Whoever makes a plan need not have the job's rights.
    #[default]
    Reading,
    AsTheJob,
}

#[derive(Default)]
struct Wanted {
    keys: BTreeSet<String>,
    prefixes: BTreeSet<String>,
}

impl<'a> Looks<'a> {
    pub(super) fn new(job: &'a ReadOnlyJob, reach: Reach) -> Self {
        let (is_barred, keys, prefixes, may_lock, locks, wanted) = Default::default();
        Self { job, reach, is_barred, keys, prefixes, may_lock, locks, wanted }
    }

    /// Makes one try at a `transaction`, or more if it ends for want of a look.
    pub async fn around<T>(&self, transaction: impl AsyncFn() -> StoreResult<T>) -> StoreResult<T> {
        for _ in 0..MOST_ROUNDS {
            self.is_barred.set(true);
            let result = transaction().await;
            self.is_barred.set(false);
            let Some(wanted) = self.wanted.take().filter(|_| result.is_err()) else { return result };
            self.fetch(wanted).await.map_err(StoreError::outage)?;
            reset_the_meter();
        }
        Err(StoreError::Refused("its content keeps changing".into()))
    }

    /// Empty where a plan cannot reach the content.
    pub(super) async fn at(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> StoreResult<Sightings> {
        let keys = Vec::from_iter(keys);
        let new = keys.iter().map(AsRef::as_ref).filter(|key| !self.keys.borrow().contains_key(*key));
        self.require(Wanted { keys: new.map(String::from).collect(), ..Wanted::default() }).await?;
        let known = self.keys.borrow();
        let sighting = |key: &str| Some((key.to_owned(), known.get(key)?.clone()));
        Ok(keys.iter().filter_map(|key| sighting(key.as_ref())).collect())
    }

    /// The locks on all keys that have been looked at, and under `prefixes`.
    pub(super) async fn locks(&self, prefixes: Vec<String>) -> StoreResult<HashMap<String, String>> {
        if self.may_lock.get() != Some(false) {
            let new = prefixes.into_iter().filter(|prefix| !self.prefixes.borrow().contains(prefix));
            self.require(Wanted { prefixes: new.collect(), ..Wanted::default() }).await?;
        }
        Ok(self.locks.borrow().clone())
    }

    /// Saves a transaction from beginning again.
    pub(super) async fn ahead(self, keys: Vec<String>) -> Result<Self> {
        self.fetch(Wanted { keys: keys.into_iter().collect(), ..Wanted::default() }).await.map(|()| self)
    }

    async fn require(&self, wanted: Wanted) -> StoreResult<()> {
        if wanted.keys.is_empty() && wanted.prefixes.is_empty() || self.reach == Reach::None {
            return Ok(());
        }
        if self.is_barred.get() {
            self.wanted.replace(Some(wanted));
            return Err(StoreError::Conflict("a look at the content".into()));
        }
        self.fetch(wanted).await.map_err(StoreError::outage)
    }

    async fn fetch(&self, Wanted { keys, prefixes }: Wanted) -> Result<()> {
        let (content, keys) = (&self.job.content, Vec::from_iter(keys.iter().map(String::as_str)));
        let sightings = if keys.is_empty() { Vec::new() } else { self.sight(&keys).await? };
        self.may_lock.set(Some(content.main().store.may_lock().await?));
        let locks = content.locks(&keys, &Vec::from_iter(prefixes.iter().map(String::as_str))).await?;
        self.locks.borrow_mut().extend(locks);
        self.keys
            .borrow_mut()
            .extend(keys.into_iter().map(String::from).zip(sightings.into_iter().map(Rc::new)));
        self.prefixes.borrow_mut().extend(prefixes);
        Ok(())
    }

    async fn sight(&self, keys: &[&str]) -> Result<Vec<Sighting>> {
        let content = &self.job.content;
        let presences = content.look(keys).await?;
        let those = |is_wanted: fn(&Presence) -> bool| {
            Vec::from_iter(keys.iter().zip(&presences).filter(|it| is_wanted(it.1)).map(|it| *it.0))
        };
        let (there, missing) = (those(Presence::is_there), those(|it| !it.is_there()));
        let (mut read_only, mut meant, mut folders) =
            (HashSet::new(), HashMap::<&str, _>::new(), HashSet::<&str>::new());
        if self.reach == Reach::AsTheJob && !there.is_empty() {
            read_only.extend(content.read_only(&there).await?);
        }
        if !missing.is_empty() {
            // In a location that is not mounted, every key is absent.
            pairing::foresee(self.job).await?;
            meant.extend(missing.iter().copied().zip(content.meant_by(&missing).await?));
            let absent = those(|it| matches!(it, Presence::Absent));
            let are_folders = content.are_folders(&absent).await?;
            folders.extend(absent.into_iter().zip(are_folders).filter(|it| it.1).map(|(key, _)| key));
        }
        let sighting = |(key, presence): (&str, Presence)| Sighting {
            presence,
            is_read_only: read_only.contains(key),
            meant: meant.remove(key).flatten(),
            is_a_folder: folders.contains(key),
        };
        Ok(keys.iter().copied().zip(presences).map(sighting).collect())
    }
}
