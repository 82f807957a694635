use std::fs;

use clap::Args;
use serde_json::json;

use super::session::{Session, open_store};
use super::{Exit, files, pinned};
use crate::audit::fit::{self, Depth, Fit};
use crate::authoring::templates::{self, Language};
use crate::config::{self, Config, Environment};
use crate::content::Location;
use crate::disposition::{Job, Pairing, references, remap};
use crate::error::{Error, Result};
use crate::log::Event;
use crate::log::key::Key;
use crate::policy::Bundle;
use crate::record::Layout;
use crate::store::{Access, Address};

/// Set up: a starter config and bundle where there are none, indexes, the log's key, and the pairing
///
/// The pairing ties the content location to the store. It is made once some of the store's content
/// is found there. Safe to repeat.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono init                                    In an empty folder: a rehearsal with no server
  dispono --config /etc/dispono.toml init --guard")]
pub struct Init {
    /// Also have MongoDB refuse a new reference to content that is being destroyed
    #[arg(long)]
    guard: bool,
    /// Accept a config that no longer names a collection, or a place of its holds, content or facts,
    /// and a reference that no row has yet
    #[arg(long)]
    remap: bool,
}

impl Init {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (path, output) = (&session.config_path, &session.output);
        let has_config = path.exists();
        let config = match has_config {
            true => session.config()?,
            false => Config::parse(path, config::STARTER.as_bytes(), Environment::Overrides)?,
        };
        let policies = config.policies.clone();
        let has_bundle = pinned::has_a_folder(&config) || config.policy_hash.is_some();
        let local = if has_bundle { pinned::from_its_folder(&config)? } else { Some(starter_bundle()?) };
        let store = match &config.store {
            Address::Mongo(_) if !has_config => {
                return Err(Error::file(path, "there is no config, and the starter is not for a real store")
                    .hint("write the config, or unset DISPONO_STORE_URL to get a starter for the embedded store"));
            }
            Address::Mongo(_) => open_store(&config, Access::Write).await?,
            Address::Embedded(_) if self.guard => {
                return Err(Error::input("`--guard` is for MongoDB: the embedded store takes no uploads"));
            }
            Address::Embedded(_) => {
                config.content.folder().map_or(Ok(()), |folder| files::create_folder(folder))?;
                config.store.open(Access::Create).await?
            }
        };
        let bundle = match local {
            Some(bundle) => bundle,
            None => pinned::bundle(&config, &*store).await?,
        };
        let archive = config.archive.as_ref().and_then(Location::folder).cloned();
        let fit = Fit::of(&config, &bundle)?;
        let job = session.job(config, bundle, store);
        match self.remap {
            true => remap::require_none_under_way(&job).await?,
            false => remap::require_no_loss(&job).await?,
        }
        fit::require_named_collections(&job).await?;
        let mut examined = job.examine().await?;

        let mut written = Vec::new();
        if !has_config {
            fs::write(path, config::STARTER).map_err(|cause| Error::file(path, cause))?;
            written.push(path.display().to_string());
        }
        if !has_bundle {
            files::write_all(&policies, &templates::files(Language::Cedar))?;
            written.push(policies.display().to_string());
        }
        archive.map_or(Ok(()), |folder| files::create_folder(&folder))?;
        output.progress(|| "creating indexes".into());
        job.set_up(&mut examined, self.guard).await.map_err(Error::midway)?;
        if self.remap {
            references::note(&job, true).await.map_err(|cause| Error::midway(cause.into()))?;
        }
        output.end_progress();

        written.iter().for_each(|path| output.say(format!("Wrote a starter: {path}")));
        output.say(format!("The store is set up. The policies are {}", job.bundle.hash));
        let public_key = Key::load(&job.log.key)?.public;
        output.say(format!(
            "The log is signed with `{}`: keep it private, and back it up. Its public key is {public_key}",
            job.log.key.display()
        ));
        if examined.has_moved {
            output.say(
                "The earlier pairing is given up. Make sure that this is the content, and not a copy of it.",
            );
        }
        if self.guard {
            output.say("The database now refuses a new reference to content that is being destroyed.");
        }
        output.say(match examined.pairing {
            Pairing::Paired => format!("`{}` is paired with the store. Next: `dispono plan`", job.content.location()),
            Pairing::Deferred if !job.layouts.iter().any(Layout::has_content) => "Next: `dispono plan`".into(),
            Pairing::Deferred if has_config => "The store names no content yet. The first run that finds some makes the pairing.".into(),
            Pairing::Deferred => format!("Next: `dispono load COLLECTION FILE` for each export, copy the files into `{}`, then `dispono plan`", job.content.location()),
        });
        let findings = job.set_up_findings().await?;
        let mut warnings = fit.examine(&job, Depth::Fields).await.map_err(Error::midway)?;
        warnings.extend(unless_it_may_delete(&job).await.map_err(Error::midway)?);
        findings.iter().chain(&warnings).for_each(|event| output.entry(&json!(event)));
        let (pairing, policy_hash) = (examined.pairing, &job.bundle.hash);
        output.data("init", json!({ "written": written, "pairing": pairing, "policy_hash": policy_hash, "public_key": public_key }));
        Ok(Exit::done(!findings.is_empty()))
    }
}

/// Only a warning, since whoever sets up need not have the job's rights.
async fn unless_it_may_delete(job: &Job) -> Result<Option<Event>> {
    let warning = |cause| {
        Event::warning(
            "may_not_delete",
            format!("These credentials may not delete in `{}`: {cause}", job.content.location()),
            "if they are the job's, allow it, or claimed records will stay unfinished",
        )
    };
    Ok(job.content.try_deleting().await?.map(warning))
}

/// Loaded from a scratch folder, so that nothing is written until the store has been checked.
fn starter_bundle() -> Result<Bundle> {
    let scratch = tempfile::tempdir().map_err(Error::unfinished)?;
    files::write_all(scratch.path(), &templates::files(Language::Cedar))?;
    Bundle::load(scratch.path())
}
