//! Deciding alone, on one thread.

use dispono::lab::deciding;

use crate::data::rate_at_once;
use crate::support::{Folder, project};

/// 300 rules, half of them for one class each, and half for one schedule.
pub fn cedar(records: usize) -> [f64; 2] {
    let pair = |n| {
        format!(
            r#"permit (principal, action, resource) when {{ resource.class == "class-{n}" }};
            forbid (principal, action, resource)
            when {{ resource has schedule && resource.schedule == "S-{n}" && resource.attrs.amount > 50000 }};"#
        )
    };
    let bundle = Folder::new();
    bundle.write("rules.cedar", (0..150).map(pair).collect::<String>());
    bundle.write("bundle.toml", "[attributes]\namount = { path = \"metadata.amount\", type = \"long\" }");
    deciding::cedar(&bundle.path(""), records).map(|work| rate_at_once(records, work))
}

pub fn guest(records: usize) -> [f64; 2] {
    deciding::guest(&project("policies/patient-files"), records).map(|work| rate_at_once(records, work))
}
