//! Every hold in force, in outline.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::platform_holds;
use crate::base::{Actor, Moment, Result};
use crate::ledger::holds::{self, HoldScope};
use crate::policy::{Conditions, Vocabulary};
use crate::record::Layout;
use crate::store::Scan;

/// The serialised form is part of `--json`.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Listed {
    pub hold: String,
    /// `dispono` or `platform`.
    pub source: &'static str,
    pub records: u64,
    pub dossiers: u64,
    pub parents: u64,
    pub conditions: Vec<String>,
    /// These three are of its first placement.
    pub reason: Option<String>,
    pub actor: Option<Actor>,
    pub placed_at: Option<Moment>,
    /// Why a condition keeps every record.
    pub problem: Option<String>,
}

/// By name. Without a `vocabulary`, conditions are not checked.
/// The platform's holds are found by reading the collections of `layouts`.
pub async fn all(
    store: &dyn Scan,
    layouts: &[Layout],
    vocabulary: Option<&Vocabulary>,
) -> Result<Vec<Listed>> {
    let (mut all, mut conditions) = (BTreeMap::new(), Vec::new());
    for placement in holds::all(store).await? {
        let listed = add(&mut all, "dispono", &placement.name, &placement.scope);
        listed.reason.get_or_insert(placement.reason);
        listed.actor.get_or_insert(placement.by);
        listed.placed_at.get_or_insert(placement.at.into());
        if let HoldScope::Where(condition) = placement.scope {
            conditions.push((placement.name, condition));
        }
    }
    platform_holds::each(store, layouts, |name, scope| _ = add(&mut all, "platform", &name, &scope)).await?;
    let unfit = vocabulary.map(|it| Conditions::load(conditions, it)).transpose()?.map(|it| it.unfit);
    for (name, cause) in unfit.into_iter().flatten() {
        all.entry((name, "dispono")).or_default().problem = Some(format!("its condition {cause}"));
    }
    Ok(all.into_values().collect())
}

fn add<'a>(
    all: &'a mut BTreeMap<(String, &'static str), Listed>,
    source: &'static str,
    name: &str,
    scope: &HoldScope,
) -> &'a mut Listed {
    let new = || Listed { hold: name.to_owned(), source, ..Listed::default() };
    let listed = all.entry((name.to_owned(), source)).or_insert_with(new);
    match scope {
        HoldScope::Record { .. } => listed.records += 1,
        HoldScope::Dossier { .. } => listed.dossiers += 1,
        HoldScope::Parent { .. } => listed.parents += 1,
        HoldScope::Where(condition) => listed.conditions.push(condition.text.clone()),
    }
    listed
}
