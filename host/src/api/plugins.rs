//! Purge plugins: loading those of a config, and starting, building and testing one with no database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::authoring::plugin_cases::CaseResult;

use super::files;
use super::policies::Built;
use crate::authoring::{build, plugin_cases, templates};
use crate::base::{Error, Result};
use crate::config::PluginTable;
use crate::log::Event;
use crate::plugin::{Component, Network, Origin, Purger};

/// Starts a project that works, and returns the paths of its files.
pub fn create(folder: &Path) -> Result<Vec<String>> {
    files::fill_new_folder(folder, &templates::PLUGIN)
}

/// Without `out`, the component goes beside the project, under its name.
pub fn build(project: &Path, out: Option<PathBuf>) -> Result<Built> {
    Built::write(&build::plugin(project)?.0, project, out)
}

/// Runs the cases of `project` on the `component` of that name or, without one, on a fresh build.
pub async fn test(project: &Path, component: Option<&str>) -> Result<Vec<CaseResult>> {
    let cases = plugin_cases::read(project)?;
    let component = match component {
        Some(name) => Component::load(&Origin::shipped(name).unwrap_or_else(|| Origin::File(name.into())))?,
        None => build::plugin(project)?.1,
    };
    let mut results = Vec::new();
    for case in cases {
        results.push(case.run(&component).await);
    }
    Ok(results)
}

pub(super) fn for_a_run(tables: &[PluginTable]) -> Result<BTreeMap<String, Arc<dyn Purger>>> {
    tables.iter().map(|table| Ok((table.name.clone(), open(table, load(table)?)?))).collect()
}

/// Fails for a component that cannot be loaded. A check that fails `is_a_finding`, or else a warning.
pub(super) async fn doubts(tables: &[PluginTable], is_a_finding: bool) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for table @ PluginTable { name, .. } in tables {
        // Whoever looks need not have the job's secrets.
        let cause = match open(table, load(table)?) {
            Ok(plugin) => plugin.check().await.err(),
            Err(cause) => {
                events.push(Event::warning("plugin", format!("The plugin `{name}` is not checked"), cause));
                continue;
            }
        };
        events.extend(cause.map(|cause| format!("The plugin `{name}` fails its check: {cause}")).map(
            |words| match is_a_finding {
                true => Event::finding("plugin", None, words),
                false => Event::warning("plugin", words, "until it passes, runs leave its records marked"),
            },
        ));
    }
    Ok(events)
}

fn load(table: &PluginTable) -> Result<Component> {
    Component::load(&table.origin).map_err(|error| table.line.point(error))
}

fn open(table: &PluginTable, component: Component) -> Result<Arc<dyn Purger>> {
    let secret = |(name, variable): (&String, &String)| {
        let value = std::env::var(variable).ok().filter(|it| !it.trim().is_empty()).ok_or_else(|| {
            let error = Error::input(format!(
                "the environment has no value for the secret `{name}` of the plugin `{}`",
                table.name
            ));
            table.line.point(error.hint("set the variable that `secrets` names"))
        });
        // One that was read from a file often ends in a line break.
        Ok((name.clone(), value?.trim().to_owned()))
    };
    let secrets = table.secrets.iter().map(secret).collect::<Result<_>>()?;
    Ok(component.with(table.settings.clone(), secrets, Arc::new(Network::new()?)))
}
