use std::collections::BTreeMap;

use clap::Args;
use serde::Serialize;

use crate::cli::session::{Session, open_store};
use crate::cli::{Exit, describe};
use crate::disposition::register::Scope;
use crate::error::Result;
use crate::governance::{holds, platform_holds};
use crate::log::Actor;
use crate::policy::{Bundle, Conditions};
use crate::record::Moment;
use crate::store::Access;

/// List the holds in force: those placed here, and those that the platform wrote
///
/// It exits 1 if a condition no longer fits the bundle, and so keeps every record.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold list")]
pub struct List {}

#[derive(Default, Serialize)]
struct Listed {
    hold: String,
    /// `dispono` or `platform`.
    source: &'static str,
    records: u64,
    dossiers: u64,
    conditions: Vec<String>,
    /// These three are of its first placement.
    reason: Option<String>,
    actor: Option<Actor>,
    placed_at: Option<Moment>,
    /// Why a condition keeps every record.
    problem: Option<String>,
}

impl List {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (config, output) = (session.config()?, &session.output);
        let store = open_store(&config, Access::Read).await?;
        let (mut all, mut conditions) = (BTreeMap::new(), Vec::new());
        for placement in holds::all(&*store).await? {
            let listed = add(&mut all, "dispono", &placement.name, &placement.scope);
            listed.reason.get_or_insert(placement.reason);
            listed.actor.get_or_insert(placement.by);
            listed.placed_at.get_or_insert(placement.at.into());
            if let Scope::Where(condition) = placement.scope {
                conditions.push((placement.name, condition));
            }
        }
        output.progress(|| "looking for the platform's holds".into());
        platform_holds::each(&*store, &config.layouts, |name, scope| {
            _ = add(&mut all, "platform", &name, &scope)
        })
        .await?;
        output.end_progress();
        // Holds can be listed while the bundle is broken.
        let vocabulary = Bundle::vocabulary_of(&config.policies).ok();
        let unfit = vocabulary.map(|it| Conditions::load(conditions, &it)).transpose()?.map(|it| it.unfit);
        for (name, cause) in unfit.into_iter().flatten() {
            all.entry((name, "dispono")).or_default().problem = Some(format!("its condition {cause}"));
        }
        for listed in all.values() {
            output.data("hold", listed);
            output.say(listed.in_words());
            listed
                .problem
                .iter()
                .for_each(|problem| output.say(format!("  It keeps EVERY record: {problem}")));
        }
        if all.is_empty() {
            output.say("No hold is in force.");
        }
        Ok(Exit::done(all.values().any(|listed| listed.problem.is_some())))
    }
}

fn add<'a>(
    all: &'a mut BTreeMap<(String, &'static str), Listed>,
    source: &'static str,
    name: &str,
    scope: &Scope,
) -> &'a mut Listed {
    let new = || Listed { hold: name.to_owned(), source, ..Listed::default() };
    let listed = all.entry((name.to_owned(), source)).or_insert_with(new);
    match scope {
        Scope::Record { .. } => listed.records += 1,
        Scope::Dossier { .. } => listed.dossiers += 1,
        Scope::Where(condition) => listed.conditions.push(condition.text.clone()),
    }
    listed
}

impl Listed {
    fn in_words(&self) -> String {
        let named = [(self.records, "record"), (self.dossiers, "dossier")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let named = named.map(|(count, what)| describe::plural(count, what));
        let covers: Vec<String> =
            named.chain(self.conditions.iter().map(|text| format!("where {text}"))).collect();
        let origin = match (&self.actor, self.placed_at, &self.reason) {
            (Some(actor), Some(at), Some(reason)) => {
                format!("placed by {actor} on {:.10}: {reason}", at.to_string())
            }
            _ => "written by the platform".to_owned(),
        };
        format!("{:<20}  {}  ({origin})", self.hold, covers.join("; "))
    }
}
