//! What the families of one job have to do with each other.

use std::collections::BTreeSet;

use crate::base::{Error, Result};
use crate::record::derived::Derived;
use crate::record::{Children, KeyPath, Layout, Parent, Part, is_ordinary};

/// Refuses families that could not be destroyed safely, and tells each what it must read for the others.
pub fn join(layouts: &mut [Layout]) -> Result<()> {
    let all = layouts.to_vec();
    for layout in &all {
        for part in &layout.parts {
            check_part(&all, layout, part).map_err(|error| part.line.point(error))?;
        }
        for parent in layout.parents.iter().filter(|it| !it.is_dossier) {
            check_parent(&all, layout, parent).map_err(|error| parent.line.point(error))?;
        }
    }
    for layout in layouts {
        for other in &all {
            let as_children = |it: &Parent| Children {
                collection: other.documents.clone(),
                state: other.state().cloned(),
                link: it.link.clone(),
            };
            layout.children.extend(
                other.parents.iter().filter(|it| *it.collection() == layout.documents).map(as_children),
            );
            for parent in layout.parents.iter_mut().filter(|it| *it.collection() == other.documents) {
                parent.holds.extend(Vec::from_iter(
                    other.holds.iter().filter(|it| !parent.holds.contains(it)).cloned(),
                ));
            }
        }
        layout.parts.iter_mut().for_each(|part| part.paths = paths_of(&all, &part.collection));
    }
    Ok(())
}

/// A row can be a part in several ways, and is shared if it has an owner in any.
fn paths_of(layouts: &[Layout], collection: &String) -> Vec<String> {
    let mut paths = BTreeSet::new();
    for part in layouts.iter().flat_map(|layout| &layout.parts) {
        paths.extend((part.link.collection == *collection).then(|| part.link.to.clone()));
        if part.collection == *collection {
            let dates = part.date.iter().flat_map(|date| date.paths());
            paths.extend(
                part.holds.iter().chain(dates).chain(part.keys.iter().flat_map(KeyPath::paths)).cloned(),
            );
            paths.extend(part.owner_paths());
        }
    }
    let named = layouts.iter().flat_map(Layout::family_paths).filter(|it| it.of.as_ref() == Some(collection));
    paths.extend(named.map(|it| it.path.clone()));
    paths.into_iter().collect()
}

fn check_part(layouts: &[Layout], layout: &Layout, part: &Part) -> Result<()> {
    let name = &part.collection;
    check_ordinary(name)?;
    let owners = std::iter::successors(Some(part), |it| it.owner.map(|number| &layout.parts[number]));
    if owners
        .map(|it| &it.link.collection)
        .chain(layout.parents.iter().map(Parent::collection))
        .any(|it| it == name)
    {
        return Err(Error::input(format!(
            "`{name}` is both above and below `{}`, which is a cycle",
            part.link.collection
        ))
        .hint(
            "a part cannot own its owner. For replies and the like, give the collection a parent in itself",
        ));
    }
    let is_taken = |other: &Layout| {
        let derived = other
            .derived
            .iter()
            .filter_map(Derived::rows)
            .map(|it| it.0)
            .chain(other.derived.iter().map(|it| &it.name));
        other
            .collections()
            .chain(other.parents.iter().map(Parent::collection))
            .chain(derived)
            .any(|it| it == name)
    };
    if layouts.iter().any(is_taken) {
        return Err(Error::input(format!("`{name}` has two uses"))
            .hint("the rows of a part go with their record, so they cannot also be records, parents or derived copies"));
    }
    Ok(())
}

fn check_parent(layouts: &[Layout], layout: &Layout, parent: &Parent) -> Result<()> {
    let name = parent.collection();
    check_ordinary(name)?;
    let is_deleted_from = |other: &Layout| {
        let rows = other
            .versions
            .iter()
            .map(|it| &it.collection)
            .chain(other.objects.iter().map(|it| &it.collection));
        rows.chain([&other.dispositions])
            .chain(other.derived.iter().filter_map(Derived::rows).map(|it| it.0))
            .any(|it| it == name)
    };
    if layouts.iter().any(is_deleted_from) {
        return Err(Error::input(format!("`{name}` has two uses"))
            .hint("its rows go with other records, so they cannot be parents"));
    }
    // Within one collection, as in a thread, each row can have another for its parent.
    let (mut above, mut open) =
        (BTreeSet::from([name]), Vec::from_iter((*name != layout.documents).then_some(name)));
    while let Some(next) = open.pop() {
        if *next == layout.documents {
            return Err(Error::input(format!("`{name}` is both above and below `{next}`, which is a cycle"))
                .hint("a governed parent outlives its children, so neither could go"));
        }
        let parents = layouts.iter().filter(|it| it.documents == *next).flat_map(|it| &it.parents);
        open.extend(parents.map(Parent::collection).filter(|it| above.insert(it)));
    }
    Ok(())
}

fn check_ordinary(collection: &str) -> Result<()> {
    if is_ordinary(collection) {
        return Ok(());
    }
    Err(Error::input(format!("`{collection}` cannot be in a family"))
        .hint("Dispono's own collections and the system's are out of bounds, and files in GridFS are named with `keys`"))
}
