//! Fields, as the config names them.

use serde::{Deserialize, Serialize};
use toml::Value;

use crate::record::field::{self, pattern_in};

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Field(pub String);

/// One field, or a list of fields.
#[derive(Clone, Deserialize, Serialize)]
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
