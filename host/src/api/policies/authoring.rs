//! Starting, building, checking and testing a bundle.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::api::files;
use crate::api::session::Session;
use crate::authoring::case_sheet;
use crate::authoring::templates::{self, Language};
use crate::authoring::test_run::{CaseResult, TestRun};
use crate::authoring::{build, cases, junit, stale};
use crate::base::table::TableFile;
use crate::base::{Error, Result, for_a_shell};
use crate::config::Config;
use crate::policy::Bundle;
use crate::record::Layout;
use crate::schedule::Status;

/// Starts a bundle that works, and returns the paths of its files.
pub fn create(folder: &Path, language: Language) -> Result<Vec<String>> {
    files::fill_new_folder(folder, &templates::files(language))
}

#[derive(Serialize)]
pub struct Built {
    pub written: String,
    pub bytes: usize,
}

/// Turns a guest's project into a component. Without `out`, it goes beside the project, under its name.
pub fn build(project: &Path, out: Option<PathBuf>) -> Result<Built> {
    Built::write(&build::component(project)?, project, out)
}

impl Built {
    pub(crate) fn write(component: &[u8], project: &Path, out: Option<PathBuf>) -> Result<Self> {
        let out = out.map_or_else(|| files::component_beside(project), Ok)?;
        files::replace(&out, component)?;
        Ok(Self { written: out.display().to_string(), bytes: component.len() })
    }
}

#[derive(Serialize)]
pub struct CheckedBundle {
    pub policy_hash: Arc<str>,
    pub rules: usize,
    pub components: usize,
    pub schedules: usize,
    /// The schedules that are never due until they are resolved.
    pub unresolved: Vec<String>,
    pub events: Vec<String>,
    pub cases: usize,
    /// How many things are valid, but probably mistakes. The observer has heard of each.
    pub warnings: usize,
}

pub fn check(session: &Session, folder: &Path) -> Result<CheckedBundle> {
    let bundle = load_to_work_on(session, folder)?;
    let cases =
        cases::read(folder, &bundle.vocabulary, &|path, name| layout_in(session, path, name), &|it| {
            session.observer.warning(it)
        })?
        .len();
    let components = bundle.guests().count();
    let keeps_all = (components == 0 && !bundle.rules().iter().any(|rule| rule.is_permit)).then(|| {
        Error::input("no rule is a `permit`, so no record will ever go")
            .hint("add one for the classes that may")
    });
    let warnings = Vec::from_iter(bundle.warnings().iter().chain(&keeps_all));
    warnings.iter().for_each(|warning| session.observer.warning(warning));
    let schedules = Vec::from_iter(bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows));
    let unresolved = schedules.iter().filter(|schedule| schedule.status == Status::Unresolved);
    Ok(CheckedBundle {
        policy_hash: bundle.hash.clone(),
        rules: bundle.rules().len(),
        components,
        schedules: schedules.len(),
        unresolved: unresolved.map(|schedule| schedule.id.clone()).collect(),
        events: bundle.vocabulary.events.clone(),
        cases,
        warnings: warnings.len(),
    })
}

#[derive(Serialize)]
pub struct Tested {
    pub passed: usize,
    pub failed: usize,
    /// The Cedar rules and components that decided no passing case.
    pub undecisive: Vec<String>,
    pub untried_schedules: Vec<String>,
    pub policy_hash: Arc<str>,
    #[serde(skip)]
    pub cases: Vec<CaseResult>,
    #[serde(skip)]
    pub junit_written: Result<()>,
}

/// Runs the cases in a `sheet`, or else those in the bundle's `tests` folder.
pub fn test(
    session: &Session,
    folder: &Path,
    sheet: Option<&TableFile>,
    junit: Option<&Path>,
) -> Result<Tested> {
    let bundle = load_to_work_on(session, folder)?;
    let cases = match sheet {
        Some(file) => case_sheet::read(file, &bundle.vocabulary)?,
        None => {
            cases::read(folder, &bundle.vocabulary, &|path, name| layout_in(session, path, name), &|it| {
                session.observer.warning(it)
            })?
        }
    };
    let test_run = TestRun::of(&bundle, cases);
    Ok(Tested {
        junit_written: junit.map_or(Ok(()), |path| junit::write(&test_run, path)),
        passed: test_run.results.len() - test_run.failures(),
        failed: test_run.failures(),
        undecisive: test_run.undecisive,
        untried_schedules: test_run.untried_schedules,
        policy_hash: bundle.hash,
        cases: test_run.results,
    })
}

/// Loads the bundle in `folder`, and warns of each component that is older than its source. That changes no
/// exit code, since a checkout sets the times of files as it likes.
pub fn load_to_work_on(session: &Session, folder: &Path) -> Result<Bundle> {
    let bundle = Bundle::load(folder)?;
    for component in bundle.guests().map(|name| folder.join(name)) {
        if let Some(source) = stale::newer_source(&component) {
            let error =
                Error::file(&component, format!("it is older than its source `{}`", source.display()));
            let project = for_a_shell(&component.with_extension(""));
            session.observer.warning(&error.hint(format!("build it again: dispono policy build {project}")));
        }
    }
    Ok(bundle)
}

/// A case at the console may name no file of the server, so there the console's own config maps it.
fn layout_in(session: &Session, path: &Path, collection: &str) -> Result<Layout> {
    Config::layout_in(if session.shared.is_some() { &session.config_path } else { path }, collection)
}
