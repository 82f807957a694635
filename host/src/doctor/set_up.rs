//! Indexes, the database's settings, and the places that the config names.

use super::findings::report;
use crate::base::{Remedy, Result, quoted};
use crate::content::{ContentStore, FileWriter};
use crate::copies::{pairing, transfer};
use crate::disposition::set_up;
use crate::ledger::brake;
use crate::ledger::holds::{self, HoldScope};
use crate::log::Event;
use crate::policy::Conditions;
use crate::record::derived::Derived;
use crate::work::{Context, Editor};

pub async fn indexes(context: &Context<'_>, editor: Option<&Editor<'_>>) -> Result<()> {
    let (store, mut created) = (&*context.job.store, Vec::new());
    for (collection, indexes) in set_up::schema_of(context.job).await? {
        let lacking = store.lacks(&collection, &indexes).await?;
        if let Some(editor) = editor {
            editor.job.store.prepare(&collection, &indexes).await?;
            created.extend(
                lacking
                    .into_iter()
                    .map(|index| Event::IndexCreated { collection: collection.clone(), index }),
            );
        } else {
            for index in lacking {
                report(context, "missing_index", None, format!("`{collection}` lacks the index `{index}`"));
            }
        }
    }
    let Some(editor) = editor else { return Ok(()) };
    Ok(editor.log(created).await?)
}

pub async fn database(context: &Context<'_>) -> Result<()> {
    let (job, store) = (context.job, &*context.job.store);
    set_up::findings(job).await?.iter().for_each(|finding| context.tell(finding));
    let with_data = job.layouts.iter().flat_map(|layout| {
        let derived = layout.derived.iter().filter_map(Derived::rows).map(|(collection, _)| collection);
        [&layout.documents]
            .into_iter()
            .chain(layout.versions.iter().map(|it| &it.collection))
            .chain(derived)
            .chain(layout.part_collections())
    });
    for collection in with_data.cloned().chain(job.content.collections().into_iter().map(|(name, _)| name)) {
        if store.describe(&collection).await?.is_some_and(|it| it.keeps_pre_images) {
            report(
                context,
                "pre_images",
                None,
                format!("`{collection}` keeps a pre-image of each row that is destroyed"),
            );
        }
    }
    if brake::is_latched(store).await? {
        report(context, "brake", None, "The brake holds, so nothing is marked or claimed");
    }
    let placements = holds::all(store).await?.into_iter();
    let conditions = placements.filter_map(|it| {
        if let HoldScope::Where(condition) = it.scope { Some((it.name, condition)) } else { None }
    });
    for (hold, cause) in Conditions::load(conditions.collect(), &job.bundle.vocabulary)?.unfit {
        report(
            context,
            "hold_condition",
            None,
            format!("The hold `{hold}` keeps every record: its condition {cause}"),
        );
    }
    Ok(())
}

/// Returns whether the content is where the config says.
pub async fn locations(context: &Context<'_>, archive: Option<&dyn FileWriter>) -> Result<bool> {
    let job = context.job;
    if let Some(archive) = archive
        && let Err(cause) = transfer::require_marker(archive).await
    {
        report(context, "archive", None, format!("A run would stop at a transfer: {cause}"));
    }
    if let Err(cause) = pairing::diagnose(job).await {
        report(context, "unpaired", None, format!("A run would stop: {cause}"));
        return Ok(false);
    }
    for place in job.content.places() {
        replicas(context, &*place.store).await?;
    }
    Ok(true)
}

async fn replicas(context: &Context<'_>, store: &dyn ContentStore) -> Result<()> {
    let location = store.location();
    match store.replicas().await {
        Ok(replicas) if replicas.is_empty() => {}
        Ok(replicas) => report(
            context,
            "replication",
            None,
            format!("`{location}` is replicated to {}", quoted(replicas)),
        ),
        Err(cause) if cause.remedy == Remedy::FixInput => {
            report(
                context,
                "replication",
                None,
                format!("Whether `{location}` is replicated cannot be told: {cause}"),
            );
        }
        Err(cause) => return Err(cause),
    }
    Ok(())
}
