//! Looking one record up, by whatever a person knows of it.

use std::collections::HashSet;

use bson::{Bson, Document};
use futures_util::TryStreamExt;
use serde::Serialize;

use super::record::{self, Disposition, Stage};
use super::{case, stamp};
use crate::error::{Error, Result, quoted};
use crate::log::{LoggedCopy, Subject, pages};
use crate::policy::Vocabulary;
use crate::record::holds::Holds;
use crate::record::{DISPOSED, Id, Layout, Moment, field};
use crate::schedule::Due;
use crate::store::{Query, Store};

/// Enough to show that a name is ambiguous.
const MAX_MATCHES: usize = 10;

/// A record as it is stored today. The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub subject: Subject,
    /// `None` where the document is gone, or has no state.
    pub state: Option<String>,
    pub class: Option<String>,
    pub registration_number: Option<String>,
    pub schedule: Option<String>,
    pub due: Option<Moment>,
    /// The event without which it has no due date.
    pub awaits: Option<String>,
    pub holds: Vec<String>,
    pub disposition: Option<Progress>,
    /// As relaxed Extended JSON.
    pub stub: Option<serde_json::Value>,
}

/// From the record's latest disposition record.
#[derive(Serialize)]
pub struct Progress {
    pub stage: Stage,
    pub marked_at: Moment,
    pub claimed_at: Option<Moment>,
    pub disposed_at: Option<Moment>,
    pub schedule: Option<String>,
    pub policy_hash: String,
    pub copies: Vec<LoggedCopy>,
}

/// The one record that `text` names: by id, in Extended JSON or bare, or by registration number.
pub async fn identify<'a>(store: &dyn Store, layouts: &'a [Layout], text: &str) -> Result<(&'a Layout, Id)> {
    let readings = Id::readings(text);
    let mut matches = Vec::new();
    for layout in layouts {
        let mut ids = HashSet::new();
        for path in ["_id"].into_iter().chain(layout.registration_number.as_deref()) {
            let query = Query::by(path, readings.clone()).ids_only().at_most(MAX_MATCHES);
            ids.extend(store.find(&layout.documents, &query).await?.iter().map(Id::of));
            // Extended JSON is how to name one id exactly, so there a registration number is no rival.
            if !ids.is_empty() && Id::is_exact(text) {
                break;
            }
        }
        // The log remembers a document that is gone.
        for id in readings.iter().filter(|id| !ids.contains(id)).cloned().collect::<Vec<_>>() {
            let subject = Subject::new(layout, id);
            if std::pin::pin!(pages::read(store, Some(&subject)).await?).try_next().await?.is_some() {
                ids.insert(subject.id.clone());
            }
        }
        matches.extend(ids.into_iter().map(|id| (layout, id)));
    }
    if matches.len() > 1 {
        let mut exact: Vec<_> =
            matches.into_iter().map(|(_, id)| Bson::from(id).into_canonical_extjson()).collect();
        exact.sort_by_key(ToString::to_string);
        return Err(Error::input(format!("`{text}` matches more than one record"))
            .hint(format!("name one by its id: {}", quoted(exact))));
    }
    matches.pop().ok_or_else(|| {
        Error::input(format!("no record has the id or registration number `{text}`"))
            .hint(r#"give an id as it is printed, or as Extended JSON such as '{"$oid":"..."}'"#)
    })
}

/// Without a `vocabulary`, or where it cannot read the record, the due date is the one that is stored.
pub async fn status(
    store: &dyn Store,
    layout: &Layout,
    id: Id,
    vocabulary: Option<&Vocabulary>,
) -> Result<Status> {
    let ids = [id.value().clone()];
    let document = store.find(&layout.documents, &Query::by_id(&ids)).await?.pop().unwrap_or_default();
    let dossiers = case::read_dossiers(layout, store, [&document]).await?;
    let rows = record::rows_about(store, layout, &ids).await?.into_values().flatten();
    // Rows that another tool wrote have no format, and say nothing that could be vouched for.
    let own = rows.filter(|row| row.contains_key("format")).map(|row| Disposition::parse(layout, row));
    let latest = own.collect::<Result<Vec<_>, _>>()?.into_iter().max_by_key(|disposition| disposition.at);
    let state = layout.lifecycle.as_ref().and_then(|lifecycle| lifecycle.state_of(&document));
    let text = |path: &Option<String>| Some(Id::new(value(&document, path.as_ref()?)?.clone()).to_string());
    let terms =
        vocabulary.and_then(|it| it.terms(&document, layout).ok()).filter(|_| state != Some(DISPOSED));
    let stored = value(&document, &layout.due).and_then(|due| match vocabulary {
        Some(vocabulary) => Moment::read(due, &vocabulary.zone).ok(),
        None => due.as_datetime().map(|due| (*due).into()),
    });
    let stored = stored.max(stamp::on(layout, &document).and_then(stamp::computed));
    let schedules = terms.as_ref().map(|terms| terms.schedules.join(", ")).filter(|ids| !ids.is_empty());
    Ok(Status {
        subject: Subject::new(layout, id),
        state: state.map(String::from),
        class: text(&layout.class),
        registration_number: text(&layout.registration_number),
        schedule: schedules.or_else(|| text(&layout.schedule)),
        due: terms.as_ref().map_or(stored, |terms| terms.due.date()),
        awaits: terms.and_then(|terms| if let Due::Awaits(event) = terms.due { Some(event) } else { None }),
        holds: Holds::on(layout, &document, &dossiers).names,
        disposition: latest.map(|disposition| Progress::of(layout, &disposition)),
        stub: (state == Some(DISPOSED)).then(|| Bson::from(document.clone()).into_relaxed_extjson()),
    })
}

fn value<'a>(document: &'a Document, path: &str) -> Option<&'a Bson> {
    field::get(document, path).ok().flatten()
}

impl Progress {
    fn of(layout: &Layout, disposition: &Disposition) -> Self {
        let account = super::finalize::account(layout, disposition, None);
        Self {
            stage: disposition.stage,
            marked_at: disposition.at.into(),
            claimed_at: disposition.claimed_at.map(Into::into),
            disposed_at: disposition.disposed_at.map(Into::into),
            schedule: account.schedule,
            policy_hash: account.policy_hash,
            copies: account.copies,
        }
    }
}
