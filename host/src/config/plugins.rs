//! `[[plugins]]`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::family_paths::WrittenField;
use super::location::Context;
use super::{duration, layouts};
use crate::base::{Error, Line, Result, Source, did_you_mean};
use crate::plugin::{Origin, SHIPPED, Settings, origin_of};
use crate::record::Layout;
use crate::record::plugin::Plugin;

const TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    name: String,
    component: String,
    of: Option<String>,
    allow: Vec<String>,
    #[serde(default)]
    fields: Vec<WrittenField>,
    ids: Option<WrittenField>,
    #[serde(default)]
    settings: BTreeMap<String, Value>,
    #[serde(default)]
    secrets: BTreeMap<String, String>,
    timeout: Option<String>,
    #[serde(default)]
    scratch: bool,
}

/// One of `[[plugins]]`. Its component and its secrets have not been read.
pub struct PluginTable {
    pub name: String,
    pub origin: Origin,
    pub settings: Settings,
    /// By the name that the plugin knows, the environment variable.
    pub secrets: BTreeMap<String, String>,
    pub line: Line,
}

pub fn add_all(source: &Source, tables: &[Spanned<Written>], layouts: &mut [Layout]) -> Result<()> {
    tables.iter().try_for_each(|it| it.get_ref().add_to(layouts).map_err(|error| source.at(it.span(), error)))
}

/// `layouts` have been given their plugins.
pub fn tables(
    context: &Context,
    tables: Vec<Spanned<Written>>,
    layouts: &[Layout],
) -> Result<Vec<PluginTable>> {
    let one = |table: Spanned<Written>| {
        let line = context.source.line_of(table.span());
        table.into_inner().checked(context, layouts, line.clone()).map_err(|error| line.point(error))
    };
    tables.into_iter().map(one).collect()
}

impl Written {
    fn add_to(&self, layouts: &mut [Layout]) -> Result<()> {
        let (name, owner) =
            (&self.name, layouts::named_by_of(layouts, self.of.as_deref(), "whose copies it purges")?);
        let is_taken = |it: &Layout| {
            let others = it.derived.iter().map(|it| &it.name).chain(it.plugins.iter().map(|it| &it.name));
            others.chain(it.part_collections()).any(|other| other == name)
        };
        if name.trim().is_empty() || layouts.iter().any(is_taken) {
            return Err(Error::input(format!("the plugin `{name}` has no name of its own"))
                .hint("a record's account lists its parts, derived copies and plugins by name"));
        }
        if self.fields.iter().chain(&self.ids).any(|it| it.with.is_some()) {
            return Err(
                Error::input("`with` is for a redaction, and has no effect on a plugin").hint("take it out")
            );
        }
        let fields =
            self.fields.iter().map(|it| it.in_the_family_of(&layouts[owner])).collect::<Result<_>>()?;
        let ids = self.ids.as_ref().map(|it| it.in_the_family_of(&layouts[owner])).transpose()?;
        if ids.as_ref().is_some_and(|it| !self.fields.is_empty() || it.path.contains('*')) {
            return Err(Error::input("`ids` takes one field with no `*`, and stands in place of `fields`")
                .hint("the plugin is given each of its values as an id"));
        }
        layouts[owner].plugins.push(Plugin { name: name.clone(), fields, ids });
        Ok(())
    }

    fn checked(self, context: &Context, layouts: &[Layout], line: Line) -> Result<PluginTable> {
        if context.is_a_rehearsal && !self.scratch {
            return Err(Error::input(
                "the embedded store is a copy with stale holds, so it may not purge a real service",
            )
            .hint("take the plugin out, or point it at a spare service and set `scratch = true`"));
        }
        if self.allow.is_empty() {
            return Err(Error::input("`allow` is empty, so the plugin could reach nothing")
                .hint("list its service's origin"));
        }
        let is_a_variable = |name: &String| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        if let Some((name, _)) = self.secrets.iter().find(|it| !is_a_variable(it.1)) {
            return Err(Error::input(format!("the secret `{name}` must name an environment variable, in capitals"))
                .hint(r#"write it like `secrets = { key = "MEILI_KEY" }`, and keep the secret itself out of the config"#));
        }
        let timeout = self.timeout.as_deref().map_or(Ok(TIMEOUT), duration::parse);
        let timeout = timeout.and_then(|it| {
            if it.as_secs() > 0 { Ok(it) } else { Err("`timeout` is less than a second".into()) }
        });
        let settings = Settings {
            collection: layouts[layouts::named_by_of(layouts, self.of.as_deref(), "")?].documents.clone(),
            allow: self.allow.iter().map(|text| origin_of(text)).collect::<Result<_>>()?,
            settings: self.settings.into_iter().map(|(name, value)| (name, as_text(value))).collect(),
            timeout: timeout.map_err(|cause| Error::input(cause).hint(duration::HINT))?,
        };
        Ok(PluginTable {
            origin: component(&self.component, context.folder)?,
            name: self.name,
            settings,
            secrets: self.secrets,
            line,
        })
    }
}

fn component(name: &str, folder: &Path) -> Result<Origin> {
    match Origin::shipped(name) {
        None if name.starts_with("builtin:") => Err(Error::input(format!("there is no plugin `{name}`"))
            .hint(did_you_mean(name, &SHIPPED.map(|it| it.0)))),
        shipped => Ok(shipped.unwrap_or_else(|| Origin::File(folder.join(name)))),
    }
}

/// Anything but text is given as JSON.
fn as_text(value: Value) -> String {
    value.as_str().map_or_else(|| serde_json::json!(value).to_string(), String::from)
}
