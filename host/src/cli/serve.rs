use clap::Args;
use serde_json::json;

use super::output::Output;
use crate::api::{Exit, Session, console};
use crate::base::Result;
use crate::serve::{self, Ready};

/// Serve the console, and its API, until it is stopped
///
/// With no `oidc` under `[serve]`, it is for this machine alone, and prints a link that gives all access.
#[derive(Args)]
#[command(after_help = "\
Examples:
  dispono serve
  dispono serve --show-key")]
pub struct Serve {
    /// Listen on this port, in place of the config's. 0 takes any that is free
    #[arg(long, group = "task")]
    port: Option<u16>,
    /// Print the public key with which it signs approvals, for `review.keys`
    #[arg(long, group = "task")]
    show_key: bool,
    /// Print the API's OpenAPI document
    #[arg(long, group = "task")]
    openapi: bool,
    /// Print each route, with who may use it
    #[arg(long, group = "task")]
    routes: bool,
}

impl Serve {
    pub async fn execute(self, session: &Session, output: &Output) -> Result<Exit> {
        if self.openapi {
            output.write(&serve::openapi().to_string());
        } else if self.routes {
            for route in serve::routes() {
                output.say(format!("{:<5} {:<36} {}", route.method, route.path, route.open_to.join(", ")));
                output.data("route", route);
            }
        } else if self.show_key {
            let (shared, _) = console::prepare(session, false)?;
            output.say(shared.public_key());
            output.data("key", json!({ "public_key": shared.public_key() }));
        } else {
            serve::serve(session, self.port, false, &|ready| announce(output, ready)).await?;
        }
        Ok(Exit::Done)
    }
}

pub fn announce(output: &Output, Ready { link, address, warning }: Ready) {
    warning.iter().for_each(|warning| output.problem("warning", warning));
    output.say(format!("The console is at {link}"));
    output.say("Press Ctrl-C to stop it.");
    output.data("serving", json!({ "link": link, "address": address }));
    output.finish().ok();
}
