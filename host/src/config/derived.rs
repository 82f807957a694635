//! `[[derived]]`: the copies that other systems make of a record.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::fields::Field;
use super::layouts;
use crate::base::{Error, Result, Source};
use crate::record::derived::{Derived, Kind, Template};
use crate::record::{Layout, is_ordinary};

const HINT: &str = "give `collection` and `field`, or a `prefix` such as \"cache/{id}/\"";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    name: Option<String>,
    collection: Option<String>,
    field: Option<Field>,
    as_text: Option<bool>,
    only: Option<BTreeMap<String, String>>,
    prefix: Option<String>,
    /// The collection of the records.
    of: Option<String>,
}

pub fn add_all(source: &Source, tables: Vec<Spanned<Written>>, layouts: &mut [Layout]) -> Result<()> {
    for table in tables {
        let span = table.span();
        table.into_inner().add_to(layouts).map_err(|error| source.at(span, error))?;
    }
    Ok(())
}

impl Written {
    fn add_to(self, layouts: &mut [Layout]) -> Result<()> {
        let owner = layouts::named_by_of(layouts, self.of.as_deref(), "from which this is derived")?;
        let has_tenants = layouts[owner].tenant.is_some() || layouts[owner].default_tenant.is_some();
        if !has_tenants && self.prefix.as_ref().is_some_and(|prefix| prefix.contains("{tenant}")) {
            return Err(Error::input(format!(
                "the prefix has `{{tenant}}`, but `{}` has no tenant",
                layouts[owner].documents
            ))
            .hint("name its field with `tenant` in the mapping, or set `tenant` under `[store]`"));
        }
        let derived = self.checked(&Vec::from_iter(layouts.iter().flat_map(Layout::collections).cloned()))?;
        for (position, layout) in layouts.iter().enumerate() {
            if layout.derived.iter().any(|other| other.name == derived.name) {
                return Err(Error::input(format!("two derived copies are called `{}`", derived.name))
                    .hint("give each a `name` of its own"));
            }
            if position != owner && layout.derived.iter().any(|other| other.may_overlap(&derived)) {
                return Err(Error::input(format!(
                    "`{}` has derived copies in the same place",
                    layout.documents
                ))
                .hint(
                    "two collections can have the same id, so each needs a collection or a prefix of its own",
                ));
            }
        }
        layouts[owner].derived.push(derived);
        Ok(())
    }

    fn checked(self, governed: &[String]) -> Result<Derived> {
        let (place, kind) = match (self.collection, self.field, self.prefix) {
            (None, None, Some(prefix)) if self.as_text.is_none() && self.only.is_none() => (
                prefix.clone(),
                Kind::Files(Template::parse(&prefix).map_err(|cause| Error::input(cause).hint(HINT))?),
            ),
            (Some(collection), Some(Field(path)), None) => {
                if !is_ordinary(&collection) || governed.contains(&collection) {
                    return Err(Error::input(format!(
                        "`{collection}` cannot be a collection of derived copies"
                    ))
                    .hint("it is governed, or is Dispono's own, or belongs to GridFS"));
                }
                let checked = |(path, wanted)| {
                    Field::try_from(path).map(|Field(path)| (path, wanted)).map_err(Error::input)
                };
                let only = self.only.into_iter().flatten().map(checked).collect::<Result<_>>()?;
                (
                    collection.clone(),
                    Kind::Rows { collection, field: path, as_text: self.as_text.unwrap_or(false), only },
                )
            }
            _ => {
                return Err(Error::input("this derived copy is neither in a collection nor under a prefix")
                    .hint(HINT));
            }
        };
        Ok(Derived { name: self.name.unwrap_or(place), kind })
    }
}
