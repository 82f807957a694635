use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::api::ttl::{self, Adoption, Replacement};
use crate::api::{Exit, Session};
use crate::base::{Result, for_a_shell};
use crate::cli::output::Output;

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
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let Self { url, collections, out, indexes, hold_fields } = &self;
        let on_left = |collection: &str, reason: &str| {
            output.say(format!("`{collection}` is not adopted. {reason}."));
            output.data("not_adopted", json!({ "collection": collection, "reason": reason }));
        };
        let Replacement { adoption, written, config_lacks_the_url, test_run } =
            ttl::adopt(session, url, &ttl::Adopt { collections, indexes, hold_fields }, out, &on_left)
                .await?;
        output.end_progress();
        output.wrote(&written);
        let (failed, cases) = test_run.map(|test_run| (test_run.failures(), test_run.results.len()))?;
        output.say(match failed {
            0 => format!("Its {cases} cases pass."),
            _ => format!("{failed} of its {cases} cases fail: see `dispono policy test` before you go on."),
        });
        show_differences(output, &adoption);
        let commands = adoption.retiring_commands();
        show_steps(output, out, &commands, config_lacks_the_url);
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

fn show_steps(output: &Output, folder: &Path, commands: &[String], needs_the_url: bool) {
    let dispono = format!("dispono --config {}", for_a_shell(&folder.join("dispono.toml")));
    output.say("");
    output.say(if needs_the_url { "Next, with DISPONO_STORE_URL set:" } else { "Next:" });
    output.say(format!("  1. See what would go: {dispono} plan"));
    output.say(format!("  2. Set up, which reports the TTL and exits 1: {dispono} init"));
    output.say(
        "  3. Retire the TTL in mongosh. Queries that use one of these indexes need a plain one instead.",
    );
    output.lines(commands.iter().map(|command| format!("       {command}")));
    output.say(format!("  4. Set up again, which must now exit 0: {dispono} init"));
    output.say(format!("  5. Schedule: {dispono} run"));
}
