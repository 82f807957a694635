use std::cell::Cell;

use clap::Args;

use super::output::Output;
use crate::api::notify::{self, Delivery, Mail};
use crate::api::{Exit, Session};
use crate::base::Result;

/// Mail each role a digest of what waits for it, and of what will soon be destroyed
///
/// A digest has counts and links, and nothing of any record. It is not sent again until it changes, or a reminder is
/// due. It exits 3 if a mail could not be sent.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono notify --dry-run
  dispono run; dispono notify")]
pub struct Notify {
    /// Print the digests, and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Notify {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let has_failed = Cell::new(false);
        let on_mail = |mail: Mail| {
            let words = match mail.outcome {
                Delivery::Sent => "sent",
                Delivery::ToSend => "would be sent:",
                Delivery::SentBefore => "has had this digest already",
                Delivery::NothingToSay => "nothing to say",
                Delivery::Failed => "NOT SENT: ",
            };
            output.say(format!(
                "{}  {}  {words}{}",
                mail.role,
                mail.to,
                mail.problem.as_deref().unwrap_or_default()
            ));
            output.lines(
                mail.text
                    .lines()
                    .filter(|_| mail.outcome == Delivery::ToSend)
                    .map(|line| format!("    {line}")),
            );
            has_failed.update(|any| any || mail.outcome == Delivery::Failed);
            output.data("notice", mail);
        };
        notify::send(session, self.dry_run, &on_mail).await?;
        Ok(if has_failed.get() { Exit::Unfinished } else { Exit::Done })
    }
}
