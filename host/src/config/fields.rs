//! Fields, as the config names them.

use serde::{Deserialize, Serialize};
use toml::Value;

use crate::record::field;

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Field(pub String);

/// One, or a list.
#[derive(Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub struct Fields(Vec<String>);

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if let Some(cause) = pattern_in(&path) {
            return Err(cause);
        }
        match field::is_path_of_names(&path) && path.split('.').all(|name| name.trim() == name) {
            true => Ok(Self(path)),
            false => Err(format!("`{path}` is not the path of a field, such as `meta.expiresAt`")),
        }
    }
}

/// Why `path` would match nothing, if it has what other tools take for a pattern or for several paths.
pub fn pattern_in(path: &str) -> Option<String> {
    let is_a_position = |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(']');
    let cause = match path {
        _ if path.contains('*') => "a `*` does not stand for other names, so name each field",
        _ if path.split('[').skip(1).any(is_a_position) => "a list takes no brackets, as in `files.key`",
        _ if path.contains(',') => "several fields go in a list, each in its own quotes",
        _ => return None,
    };
    Some(format!("`{path}` is not the path of a field: {cause}"))
}

impl Fields {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<Value> for Fields {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let path = |item: &Value| {
            Field::try_from(item.as_str().ok_or("expected a field, or a list of fields")?.to_owned())
                .map(String::from)
        };
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        items.iter().map(path).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Field> for String {
    fn from(field: Field) -> Self {
        field.0
    }
}

impl From<Fields> for Vec<String> {
    fn from(fields: Fields) -> Self {
        fields.0
    }
}
