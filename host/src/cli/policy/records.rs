//! Exported records with their dossiers, a page at a time.

use std::path::Path;

use crate::cli::output::{self, Output};
use crate::cli::session::Session;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::record::export::{Export, Exported};
use crate::record::holds::{self, DossiersById};
use crate::record::{Id, Layout};

/// Enough to keep every thread busy, in memory that does not grow with the file.
const RECORDS_AT_ONCE: usize = 500;

/// The default one, or that of `collection` in the config.
pub fn layout(session: &Session, collection: Option<&str>, with_archive: bool) -> Result<Layout> {
    let mapped = collection.map(|name| Config::layout_in(&session.config_path, name)).transpose()?;
    let layout = mapped.unwrap_or_else(|| Layout::standard(None, &[]));
    Ok(Layout { has_archive: layout.has_archive || with_archive, ..layout })
}

/// Where there is a config there is a store, which may have holds of its own.
pub fn warn_of_unseen_holds(session: &Session) {
    if session.config_path.exists() {
        let error = Error::input("this command cannot see the holds that `dispono hold place` has placed");
        session.output.problem("warning", &error.hint("`dispono plan` counts them, and approvals too"));
    }
}

pub fn each_page(
    output: &Output,
    layout: &Layout,
    (file, dossiers): (&Path, Option<&Path>),
    mut visit: impl FnMut(Vec<Exported>, &DossiersById) -> Result<()>,
) -> Result<()> {
    if dossiers.is_some() && layout.dossiers.is_none() {
        return Err(Error::input(format!(
            "`{}` has no dossiers, so `--dossiers` would not be read",
            layout.documents
        ))
        .hint("give its mapping `dossiers`, or leave the flag out"));
    }
    let (dossiers, mut export) = (dossiers.map(read_dossiers).transpose()?, Export::open(file)?);
    let mut any_assumed = false;
    while !output.is_closed() {
        let page = std::iter::from_fn(|| export.next_document().transpose());
        let page: Vec<Exported> = page.take(RECORDS_AT_ONCE).collect::<Result<_>>()?;
        if page.is_empty() {
            break;
        }
        let documents = page.iter().flat_map(|exported| &exported.document);
        let assumed: DossiersById = documents.flat_map(|it| holds::none_on_dossier(layout, it)).collect();
        any_assumed |= dossiers.is_none() && !assumed.is_empty();
        visit(page, dossiers.as_ref().unwrap_or(&assumed))?;
    }
    if any_assumed {
        output.finish()?;
        output::note("note: holds on dossiers were not looked at; give their export with `--dossiers`");
    }
    Ok(())
}

fn read_dossiers(path: &Path) -> Result<DossiersById> {
    let (mut export, mut dossiers) = (Export::open(path)?, DossiersById::new());
    while let Some(row) = export.next_row()? {
        dossiers.insert(Id::of(&row), row);
    }
    Ok(dossiers)
}
