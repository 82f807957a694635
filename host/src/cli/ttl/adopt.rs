use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::adoption::{Adoption, Request};
use crate::authoring::cases;
use crate::authoring::trial::Trial;
use crate::cli::output::Output;
use crate::cli::session::Session;
use crate::cli::{Exit, files};
use crate::error::{Error, Result};
use crate::policy::Bundle;
use crate::store::MongoAddress;

/// Write a config and a tested bundle that behave like a database's TTL indexes
///
/// It only reads the database. It lists the differences that remain, and prints the commands that retire
/// the indexes. It exits 1 if a collection cannot be adopted.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono ttl adopt mongodb://127.0.0.1/shop --out expiry
  dispono ttl adopt mongodb://127.0.0.1/shop sessions carts --hold-field legalHold --out expiry")]
pub struct Adopt {
    /// `mongodb://HOST/DATABASE` or `mongodb+srv://HOST/DATABASE`
    url: String,
    /// The collections to adopt. By default, all that have a TTL
    collections: Vec<String>,
    /// A folder to make, for `dispono.toml` and the bundle
    #[arg(long, value_name = "DIR", default_value = "expiry")]
    out: PathBuf,
    /// The index to adopt, where a collection has several. May be repeated
    #[arg(long = "index", value_name = "NAME")]
    indexes: Vec<String>,
    /// Where holds are. May be repeated. By default `holds`, and `lifecycle.holds` if a document has that
    #[arg(long = "hold-field", value_name = "PATH")]
    hold_fields: Vec<String>,
}

impl Adopt {
    pub async fn execute(self, session: &Session) -> Result<Exit> {
        let (output, url) = (&session.output, self.url.trim());
        if !url.starts_with("mongodb") {
            return Err(
                Error::input("only a TTL of MongoDB can be adopted").hint("give `mongodb://HOST/DATABASE`")
            );
        }
        crate::audit::ttl::check_hold_fields(&self.hold_fields)?;
        let database = MongoAddress::parse(url, None)?.open().await?;
        let request = Request {
            collections: &self.collections,
            indexes: &self.indexes,
            hold_fields: &self.hold_fields,
        };
        output.progress(|| "measuring the traffic".into());
        let adoption = Adoption::of(&database, &request).await?;
        output.end_progress();
        for (collection, reason) in &adoption.left {
            output.say(format!("`{collection}` is not adopted. {reason}."));
            output.data("not_adopted", json!({ "collection": collection, "reason": reason }));
        }
        if adoption.adopted.is_empty() {
            return Err(Error::input(format!("`{}` has no TTL that can be adopted", adoption.database)));
        }
        let lowercase = url.to_lowercase();
        let has_a_secret = ["@", "password", "token"].iter().any(|sign| lowercase.contains(sign));
        let written = adoption.files(Some(url).filter(|_| !has_a_secret));
        files::new_folder(&self.out)?;
        files::write_all(&self.out, &written)?;
        let written =
            Vec::from_iter(written.iter().map(|(name, _)| self.out.join(name).display().to_string()));
        written.iter().for_each(|path| output.say(format!("Wrote {path}")));

        let policies = self.out.join("policies");
        let bundle = Bundle::load(&policies)?;
        let trial = Trial::of(&bundle, cases::read(&policies, &bundle.vocabulary)?);
        let (failed, cases) = (trial.failures(), trial.results.len());
        output.say(match failed {
            0 => format!("Its {cases} cases pass."),
            _ => format!("{failed} of its {cases} cases fail: see `dispono policy test` before you go on."),
        });
        show_differences(output, &adoption);
        let commands = adoption.retiring_commands();
        self.show_steps(output, &commands, has_a_secret);
        let collections = Vec::from_iter(adoption.adopted.iter().map(|it| &it.setting.collection));
        output.data(
            "ttl_adopt",
            json!({
                "written": written, "collections": collections, "max_disposals": adoption.max_disposals(),
                "passed": cases - failed, "failed": failed, "retire": commands,
            }),
        );
        Ok(Exit::done(failed > 0 || !adoption.left.is_empty() || !adoption.has_transactions))
    }

    fn show_steps(&self, output: &Output, commands: &[String], needs_the_url: bool) {
        let dispono = format!("dispono --config {}", files::for_a_shell(&self.out.join("dispono.toml")));
        output.say("");
        output.say(if needs_the_url { "Next, with DISPONO_STORE_URL set:" } else { "Next:" });
        output.say(format!("  1. See what would go: {dispono} plan"));
        output.say(format!("  2. Set up, which reports the TTL and exits 1: {dispono} init"));
        output.say(
            "  3. Retire the TTL in mongosh. Queries that use one of these indexes need a plain one instead.",
        );
        commands.iter().for_each(|command| output.say(format!("       {command}")));
        output.say(format!("  4. Set up again, which must now exit 0: {dispono} init"));
        output.say(format!("  5. Schedule: {dispono} run"));
    }
}

fn show_differences(output: &Output, adoption: &Adoption) {
    output.say("");
    output.say("What differs from TTL:");
    for (collection, difference) in adoption.differences() {
        let place = collection.map(|name| format!("`{name}`: ")).unwrap_or_default();
        output.say(format!("  - {place}{difference}."));
        output.data("ttl_difference", json!({ "collection": collection, "difference": difference }));
    }
}
