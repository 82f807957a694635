//! What a hold is placed on, or released from.

use serde::Serialize;

use crate::base::table::TableFile;
use crate::base::{Actor, Result};
use crate::governance::hold_targets::{self, BadRow, Kind, Target};
use crate::record::Layout;

#[derive(Default)]
pub struct Scope {
    pub records: Vec<String>,
    pub dossiers: Vec<String>,
    pub parents: Vec<String>,
    /// A table of more of those.
    pub file: Option<TableFile>,
    /// In Cedar.
    pub condition: Option<String>,
}

/// A hold that was placed or released, and by whom.
#[derive(Serialize)]
pub struct Change {
    pub hold: String,
    pub actor: Actor,
}

impl Scope {
    pub(super) fn targets(&self, layouts: &[Layout]) -> Result<(Vec<Target>, Vec<BadRow>)> {
        let (mut targets, bad_rows) =
            self.file.as_ref().map(|file| hold_targets::read(file, layouts)).transpose()?.unwrap_or_default();
        for (ids, kind) in
            [(&self.records, Kind::Record), (&self.dossiers, Kind::Dossier), (&self.parents, Kind::Parent)]
        {
            targets.extend(ids.iter().map(|id| Target { line: None, kind, id: id.clone() }));
        }
        Ok((targets, bad_rows))
    }
}
