//! Attributes: the typed fields that a bundle asks to see.

use bson::{Bson, Document};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize, Serializer};

use super::{Unreadable, field};
use crate::base::{Moment, value};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    pub path: String,
    #[serde(rename = "type")]
    pub kind: AttributeType,
    #[serde(default)]
    pub optional: bool,
    /// The only one whose records have it.
    pub collection: Option<String>,
    /// The parent that has it, in place of the record.
    pub of: Option<String>,
    /// Whether the log may hold its value.
    #[serde(default)]
    pub log: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AttributeType {
    #[serde(alias = "String")]
    String,
    #[serde(alias = "Long")]
    Long,
    #[serde(alias = "Bool", alias = "boolean")]
    Bool,
    Decimal,
    #[serde(alias = "date")]
    Datetime,
    #[serde(rename = "set<string>", alias = "Set<String>")]
    Strings,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    String(String),
    Long(i64),
    Bool(bool),
    Decimal(Decimal),
    Datetime(Moment),
    Strings(Vec<String>),
}

/// Ten-thousandths, which is as fine as Cedar's decimals go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal(pub i64);

impl Attribute {
    pub fn read(&self, document: &Document, zone: &TimeZone) -> Result<Option<Value>, Unreadable> {
        let path = &self.path;
        let Some(value) = field::get(document, path)? else {
            return if self.optional { Ok(None) } else { Err(field::missing(path)) };
        };
        let text = |value: &Bson| value.as_str().map(String::from);
        let (read, wanted) = match self.kind {
            AttributeType::String => (text(value).map(Value::String), "text"),
            AttributeType::Long => (value::whole(value).map(Value::Long), "a whole number"),
            AttributeType::Bool => (value.as_bool().map(Value::Bool), "a boolean"),
            AttributeType::Decimal => {
                (Decimal::read(value).map(Value::Decimal), "a number of at most four decimals")
            }
            AttributeType::Datetime => {
                let at = Moment::read_real(value, zone).map_err(|cause| format!("`{path}` {cause}"))?;
                return Ok(Some(Value::Datetime(at)));
            }
            AttributeType::Strings => {
                let items = value.as_array().and_then(|items| items.iter().map(text).collect());
                (items.map(Value::Strings), "a list of text")
            }
        };
        read.map(Some).ok_or_else(|| field::wrong_type(path, value, wanted))
    }
}

impl Decimal {
    fn read(value: &Bson) -> Option<Self> {
        let numeral = match value {
            Bson::Double(number) => number.to_string(),
            Bson::Decimal128(number) => number.to_string(),
            other => value::whole(other)?.to_string(),
        };
        value::scaled(&numeral, 4).map(Self)
    }
}

impl std::fmt::Display for Decimal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        write!(f, "{sign}{}.{:04}", size / 10_000, size % 10_000)
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_exact_or_refused() {
        let exact = |text: &str| Bson::Decimal128(text.parse().unwrap());
        for (value, read) in [
            (Bson::Double(1234.56), Some("1234.5600")),
            (Bson::Double(-0.5), Some("-0.5000")),
            (Bson::Int32(3), Some("3.0000")),
            (exact("1.2E+3"), Some("1200.0000")),
            (exact("0.123400"), Some("0.1234")),
            (exact("0.12345"), None),
            (exact("NaN"), None),
            (Bson::Double(f64::INFINITY), None),
            (Bson::Int64(i64::MAX), None),
            (Bson::from("1.5"), None),
        ] {
            assert_eq!(Decimal::read(&value).map(|it| it.to_string()).as_deref(), read, "{value}");
        }
    }
}
