//! Trying bundles on records, with no effect on them.

use std::path::PathBuf;
use std::sync::Arc;

use super::authoring::load_to_work_on;
use crate::api::bundle;
use crate::api::session::Session;
use crate::authoring::diff::{Comparison, Difference};
use crate::authoring::explain::Explanation;
use crate::authoring::exports::Pages;
use crate::base::table::TableFile;
use crate::base::{Error, Moment, Result};
use crate::config::Config;
use crate::decide::survey;
use crate::log::{Decided, Event, Subject};
use crate::policy::Bundle;
use crate::record::Layout;
use crate::store::Access;

/// Exported documents or a spreadsheet of records, and how to read them.
pub struct RecordFile {
    pub file: TableFile,
    /// An export of their dossiers. Without it, no dossier has a hold.
    pub dossiers: Option<PathBuf>,
    /// Read them as the config maps this collection, and not in the standard layout.
    pub collection: Option<String>,
    /// Decide as with an archive to transfer records to.
    pub with_archive: bool,
}

pub struct Eval {
    pub bundle: PathBuf,
    pub records: RecordFile,
    pub as_of: Option<String>,
    pub explain: bool,
}

pub struct Evaluated {
    pub records: usize,
    pub as_of: Moment,
    pub policy_hash: Arc<str>,
    /// Whether any record has a dossier that was taken to have no hold.
    pub assumed_no_holds: bool,
    pub warnings: Vec<Error>,
    pub needs_a_person: bool,
}

pub fn eval(
    session: &Session,
    request: Eval,
    on_decision: &dyn Fn(&Event, Option<Explanation>),
) -> Result<Evaluated> {
    let bundle = load_to_work_on(session, &request.bundle)?;
    let now = bundle::parse_as_of(request.as_of.as_deref(), &bundle)?.unwrap_or_else(Moment::now);
    let (file, vocabulary) = (&request.records, &bundle.vocabulary);
    let layout = file.layout(session)?;
    let mut pages = file.pages(session, &layout, &bundle)?;
    let (mut records, mut any_error) = (0, false);
    while !session.observer.is_closed()
        && let Some(page) = pages.next_page()?
    {
        let (ids, readings) = page.readings(vocabulary, &layout);
        records += readings.len();
        for ((id, reading), decision) in ids.into_iter().zip(&readings).zip(bundle.decide(&readings, now)) {
            let decided = Decided::new(Subject::new(&layout, id), reading, decision, vocabulary, now);
            let event = Event::Decision(Box::new(decided));
            any_error |= event.needs_a_person();
            on_decision(&event, request.explain.then(|| Explanation::of(&bundle, reading, now)));
        }
    }
    let no_records = (records == 0).then(|| {
        Error::file(&file.file.path, "it has no records, so nothing was decided")
            .hint("check the collection and the query of the export")
    });
    Ok(Evaluated {
        records,
        as_of: now,
        policy_hash: bundle.hash.clone(),
        assumed_no_holds: pages.assumed_no_holds,
        warnings: unseen_holds(session).into_iter().chain(no_records).collect(),
        needs_a_person: any_error || records == 0,
    })
}

pub struct Diff {
    pub old: PathBuf,
    pub new: PathBuf,
    /// Without them, the records of the config's store.
    pub records: Option<RecordFile>,
    pub as_of: Option<String>,
}

pub struct Compared {
    pub records: usize,
    pub as_of: Moment,
    pub old_hash: Arc<str>,
    pub new_hash: Arc<str>,
    /// Whether any record has a dossier that was taken to have no hold.
    pub assumed_no_holds: bool,
    pub warnings: Vec<Error>,
    pub needs_a_person: bool,
}

/// Gives `on_difference` each record whose decision or due date differs between two bundles.
pub async fn diff(
    session: &Session,
    request: Diff,
    on_difference: &mut dyn FnMut(Difference) -> Result<()>,
) -> Result<Compared> {
    let old = Bundle::load(&request.old)?;
    let new = load_to_work_on(session, &request.new)?;
    let now = bundle::parse_as_of(request.as_of.as_deref(), &new)?.unwrap_or_else(Moment::now);
    let (mut records, mut decided, mut differs, mut assumed_no_holds) = (0, 0, false, false);
    let mut report = |page: Comparison| {
        records += page.records;
        decided += page.decided;
        differs |= !page.differences.is_empty();
        session.progress(|| format!("{records} records"));
        page.differences.into_iter().try_for_each(&mut *on_difference)
    };
    if let Some(file) = &request.records {
        let layout = file.layout(session)?;
        let mut pages = file.pages(session, &layout, &new)?;
        while !session.observer.is_closed()
            && let Some(page) = pages.next_page()?
        {
            let (documents, families) = page.documents(&file.file.path)?;
            report(Comparison::of([&old, &new], &layout, &documents, &families, now))?;
        }
        assumed_no_holds = pages.assumed_no_holds;
    } else {
        let (config, store) = session.open(Access::Read).await?;
        for layout in &config.layouts {
            survey::each_page(&*store, layout, &[&old.vocabulary, &new.vocabulary], |page, families| {
                report(Comparison::of([&old, &new], layout, page, families, now))
            })
            .await?;
        }
    }
    let undecided = (decided == 0).then(|| {
        Error::input("no record could be decided, so this comparison shows nothing")
            .hint("look at the records with `dispono policy eval`")
    });
    Ok(Compared {
        records,
        as_of: now,
        old_hash: old.hash,
        new_hash: new.hash,
        assumed_no_holds,
        warnings: unseen_holds(session).into_iter().chain(undecided).collect(),
        needs_a_person: decided == 0 || differs,
    })
}

impl RecordFile {
    fn pages<'a>(&self, session: &Session, layout: &'a Layout, bundle: &Bundle) -> Result<Pages<'a>> {
        Pages::open(layout, &self.file, self.dossiers.as_deref(), &bundle.vocabulary, &|it| {
            session.observer.warning(it)
        })
    }

    fn layout(&self, session: &Session) -> Result<Layout> {
        let layout = match &self.collection {
            Some(name) => Config::layout_in(&session.config_path, name)?,
            None => Layout::standard(None, &[]),
        };
        if !layout.parts.is_empty() || layout.parents.iter().any(|it| !it.is_dossier) {
            let warning = Error::input(
                "a file has no parts or parents, so their holds, dates and attributes are not seen",
            );
            session.observer.warning(
                &warning.hint(
                    "`dispono plan` sees them, also on the embedded store, and a test case can give them",
                ),
            );
        }
        Ok(Layout { has_archive: layout.has_archive || self.with_archive, ..layout })
    }
}

/// Where there is a config there is a store, which may have holds of its own.
fn unseen_holds(session: &Session) -> Option<Error> {
    if session.shared.is_some() {
        return Some(Error::input(
            "this compares the policies alone: a hold that counsel has placed still keeps its records",
        ));
    }
    session.config_path.exists().then(|| {
        Error::input("this command cannot see the holds that `dispono hold place` has placed")
            .hint("`dispono plan` counts them, and approvals too")
    })
}
