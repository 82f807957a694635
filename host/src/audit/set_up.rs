//! Indexes, the database's settings, and the places that the config names.

use super::report;
use crate::disposition::pass::Pass;
use crate::disposition::register::Scope;
use crate::disposition::{Mode, brake, journal, pairing, schema, transfer};
use crate::error::{Remedy, Result, quoted};
use crate::governance::holds;
use crate::log::Event;
use crate::policy::Conditions;
use crate::record::derived::Derived;

pub async fn indexes(pass: &Pass<'_>, mode: Mode) -> Result<()> {
    let (store, mut created) = (&*pass.job.store, Vec::new());
    for (collection, indexes) in schema::of_job(pass.job).await? {
        let lacking = store.lacks(&collection, &indexes).await?;
        if mode == Mode::Write {
            store.prepare(&collection, &indexes).await?;
            created.extend(
                lacking
                    .into_iter()
                    .map(|index| Event::IndexCreated { collection: collection.clone(), index }),
            );
        } else {
            for index in lacking {
                report(pass, "missing_index", None, format!("`{collection}` lacks the index `{index}`"));
            }
        }
    }
    Ok(journal::log_together(pass, created).await?)
}

pub async fn database(pass: &Pass<'_>) -> Result<()> {
    let (job, store) = (pass.job, &*pass.job.store);
    job.set_up_findings().await?.iter().for_each(|finding| pass.tell(finding));
    let with_data = job.layouts.iter().flat_map(|layout| {
        let derived = layout.derived.iter().filter_map(Derived::rows).map(|(collection, _)| collection);
        [&layout.documents].into_iter().chain(layout.versions.iter().map(|it| &it.collection)).chain(derived)
    });
    for collection in with_data.cloned().chain(job.content.collections().into_iter().map(|(name, _)| name)) {
        if store.describe(&collection).await?.is_some_and(|it| it.keeps_pre_images) {
            report(
                pass,
                "pre_images",
                None,
                format!("`{collection}` keeps a pre-image of each row that is destroyed"),
            );
        }
    }
    if brake::is_latched(store).await? {
        report(pass, "brake", None, "The brake holds, so nothing is marked or claimed");
    }
    let placements = holds::all(store).await?.into_iter();
    let conditions = placements.filter_map(|it| {
        if let Scope::Where(condition) = it.scope { Some((it.name, condition)) } else { None }
    });
    for (hold, cause) in Conditions::load(conditions.collect(), &job.bundle.vocabulary)?.unfit {
        report(
            pass,
            "hold_condition",
            None,
            format!("The hold `{hold}` keeps every record: its condition {cause}"),
        );
    }
    Ok(())
}

/// Returns whether the content is where the config says.
pub async fn locations(pass: &Pass<'_>) -> Result<bool> {
    let job = pass.job;
    if let Some(archive) = &job.archive
        && let Err(cause) = transfer::require_marker(&**archive).await
    {
        report(pass, "archive", None, format!("A run would stop at a transfer: {cause}"));
    }
    if let Err(cause) = pairing::diagnose(job).await {
        report(pass, "unpaired", None, format!("A run would stop: {cause}"));
        return Ok(false);
    }
    let location = job.content.location();
    match job.content.replicas().await {
        Ok(replicas) if replicas.is_empty() => {}
        Ok(replicas) => {
            report(pass, "replication", None, format!("`{location}` is replicated to {}", quoted(replicas)))
        }
        Err(cause) if cause.remedy == Remedy::FixInput => {
            report(
                pass,
                "replication",
                None,
                format!("Whether `{location}` is replicated cannot be told: {cause}"),
            );
        }
        Err(cause) => return Err(cause),
    }
    Ok(true)
}
