//! Parts that no run will ever reach, and the files of all parts.

use super::findings::{each_page_of, report};
use super::versions::missing_files;
use crate::base::{Id, Result};
use crate::log::Event;
use crate::record::{Document, Layout, Part};
use crate::store::Query;
use crate::store::records::references::Lookup;
use crate::work::Context;

pub async fn check(context: &Context<'_>, layout: &Layout, checks_content: bool) -> Result<()> {
    for part @ Part { collection, link, .. } in &layout.parts {
        let (mut unowned, mut example) = (0, None);
        each_page_of(context, collection, Query::all().reading(&part.paths), async |mut rows| {
            rows.retain(|row| part.admits(row));
            let with_ids = rows.iter().map(|row| (row, Id::of(row))).filter(|_| checks_content);
            for (key, row) in missing_files(context, &part.keys, with_ids).await? {
                let reason = format!("`{key}`, of the row `{row}` of `{collection}`, is missing, or is no plain file under that key");
                report(context, "missing_content", None, reason);
            }
            for other in context.job.layouts.iter().flat_map(|it| &it.parts).filter(|it| it.collection == *collection) {
                drop_the_owned(context, other, &mut rows).await?;
            }
            unowned += rows.len();
            example = example.take().or(rows.first().map(Id::of));
            Ok(())
        })
        .await?;
        if let Some(example) = example {
            let message = format!(
                "rows of `{collection}`, such as `{example}`, whose `{}` names no row of `{}`: {unowned}",
                link.field, link.collection
            );
            let hint = "no run touches them. They may have outlived their owner, name it in another form, or belong to something else";
            context.tell(&Event::warning("unknown_owner", message, hint));
        }
    }
    Ok(())
}

/// Takes those out of `rows` that have an owner as `part` says.
async fn drop_the_owned(context: &Context<'_>, part: &Part, rows: &mut Vec<Document>) -> Result<()> {
    let (link, layout) =
        (&part.link, context.job.layouts.iter().find(|it| it.documents == part.link.collection));
    let also_read = Vec::from_iter(layout.and_then(Layout::state));
    let lookup =
        Lookup { collection: &link.collection, path: &link.to, also_read, compared_as_in: &link.collection };
    let living = async |rows: Vec<Document>| {
        Ok(rows.into_iter().filter(|row| !layout.is_some_and(|it| it.is_stub(row))).collect())
    };
    let owners = lookup
        .in_use(&*context.job.store, rows.iter().flat_map(|row| link.targets_of(row)).collect(), living)
        .await?;
    rows.retain(|row| {
        !part.admits(row) || !link.targets_of(row).iter().any(|target| owners.contains(target))
    });
    Ok(())
}
