//! Reads `mongoexport` output one document at a time: JSON Lines or an array, canonical or relaxed.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use bson::{Bson, Document};
use serde::Deserialize;

use super::Unreadable;
use crate::base::{Error, Id, Result, decoded, extended_json, value};

/// Four times MongoDB's limit on a document, because JSON is the longer spelling.
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// However short, a value takes some 250 bytes of memory while it is read. A field's name counts as one more,
/// and a list or an object as three.
const MAX_PARTS: usize = 1_050_000;

pub struct Export {
    path: PathBuf,
    text: BufReader<Box<dyn Read>>,
    line: usize,
    in_array: bool,
    ids: HashSet<Vec<u8>>,
}

/// A well-formed JSON object, which may still not be Extended JSON.
pub struct Exported {
    pub line: usize,
    pub document: Result<Document, Unreadable>,
}

impl Export {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::file(path, cause))?;
        let text = BufReader::new(Box::new(decoded(file)) as Box<dyn Read>);
        Ok(Self { path: path.to_owned(), text, line: 1, in_array: false, ids: HashSet::new() })
    }

    /// About the line that was read last.
    pub fn error(&self, cause: impl Display) -> Error {
        self.error_at(self.line, cause)
    }

    fn error_at(&self, line: usize, cause: impl Display) -> Error {
        Error::input(format!("{}:{line}: {cause}", self.path.display()))
            .hint("give the output of `mongoexport`: one JSON document a line, or a JSON array")
    }

    /// The next row of a collection, which must be readable and have an id of its own.
    pub fn next_row(&mut self) -> Result<Option<Document>> {
        let Some(Exported { line, document }) = self.next_document()? else { return Ok(None) };
        let row = document.map_err(|cause| self.error_at(line, cause))?;
        if !row.get("_id").is_some_and(Id::allows) {
            return Err(self.error_at(line, "the document has no usable `_id`"));
        }
        let id = Id::of(&row);
        // Either of two rows could be the one with the hold.
        if !self.ids.insert(id.bytes().to_vec()) {
            return Err(self.error_at(line, format!("the `_id` `{id}` comes a second time")));
        }
        Ok(Some(row))
    }

    pub fn next_document(&mut self) -> Result<Option<Exported>> {
        loop {
            let next = self.text.fill_buf().map_err(|cause| Error::file(&self.path, cause))?;
            match (next.first(), self.in_array) {
                (None, false) => return Ok(None),
                (None, true) => return Err(self.error("the array is cut short")),
                (Some(b'{'), _) => return self.object().map(Some),
                (Some(b'['), false) => self.in_array = true,
                (Some(b']'), true) => self.in_array = false,
                (Some(b'\n'), _) => self.line += 1,
                (Some(b',' | b' ' | b'\t' | b'\r'), _) => {}
                (Some(_), _) => return Err(self.error("expected a JSON document")),
            }
            self.text.consume(1);
        }
    }

    fn object(&mut self) -> Result<Exported> {
        let line = self.line;
        let counting =
            Counting { text: &mut self.text, line: &mut self.line, parts: 0, place: Place::Outside };
        let mut text = counting.take(MAX_DOCUMENT_BYTES);
        let fields = serde_json::Map::deserialize(&mut serde_json::Deserializer::from_reader(&mut text));
        if text.get_ref().parts > MAX_PARTS {
            return Err(self.error_at(line, "the document has too many values: 200,000 always fit"));
        }
        if text.limit() == 0 {
            return Err(self.error_at(line, "the document is longer than 64 MiB"));
        }
        let fields = fields.map_err(|cause| {
            // serde_json counts lines from the start of this document.
            let position = format!(" at line {} column {}", cause.line(), cause.column());
            let line = line + cause.line().saturating_sub(1);
            self.error_at(line, cause.to_string().trim_end_matches(&position))
        })?;
        let document = extended_json::read(fields.into()).map_err(|cause| cause.to_string()).and_then(
            |value| match value {
                Bson::Document(document) => Ok(document),
                other => Err(format!("it is {}, not a document", value::kind(&other))),
            },
        );
        Ok(Exported { line, document: document.map_err(|cause| format!("not Extended JSON: {cause}")) })
    }
}

/// Counts the lines and the parts of the JSON that is read through it, and ends after too many parts.
struct Counting<'a, R> {
    text: R,
    line: &'a mut usize,
    parts: usize,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Outside,
    InAString,
    AfterABackslash,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if self.parts > MAX_PARTS { 0 } else { self.text.read(buffer)? };
        for byte in &buffer[..length] {
            *self.line += usize::from(*byte == b'\n');
            match (self.place, byte) {
                (Place::Outside, b',' | b':') => self.parts += 1,
                (Place::Outside, b'[' | b'{') => self.parts += 3,
                (Place::Outside, b'"') | (Place::AfterABackslash, _) => self.place = Place::InAString,
                (Place::InAString, b'\\') => self.place = Place::AfterABackslash,
                (Place::InAString, b'"') => self.place = Place::Outside,
                _ => {}
            }
        }
        Ok(length)
    }
}
