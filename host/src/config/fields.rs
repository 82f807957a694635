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
        match field::is_path_of_names(&path) && path.trim() == path {
            true => Ok(Self(path)),
            false => Err(format!("`{path}` is not the path of a field, such as `meta.expiresAt`")),
        }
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
