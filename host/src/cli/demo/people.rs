//! What people do before the demo's run: counsel places a hold, and Legal approves a contract.

use std::cell::{Cell, RefCell};
use std::path::Path;

use crate::cli::output::Output;
use crate::disposition::pass::Pass;
use crate::disposition::register::Scope;
use crate::disposition::{Job, Mode};
use crate::error::{Error, Result};
use crate::governance::coverage;
use crate::governance::queue;
use crate::governance::queue_filter::Filter;
use crate::governance::replies::{self, Reply, Verdict};
use crate::governance::{holds, reply_check};
use crate::log::Actor;
use crate::policy::Condition;

const HOLD: &str = "case-114";
const CONDITION: &str = r#"resource.class == "email" && resource has dossier && resource.dossier == "D-07""#;

/// Lets whoever runs the demo approve in every role.
pub fn grant_roles(config: &Path) -> Result<()> {
    let user = toml::Value::from(Actor::of_the_system().name);
    let roles = format!("\n[roles]\nlegal = [{user}]\nreviewer = [{user}]\n");
    let written = std::fs::read_to_string(config).and_then(|text| std::fs::write(config, text + &roles));
    written.map_err(|cause| Error::file(config, cause))
}

pub async fn act(output: &Output, job: &Job) -> Result<()> {
    let pass = Pass::start(job, &|_, _| {}).await?;
    let scopes = [Scope::Where(Condition::check(CONDITION, &job.bundle.vocabulary)?.condition)];
    holds::place(&*job.store, &pass.author, HOLD, &scopes, "Discovery order").await?;
    let covered = Cell::new(0);
    coverage::survey(&pass, HOLD, &scopes, Mode::Write, &|_| covered.update(|count| count + 1)).await?;
    output.say("");
    output.say(format!("Counsel places a hold, which covers {} records:", covered.get()));
    output.say(format!("  hold place {HOLD} --where '{CONDITION}' --reason 'Discovery order'"));

    let (waiting, filter) =
        (RefCell::new(Vec::new()), Filter { roles: ["legal".into()].into(), ..Filter::default() });
    queue::list(&pass, &filter, &[], &|page| {
        waiting.borrow_mut().extend(page);
        Ok(())
    })
    .await?;
    let waiting = waiting.into_inner();
    let id = waiting.iter().find_map(|it| it.registration_number.clone()).unwrap_or_default();
    output.say(format!("Legal approves one of the {} contracts that wait for it:", waiting.len()));
    output.say(format!("  review approve {id}"));
    let reply = [Reply {
        line: None,
        collection: None,
        id,
        verdict: Verdict::Approve,
        reason: None,
        until: None,
        check: None,
    }];
    let (resolved, _) = replies::resolve(job, &reply, &[]).await?;
    replies::record(&pass, &resolved, &reply_check::Options::default(), &|_, _| {}).await
}
