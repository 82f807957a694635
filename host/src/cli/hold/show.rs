use std::cell::RefCell;

use clap::Args;
use serde_json::json;

use super::Counts;
use crate::cli::Exit;
use crate::cli::session::Session;
use crate::disposition::Mode;
use crate::disposition::pass::Pass;
use crate::error::Result;
use crate::governance::coverage::{self, Cover, Member};
use crate::governance::{holds, platform_holds};
use crate::record::Moment;
use crate::store::Access;

/// Show who placed a hold and why, and every record that it covers today
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono hold show tax-audit")]
pub struct Show {
    name: String,
}

impl Show {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (name, output) = (holds::name(&self.name)?, &session.output);
        let job = session.open_job(Access::Read).await?;
        let mut scopes = Vec::new();
        for placement in holds::named(&*job.store, &name).await? {
            let mut entry = json!(holds::placed(&placement));
            (entry["at"], entry["actor"]) = (json!(Moment::from(placement.at)), json!(placement.by));
            output.entry(&entry);
            scopes.push(placement.scope);
        }
        let own = scopes.len();
        platform_holds::each(&*job.store, &job.layouts, |other, scope| {
            scopes.extend((other == name).then_some(scope))
        })
        .await?;
        if scopes.is_empty() {
            return Err(holds::unknown(&*job.store, &name).await?);
        }
        if scopes.len() > own {
            output.say(format!("The platform wrote `{name}` on records or dossiers: {}", scopes.len() - own));
        }
        let counts = RefCell::default();
        let visit = |member: Member| {
            Counts::count(&counts, member.cover, session);
            let words = match (member.cover, member.disposed_at) {
                (Cover::Unknown, _) => return,
                (Cover::Held, _) => "held".to_owned(),
                (Cover::InDoubt, _) => {
                    "kept: the condition cannot be evaluated on it, or nearly matches".to_owned()
                }
                (Cover::TooLate, Some(at)) => format!("too late: destroyed on {at}"),
                (Cover::TooLate, None) => "too late: claimed, and keeps what is left".to_owned(),
            };
            output.write(&output.rendered("covered", &member, || format!("  {}  {words}", member.subject)));
        };
        coverage::survey(&Pass::start(&job, &|_, _| {}).await?, &name, &scopes, Mode::Preview, &visit)
            .await?;
        output.end_progress();
        let counts: Counts = counts.into_inner();
        counts.lines(0).into_iter().for_each(|line| output.say(line));
        let mut summary = json!(counts);
        summary["hold"] = json!(name);
        output.data("coverage", summary);
        Ok(Exit::Done)
    }
}
