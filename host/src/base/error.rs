//! Why a command stopped, in words for the person who must act on it.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode, SourceSpan};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Correct the usage, the config or the bundle. Nothing was touched.
    FixInput,
    /// Run again once the cause has passed.
    RunAgain,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub remedy: Remedy,
    pub message: String,
    pub hint: Option<String>,
    pub place: Option<Box<Place>>,
    /// What was asked for by its name is not there.
    pub is_not_found: bool,
}

/// The spot in a user's file that an error is about.
#[derive(Debug)]
pub struct Place {
    pub line: usize,
    /// Empty where the file's text must not be shown.
    pub source: NamedSource<Arc<str>>,
    pub span: Option<SourceSpan>,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self {
            remedy: Remedy::FixInput,
            message: message.to_string(),
            hint: None,
            place: None,
            is_not_found: false,
        }
    }

    pub fn unfinished(message: impl Display) -> Self {
        Self { remedy: Remedy::RunAgain, ..Self::input(message) }
    }

    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::input(format!("`{}`: {cause}", path.display()))
    }

    pub fn not_found(message: impl Display) -> Self {
        Self { is_not_found: true, ..Self::input(message) }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// For an error that comes after work has begun, when "nothing was touched" no longer holds.
    pub fn midway(self) -> Self {
        Self { remedy: Remedy::RunAgain, ..self }
    }
}

impl Diagnostic for Error {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.place.as_ref().map(|place| &place.source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let span = self.place.as_ref()?.span?;
        Some(Box::new([LabeledSpan::underline(span)].into_iter()))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name(), self.line)
    }
}

/// A hint for a name that is not among the `known` ones.
pub fn did_you_mean(typed: &str, known: &[&str]) -> String {
    const MOST_LISTED: usize = 20;
    let distance = |name: &str| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    match known.iter().min_by_key(|name| distance(name)) {
        Some(name) if distance(name) <= 2 => format!("did you mean `{name}`?"),
        Some(name) if known.len() > MOST_LISTED => format!("the nearest is `{name}`"),
        Some(_) => format!("the known names are {}", quoted(known)),
        None => "none is declared".to_owned(),
    }
}

/// `` `a`, `b` ``
pub fn quoted(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// `path`, quoted so that a command in a hint can be pasted.
pub fn for_a_shell(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
