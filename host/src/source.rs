//! Text files that people write, kept whole so that an error can point into them.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use miette::NamedSource;
use serde::de::DeserializeOwned;

use crate::error::{Error, Place, Result};

/// Reads as UTF-8 whatever a byte-order mark announces.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub struct Source {
    name: String,
    pub text: String,
    secret: bool,
}

impl Source {
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = std::io::read_to_string(decoded(bytes))
            .map_err(|cause| Error::file(path, cause).hint("save it as UTF-8 text"))?;
        Ok(Self { name: path.display().to_string(), text, secret: false })
    }

    /// Errors name the line, but never quote it: it may hold a password.
    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Points `error` at `span`.
    pub fn at(&self, span: Range<usize>, error: Error) -> Error {
        let line = 1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
        let (text, span) =
            if self.secret { (String::new(), None) } else { (self.text.clone(), Some(span.into())) };
        let source = NamedSource::new(&self.name, text);
        Error { place: Some(Box::new(Place { line, source, span })), ..error }
    }

    pub fn toml<T: DeserializeOwned>(&self, hint: &str) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|cause| self.at(cause.span().unwrap_or(0..0), Error::input(cause.message()).hint(hint)))
    }
}
