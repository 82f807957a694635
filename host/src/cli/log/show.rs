use clap::{Args, value_parser};
use futures_util::TryStreamExt;

use super::filter::{self, Filter};
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::session::{Session, open_store};
use crate::error::{Error, Result};
use crate::log::Event;
use crate::log::search::{Logged, Search};
use crate::log::tree::Head;
use crate::store::{Access, Store};

/// Print the log, or the entries that pass every filter, oldest first
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono log show INV-2016-0042 --json
  dispono log show --decision error --from 2031-01-01
  dispono log show --kind hold_placed --kind hold_released
  dispono log show --kind disposed --after 41207 --json     Reading on from a saved position")]
pub struct Show {
    #[command(flatten)]
    filter: Filter,
    /// Only entries of this kind, as `--json` names it. May be repeated
    #[arg(long)]
    kind: Vec<String>,
    /// Only decisions on records that outlived a deadline
    #[arg(long)]
    past_deadline: bool,
    /// Only sealed entries after this `position`, in its order. -1 starts at the first
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true, value_parser = value_parser!(i64).range(-1..))]
    after: Option<i64>,
}

impl Show {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let kinds = filter::chosen(&self.kind, &Event::LOGGED_KINDS, "a kind of entry")?;
        let config = session.config()?;
        let store = open_store(&config, Access::Read).await?;
        let mut search = self.filter.search(&config, &*store).await?.with("kind", kinds);
        search.past_deadline = self.past_deadline;
        if let Some(after) = self.after {
            let (start, end) = (after.saturating_add(1) as u64, Head::settled_size(&*store).await?);
            if start > end {
                return Err(Error::input(format!(
                    "there is no position {after}: the log has {end} sealed entries"
                ))
                .hint("it may be of another log, or this one was cut short: run `dispono log verify`"));
            }
            search.positions = Some(start..end);
        }
        if print(&session.output, &*store, search).await? == 0 {
            session.output.say("There are no such entries.");
        }
        Ok(Exit::Done)
    }
}

/// Returns the number of entries.
pub async fn print(output: &Output, store: &dyn Store, search: Search) -> Result<u64> {
    let (mut entries, mut count) = (search.read(store).await?, 0);
    while let Some(Logged { position, mut entry, .. }) =
        entries.try_next().await?.filter(|_| !output.is_closed())
    {
        entry.as_object_mut().map(|fields| fields.insert("position".into(), position.into()));
        output.entry(&entry);
        count += 1;
    }
    Ok(count)
}
