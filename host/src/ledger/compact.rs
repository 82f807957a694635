//! What the log says of flat documents that have gone, and have left no disposition record.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::dispositions::COMPACT;
use crate::base::{Id, Moment};
use crate::log::search::Search;
use crate::log::{Bag, LoggedCopy};
use crate::record::Layout;
use crate::record::derived::DerivedCopy;
use crate::store::{Scan, StoreResult};

/// The latest such disposal under one id.
pub struct Disposal {
    pub marked_at: Moment,
    pub claimed_at: Moment,
    pub disposed_at: Moment,
    pub account: Account,
}

/// From an entry of the kind `disposed`.
#[derive(Deserialize)]
pub struct Account {
    pub policy_hash: String,
    pub schedule: Option<String>,
    pub copies: Vec<LoggedCopy>,
    #[serde(default)]
    pub derived: Vec<DerivedCopy>,
    pub bag: Option<Bag>,
}

/// For those of `ids` that have had one. Today's config need not say `compact` any more.
pub async fn disposals(
    store: &dyn Scan,
    layout: &Layout,
    ids: impl IntoIterator<Item = Id>,
) -> StoreResult<HashMap<Id, Disposal>> {
    let (mut found, mut marked, mut claimed) = (HashMap::new(), HashMap::new(), HashMap::new());
    let ids = Vec::from_iter(ids);
    if ids.is_empty() || !layout.goes_at_its_claim() {
        return Ok(found);
    }
    let mut entries = Search::among(&layout.documents, ids).read(store).await?;
    while let Some(logged) = entries.try_next().await? {
        let (Some(id), Ok(at)) = (logged.id(), Moment::parse(logged.text("at"), &TimeZone::UTC)) else {
            continue;
        };
        match (logged.text("step"), logged.text("kind"), logged.text("evidence")) {
            ("mark", ..) => _ = marked.insert(id, at),
            ("claim", ..) => _ = claimed.insert(id.clone(), (marked.get(&id).copied().unwrap_or(at), at)),
            (_, "disposed", COMPACT) if let Ok(account) = Account::deserialize(&logged.entry) => {
                let (marked_at, claimed_at) = claimed.get(&id).copied().unwrap_or((at, at));
                found.insert(id, Disposal { marked_at, claimed_at, disposed_at: at, account });
            }
            _ => {}
        }
    }
    Ok(found)
}
