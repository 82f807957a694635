//! Releasing a hold, or a part of one.

use schemars::JsonSchema;
use serde::Serialize;

use super::scope::{Change, Scope};
use crate::api::session::Session;
use crate::base::{Error, Id, Result};
use crate::governance::{self, holds, platform_holds};
use crate::ledger;
use crate::log::Author;
use crate::store::Access;

#[derive(Serialize, JsonSchema)]
pub struct Released {
    #[serde(flatten)]
    pub change: Change,
    /// How many records, dossiers, parents and conditions the hold still names.
    pub left: u64,
    /// The records, dossiers and parents that were released, where that was not the whole hold.
    pub ids: Vec<Id>,
}

/// An empty `part` stands for the whole hold.
pub async fn release(session: &Session, name: &str, part: &Scope, reason: &str) -> Result<Released> {
    let work = async {
        let config = session.config()?;
        let (name, reason) = (holds::name(name)?, governance::reason(reason)?);
        let (targets, bad_rows) = part.targets(&config.layouts)?;
        if let Some((line, cause)) = bad_rows.into_iter().next() {
            return Err(Error { message: format!("line {line}: {cause}, so nothing was released"), ..cause });
        }
        let store = session.store(&config, Access::Write).await?;
        let author = Author::new(&session.actor(&*store).await?);
        let size = async || Ok::<_, Error>(ledger::holds::sizes(&*store).await?.remove(&name).unwrap_or(0));
        let is_in_part = !targets.is_empty() || part.condition.is_some();
        let only = match is_in_part {
            true if size().await? == 0 => Some(Vec::new()),
            true => Some(
                holds::parts_meant(&*store, &config.layouts, &name, &targets, part.condition.as_deref())
                    .await?,
            ),
            false => None,
        };
        if holds::release(&*store, &author, &name, only.as_deref(), &reason).await? {
            let ids = only.iter().flatten().filter_map(|it| Some(it.row()?.1.clone())).collect();
            let left = if is_in_part { size().await? } else { 0 };
            return Ok(Released { change: Change { hold: name, actor: author.actor }, left, ids });
        }
        let mut is_the_platforms = false;
        platform_holds::each(&*store, &config.layouts, |other, _| is_the_platforms |= other == name).await?;
        Err(match is_the_platforms {
            true => Error::input(format!("the platform wrote the hold `{name}`")).hint("release it there"),
            false => holds::unknown(&*store, &name).await?,
        })
    };
    session.seal_after(work).await
}
