//! Pages for people: each is one HTML file, with no script and nothing to fetch.

mod annex;
pub mod certificate;
mod certified;
pub mod destruction_list;
pub mod erasure;
pub mod overview;
pub mod series;

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;

use crate::base::{Error, Result};

const TEMPLATES: [(&str, &str); 7] = [
    ("page.html", include_str!("page.html")),
    ("certificate.html", include_str!("certificate.html")),
    ("paperwork.html", include_str!("paperwork.html")),
    ("series.html", include_str!("series.html")),
    ("destruction_list.html", include_str!("destruction_list.html")),
    ("erasure.html", include_str!("erasure.html")),
    ("overview.html", include_str!("overview.html")),
];

/// A template whose name ends in `.html` escapes every value.
fn render(template: &str, data: impl Serialize) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_filter("count", with_separators);
    environment.add_filter("prose", with_quotes);
    for (name, text) in TEMPLATES {
        environment.add_template(name, text).map_err(Error::unfinished)?;
    }
    environment.get_template(template).and_then(|it| it.render(Serde(data))).map_err(Error::unfinished)
}

/// Messages put names in backticks, for a terminal.
pub fn with_quotes(text: &str) -> String {
    let mut marks = ['“', '”'].into_iter().cycle().take(text.matches('`').count() / 2 * 2);
    text.chars().map(|c| if c == '`' { marks.next().unwrap_or(c) } else { c }).collect()
}

pub fn with_separators(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", with_separators(count / 1000), count % 1000)
    }
}
