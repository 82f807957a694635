//! Looking one record up, by whatever a person knows of it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use serde::Serialize;

use crate::base::{Id, Moment, Result, extended_json};
use crate::decide::{self, PlacedHolds};
use crate::ledger::compact::{self, Account, Disposal};
use crate::ledger::{Disposition, Stage, dispositions, lookup};
use crate::log::search::Search;
use crate::log::{Bag, LoggedCopy, Subject};
use crate::policy::Vocabulary;
use crate::record::derived::DerivedCopy;
use crate::record::{DISPOSED, Document, Facts, Family, Layout, field};
use crate::schedule::Due;
use crate::store::records::{families, stamps};
use crate::store::{Query, Scan};

/// A record as it is stored today. The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub subject: Subject,
    /// Whether its document, or its stub, is there.
    pub stored: bool,
    /// `None` where the document is gone, or has no state.
    pub state: Option<String>,
    pub class: Option<String>,
    pub registration_number: Option<String>,
    pub schedule: Option<String>,
    pub due: Option<Moment>,
    /// The event without which it has no due date.
    pub awaits: Option<String>,
    pub holds: Vec<String>,
    /// By name, the ids of its parents.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parents: BTreeMap<String, Vec<Id>>,
    /// By collection, how many parts it has today.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, u64>,
    pub disposition: Option<Progress>,
    /// As relaxed Extended JSON.
    pub stub: Option<serde_json::Value>,
}

/// From the record's latest disposition record or, with compact evidence, from the log.
#[derive(Serialize)]
pub struct Progress {
    pub stage: Stage,
    pub marked_at: Moment,
    pub claimed_at: Option<Moment>,
    pub disposed_at: Option<Moment>,
    pub schedule: Option<String>,
    pub policy_hash: String,
    pub copies: Vec<LoggedCopy>,
    pub derived: Vec<DerivedCopy>,
    pub bag: Option<Bag>,
    /// Set where only these fields are to go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
}

/// The one record that `text` names: by id, in Extended JSON or bare, or by registration number.
pub async fn identify<'a>(store: &dyn Scan, layouts: &'a [Layout], text: &str) -> Result<(&'a Layout, Id)> {
    let mut found = lookup::matches(store, layouts, &[text]).await?.pop().unwrap_or_default();
    // The log remembers a document that is gone.
    for (position, layout) in layouts.iter().enumerate() {
        for subject in
            lookup::spellings(layouts, layout, text).flat_map(Id::readings).map(|id| Subject::new(layout, id))
        {
            if Search::about(&subject).read(store).await?.try_next().await?.is_some() {
                found.insert((position, subject.id.clone()));
            }
        }
    }
    lookup::only_record(layouts, text, found).map(|(position, id)| (&layouts[position], id))
}

/// Without a `vocabulary`, or where it cannot read the record, the due date is the one that is stored.
pub async fn status(
    store: &dyn Scan,
    layout: &Layout,
    id: Id,
    vocabulary: Option<&Vocabulary>,
) -> Result<Status> {
    let ids = [id.clone()];
    let document = store.find(&layout.documents, &Query::by_id(&ids)).await?.pop().unwrap_or_default();
    let latest = dispositions::latest(store, layout, &ids).await?.remove(&id);
    let latest = latest.filter(|it| it.is_of_the_present_document(layout) || document.is_empty());
    let state = layout.state().and_then(|path| field::text(&document, path).ok()?);
    let text = |path: &Option<String>| Some(field::id(&document, path.as_ref()?)?.to_string());
    let (mut unmarked, plain) = ([document.clone()], Vocabulary::default());
    latest
        .iter()
        .filter(|it| it.stage != Stage::Disposed)
        .for_each(|mark| _ = mark.undo(layout, &mut unmarked[0]));
    let any_vocabulary = vocabulary.unwrap_or(&plain);
    let family =
        families::whole(store, layout, &[any_vocabulary], &unmarked).await?.pop().unwrap_or_default();
    let terms = vocabulary
        .and_then(|it| it.terms(&document, layout, &family).ok())
        .filter(|_| state != Some(DISPOSED));
    let stored = Facts::due_in(&document, layout, &family, &any_vocabulary.zone).ok().flatten();
    let stored = stored.max(stamps::on(layout, &document).and_then(stamps::computed));
    let schedules = terms.as_ref().map(|terms| terms.schedules.join(", ")).filter(|ids| !ids.is_empty());
    let holds = holds_on(store, layout, &unmarked, &family, any_vocabulary).await?;
    let parents = family.parents.iter().filter(|it| !it.rows.is_empty());
    let parents =
        parents.map(|it| (it.name.clone(), it.rows.iter().map(|row| Id::of(row)).collect())).collect();
    let compact =
        compact::disposals(store, layout, document.is_empty().then(|| id.clone())).await?.remove(&id);
    let progress =
        latest.iter().map(|it| Progress::of(layout, it)).chain(compact.map(Progress::from_the_log));
    Ok(Status {
        subject: Subject::new(layout, id),
        stored: !document.is_empty(),
        state: state.map(String::from),
        class: text(&layout.class),
        registration_number: text(&layout.registration_number),
        schedule: schedules.or_else(|| text(&layout.schedule)),
        due: terms.as_ref().map_or(stored, |terms| terms.due.date()),
        awaits: terms.and_then(|terms| if let Due::Awaits(event) = terms.due { Some(event) } else { None }),
        holds,
        parents,
        parts: family.parts.counts,
        disposition: progress.max_by_key(|it| it.marked_at),
        stub: (state == Some(DISPOSED)).then(|| extended_json::of_a_document(&document)),
    })
}

async fn holds_on(
    store: &dyn Scan,
    layout: &Layout,
    document: &[Document; 1],
    family: &Family,
    vocabulary: &Vocabulary,
) -> Result<Vec<String>> {
    let places = decide::places(layout, &document[0], family);
    let holds = PlacedHolds::read(store, &places, vocabulary, &RefCell::default()).await?;
    let readings = holds.readings(layout, vocabulary, document, std::slice::from_ref(family), Moment::now());
    Ok(readings.into_iter().flat_map(|reading| reading.holds).collect())
}

impl Progress {
    fn from_the_log(Disposal { marked_at, claimed_at, disposed_at, account }: Disposal) -> Self {
        let Account { policy_hash, schedule, copies, derived, bag } = account;
        let (stage, claimed_at, disposed_at) = (Stage::Disposed, Some(claimed_at), Some(disposed_at));
        Self {
            stage,
            marked_at,
            claimed_at,
            disposed_at,
            schedule,
            policy_hash,
            copies,
            derived,
            bag,
            fields: None,
        }
    }

    fn of(layout: &Layout, disposition: &Disposition) -> Self {
        let account = disposition.account(layout, None);
        Self {
            stage: disposition.stage,
            marked_at: disposition.at.into(),
            claimed_at: disposition.claimed_at.map(Into::into),
            disposed_at: disposition.disposed_at.map(Into::into),
            schedule: account.schedule,
            policy_hash: account.policy_hash,
            copies: account.copies,
            derived: account.derived,
            bag: account.bag,
            fields: account.fields,
        }
    }
}
