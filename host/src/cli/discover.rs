use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output::Output;
use crate::api::discover::{self, Clue};
use crate::api::{Exit, Observer, Session};
use crate::base::{Result, for_a_shell, quoted};

/// Sample a database, and write a draft config with its likely dates, references, holds and file keys
///
/// It only reads, and shows no field's value. The draft chooses no period, and does not load until you have.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono discover mongodb://127.0.0.1/chat
  dispono discover mongodb://127.0.0.1/chat conversations messages --out chat.toml")]
pub struct Discover {
    /// `mongodb://HOST/DATABASE` or `mongodb+srv://HOST/DATABASE`
    url: String,
    /// The collections to sample. By default, all
    collections: Vec<String>,
    /// A file to make
    #[arg(long, value_name = "FILE", default_value = "draft.toml")]
    out: PathBuf,
}

impl Discover {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        let on_clue = |clue: &Clue| {
            output.end_progress();
            output.say(format!(
                "{:<9}  `{}` of `{}`: {}",
                clue.seems, clue.field, clue.collection, clue.evidence
            ));
            output.data("clue", clue);
        };
        let drafted = discover::draft(session, &self.url, &self.collections, &self.out, &on_clue).await?;
        output.end_progress();
        drafted.warnings.iter().for_each(|warning| output.warning(warning));
        output.wrote(&[self.out.display().to_string()]);
        output.say(match drafted.records.is_empty() {
            true => "No collection looks like one of records, so name yours there.".to_owned(),
            false => format!("It maps {} as records.", quoted(&drafted.records)),
        });
        output.say(format!(
            "Next: check it, choose each period, write a policy, and read `dispono --config {} plan`",
            for_a_shell(&self.out)
        ));
        output.data("discover", json!({ "written": self.out, "collections": drafted.records }));
        Ok(Exit::Done)
    }
}
