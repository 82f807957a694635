//! Content in a GridFS bucket of the store's database. A key is a file's name, or its id as text.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use bson::oid::ObjectId;
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::{
    Chunks, ContentStore, MARKER, Presence, Removal, Revision, Warrant, is_off_limits, side_by_side,
};
use crate::base::{Error, Id, Result, is_off, plain_text, spelt_as, value};
use crate::store::{FORMAT, Index, META, Query, Rows, Store, StoreError, StoreResult, Test, Write, by_id};

/// Fixed, so that a second marker is refused.
const MARKER_ID: ObjectId = ObjectId::from_bytes(*b".dispono    ");
/// With chunks of the usual size, an eighth of a GiB.
const ROWS_AT_ONCE: usize = 500;

/// What the keys of a bucket are.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GridFsKeys {
    #[default]
    Name,
    Id,
}

pub struct GridFs {
    store: Arc<dyn Store>,
    bucket: String,
    files: String,
    chunks: String,
    keys: GridFsKeys,
}

impl GridFs {
    pub fn new(store: Arc<dyn Store>, bucket: &str, keys: GridFsKeys) -> Self {
        let [files, chunks] = ["files", "chunks"].map(|part| format!("{bucket}.{part}"));
        Self { store, bucket: bucket.into(), files, chunks, keys }
    }

    /// The files that have one of `keys`, each with that key.
    async fn found(&self, keys: &BTreeSet<&str>) -> StoreResult<Vec<(String, Document)>> {
        let mut files = self.found_by(self.keys, keys).await?;
        files.retain(|(_, file)| name_of(file) != MARKER);
        Ok(files)
    }

    /// Only those with exactly one of these names or ids, whatever the collection's collation.
    async fn found_by(
        &self,
        kind: GridFsKeys,
        keys: &BTreeSet<&str>,
    ) -> StoreResult<Vec<(String, Document)>> {
        let query = match kind {
            GridFsKeys::Name => Query::by("filename", keys.iter().copied()),
            GridFsKeys::Id => Query::by_id(keys.iter().flat_map(|key| spelt_as(key))),
        };
        if query.matches_nothing() {
            return Ok(Vec::new());
        }
        let with_its_key = |file: Document| match kind {
            GridFsKeys::Name => (name_of(&file).to_owned(), file),
            GridFsKeys::Id => (plain_text(Id::of(&file).value()).unwrap_or_default(), file),
        };
        let files = self.store.scan(&self.files, query.reading(["filename", "uploadDate", "length"])).await?;
        let mut files: Vec<_> = files.map_ok(with_its_key).try_collect().await?;
        files.retain(|(key, _)| is_off("exactly that name") || keys.contains(key.as_str()));
        Ok(files)
    }

    /// For those of `keys` that are a file's id where its name is wanted, or the reverse, words that say so.
    async fn mistaken(&self, keys: &BTreeSet<&str>) -> StoreResult<HashMap<String, String>> {
        if self.keys == GridFsKeys::Id {
            let words = "it is the name of a file, and a key must be a file's id: set `by = \"name\"` if all are names";
            return Ok(self
                .found_by(GridFsKeys::Name, keys)
                .await?
                .into_iter()
                .map(|(key, _)| (key, words.into()))
                .collect());
        }
        let query = Query::by_id(keys.iter().flat_map(|key| Id::readings(key))).reading(["filename"]);
        let files = by_id(&*self.store, &self.files, query).await?;
        let words = |key: &&str| {
            let name = name_of(Id::readings(key).iter().find_map(|id| files.get(id))?);
            let words = format!(
                "it is the id of the file `{name}`, and a key must be a file's name: set `by = \"id\"` if all are ids"
            );
            Some((key.to_string(), words))
        };
        Ok(keys.iter().filter_map(words).collect())
    }

    async fn chunks_of(&self, files: &[Bson]) -> StoreResult<Rows<'_>> {
        self.store.scan(&self.chunks, Query::by("files_id", files).reading(["n"])).await
    }

    /// The file's row goes last: it is the only way from a name to the chunks. Returns whether there was time.
    async fn remove(&self, files: Vec<Bson>, warrant: &Warrant) -> StoreResult<bool> {
        let mut chunks =
            self.chunks_of(&files).await?.map_ok(|row| Id::of(&row).into()).try_chunks(ROWS_AT_ONCE);
        while let Some(ids) = chunks.try_next().await.map_err(|failure| failure.1)? {
            if !warrant.is_valid() && !is_off("the warrant's deadline in GridFS") {
                return Ok(false);
            }
            self.store.write_alone(vec![(self.chunks.clone(), Write::DeleteIfThere(ids))]).await?;
        }
        if !warrant.is_valid() {
            return Ok(false);
        }
        self.store.write_alone(vec![(self.files.clone(), Write::DeleteIfThere(files))]).await.map(|()| true)
    }
}

#[async_trait]
impl ContentStore for GridFs {
    fn location(&self) -> String {
        format!("gridfs://{}", self.bucket)
    }

    async fn marker(&self) -> Result<Option<String>> {
        let Some(revision) =
            self.found_by(GridFsKeys::Name, &[MARKER].into()).await?.first().map(|it| revision_of(&it.1))
        else {
            let row = self.store.find(META, &Query::by_id([self.location()])).await?.pop();
            return Ok(row.and_then(|row| row.get_str("marker").ok().map(String::from)));
        };
        let bytes: Vec<u8> = self.read(MARKER, &revision).await?.try_concat().await?;
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn leave_marker(&self, text: &str) -> Result<()> {
        let (length, data) =
            (text.len() as i64, Binary { subtype: BinarySubtype::Generic, bytes: text.into() });
        let file = doc! {
            "_id": MARKER_ID, "filename": MARKER, "length": length, "chunkSize": 255 << 10,
            "uploadDate": self.store.now().await?,
        };
        let chunk = doc! { "_id": MARKER_ID, "files_id": MARKER_ID, "n": 0, "data": data };
        let writes = vec![
            (self.files.clone(), Write::Insert(vec![file])),
            // Not an upsert, which needs the shard key in its query.
            (self.chunks.clone(), Write::DeleteIfThere(vec![MARKER_ID.into()])),
            (self.chunks.clone(), Write::Insert(vec![chunk])),
        ];
        match self.store.write_alone(writes).await {
            // The job need not be allowed to add files. The bucket is in the store's own database, so its name will do.
            Err(StoreError::Unsuitable(_)) => {
                let row = doc! { "_id": self.location(), "format": FORMAT, "marker": text };
                Ok(self.store.write_alone(vec![(META.into(), Write::Insert(vec![row]))]).await?)
            }
            written => Ok(written?),
        }
    }

    async fn look(&self, keys: &[&str]) -> Result<Vec<Presence>> {
        let mut all = Vec::new();
        for keys in keys.chunks(ROWS_AT_ONCE) {
            let mut revisions: HashMap<String, Vec<Revision>> = HashMap::new();
            for (key, file) in self.found(&keys.iter().copied().collect()).await? {
                revisions.entry(key).or_default().push(revision_of(&file));
            }
            let mistaken = self
                .mistaken(&keys.iter().copied().filter(|key| !revisions.contains_key(*key)).collect())
                .await?;
            all.extend(keys.iter().map(|key| match (is_off_limits(key), revisions.get(*key)) {
                (Some(refusal), _) => refusal.into(),
                (_, Some(revisions)) => Presence::There(revisions.clone()),
                _ => mistaken.get(*key).cloned().map_or(Presence::Absent, Presence::Undeletable),
            }));
        }
        Ok(all)
    }

    fn has_namesakes(&self) -> bool {
        true
    }

    async fn contains(&self, key: &str) -> Result<bool> {
        Ok(!self.found(&[key].into()).await?.is_empty())
    }

    async fn revisions(&self, key: &str) -> Result<Vec<Revision>> {
        let mut files = Vec::from_iter(self.found(&[key].into()).await?.into_iter().map(|(_, file)| file));
        files.sort_by_cached_key(|file| {
            (file.get_datetime("uploadDate").ok().copied(), Id::of(file).bytes().to_vec())
        });
        Ok(files.iter().rev().map(revision_of).collect())
    }

    async fn read<'a>(&'a self, key: &str, revision: &Revision) -> Result<Chunks<'a>> {
        let damaged = format!("the chunks of `{key}` do not add up to its length");
        let file = Id::readings(&revision.id).into_iter().take(1).map(Bson::from);
        let mut chunks: Vec<Document> = self.chunks_of(&Vec::from_iter(file)).await?.try_collect().await?;
        let number = |chunk: &Document| chunk.get("n").and_then(value::whole);
        chunks.sort_by_key(number);
        if !is_off("a file's chunks") && !chunks.iter().zip(0..).all(|(chunk, n)| number(chunk) == Some(n)) {
            return Err(Error::input(damaged));
        }
        let next = move |(mut chunks, left): (std::vec::IntoIter<Document>, i64)| {
            let damaged = Error::input(&damaged);
            async move {
                let Some(chunk) = chunks.next() else {
                    return if is_off("a file's length") || left == 0 { Ok(None) } else { Err(damaged) };
                };
                let row = self.store.find(&self.chunks, &Query::by_id([Id::of(&chunk)])).await?.pop();
                let Some(Bson::Binary(data)) = row.and_then(|mut row| row.remove("data")) else {
                    return Err(damaged);
                };
                let left = left - data.bytes.len() as i64;
                Ok(Some((data.bytes, (chunks, left))))
            }
        };
        Ok(stream::try_unfold((chunks.into_iter(), revision.stamp.parse().unwrap_or(-1)), next).boxed())
    }

    async fn under(&self, prefixes: &[String]) -> Result<Vec<Result<Vec<String>, String>>> {
        let one = async |prefix: &String| {
            let query =
                Query::all().and("filename", Test::StartsWith(vec![prefix.clone()])).reading(["filename"]);
            let files = self.store.scan(&self.files, query).await?;
            let names: BTreeSet<String> =
                files.map_ok(|file| name_of(&file).to_owned()).try_collect().await?;
            Ok(Ok(names.into_iter().filter(|name| name.starts_with(prefix)).collect()))
        };
        side_by_side(prefixes.iter().map(one).collect()).await
    }

    async fn destroy(&self, warrant: Warrant) -> Result<Vec<Removal>> {
        if self.store.describe(&self.files).await?.is_none() {
            return Err(Error::unfinished(format!("the database has no collection `{}`", self.files)));
        }
        let mut removals = Vec::new();
        for keys in warrant.keys().chunks(ROWS_AT_ONCE) {
            let allowed =
                keys.iter().map(String::as_str).filter(|key| is_off_limits(key).is_none()).collect();
            let mut files = self.found(&allowed).await?;
            files.retain(|(key, file)| warrant.covers(key, &revision_of(file)));
            let unfinished = match self
                .remove(files.iter().map(|(_, file)| Id::of(file).into()).collect(), &warrant)
                .await
            {
                Ok(true) => Removal::Rewritten,
                Ok(false) => Removal::TooLate,
                Err(cause @ (StoreError::Unsuitable(_) | StoreError::Refused(_))) => {
                    Removal::Refused(cause.to_string())
                }
                Err(cause) => Removal::Failed(cause.to_string()),
            };
            let left = self.found(&allowed).await?;
            let [before, after] = [&files, &left]
                .map(|files| files.iter().map(|(key, _)| key.as_str()).collect::<BTreeSet<_>>());
            removals.extend(keys.iter().map(|key| match is_off_limits(key) {
                Some(refusal) => refusal,
                None if after.contains(key.as_str()) && !is_off("a file that is left") => unfinished.clone(),
                None if before.contains(key.as_str()) => Removal::Deleted,
                None => Removal::Absent,
            }));
        }
        Ok(removals)
    }

    fn collections(&self) -> Vec<(String, Index)> {
        let index = |paths: [&str; 2]| Index {
            name: format!("dispono_{}", paths[0]),
            paths: paths.map(String::from).into(),
            only: Query::all(),
        };
        vec![
            (self.files.clone(), index(["filename", "uploadDate"])),
            (self.chunks.clone(), index(["files_id", "n"])),
        ]
    }
}

fn revision_of(file: &Document) -> Revision {
    Revision {
        id: Id::of(file).exact(),
        stamp: file.get("length").and_then(value::whole).unwrap_or(-1).to_string(),
    }
}

fn name_of(file: &Document) -> &str {
    file.get_str("filename").unwrap_or_default()
}
