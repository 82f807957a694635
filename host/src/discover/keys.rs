//! The fields that seem to name files. Only GridFS can be looked into, so the others go by the shape of their text.

use super::names;
use super::references::Reference;
use super::sample::{Field, Sample, share};
use crate::record::keys::without_a_query;

pub struct Key {
    pub path: String,
    pub place: Place,
    pub evidence: String,
}

#[derive(PartialEq)]
pub enum Place {
    GridFs {
        bucket: String,
        is_by_id: bool,
    },
    /// A path below a folder or a bucket.
    Below {
        is_rooted: bool,
    },
    /// It may be a link to elsewhere.
    Url,
    /// It may only be what the file was called at its upload.
    Name,
}

/// `in_gridfs` are the references to the rows of files.
pub fn all(sample: &Sample, in_gridfs: &[Reference]) -> Vec<Key> {
    let one = |(path, field): (&String, &Field)| {
        let own = in_gridfs
            .iter()
            .filter(|it| it.collection == sample.collection && it.path == *path && it.prefix.is_none());
        let Some(found) = own.max_by_key(|it| (it.matches, it.target.path == "_id")) else {
            return by_its_shape(path, field);
        };
        let place = Place::GridFs {
            bucket: found.target.collection.strip_suffix(".files")?.into(),
            is_by_id: found.target.path == "_id",
        };
        Some(Key { path: path.clone(), place, evidence: found.evidence.clone() })
    };
    let mut keys = Vec::from_iter(sample.fields.iter().filter_map(one));
    // An id leads to one file, and a name beside it may be that of several.
    let by_id = |key: &Key| {
        if let Place::GridFs { bucket, is_by_id: true } = &key.place { Some(bucket.clone()) } else { None }
    };
    let buckets = Vec::from_iter(keys.iter().filter_map(by_id));
    keys.retain(
        |key| !matches!(&key.place, Place::GridFs { bucket, is_by_id: false } if buckets.contains(bucket)),
    );
    keys
}

fn by_its_shape(path: &str, field: &Field) -> Option<Key> {
    let texts = Vec::from_iter(field.values.iter().filter_map(|it| it.as_str()).map(without_a_query));
    let is_named_so = names::ends_in(path, names::KEYS);
    let is_a_url = |text: &str| text.contains("://");
    let is_a_path = |text: &str| {
        !is_a_url(text)
            && !text.contains('\n')
            && text.contains('/')
            && (is_named_so || has_an_extension(text))
    };
    let most = |test: &dyn Fn(&str) -> bool| {
        Some(texts.iter().filter(|text| test(text)).count()).filter(|count| 2 * count > field.values.len())
    };
    let (count, place, words) = if let Some(count) =
        most(&|text| is_a_url(text) && (is_named_so || has_an_extension(text)))
    {
        (count, Place::Url, "URLs of files")
    } else if let Some(count) = most(&is_a_path) {
        (count, Place::Below { is_rooted: most(&|text| text.starts_with('/')).is_some() }, "paths of files")
    } else {
        let count = most(&|text| has_an_extension(text) && !text.contains('@'))?;
        (count, if is_named_so { Place::Below { is_rooted: false } } else { Place::Name }, "names of files")
    };
    Some(Key {
        path: path.into(),
        place,
        evidence: format!("{} values look like {words}", share(count, field.values.len())),
    })
}

fn has_an_extension(text: &str) -> bool {
    // A host's name has an ending too.
    let name = text.split_once("://").map_or(text, |(_, rest)| rest.split_once('/').unwrap_or_default().1);
    let ending = name.rsplit_once('.').unwrap_or_default().1;
    (2..=5).contains(&ending.len())
        && ending.chars().all(|c| c.is_ascii_alphanumeric())
        && ending.contains(char::is_alphabetic)
}
