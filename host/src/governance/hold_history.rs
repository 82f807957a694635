//! Every placing and release of a hold, from the log, which keeps them when the hold has gone.

use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::base::{Id, Result};
use crate::log::search::Search;
use crate::store::Scan;

/// `log show` has them all.
const MOST_IDS: usize = 12;

/// What one command did to one hold. The serialised form is part of `--json`.
#[derive(Default, Serialize, JsonSchema)]
pub struct Act {
    pub hold: String,
    pub is_a_release: bool,
    pub at: String,
    pub actor: Value,
    pub reason: String,
    pub records: u64,
    pub dossiers: u64,
    pub parents: u64,
    pub conditions: Vec<String>,
    pub run: String,
    /// Those of its first records, dossiers and parents.
    pub ids: Vec<Id>,
}

/// By name, then oldest first. With a `name`, only those of that hold.
pub async fn acts(store: &dyn Scan, name: Option<&str>) -> Result<Vec<Act>> {
    let mut entries = Search::default().with("kind", ["hold_placed", "hold_released"]).read(store).await?;
    let mut all: Vec<Act> = Vec::new();
    while let Some(logged) = entries.try_next().await? {
        let (hold, run, entry) = (logged.text("hold"), logged.text("run"), &logged.entry);
        if name.is_some_and(|name| name != hold) {
            continue;
        }
        let known = all.iter().rposition(|it| it.run == run && it.hold == hold);
        let at = known.unwrap_or_else(|| {
            let [hold, run, at, reason] =
                ["hold", "run", "at", "reason"].map(|it| logged.text(it).to_owned());
            let is_a_release = logged.text("kind") == "hold_released";
            all.push(Act {
                hold,
                is_a_release,
                at,
                actor: entry["actor"].clone(),
                reason,
                run,
                ..Act::default()
            });
            all.len() - 1
        });
        let act = &mut all[at];
        let id = ["id", "dossier", "parent"].iter().find_map(|it| Id::from_json(entry.get(it)?));
        act.ids.extend(id.filter(|_| act.ids.len() < MOST_IDS));
        act.records += u64::from(entry.get("id").is_some());
        act.dossiers += u64::from(entry.get("dossier").is_some());
        act.parents += u64::from(entry.get("parent").is_some());
        act.conditions.extend(entry["where"].as_str().map(String::from));
    }
    all.sort_by(|a, b| a.hold.cmp(&b.hold));
    Ok(all)
}
