//! Ids, which can be any BSON value.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};

use bson::oid::ObjectId;
use bson::{Bson, Document};
use serde::{Serialize, Serializer};

use super::{extended_json, value};

/// A BSON value that compares as MongoDB compares ids: `1`, `1L` and `1.0` are the same one.
#[derive(Clone, Debug)]
pub struct Id {
    value: Bson,
    bytes: Vec<u8>,
}

impl Id {
    pub fn new(value: impl Into<Bson>) -> Self {
        let value = value.into();
        let mut bytes = Vec::with_capacity(16);
        encode(&value, &mut bytes);
        Self { value, bytes }
    }

    pub fn of(document: &Document) -> Self {
        // It is the first field of every stored row.
        Self::new(document.iter().find(|field| field.0 == "_id").map(|field| field.1))
    }

    /// Reads an id as the log writes it.
    pub fn from_json(json: &serde_json::Value) -> Option<Self> {
        Bson::try_from(json.clone()).ok().map(Self::new)
    }

    /// Whether `value` can be an id. A query would read the others as patterns or operators. A DBRef is allowed.
    pub fn allows(value: &Bson) -> bool {
        match value {
            Bson::Array(_) | Bson::RegularExpression(_) | Bson::Undefined => false,
            Bson::Document(fields) => {
                let names = Vec::from_iter(fields.keys().map(String::as_str));
                let own =
                    names.strip_prefix(&["$ref", "$id", "$db"]).or(names.strip_prefix(&["$ref", "$id"]));
                !own.unwrap_or(&names).iter().any(|name| name.starts_with('$'))
            }
            _ => true,
        }
    }

    /// Every id that a person could mean by `text`: Extended JSON, or bare text.
    pub fn readings(text: &str) -> Vec<Self> {
        let json = serde_json::from_str::<serde_json::Value>(text).ok();
        let bare = [
            json.and_then(|json| extended_json::read(json).ok()),
            ObjectId::parse_str(text).ok().map(Bson::from),
            bson::Uuid::parse_str(text).ok().map(Bson::from),
            Some(Bson::from(text)),
        ];
        bare.into_iter().flatten().filter(Self::allows).map(Self::new).collect()
    }

    /// Whether `text` is Extended JSON that can mean only one value.
    pub fn is_exact(text: &str) -> bool {
        text.starts_with(['{', '"'])
    }

    /// A document that has nothing else.
    pub fn into_document(self) -> Document {
        bson::doc! { "_id": self.value }
    }

    pub fn value(&self) -> &Bson {
        &self.value
    }

    /// Equal for equal ids. Text ids sort as their text does. The embedded store's file is keyed by
    /// these, so the encoding is a stored format.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What other programs store where they mean this id of a record in `collection`.
    pub fn other_forms(&self, collection: &str) -> Vec<Self> {
        let text = plain_text(&self.value);
        let forms = match (&self.value, text) {
            (Bson::String(text), _) => spelt_as(text),
            (_, Some(text)) => [text.to_uppercase(), text].map(Self::new).into(),
            _ => Vec::new(),
        };
        let reference = Self::new(bson::doc! { "$ref": collection, "$id": &self.value });
        // As Parse Server writes a pointer.
        let pointer = self.value.as_str().map(|text| Self::new(format!("{collection}${text}")));
        forms
            .into_iter()
            .chain([reference])
            .chain(pointer)
            .chain(other_uuids(&self.value))
            .filter(|form| form != self)
            .collect()
    }

    /// A key that differs from that of the same id in another collection.
    pub fn key_in(&self, collection: &str) -> Bson {
        bson::doc! { "collection": collection, "id": &self.value }.into()
    }

    /// Canonical Extended JSON, which can be read back as nothing else.
    pub fn exact(&self) -> String {
        self.value.clone().into_canonical_extjson().to_string()
    }

    pub fn json(&self) -> serde_json::Value {
        extended_json::relaxed(&self.value)
    }
}

/// Older drivers store a UUID in another binary subtype, each in a byte order of its own.
fn other_uuids(value: &Bson) -> Vec<Id> {
    use bson::UuidRepresentation::{CSharpLegacy, JavaLegacy, PythonLegacy};
    let Bson::Binary(binary) = value else { return Vec::new() };
    let other = |legacy| match binary.to_uuid() {
        Ok(uuid) => Some(Id::new(bson::Binary::from_uuid_with_representation(uuid, legacy))),
        Err(_) => binary.to_uuid_with_representation(legacy).ok().map(Id::new),
    };
    [CSharpLegacy, JavaLegacy, PythonLegacy].into_iter().filter_map(other).collect()
}

fn encode(value: &Bson, bytes: &mut Vec<u8>) {
    match (value, value::whole(value)) {
        (_, Some(number)) => bytes.extend([b'n'].into_iter().chain(number.to_be_bytes())),
        (Bson::ObjectId(id), _) => bytes.extend([b'o'].into_iter().chain(id.bytes())),
        (Bson::String(text), _) => bytes.extend([b's'].into_iter().chain(text.bytes())),
        (Bson::Document(fields), _) => {
            bytes.push(b'd');
            for (name, value) in fields {
                bytes.extend(name.bytes().chain([0]));
                let start = bytes.len();
                encode(value, bytes);
                bytes.extend(((bytes.len() - start) as u32).to_be_bytes());
            }
        }
        (other, _) => {
            bytes.push(b'j');
            bytes.extend(other.clone().into_canonical_extjson().to_string().bytes());
        }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl From<Id> for Bson {
    fn from(id: Id) -> Self {
        id.value
    }
}

/// The bare form, which commands take back.
impl Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Bson::String(text) => f.write_str(text),
            Bson::ObjectId(id) => id.fmt(f),
            Bson::Binary(binary) if let Ok(uuid) = binary.to_uuid() => uuid.fmt(f),
            _ => self.json().fmt(f),
        }
    }
}

/// For `#[serde(with)]` in a stored row, where an id is its BSON value and not JSON.
pub mod stored {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Bson, Id};

    pub fn serialize<S: Serializer>(id: &Id, serializer: S) -> Result<S::Ok, S::Error> {
        id.value.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Id, D::Error> {
        Bson::deserialize(deserializer).map(Id::new)
    }
}

/// Like [`stored`], for a list.
pub mod stored_list {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Bson, Id};

    pub fn serialize<S: Serializer>(ids: &[Id], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(ids.iter().map(Id::value))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Id>, D::Error> {
        Ok(Vec::<Bson>::deserialize(deserializer)?.into_iter().map(Id::new).collect())
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            // Each entry of the log has one, and most are of this kind.
            Bson::ObjectId(id) => serializer.collect_map([("$oid", id.to_hex())]),
            _ => self.json().serialize(serializer),
        }
    }
}

/// An id as text, or `None` where platforms could spell it in several ways.
pub fn plain_text(value: &Bson) -> Option<String> {
    match value {
        Bson::String(_) | Bson::ObjectId(_) => Some(Id::new(value).to_string()),
        Bson::Binary(binary) => binary.to_uuid().ok().map(|uuid| uuid.to_string()),
        number => value::whole(number).map(|number| number.to_string()),
    }
}

/// Every id of which `text` is the [`plain_text`].
pub fn spelt_as(text: &str) -> Vec<Id> {
    Id::readings(text).into_iter().filter(|id| plain_text(id.value()).as_deref() == Some(text)).collect()
}

#[cfg(test)]
mod tests {
    use bson::{Decimal128, doc};

    use super::*;

    #[test]
    fn numbers_are_one_id_whatever_their_type() {
        let decimal: Decimal128 = "7.00".parse().unwrap();
        for seven in [Bson::Int64(7), Bson::Double(7.0), decimal.into()] {
            assert_eq!(Id::new(doc! { "n": seven.clone() }), Id::new(doc! { "n": 7 }));
            assert_eq!(Id::new(seven), Id::new(7));
        }
        assert_ne!(Id::new("7"), Id::new(7));
        assert_ne!(Id::new(7.5), Id::new(7));
        assert_ne!(Id::new((1i64 << 53) + 1), Id::new(2f64.powi(53)));
    }

    #[test]
    fn both_printed_forms_are_read_back() {
        let binary = bson::Binary { subtype: bson::spec::BinarySubtype::Generic, bytes: vec![1] };
        let values: [Bson; 7] = [
            ObjectId::new().into(),
            "a \"b\"".into(),
            7.into(),
            bson::Uuid::new().into(),
            binary.into(),
            bson::DateTime::from_millis(5000).into(),
            doc! { "year": 2020, "n": "a" }.into(),
        ];
        for id in values.map(Id::new) {
            assert!(Id::readings(&id.to_string()).contains(&id), "{id}");
            assert!(Id::readings(&id.json().to_string()).contains(&id), "{id}");
        }
    }

    #[test]
    fn typed_text_never_becomes_a_query() {
        for text in [r#"{"$ne":null}"#, r#"{"$regularExpression":{"pattern":".","options":""}}"#] {
            assert_eq!(Id::readings(text), [Id::new(text)]);
        }
    }
}
