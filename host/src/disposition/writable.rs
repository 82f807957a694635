//! The collections that a run writes to. Some are written only after content has gone, so all are checked first.

use super::{Job, references, schema};
use crate::error::{Error, Result};
use crate::log::Event;
use crate::record::derived::Derived;
use crate::store::StoreResult;

impl Job {
    /// What would keep a run from starting.
    pub async fn unwritable(&self) -> StoreResult<Vec<Event>> {
        let faults = self.collection_faults().await?.into_iter();
        Ok(faults.map(|(finding, cause)| Event::finding(finding, None, cause)).collect())
    }

    /// Finds out before any claim whether every record could be finished.
    pub async fn require_writable(&self) -> Result<()> {
        if let Some((_, cause)) = self.collection_faults().await?.pop() {
            return Err(Error::input(cause));
        }
        let versions =
            self.layouts.iter().flat_map(|layout| &layout.versions).map(|it| it.collection.clone());
        let content = self.content.collections().into_iter().map(|(name, _)| name);
        for collection in self.derived_collections().cloned().chain(versions).chain(content) {
            self.store.check_deleting(&collection).await.map_err(|cause| {
                let error = Error::from(cause);
                Error { message: format!("cannot delete from `{collection}`: {error}"), ..error }
            })?;
        }
        Ok(())
    }

    fn derived_collections(&self) -> impl Iterator<Item = &String> {
        self.layouts.iter().flat_map(|layout| &layout.derived).filter_map(Derived::rows).map(|it| it.0)
    }

    /// Each with the name of its finding.
    async fn collection_faults(&self) -> StoreResult<Vec<(&'static str, String)>> {
        let mut faults = Vec::new();
        // In a misspelt collection, everything would look absent.
        for collection in self.derived_collections() {
            let fault = match self.store.describe(collection).await? {
                None => Some("does not exist".to_owned()),
                Some(constraints) => constraints.unfit.map(|kind| format!("is {kind}")),
            };
            let cause = |it| {
                format!(
                    "`[[derived]]` names the collection `{collection}`, which {it}: correct its name, or create it"
                )
            };
            faults.extend(fault.map(|it| ("missing_collection", cause(it))));
        }
        let own = schema::of_store(&*self.store, &self.layouts).await?.into_iter().map(|(name, _)| name);
        let governed = self.layouts.iter().flat_map(|layout| layout.collections().cloned());
        let content = self.content.collections().into_iter().map(|(name, _)| name);
        for collection in std::collections::BTreeSet::from_iter(own.chain(governed).chain(content)) {
            let unfit = self.store.describe(&collection).await?.and_then(|it| it.unfit);
            let cause = |kind| {
                format!(
                    "`{collection}` is {kind}, to which no transaction can write: make it a plain collection"
                )
            };
            faults.extend(unfit.map(|kind| ("unfit_collection", cause(kind))));
        }
        if faults.is_empty() {
            let advice = "correct the config or, if it is right, run `dispono init --remap`";
            let unused = references::unused(self).await?.into_iter();
            faults.extend(unused.map(|cause| ("unused_reference", format!("{cause}: {advice}"))));
        }
        Ok(faults)
    }
}
