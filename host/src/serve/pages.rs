//! The templates, and the filters that put data into words. A template escapes every value.

use std::sync::Arc;

use jiff::tz::TimeZone;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::api::Shared;
use crate::api::console::{with_quotes, with_separators};
use crate::base::{Error, Id, Moment, Result};

macro_rules! templates {
    ($($name:literal)*) => { [$((concat!($name, ".html"), include_str!(concat!("templates/", $name, ".html")))),*] };
}

const LONGEST_IN_A_SUMMARY: usize = 110;
const DAY: &str = "%-d %B %Y";

pub struct Pages(Environment<'static>);

impl Pages {
    pub fn new(shared: Arc<Shared>) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.add_filter("count", with_separators);
        environment
            .add_filter("id", |id: minijinja::Value| id_of(&id).map(|it| it.to_string()).unwrap_or_default());
        environment
            .add_filter("exact", |id: minijinja::Value| id_of(&id).map(|it| it.exact()).unwrap_or_default());
        environment
            .add_filter("json", |value: minijinja::Value| serde_json::to_string(&value).unwrap_or_default());
        environment.add_filter("query", |text: String| {
            String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes()))
        });
        environment.add_filter("heading", heading);
        environment.add_filter("clip", clipped);
        let [for_days, for_times] = [shared.clone(), shared.clone()];
        environment.add_filter("day", move |text: String| time(&text, DAY, &for_days.zone()).unwrap_or(text));
        environment.add_filter("time", move |text: String| {
            time(&text, "%-d %B %Y, %H:%M", &for_times.zone()).unwrap_or(text)
        });
        environment.add_filter("prose", move |text: String| prose(&text, &shared.zone()));
        for (name, text) in templates!(
            "layout" "parts" "entries" "problem" "work" "roles" "overview" "overdue" "going" "record" "restore" "event" "reviews"
            "answer" "list" "list_answer" "holds" "hold" "hold_form" "hold_place" "hold_coverage" "hold_release" "hold_history"
            "erasures" "erasure" "erasure_open" "erasure_cancel" "certificates" "certificate" "log" "verified" "draft" "draft_file"
            "draft_schedule" "draft_row" "draft_tests" "draft_comparison" "draft_discard" "import_sheet" "import_columns" "import"
        ) {
            environment.add_template(name, text).map_err(Error::unfinished)?;
        }
        Ok(Self(environment))
    }

    pub fn render(&self, template: &str, mut context: Value) -> Result<String> {
        drop_nulls(&mut context);
        self.0.get_template(template).and_then(|it| it.render(Serde(context))).map_err(Error::unfinished)
    }
}

/// So that none is printed as a word. An id stays as it is.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, it| !it.is_null());
            fields.iter_mut().filter(|(name, _)| *name != "id").for_each(|(_, it)| drop_nulls(it));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn id_of(value: &minijinja::Value) -> Option<Id> {
    Id::from_json(&serde_json::to_value(value).ok()?)
}

/// `metadata.end_date` gives `End date`.
fn heading(path: &str) -> String {
    let name = path.rsplit('.').next().unwrap_or_default().replace('_', " ");
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

fn clipped(text: &str) -> String {
    text.char_indices()
        .nth(LONGEST_IN_A_SUMMARY)
        .map_or(text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}

fn time(text: &str, format: &str, zone: &TimeZone) -> Option<String> {
    Some(Moment::parse(text, zone).ok()?.local(zone).strftime(format).to_string())
}

/// A message that was worded for a terminal, with quotation marks for its backticks and days for its timestamps.
fn prose(text: &str, zone: &TimeZone) -> String {
    let word = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        time(bare, DAY, zone)
            .filter(|_| bare.ends_with('Z'))
            .map_or(word.to_owned(), |day| word.replace(bare, &day))
    };
    with_quotes(&Vec::from_iter(text.split(' ').map(word)).join(" "))
}
