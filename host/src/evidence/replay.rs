//! Deciding logged entries again, with the stored bundle of their hash.

use std::collections::{BTreeSet, HashMap};

use futures_util::TryStreamExt;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::base::names::folded;
use crate::base::{Moment, Remedy, Result};
use crate::log::bundles;
use crate::log::search::{Logged, Search};
use crate::policy::{Bundle, Decision, Outcome, is_about_a_misfit, is_circumstantial};
use crate::record::{Facts, Layout};
use crate::store::Scan;

/// A loaded component takes tens of MiB, and entries come roughly in the order of their bundles.
const BUNDLES_KEPT: usize = 4;

#[derive(Serialize)]
#[serde(tag = "replay", rename_all = "snake_case")]
pub enum Replayed {
    Same,
    /// The policies decide alike, but the release that wrote the entry did not look for a misfit that it has.
    Misfit {
        replayed: Box<Decision>,
    },
    /// Attributes or dates were kept out of the log, or the record could not be read.
    NotReplayable,
    Differs {
        replayed: Box<Decision>,
    },
    Failed {
        problem: String,
    },
}

/// The decision, as an entry has it.
#[derive(Deserialize)]
struct Recorded {
    decision: Outcome,
    rules: Vec<String>,
    due: Option<String>,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    approvals: Vec<serde_json::Value>,
}

pub async fn each(
    store: &dyn Scan,
    layouts: &[Layout],
    search: Search,
    mut visit: impl FnMut(&Logged, Replayed),
) -> Result<()> {
    let mut loaded: HashMap<String, Result<Bundle, String>> = HashMap::new();
    let standard = Layout::standard(None, &[]);
    let mut entries = search.with("kind", ["decision"]).read(store).await?;
    while let Some(logged) = entries.try_next().await? {
        if logged.entry["facts"].is_null() || logged.entry.get("withheld").is_some() {
            visit(&logged, Replayed::NotReplayable);
            continue;
        }
        let hash = logged.text("policy_hash");
        if !loaded.contains_key(hash) {
            if loaded.len() == BUNDLES_KEPT {
                loaded.clear();
            }
            let bundle = match bundles::unpack(store, hash)
                .await
                .and_then(|folder| Bundle::load_for_replay(folder.path()))
            {
                Err(cause) if cause.remedy == Remedy::RunAgain => return Err(cause),
                bundle => bundle.map_err(|cause| cause.message),
            };
            loaded.insert(hash.to_owned(), bundle);
        }
        let layout = layouts.iter().find(|it| it.documents == logged.text("collection")).unwrap_or(&standard);
        let replayed = loaded[hash].as_ref().map_err(String::clone).and_then(|it| one(it, layout, &logged));
        visit(&logged, replayed.unwrap_or_else(|problem| Replayed::Failed { problem }));
    }
    Ok(())
}

fn one(bundle: &Bundle, layout: &Layout, logged: &Logged) -> Result<Replayed, String> {
    let unreadable = || "the entry cannot be read".to_owned();
    let recorded = Recorded::deserialize(&logged.entry).map_err(|_| unreadable())?;
    let (id, vocabulary) = (logged.id().ok_or_else(unreadable)?, &bundle.vocabulary);
    let facts = Facts::logged(&logged.entry["facts"], &id, logged.text("collection"), &vocabulary.attributes);
    let facts = facts.ok_or_else(unreadable)?;
    // The platform may have asked for a review, which the stricter action hides.
    let hides_a_review =
        facts.action == "transfer" && recorded.rules.iter().any(|rule| rule == "dispono:approval");
    let reading = vocabulary.reread(facts, layout, logged.entry["has_archive"] == true);
    let (replayed, mut rulings) =
        bundle.decide_with_rulings(&reading, Moment::parse(logged.text("as_of"), &TimeZone::UTC)?);
    if agrees(&recorded, &replayed, hides_a_review) {
        return Ok(Replayed::Same);
    }
    rulings.retain(|ruling| !is_about_a_misfit(&ruling.rule));
    let (unchecked, replayed) =
        (Decision::of(rulings, replayed.due, bundle.hash.clone()), Box::new(replayed));
    Ok(match agrees(&recorded, &unchecked, hides_a_review) {
        true => Replayed::Misfit { replayed },
        false => Replayed::Differs { replayed },
    })
}

fn agrees(recorded: &Recorded, replayed: &Decision, hides_a_review: bool) -> bool {
    let was_weighed = hides_a_review
        || !recorded.approvals.is_empty()
        || recorded.rules.iter().any(|rule| is_circumstantial(rule));
    let approved: BTreeSet<String> =
        recorded.approvals.iter().filter_map(|it| it["role"].as_str()).map(folded).collect();
    let roles = |roles: &[String]| roles.iter().map(|role| folded(role)).collect::<BTreeSet<_>>();
    let is_alike = match recorded.decision {
        outcome if !was_weighed => {
            (outcome, &recorded.rules, roles(&recorded.roles))
                == (replayed.outcome, &replayed.rules, roles(&replayed.roles))
        }
        Outcome::Dispose => {
            replayed.outcome <= Outcome::NeedsApproval && roles(&replayed.roles).is_subset(&approved)
        }
        // What the store or a person adds can only keep a record.
        outcome => outcome >= replayed.outcome,
    };
    is_alike && recorded.due == replayed.due.map(|due| due.to_string())
}
