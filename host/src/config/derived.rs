//! `[[derived]]`: the copies that other systems make of a record.

use serde::Deserialize;
use toml::Spanned;

use crate::error::{Error, Result};
use crate::record::derived::{Derived, Kind, Template};
use crate::record::field;
use crate::source::Source;

const HINT: &str = "give `collection` and `field`, or a `prefix` such as \"cache/{id}/\"";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    name: Option<String>,
    collection: Option<String>,
    field: Option<String>,
    as_text: Option<bool>,
    prefix: Option<String>,
}

/// `governed` are the collections that hold records or their content.
pub fn all(source: &Source, tables: Vec<Spanned<Written>>, governed: &[String]) -> Result<Vec<Derived>> {
    let mut all: Vec<Derived> = Vec::new();
    for table in tables {
        let span = table.span();
        let derived = table.into_inner().checked(governed).map_err(|error| source.at(span.clone(), error))?;
        if all.iter().any(|other| other.name == derived.name) {
            let error = Error::input(format!("two derived copies are called `{}`", derived.name));
            return Err(source.at(span, error.hint("give each a `name` of its own")));
        }
        all.push(derived);
    }
    Ok(all)
}

impl Written {
    fn checked(self, governed: &[String]) -> Result<Derived> {
        let (place, kind) = match (self.collection, self.field, self.prefix) {
            (None, None, Some(prefix)) if self.as_text.is_none() => (
                prefix.clone(),
                Kind::Files(Template::parse(&prefix).map_err(|cause| Error::input(cause).hint(HINT))?),
            ),
            (Some(collection), Some(path), None) => {
                let is_reserved = ["dispono_", "system."].iter().any(|start| collection.starts_with(start));
                // A GridFS file's row is the only way to its chunks.
                let is_gridfs = [".files", ".chunks"].iter().any(|end| collection.ends_with(end));
                if is_gridfs
                    || is_reserved
                    || governed.contains(&collection)
                    || collection.is_empty()
                    || collection.contains(['$', '\0'])
                {
                    return Err(Error::input(format!(
                        "`{collection}` cannot be a collection of derived copies"
                    )));
                }
                if !field::is_path(&path) || path.split('.').any(|name| name.parse::<u64>().is_ok()) {
                    return Err(Error::input(format!("`{path}` is not the path of a field"))
                        .hint("write it like `documentId`"));
                }
                (
                    collection.clone(),
                    Kind::Rows { collection, field: path, as_text: self.as_text.unwrap_or(false) },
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
