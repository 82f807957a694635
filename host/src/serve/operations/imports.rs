//! Importing a published schedule into a draft: its file, its columns, and the phrases that were not read.

use std::cell::RefCell;

use encoding_rs::Encoding;
use serde_json::{Value, json};

use super::drafts;
use crate::api::demo::PUBLISHED;
use crate::api::drafts::{self as files, Draft};
use crate::api::schedules::{self, Import, Mapping};
use crate::base::table::TableFile;
use crate::base::{Error, Result};
use crate::serve::call::Call;

/// Of unresolved rows, of phrases and of changes.
const MOST_SHOWN: usize = 100;

pub async fn upload(call: &Call) -> Result<Vec<[String; 2]>> {
    let draft = drafts::open(call).await?;
    match &call.fields.upload {
        _ if call.site.is_a_demo && call.fields.is_set("sample") => {
            draft.keep_sheet("sample.csv", PUBLISHED.as_bytes())?
        }
        Some((name, bytes)) => draft.keep_sheet(name, bytes)?,
        None => return Err(Error::input("choose a file that is not empty")),
    }
    headings(call).await
}

pub async fn headings(call: &Call) -> Result<Vec<[String; 2]>> {
    files::headings(&sheet(call, &drafts::open(call).await?)?)
}

pub async fn preview(call: &Call) -> Result<Value> {
    read(call, true).await
}

pub async fn import(call: &Call) -> Result<Value> {
    read(call, false).await
}

/// The meanings are kept in the draft, for the next edition.
async fn read(call: &Call, is_a_dry_run: bool) -> Result<Value> {
    let (draft, fields) = (drafts::open(call).await?, &call.fields);
    let typed = Vec::from_iter(fields.all("phrase").zip(fields.all("means")).map(<[&str; 2]>::from));
    let earlier = draft.meanings()?;
    if !typed.is_empty() {
        draft.set_meanings(&typed)?;
    }
    let (mut mapping, changes) = (Mapping::default(), RefCell::new(Vec::new()));
    for (heading, column) in fields.all("heading").zip(fields.all("column")) {
        match column {
            "" => {}
            "ignore" => mapping.ignored.push(heading.into()),
            _ => mapping.columns.push((column.into(), heading.into())),
        }
    }
    let wording = Some(draft.wording());
    let request = Import {
        file: sheet(call, &draft)?,
        mapping,
        wording,
        out: draft.schedule(),
        force: true,
        is_a_dry_run,
    };
    let imported = match schedules::import(&request, &|change| changes.borrow_mut().push(json!(change))) {
        Ok(written) => written.imported,
        Err(cause) => {
            draft.set_meanings(&Vec::from_iter(
                earlier.iter().map(|line| line.each_ref().map(String::as_str)),
            ))?;
            // The page of phrases is shown again, so that the one at fault can be corrected.
            let is_in_a_meaning = is_a_dry_run && !typed.is_empty();
            return if is_in_a_meaning {
                Ok(json!({ "meanings": typed, "fault": cause.message, "hint": cause.hint }))
            } else {
                Err(cause)
            };
        }
    };
    imported.warnings.iter().for_each(|warning| call.note(warning));
    let unresolved =
        imported.unresolved.iter().take(MOST_SHOWN).map(|it| json!({ "id": it.id, "reason": it.reason }));
    let changes = changes.into_inner();
    Ok(json!({
        "summary": imported,
        "meanings": draft.meanings()?,
        "phrases": Vec::from_iter(imported.phrases.iter().take(MOST_SHOWN)),
        "unresolved": Vec::from_iter(unresolved),
        "unresolved_rows": imported.unresolved.len(),
        "changes": Vec::from_iter(changes.iter().take(MOST_SHOWN)),
        "changed_rows": changes.len(),
    }))
}

fn sheet(call: &Call, draft: &Draft) -> Result<TableFile> {
    let known = |name: String| {
        Encoding::for_label_no_replacement(name.as_bytes())
            .ok_or_else(|| Error::input("that is no known encoding"))
    };
    Ok(TableFile {
        path: draft.sheet()?,
        sheet: call.fields.text("sheet"),
        encoding: call.fields.text("encoding").map(known).transpose()?,
    })
}
