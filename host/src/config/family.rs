//! `parts` and `parents`, as one mapping writes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::dates::{self, Dates};
use super::fields::{Field, Fields};
use super::key_paths::{self, Keys, Stores};
use crate::base::{Error, Line, Result, Source};
use crate::record::date_field::{Lists, Unit};
use crate::record::link::{Form, Link};
use crate::record::{Layout, Parent, Part, holds};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPart {
    collection: String,
    field: Field,
    to: Option<Fields>,
    reference: Option<Form>,
    prefix: Option<String>,
    only: Option<BTreeMap<Field, String>>,
    date: Option<Dates>,
    unit: Option<Unit>,
    zone: Option<String>,
    lists: Option<Lists>,
    holds: Option<Fields>,
    keys: Option<Spanned<Keys>>,
    parts: Option<Vec<Spanned<WrittenPart>>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenParent {
    collection: String,
    field: Field,
    to: Option<Field>,
    reference: Option<Form>,
    prefix: Option<String>,
    date: Option<Dates>,
    unit: Option<Unit>,
    zone: Option<String>,
    lists: Option<Lists>,
    holds: Option<Fields>,
}

/// Adds the parts that are `written` under the one at `owner`, or else under the record, and all of theirs.
pub fn add_parts(
    (source, stores): (&Source, &Stores),
    layout: &mut Layout,
    owner: Option<usize>,
    written: &[Spanned<WrittenPart>],
) -> Result<()> {
    for table in written {
        let (line, table) = (source.line_of(table.span()), table.get_ref());
        let keys = table.keys.as_ref().map(|keys| key_paths::read(source, keys, stores)).transpose()?;
        let targets = table.to.clone().map_or(vec!["_id".into()], Vec::from);
        if targets.is_empty() {
            return Err(line.point(Error::input("`to` names no field").hint("name one, or take it out")));
        }
        for to in targets {
            let part = table.read(layout, (owner, to), line.clone()).map_err(|error| line.point(error))?;
            layout.parts.push(Part { keys: keys.clone().unwrap_or_default(), ..part });
            let inner = table.parts.as_deref().unwrap_or_default();
            add_parts((source, stores), layout, Some(layout.parts.len() - 1), inner)?;
        }
    }
    Ok(())
}

pub fn add_parents(
    source: &Source,
    layout: &mut Layout,
    written: BTreeMap<String, Spanned<WrittenParent>>,
) -> Result<()> {
    for (name, table) in written {
        let line = source.line_of(table.span());
        let parent = table.into_inner().read(layout, name, line.clone());
        layout.parents.push(parent.map_err(|error| line.point(error))?);
    }
    Ok(())
}

impl WrittenPart {
    fn read(&self, layout: &Layout, (owner, to): (Option<usize>, String), line: Line) -> Result<Part> {
        let owners = owner.map_or(&layout.documents, |number| &layout.parts[number].collection).clone();
        Ok(Part {
            link: link(&self.field, (owners, to), self.reference, self.prefix.clone())?,
            only: self
                .only
                .as_ref()
                .map(|only| only.iter().map(|(path, text)| (path.0.clone(), text.clone())).collect()),
            date: dates::optional_field(self.date.as_ref(), self.unit, &self.zone, self.lists)?,
            holds: hold_paths(layout, self.holds.clone()),
            collection: self.collection.clone(),
            owner,
            keys: Vec::new(),
            paths: Vec::new(),
            line,
        })
    }
}

impl WrittenParent {
    fn read(self, layout: &Layout, name: String, line: Line) -> Result<Parent> {
        if layout.parents.iter().any(|it| it.name == name) {
            return Err(Error::input(format!("two parents are called `{name}`"))
                .hint("that is the name of the one in `dossiers`"));
        }
        let to = self.to.map_or("_id".into(), String::from);
        Ok(Parent {
            name,
            link: link(&self.field, (self.collection, to), self.reference, self.prefix)?,
            date: dates::optional_field(self.date.as_ref(), self.unit, &self.zone, self.lists)?,
            holds: hold_paths(layout, self.holds),
            has_hold_flags: true,
            is_dossier: false,
            line,
        })
    }
}

fn link(
    field: &Field,
    (collection, to): (String, String),
    form: Option<Form>,
    prefix: Option<String>,
) -> Result<Link> {
    let form = form.unwrap_or(if prefix.is_some() { Form::Text } else { Form::Value });
    if prefix.is_some() && form != Form::Text {
        return Err(Error::input("`prefix` is for a reference that is text")
            .hint("set `reference = \"text\"`, or take it out"));
    }
    Ok(Link { field: field.0.clone(), collection, to, form, prefix: prefix.unwrap_or_default() })
}

/// The `own` ones come on top of those in which the record has its holds.
fn hold_paths(layout: &Layout, own: Option<Fields>) -> Vec<String> {
    let mut paths = own.map(Vec::from).unwrap_or_default();
    paths.extend(Vec::from_iter(
        holds::paths_in_parts(layout).into_iter().filter(|path| !paths.contains(path)),
    ));
    paths
}
