//! The entries of `fields`, in a stage of redaction and in a plugin.

use serde::{Deserialize, Serialize};
use toml::Value;

use super::key_paths;
use crate::base::{Error, Result, did_you_mean};
use crate::record::{FamilyPath, Layout};

#[derive(Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub struct WrittenField {
    path: String,
    of: Option<String>,
    pub with: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    path: String,
    of: Option<String>,
    with: Option<Value>,
}

impl TryFrom<Value> for WrittenField {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let Table { path, of, with } = match value {
            Value::String(path) => Table { path, of: None, with: None },
            Value::Table(_) => {
                value.try_into().map_err(|cause| format!("in `fields`, {}", cause.message()))?
            }
            _ => {
                return Err(
                    r#"expected a field, or a table such as `{ of = "messages", path = "text" }`"#.into()
                );
            }
        };
        key_paths::check(&path).map(|()| Self { path, of, with })
    }
}

impl WrittenField {
    pub fn in_the_family_of(&self, layout: &Layout) -> Result<FamilyPath> {
        let known = Vec::from_iter(layout.part_collections().into_iter().map(String::as_str));
        if let Some(name) = self.of.as_ref().filter(|name| !known.contains(&name.as_str())) {
            return Err(Error::input(format!(
                "`of` is `{name}`, which is the collection of none of its parts"
            ))
            .hint(did_you_mean(name, &known)));
        }
        Ok(FamilyPath { of: self.of.clone(), path: self.path.clone() })
    }
}
