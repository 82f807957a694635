//! Whether the config fits the data. A field or a collection that is misspelt only looks absent to a run.

mod collections;
mod fields;
mod hold_names;
mod sample;
mod selection;

pub use collections::require_named_collections;

use crate::config::Config;
use crate::disposition::Job;
use crate::error::Result;
use crate::log::Event;
use crate::policy::Bundle;
use crate::record::Layout;

/// What is known of a config before any record is read, and that a [`Job`] no longer has.
pub struct Fit {
    warnings: Vec<Event>,
    also_in_stub: Vec<String>,
}

/// How much of the data is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A sample of each collection, for its fields.
    Fields,
    /// That, and up to a limit the documents that are no candidates.
    Bounded,
    /// All of those, and whatever it takes to be sure that no document has a field.
    Whole,
}

impl Fit {
    /// Fails where the bundle cannot run under the config.
    pub fn of(config: &Config, bundle: &Bundle) -> Result<Self> {
        Ok(Self { warnings: config.check_against(bundle)?, also_in_stub: config.also_in_stub.clone() })
    }

    /// Returns warnings and, beyond [`Depth::Fields`], findings.
    pub async fn examine(self, job: &Job, depth: Depth) -> Result<Vec<Event>> {
        let mut events = self.warnings;
        events.extend(fields::check(job, &self.also_in_stub, depth).await?);
        for layout in &job.layouts {
            events.extend(collections::check(&*job.store, layout).await?);
            if depth != Depth::Fields {
                events.extend(selection::check(&*job.store, layout, depth).await?);
            }
        }
        Ok(events)
    }
}

/// Whether the user wrote `key`, such as `versions.key`, in the layout's mapping.
fn is_named(layout: &Layout, key: &str) -> bool {
    layout
        .mapping
        .as_ref()
        .and_then(|mapping| key.split('.').try_fold(mapping, |it, name| it.get(name)))
        .is_some()
}
