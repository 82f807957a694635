//! `subject` and `on_erasure`, in a mapping.

use super::fields::Fields;
use crate::base::{Error, Result};
use crate::record::subject::{Erasure, OnErasure};
use crate::record::{Layout, field};

const ACTIONS: &str = r#"write `on_erasure = "destroy"`, `"redact"` or `{ keep = "the reason" }`"#;

pub fn add(
    layout: &mut Layout,
    subject: Option<Fields>,
    action: Option<OnErasure>,
    is_opaque: Option<bool>,
) -> Result<()> {
    let erasure = match (subject.map(Vec::from).filter(|paths| !paths.is_empty()), action) {
        (None, None) if is_opaque.is_none() && !layout.names("subject") => return Ok(()),
        (None, _) => {
            return Err(Error::input("no erasure request can find its records without a `subject`").hint(
                "name the field that says whose data a record is, or take `on_erasure` and `opaque_id` out",
            ));
        }
        (Some(_), None) => return Err(Error::input("it has a `subject`, but no `on_erasure`").hint(ACTIONS)),
        (_, Some(OnErasure::Keep(reason))) if reason.trim().is_empty() => {
            return Err(Error::input("`keep` gives no reason, and the person is owed one").hint(ACTIONS));
        }
        (Some(subject), Some(action)) => Erasure { subject, action, is_opaque: is_opaque.unwrap_or(false) },
    };
    let (id, dossier) = ("_id".to_owned(), layout.dossiers.iter().map(|it| &it.reference));
    let facts =
        [&layout.class, &layout.tenant, &layout.schedule, &layout.registration_number].into_iter().flatten();
    let has_the_subject = |path: &&String| erasure.subject.iter().any(|own| field::overlap(own, path));
    let logged = facts.chain(dossier).chain(&layout.holds).chain([&id]).find(has_the_subject);
    if let Some(path) = logged.filter(|_| !erasure.is_opaque) {
        return Err(Error::input(format!(
            "its subject is in `{path}`, which the log or a stub keeps for ever"
        ))
        .hint("set `opaque_id = true` if that value tells nothing of the person, as a random id does"));
    }
    if let Some(lifecycle) = layout.lifecycle_mut().filter(|_| !erasure.is_opaque) {
        lifecycle.subject.clone_from(&erasure.subject);
    }
    layout.erasure = Some(erasure);
    Ok(())
}
