//! Values that the config gives as text, and errors about them that quote no password.

use std::time::Duration;

use toml::Spanned;

use super::duration;
use crate::base::{Error, Result, Source};

pub type Text = Spanned<String>;

/// serde quotes a value of the wrong type, and that value may be the store's URL.
pub fn without_passwords(error: Error) -> Error {
    match (error.message.contains("://"), error.message.rsplit_once(", expected")) {
        (false, _) => error,
        (true, Some((_, wanted))) => Error { message: format!("found a URL, expected{wanted}"), ..error },
        (true, None) => Error { message: "found a URL where none belongs".into(), ..error },
    }
}

pub fn length(source: &Source, text: Option<Text>, default: Duration, least: Duration) -> Result<Duration> {
    let Some(text) = text else { return Ok(default) };
    let cause = match duration::parse(text.get_ref()) {
        Ok(length) if length >= least => return Ok(length),
        Ok(_) => format!("`{}` is less than {} seconds", text.get_ref(), least.as_secs()),
        Err(cause) => cause,
    };
    Err(source.at(text.span(), without_passwords(Error::input(cause)).hint(duration::HINT)))
}
