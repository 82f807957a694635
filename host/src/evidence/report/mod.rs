//! Pages for people: each is one HTML file, with no script and nothing to fetch.

pub mod certificate;
pub mod erasure;
pub mod overview;

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;

use crate::base::{Error, Result};

const TEMPLATES: [(&str, &str); 4] = [
    ("page.html", include_str!("page.html")),
    ("certificate.html", include_str!("certificate.html")),
    ("erasure.html", include_str!("erasure.html")),
    ("overview.html", include_str!("overview.html")),
];

/// A template whose name ends in `.html` escapes every value.
fn render(template: &str, data: impl Serialize) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_filter("count", with_separators);
    for (name, text) in TEMPLATES {
        environment.add_template(name, text).map_err(Error::unfinished)?;
    }
    environment.get_template(template).and_then(|it| it.render(Serde(data))).map_err(Error::unfinished)
}

fn with_separators(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", with_separators(count / 1000), count % 1000)
    }
}
