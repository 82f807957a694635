//! Text files that people write, kept whole so that an error can point into them.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use miette::NamedSource;
use serde::de::DeserializeOwned;

use super::error::{Error, Place, Result};

/// Reads as UTF-8 whatever a byte-order mark announces.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Refuses a file that is too long as soon as that shows.
pub fn read_at_most(path: &Path, mib: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take((mib << 20) + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| Error::file(path, cause))? as u64 > mib << 20 {
        true => Err(Error::file(path, format!("a file may have at most {mib} MiB"))
            .hint("split it into smaller ones")),
        false => Ok(bytes),
    }
}

pub fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// A line of a file whose text is no longer at hand.
#[derive(Clone, Debug, Default)]
pub struct Line {
    file: String,
    number: usize,
}

impl Line {
    pub fn point(&self, error: Error) -> Error {
        Source::named(Path::new(&self.file)).on_line(self.number, None, error)
    }
}

pub struct Source {
    pub name: String,
    pub text: Arc<str>,
    secret: bool,
}

impl Source {
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = std::io::read_to_string(decoded(bytes))
            .map_err(|cause| Error::file(path, cause).hint("save it as UTF-8 text"))?;
        Ok(Self::of_text(path, &text))
    }

    pub fn of_text(path: &Path, text: &str) -> Self {
        Self { text: text.into(), ..Self::named(path) }
    }

    pub fn read(path: &Path, max_mib: u64) -> Result<Self> {
        Self::new(path, &read_at_most(path, max_mib)?)
    }

    /// For a file that has lines, but no text to quote.
    pub fn named(path: &Path) -> Self {
        Self { name: path.display().to_string(), text: Arc::default(), secret: false }
    }

    /// Errors name the line, but never quote it: it may hold a password.
    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Points `error` at `span`.
    pub fn at(&self, span: Range<usize>, error: Error) -> Error {
        self.on_line(self.line_of(span.clone()).number, Some(span), error)
    }

    /// Where `span` starts, for an error that shows only later.
    pub fn line_of(&self, span: Range<usize>) -> Line {
        let number = 1 + line_breaks(&self.text[..self.text.floor_char_boundary(span.start)]);
        Line { file: self.name.clone(), number }
    }

    pub fn on_line(&self, line: usize, span: Option<Range<usize>>, error: Error) -> Error {
        let span = span.filter(|_| !self.secret).map(Into::into);
        let source =
            NamedSource::new(&self.name, if span.is_some() { self.text.clone() } else { Arc::default() });
        Error { place: Some(Box::new(Place { line, source, span })), ..error }
    }

    pub fn toml<T: DeserializeOwned>(&self, hint: &str) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|cause| self.at(cause.span().unwrap_or(0..0), Error::input(cause.message()).hint(hint)))
    }
}
