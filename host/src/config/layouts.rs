//! The layouts of one job, and the checks that keep them out of each other's way.

use std::collections::BTreeMap;

use toml::Spanned;

use super::key_paths::Stores;
use super::mapping::Mapping;
use crate::base::{Error, Result, Source, quoted};
use crate::record::{DISPOSED, DISPOSING, Layout, field, is_ordinary};

/// The layout of each mapped collection or, with no mapping, the `standard` one.
pub fn all(
    source: &Source,
    mappings: BTreeMap<String, Spanned<Mapping>>,
    standard: Layout,
    stores: &Stores,
) -> Result<Vec<Layout>> {
    if mappings.is_empty() {
        return Ok(vec![standard]);
    }
    let mut layouts = Vec::new();
    for (collection, mapping) in mappings {
        let span = mapping.span();
        let layout =
            mapping.into_inner().layout(&collection, standard.clone(), source, stores).and_then(|layout| {
                check_alone(&layout)?;
                layouts.iter().try_for_each(|other| check_pair(&layout, other)).map(|()| layout)
            });
        let named = |error: Error| Error { message: format!("collection `{collection}`: {error}"), ..error };
        let placed = |error: Error| if error.place.is_some() { error } else { source.at(span, error) };
        layouts.push(layout.map_err(|error| placed(named(error)))?);
    }
    Ok(layouts)
}

fn check_alone(layout: &Layout) -> Result<()> {
    let collections = Vec::from_iter(layout.collections());
    for (position, name) in collections.iter().enumerate() {
        if !is_ordinary(name) {
            return Err(Error::input(format!("`{name}` cannot be governed"))
                .hint("Dispono's own collections, the system's and those of GridFS are out of bounds"));
        }
        if collections[..position].contains(name) {
            return Err(used_twice(name));
        }
    }
    let Some(lifecycle) = layout.lifecycle() else { return Ok(()) };
    if lifecycle.candidates.is_empty()
        || lifecycle.candidates.iter().any(|it| it == DISPOSING || it == DISPOSED)
    {
        return Err(Error::input("`candidates` must name a state, and neither `disposing` nor `disposed`"));
    }
    let written = [&lifecycle.state, &lifecycle.disposed_at, &lifecycle.record_version, &lifecycle.stamp];
    let written = Vec::from_iter(written.into_iter().chain(&lifecycle.pointers));
    for (position, path) in written.iter().enumerate() {
        let mut others = written[..position].iter().copied().chain(layout.facts());
        if let Some(other) = others.find(|other| field::overlap(path, other)) {
            return Err(Error::input(format!("Dispono writes to `{path}`, which would change `{other}`"))
                .hint("give each its own field"));
        }
    }
    Ok(())
}

fn check_pair(layout: &Layout, other: &Layout) -> Result<()> {
    let dossiers = |it: &Layout| it.dossiers.as_ref().map(|place| place.collection.clone());
    for name in layout.collections().filter(|name| other.collections().any(|it| it == *name)) {
        let are_dossiers = [layout, other].iter().all(|it| dossiers(it).as_ref() == Some(name));
        // A flat document's disposition record has its collection in its id.
        let are_told_apart = [layout, other].iter().all(|it| it.dispositions == *name)
            && (layout.reuses_ids() || other.reuses_ids());
        if !are_dossiers && !are_told_apart {
            return Err(used_twice(name));
        }
    }
    if layout.events.is_some() && other.events.is_some() {
        return Err(Error::input(format!("it has events, and so has `{}`", other.documents)).hint(
            "`dispono event` serves one collection: add `\"events\"` to `without`, or take `events` out",
        ));
    }
    Ok(())
}

fn used_twice(collection: &str) -> Error {
    Error::input(format!("`{collection}` has two uses"))
        .hint("give the records, their `dossiers`, `dispositions`, `versions` and `objects` each a collection of its own")
}

/// The position of the layout that a table's `of` means. The words say what that collection is to the table.
pub fn named_by_of(layouts: &[Layout], of: Option<&str>, words: &str) -> Result<usize> {
    let only = (of.is_none() && layouts.len() == 1).then_some(0);
    only.or(layouts.iter().position(|it| Some(&*it.documents) == of)).ok_or_else(|| {
        Error::input(format!("`of` must name the collection {words}"))
            .hint(format!("the job governs {}", quoted(layouts.iter().map(|it| &it.documents))))
    })
}
