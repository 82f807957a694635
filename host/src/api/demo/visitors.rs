//! What the console's demo has besides the command's: a grace, an archive, an event, tests and a schedule to import.

use std::path::Path;

use toml::{Table, toml};

use crate::api::files;
use crate::base::{Actor, Error, Result};

/// A retention schedule as a publisher might word it, for the demo's records.
pub const PUBLISHED: &str = include_str!("published.csv");

pub fn change_files(config: &Path) -> Result<()> {
    let (policies, user) = (config.with_file_name("policies"), Actor::of_the_system().name);
    let mut tables = toml! {
        run = { grace = "7d" }
        review = { fields = ["title", "metadata.amount"] }
        archive = { url = "archive", scratch = true }
    };
    let reviewers = ["legal", "reviewer"].map(|role| (role.to_owned(), vec!["group:reviewer", &user].into()));
    tables.insert("roles".into(), Table::from_iter(reviewers).into());
    replace_keys(config, tables)?;
    files::create_folder(&config.with_file_name("archive"))?;
    replace_keys(&policies.join("bundle.toml"), toml! { events = ["closed"] })?;
    files::write_all(&policies, &[("tests/cases.toml", include_str!("cases.toml"))])
}

fn replace_keys(path: &Path, keys: Table) -> Result<()> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    let mut all: Table = text.parse().map_err(|cause| Error::file(path, cause))?;
    all.extend(keys);
    files::replace(path, all.to_string().as_bytes())
}
