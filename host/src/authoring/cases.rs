//! A bundle's test cases, as an author writes them under `tests/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bson::Bson;
use serde::Deserialize;
use toml::{Spanned, Value};
use walkdir::WalkDir;

use super::case::{Case, ExpectedDue, outcome, standard_layouts};
use super::case_record::Record;
use super::case_rows::{self, Rows, bson};
use super::case_sheet;
use crate::base::names::same_name;
use crate::base::table::{TableFile, is_a_table};
use crate::base::{Error, Moment, Result, Source};
use crate::policy::Vocabulary;
use crate::record::Layout;

/// Ten thousand cases fit.
const MAX_FILE_MIB: u64 = 4;
const HINT: &str = "a `[[case]]` has `name`, `as_of`, `record` and `expect`, and may have `rule`, `due`, `roles`, `past_deadline`, `archive`, \
    `erasure_requested` and `redact`. \
    A record has `class`, and may have `created`, `events`, `attrs`, `schedule`, `due`, `action`, `holds`, `state`, \
    `tenant`, `dossier` and `id`. In place of `record`, a case can have a `collection` and a `document`, which the \
    file's `config` maps, with `parents` by their names and `parts` by their collections";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// The time for the cases that give none.
    as_of: Option<Spanned<Value>>,
    /// The config that maps the cases that give a `document`. Its path is relative to this file.
    config: Option<PathBuf>,
    #[serde(default)]
    case: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Spanned<String>,
    as_of: Option<Spanned<Value>>,
    record: Option<Record>,
    collection: Option<String>,
    document: Option<toml::Table>,
    #[serde(default)]
    parents: Rows,
    #[serde(default)]
    parts: Rows,
    expect: Spanned<String>,
    rule: Option<String>,
    due: Option<Spanned<Value>>,
    roles: Option<Vec<String>>,
    #[serde(default)]
    archive: bool,
    past_deadline: Option<bool>,
    #[serde(default)]
    erasure_requested: bool,
    #[serde(default)]
    redact: bool,
}

/// Gives the layout of a collection, from the path of a config and the collection's name.
pub type LayoutIn<'a> = &'a dyn Fn(&Path, &str) -> Result<Layout>;

/// The cases of every `*.toml` file and spreadsheet under the bundle's `tests`, in the order of the files' names.
/// `warn` hears of each spreadsheet that has none.
pub fn read(
    bundle: &Path,
    vocabulary: &Vocabulary,
    layout_in: LayoutIn,
    warn: &dyn Fn(&Error),
) -> Result<Vec<Case>> {
    let entries = WalkDir::new(bundle).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        !crate::policy::is_litter(&name) && (entry.depth() > 1 || name == "tests")
    };
    let mut cases = Vec::new();
    for entry in entries.filter_entry(is_wanted) {
        let entry = entry.map_err(Error::input)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".toml") {
            cases.extend(parse(entry.path(), vocabulary, layout_in)?);
        } else if is_a_table(entry.path()) && !name.starts_with("~$") {
            let file = TableFile::at(entry.path());
            // Other tables may lie there, such as records for `policy eval`.
            match case_sheet::check_it_has_cases(&file) {
                Ok(()) => cases.extend(case_sheet::read(&file, vocabulary)?),
                Err(cause) => {
                    warn(&Error { message: format!("no cases were read from it: {cause}"), ..cause })
                }
            }
        } else if name.contains(".toml") {
            return Err(Error::file(entry.path(), "these cases would not be read")
                .hint("rename the file to end in `.toml`"));
        }
    }
    Ok(cases)
}

fn parse(path: &Path, vocabulary: &Vocabulary, layout_in: LayoutIn) -> Result<Vec<Case>> {
    let source = &Source::read(path, MAX_FILE_MIB)?;
    let file: File = source.toml(HINT)?;
    let standard = standard_layouts();
    let mut mapped = BTreeMap::<String, Rc<Layout>>::new();
    let moment = |value: &Spanned<Value>| {
        Moment::read(&bson(value.get_ref().clone()), &vocabulary.zone).map_err(|cause| {
            source
                .at(value.span(), Error::input(format!("the date {cause}")).hint("write it like 2031-01-01"))
        })
    };
    let (mut line, mut counted) = (1, 0);
    let one = |written: Written| {
        let Some(as_of) = written.as_of.as_ref().or(file.as_of.as_ref()) else {
            let error = Error::input("the case has no `as_of`");
            return Err(source
                .at(written.name.span(), error.hint("say on which day it is decided: as_of = 2031-01-01")));
        };
        let expect =
            outcome(written.expect.get_ref()).map_err(|error| source.at(written.expect.span(), error))?;
        let due = written.due.as_ref().map(|due| match bson(due.get_ref().clone()) {
            Bson::String(word) if same_name(&word, "none") || same_name(&word, "never") => {
                Ok(ExpectedDue::None)
            }
            Bson::String(time) if time.contains(':') => moment(due).map(ExpectedDue::At),
            _ => moment(due).map(ExpectedDue::On),
        });
        let ((document, lent), layout) = match (
            written.record,
            written.collection.zip(written.document),
            &file.config,
        ) {
            (Some(record), None, _) => {
                (record.document(source, vocabulary)?, standard[usize::from(written.archive)].clone())
            }
            (None, Some((collection, fields)), Some(config)) => {
                if !mapped.contains_key(&collection) {
                    let layout = layout_in(&path.with_file_name(config), &collection)?;
                    mapped.insert(collection.clone(), Rc::new(layout));
                }
                (
                    (case_rows::row("test".into(), fields, &vocabulary.zone), BTreeMap::new()),
                    mapped[&collection].clone(),
                )
            }
            _ => {
                let error =
                    Error::input("the case needs a `record`, or else a `collection` and a `document`");
                let hint = "for a `document`, start the file with the config that maps it: config = \"../dispono.toml\"";
                return Err(source.at(written.name.span(), error.hint(hint)));
            }
        };
        let mut family = case_rows::family(
            source,
            (&layout, &document),
            written.parents,
            written.parts,
            &vocabulary.zone,
        )?;
        lent.into_iter().for_each(|(name, row)| family.set_parent(&name, vec![row]));
        let start = written.name.span().start.max(counted);
        line += crate::base::line_breaks(&source.text[std::mem::replace(&mut counted, start)..start]);
        Ok(Case {
            file: source.name.clone(),
            line,
            name: written.name.into_inner(),
            as_of: moment(as_of)?,
            document,
            family,
            layout,
            expect,
            rule: written.rule,
            due: due.transpose()?,
            roles: written.roles,
            past_deadline: written.past_deadline,
            is_requested: written.erasure_requested,
            is_a_redaction: written.redact,
        })
    };
    file.case.into_iter().map(one).collect()
}
