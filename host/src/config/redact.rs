//! `[[collections.NAME.redact]]`, and the fields that no stage may take.

use bson::Bson;
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use super::dates;
use super::family_paths::WrittenField;
use crate::base::{Error, Result, Source};
use crate::record::date_field::DateField;
use crate::record::dating::{After, Dating};
use crate::record::stage::{RedactedField, RedactionStage};
use crate::record::subject::OnErasure;
use crate::record::{KeyPath, Layout, conditions};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenStage {
    after: Option<String>,
    fields: Vec<WrittenField>,
}

pub fn add_stages(source: &Source, layout: &mut Layout, written: &[Spanned<WrittenStage>]) -> Result<()> {
    for table in written {
        let line = source.line_of(table.span());
        let (fields, dating) = table.get_ref().read(layout).map_err(|error| line.point(error))?;
        layout.redactions.push(RedactionStage::new(fields, dating, line));
    }
    if redacts_on_erasure(layout) && written.is_empty() {
        return Err(Error::input("`on_erasure` is `redact`, but nothing says which fields")
            .hint(format!("add `[[collections.{}.redact]]`, with its `fields`", layout.documents)));
    }
    Ok(())
}

fn redacts_on_erasure(layout: &Layout) -> bool {
    layout.erasure.as_ref().is_some_and(|it| it.action == OnErasure::Redact)
}

impl WrittenStage {
    fn read(&self, layout: &Layout) -> Result<(Vec<RedactedField>, Option<Dating>)> {
        if self.fields.is_empty() {
            return Err(Error::input("`fields` names no field").hint("name some, or take the stage out"));
        }
        let field = |it: &WrittenField| {
            Ok(RedactedField {
                at: it.in_the_family_of(layout)?,
                with: it.with.as_ref().map(replacement).transpose()?,
            })
        };
        let fields = self.fields.iter().map(field).collect::<Result<_>>()?;
        let Some(after) = &self.after else {
            return redacts_on_erasure(layout).then_some((fields, None)).ok_or_else(|| {
                Error::input(
                    "a stage with no `after` is for erasure requests, and `on_erasure` is not `redact`",
                )
                .hint("give it an `after`, or set `subject` and `on_erasure = \"redact\"`")
            });
        };
        // Unless the mapping says otherwise, the default layout's date is the end of the record's period.
        let date = match layout.created.as_ref().filter(|_| !layout.names("date")) {
            Some(path) => DateField::at(path),
            None => layout.dating.date.clone(),
        };
        Ok((
            fields,
            Some(Dating {
                date,
                after: After::Fixed(dates::period(after)?),
                window: None,
                ..layout.dating.clone()
            }),
        ))
    }
}

fn replacement(with: &Value) -> Result<Bson> {
    match with {
        Value::String(text) if text.replace("{id}", "").contains(['{', '}']) => {
            Err(Error::input(format!("`with` is `{text}`, and only `{{id}}` can be in braces")))
        }
        Value::String(text) => Ok(text.into()),
        Value::Integer(number) => Ok(i32::try_from(*number).map_or(Bson::Int64(*number), Bson::Int32)),
        Value::Float(number) => Ok((*number).into()),
        Value::Boolean(flag) => Ok((*flag).into()),
        _ => Err(Error::input("`with` must be text, a number, `true` or `false`")
            .hint("leave it out to remove the field")),
    }
}

/// A later decision would lack the field, or take its replacement for a fact.
pub fn check_all(layouts: &[Layout]) -> Result<()> {
    for layout in layouts {
        for stage in &layout.redactions {
            stage
                .fields
                .iter()
                .try_for_each(|it| check(layouts, layout, it))
                .map_err(|error| stage.line.point(error))?;
        }
    }
    Ok(())
}

fn check(layouts: &[Layout], layout: &Layout, RedactedField { at, with }: &RedactedField) -> Result<()> {
    let collection = at.of.as_ref().unwrap_or(&layout.documents);
    let holders = Vec::from_iter(
        layouts.iter().flat_map(Layout::key_holders).filter(|it| it.0 == collection).map(|it| it.1),
    );
    let (own_keys, other_keys): (Vec<&KeyPath>, Vec<_>) =
        holders.iter().partition(|it| at.contains(&it.path));
    let mut read = Vec::from_iter(layouts.iter().flat_map(|it| read_in(it, collection)));
    read.extend(other_keys.into_iter().flat_map(|it| conditions::paths(&it.only)).cloned());
    let is_inside =
        |it: &&RedactedField| it.at.of == at.of && at.contains(&it.at.path) && !it.at.contains(&at.path);
    let fault = match (read.iter().find(|path| at.overlaps(path)), layout.redacted_fields().find(is_inside)) {
        (Some(path), _) => format!("`{at}` cannot be redacted, since Dispono reads `{path}`"),
        _ if with.is_some() && !own_keys.is_empty() => {
            format!("`{at}` names a file, so it can be removed, but not replaced")
        }
        (_, Some(inner)) if with.is_some() => {
            format!("`{at}` is replaced, which leaves no `{}` to redact", inner.at)
        }
        _ => return Ok(()),
    };
    Err(Error::input(fault).hint("take that entry out of `fields`, or name only some of what is inside it"))
}

/// The paths in the rows of `collection` on which the decisions of `layout` rest, and those that it writes.
fn read_in(layout: &Layout, collection: &String) -> Vec<String> {
    let (mut paths, id) = (Vec::<&String>::new(), "_id".to_owned());
    if layout.documents == *collection {
        paths.extend(
            layout
                .facts()
                .chain(&layout.created)
                .chain(conditions::paths(&layout.dating.only))
                .chain(layout.joined_by()),
        );
        paths.extend(layout.keys.iter().filter(|_| layout.versions.is_some()).map(|it| &it.path));
        for it in layout.lifecycle().into_iter() {
            paths.extend(
                [&it.state, &it.disposed_at, &it.record_version, &it.stamp].into_iter().chain(&it.pointers),
            );
        }
    }
    for parent in layout.parents.iter().filter(|it| it.collection() == collection) {
        paths.extend(
            parent.holds.iter().chain([&parent.link.to]).chain(parent.date.iter().flat_map(DateField::paths)),
        );
        paths.extend(
            layout
                .dating
                .after
                .of_parent()
                .filter(|it| it.parent == parent.name)
                .into_iter()
                .flat_map(|it| it.paths()),
        );
    }
    paths.extend(layout.parts.iter().filter(|it| it.link.collection == *collection).map(|it| &it.link.to));
    let given =
        layout.fields_for_plugins().filter(|it| it.of.as_ref().unwrap_or(&layout.documents) == collection);
    let mut paths = Vec::from_iter(paths.into_iter().chain(given.map(|it| &it.path)).chain([&id]).cloned());
    for part in layout.parts.iter().filter(|it| it.collection == *collection) {
        paths.extend(
            part.holds
                .iter()
                .chain(part.date.iter().flat_map(DateField::paths))
                .cloned()
                .chain(part.owner_paths()),
        );
    }
    paths
}
