//! What every command starts from.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{SignalKind, signal};

use super::output::Output;
use super::{Exit, pinned};
use crate::audit::fit::{self, Fit};
use crate::config::{Config, Environment};
use crate::disposition::{Job, remap, setup};
use crate::error::{Error, Result};
use crate::log::key::Key;
use crate::log::notary::{Notary, Occasion};
use crate::policy::Bundle;
use crate::store::{Access, Store};

pub struct Session {
    pub config_path: PathBuf,
    pub output: Output,
    pub stop: Arc<AtomicBool>,
}

impl Session {
    pub fn new(config_path: PathBuf, output: Output) -> Self {
        Self { config_path, output, stop: Arc::default() }
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(&self.config_path, Environment::Overrides)
    }

    pub fn job(&self, config: Config, bundle: Bundle, store: Box<dyn Store>) -> Job {
        let store = Arc::from(store);
        Job {
            store_name: config.store.name().to_owned(),
            content: config.content.content(&store),
            archive: config.archive.and_then(|location| location.shelf()),
            store,
            log: config.log,
            bundle: Arc::new(bundle),
            layouts: config.layouts,
            settings: config.run,
            review: config.review,
            stop: self.stop.clone(),
        }
    }

    pub async fn open_job(&self, access: Access) -> Result<Job> {
        Ok(self.open_job_to_examine(access).await?.0)
    }

    /// The bundle comes first, so that a bad one is refused before the store is touched.
    pub async fn open_job_to_examine(&self, access: Access) -> Result<(Job, Fit)> {
        let config = self.config()?;
        let local = pinned::from_its_folder(&config)?;
        let store = open_store(&config, access).await?;
        let bundle = match local {
            Some(bundle) => bundle,
            None => pinned::bundle(&config, &*store).await?,
        };
        let fit = Fit::of(&config, &bundle)?;
        let job = self.job(config, bundle, store);
        if !matches!(access, Access::Read) {
            remap::require_no_loss(&job).await?;
            fit::require_named_collections(&job).await?;
        }
        Ok((job, fit))
    }

    /// Seals what a command has logged, if whoever gave it has the key. Otherwise the next run does.
    pub async fn try_to_seal(&self) -> Result<()> {
        let config = self.config()?;
        Key::load(&config.log.key)?;
        let store = open_store(&config, Access::Write).await?;
        let notary = Notary::open(&*store, &config.log, Occasion::Work).await?;
        // A run reports that, and could not once a checkpoint is there.
        if !notary.found_none_published {
            notary.seal_if_free(&*store).await?;
        }
        Ok(())
    }

    /// With `gently`, a first signal lets the batches under way finish. Ending at once is safe too.
    pub fn watch_signals(&self, gently: bool) -> Result<()> {
        let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::unfinished)?;
        let mut terminate = signal(SignalKind::terminate()).map_err(Error::unfinished)?;
        let stop = self.stop.clone();
        tokio::spawn(async move {
            loop {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                if stop.swap(true, Ordering::Relaxed) || !gently {
                    std::process::exit(Exit::Unfinished as i32);
                }
                super::output::note("Stopping after the batches under way. Signal again to stop at once.");
            }
        });
        Ok(())
    }
}

/// A store that has the records' collections.
pub async fn open_store(config: &Config, access: Access) -> Result<Box<dyn Store>> {
    let store = config.store.open(access).await?;
    setup::require_collections(&*store, config.store.name(), &config.layouts).await?;
    Ok(store)
}
