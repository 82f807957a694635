//! Erasure requests and stages of redaction, as they bear on some documents.

use std::collections::{HashMap, HashSet};

use crate::base::{Id, Moment, is_off};
use crate::ledger::covers::{self, Cover};
use crate::ledger::erasures::{self, State};
use crate::ledger::redactions;
use crate::policy::Asked;
use crate::record::subject::OnErasure;
use crate::record::{Document, Layout, field, spelling};
use crate::store::StoreResult;
use crate::work::View;

/// What is asked for one record, besides its own due date.
#[derive(Default)]
pub struct Demands {
    /// Those of every request whose subject it names.
    pub covers: Vec<Cover>,
    /// The earliest of those requests that is in force.
    pub asked: Option<Asked>,
    /// The receipts of its stages that are done.
    pub done: Vec<String>,
    /// Set to learn what the request alone does to it.
    pub ignores_age: bool,
}

impl Demands {
    /// One for each of `documents`.
    pub async fn on(view: View<'_>, documents: &[Document]) -> StoreResult<Vec<Self>> {
        let (layout, ids) = (view.layout, || documents.iter().map(Id::of));
        if !layout.has_other_demands() {
            return Ok(documents.iter().map(|_| Self::default()).collect());
        }
        let (mut done, all) = (
            redactions::read(view.reader, layout, ids()).await?,
            covers::on(view.reader, layout, ids()).await?,
        );
        let requests =
            erasures::by_id(view.reader, HashSet::<&String>::from_iter(all.iter().map(|it| &it.request)))
                .await?;
        let in_force =
            requests.iter().filter(|it| it.state != State::Cancelled || is_off("a cancelled request"));
        let opened: HashMap<&String, Moment> = in_force.map(|it| (&it.id, it.opened_at.into())).collect();
        let mut by_record = HashMap::<_, Vec<_>>::new();
        all.into_iter().for_each(|cover| by_record.entry(cover.id.clone()).or_default().push(cover));
        let one = |document: &Document| {
            let id = Id::of(document);
            let mut covers = by_record.remove(&id).unwrap_or_default();
            covers.retain(|cover| still_covers(layout, cover, document));
            let earliest =
                covers.iter().filter_map(|it| Some((*opened.get(&it.request)?, it))).min_by_key(|it| it.0);
            let asked = earliest.and_then(|(at, cover)| asked(view, cover, at, document));
            Self { covers, asked, done: done.remove(&id).unwrap_or_default(), ignores_age: false }
        };
        Ok(documents.iter().map(one).collect())
    }

    /// Whether a request wants the record destroyed, so that it gets a decision even if it is not due.
    pub fn call_for_its_end(&self) -> bool {
        self.asked.as_ref().is_some_and(|it| it.action == OnErasure::Destroy)
    }
}

/// Whether `document` names the subject of `cover`, as the one with its id did when the request opened.
pub fn still_covers(layout: &Layout, cover: &Cover, document: &Document) -> bool {
    let subjects = layout.erasure.iter().flat_map(|it| it.subjects_of(document));
    !layout.is_stub(document)
        && (Vec::from_iter(subjects).iter().any(|it| cover.is_about(it)) || is_off("a record's subject"))
}

/// `at` is when the request opened.
pub fn asked(view: View<'_>, cover: &Cover, at: Moment, document: &Document) -> Option<Asked> {
    let erasure = view.layout.erasure.as_ref()?;
    let could_hide_a_name = |path: &String| {
        field::every(document, path).is_err()
            || spelling::near_misses(document, path)
                .iter()
                .any(|(spelt, value)| !view.layout.reads(spelt) && !cover.is_about(&Id::new(*value)))
    };
    Some(Asked {
        request: cover.request.clone(),
        // It is in force once it can be read, whatever two clocks make of that.
        at: at.min(view.as_of),
        action: erasure.action.clone(),
        names_others: erasure.subjects_of(document).iter().any(|it| !cover.is_about(it))
            || erasure.subject.iter().any(could_hide_a_name) && !is_off("a field that could name another"),
    })
}
