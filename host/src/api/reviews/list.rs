//! The records that await approval, or all that will go. Nothing is written to the store.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::api::files;
use crate::api::session::Session;
use crate::base::names::nearly_same;
use crate::base::table::{MAX_FILE_MIB, is_a_workbook};
use crate::base::{Error, Result, for_a_shell};
use crate::evidence::report::destruction_list::{DestructionList, Entry, Heading};
use crate::evidence::report::series::Outline;
use crate::governance::check_code::list_number;
use crate::governance::queue::{self, Listing, Scope, Waiting};
use crate::governance::queue_filter::Filter;
use crate::governance::review_list::Writer;
use crate::record::field;
use crate::store::Access;
use crate::work::Context;

/// An empty filter lets every record through.
pub struct List {
    pub roles: Vec<String>,
    pub classes: Vec<String>,
    pub schedules: Vec<String>,
    /// The paths of further fields to read from each document.
    pub fields: Vec<String>,
    /// The records go to this file, and not to the callback.
    pub csv: Option<Csv>,
    /// Where to write the page of a destruction list. The list then has all that will go.
    pub page: Option<PathBuf>,
}

pub struct Csv {
    pub path: PathBuf,
    pub separator: u8,
    /// Replace the file if it exists.
    pub force: bool,
}

pub struct Queue {
    pub listed: u64,
    /// Those of `listed` that need no further approval.
    pub going: u64,
    /// By which the log names the list.
    pub number: String,
    /// Only for a destruction list.
    pub series: Vec<Outline>,
    /// By the filters.
    pub left_out: u64,
    /// Each role that is needed and that nobody has, with the config's role of nearly that name, if any.
    pub vacant_roles: Vec<(String, Option<String>)>,
    /// Whether the file was saved, with a warning if it is too large to be read back.
    pub saved: Result<Option<Error>>,
}

pub async fn list(session: &Session, request: List, on_waiting: &dyn Fn(&Waiting)) -> Result<Queue> {
    let List { roles, classes, schedules, fields, csv, page } = request;
    if let Some(path) = fields.iter().find(|path| !field::is_path(path)) {
        return Err(Error::input(format!("`{path}` is not the path of a field"))
            .hint("write it like `metadata.amount`"));
    }
    page.as_deref().map_or(Ok(()), files::require_a_page)?;
    let job = session.open_job(Access::Read).await?;
    let (paper, going) = (RefCell::new(page.as_ref().map(|_| DestructionList::default())), Cell::new(0));
    let file = RefCell::new(csv.as_ref().map(|csv| csv.create(&fields)).transpose()?);
    let (zone, listed) = (&job.bundle.vocabulary.zone, Cell::new(0));
    let (needed, unfilled) = (RefCell::new(BTreeSet::new()), RefCell::new(BTreeSet::from_iter(&fields)));
    let visit = |page: Vec<Waiting>| {
        listed.update(|count| count + page.len() as u64);
        session.progress(|| format!("{} records", listed.get()));
        for waiting in &page {
            going.update(|count| count + u64::from(waiting.decision.is_dispose()));
            paper
                .borrow_mut()
                .iter_mut()
                .try_for_each(|paper| paper.add(entry(waiting), &job.bundle.vocabulary))?;
            needed.borrow_mut().extend(waiting.decision.roles.iter().cloned());
            let filled = fields.iter().zip(&waiting.fields).filter(|(_, value)| !value.is_empty());
            filled.for_each(|(path, _)| _ = unfilled.borrow_mut().remove(path));
            match &mut *file.borrow_mut() {
                Some(file) => file.add(waiting, zone).map_err(Error::unfinished)?,
                None => on_waiting(waiting),
            }
        }
        Ok(())
    };
    let [roles, classes, schedules] = [roles, classes, schedules].map(BTreeSet::from_iter);
    let (context, filter) = (Context::start(&job, &|_, _| {}).await?, Filter { roles, classes, schedules });
    let listed_at = context.store_time();
    let scope = if page.is_some() { Scope::AllThatWillGo } else { Scope::AwaitingApproval };
    let (left_out, warnings) =
        queue::list(&context, Listing { scope, listed_at, filter: &filter, fields: &fields }, &visit).await?;
    let (number, mut series) = (list_number(listed_at), Vec::new());
    if let Some((path, paper)) = page.zip(paper.into_inner()) {
        let name = csv.as_ref().and_then(|csv| csv.path.file_name()).unwrap_or_default();
        let heading = Heading {
            letterhead: session.config()?.letterhead,
            number: number.clone(),
            database: job.store_name.clone(),
            made_at: listed_at,
            made_by: job.actor.clone(),
            valid_until: listed_at.plus(job.review.valid_for),
            filters: [&filter.roles, &filter.classes, &filter.schedules]
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            left_out,
            sheet_in_a_shell: for_a_shell(name.as_ref()),
        };
        let page;
        (page, series) = paper.page(heading)?;
        files::replace(&path, page.as_bytes())?;
    }

    let empty = unfilled.into_inner().into_iter().filter(|_| listed.get() > 0).map(|path| {
        Error::input(format!("no listed record has the field `{path}`")).hint("check how `--field` spells it")
    });
    warnings.into_iter().chain(empty).for_each(|warning| session.observer.warning(&warning));
    let review = &job.review;
    let vacant = needed.into_inner().into_iter().filter(|role| !review.has_holders(role)).map(|role| {
        let alike = review.roles.keys().find(|own| nearly_same(own, &role) && review.has_holders(own));
        (role, alike.cloned())
    });
    let saved = csv.zip(file.into_inner()).map_or(Ok(None), |(csv, file)| csv.save(file));
    Ok(Queue {
        listed: listed.get(),
        going: going.get(),
        number,
        series,
        left_out,

        vacant_roles: vacant.collect(),
        saved,
    })
}

fn entry(waiting: &Waiting) -> Entry<'_> {
    let Waiting { subject, registration_number, class, schedules, decision, created, method, .. } = waiting;
    Entry {
        subject,
        number: registration_number.as_deref(),
        class,
        schedules,
        created: *created,
        method,
        decision,
    }
}

impl Csv {
    fn create(&self, fields: &[String]) -> Result<Writer<NamedTempFile>> {
        let path = &self.path;
        if is_a_workbook(path) {
            return Err(Error::file(path, "the list is written as CSV").hint("end its name in `.csv`"));
        }
        if !self.force && path.exists() {
            return Err(Error::file(path, "it exists, and may hold someone's decisions")
                .hint("replace it with `--force`"));
        }
        Writer::new(files::draft(path)?, self.separator, fields).map_err(|cause| Error::file(path, cause))
    }

    fn save(&self, file: Writer<NamedTempFile>) -> Result<Option<Error>> {
        let written = file.finish().and_then(|file| file.persist(&self.path)?.metadata());
        let bytes = written.map_err(|cause| Error::file(&self.path, cause))?.len();
        Ok((bytes > MAX_FILE_MIB << 20).then(|| {
            Error::file(&self.path, format!("at more than {MAX_FILE_MIB} MiB, it cannot be read back"))
                .hint("split it, or list fewer records with a filter")
        }))
    }
}
