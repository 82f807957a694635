//! What a hold is placed on, or released from.

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::session::Session;
use crate::base::table::TableFile;
use crate::base::{Actor, Result};
use crate::governance::hold_targets::{self, BadRow, Kind, Target};
use crate::policy::Clause;
use crate::record::Layout;
use crate::store::Access;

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
#[derive(Serialize, JsonSchema)]
pub struct Change {
    pub hold: String,
    pub actor: Actor,
}

/// The fields that a [`Clause`] can test.
pub async fn fields(session: &Session) -> Result<Vec<String>> {
    let (config, store) = session.open(Access::Read).await?;
    Ok(session
        .bundle(&config, &*store)
        .await?
        .vocabulary
        .fields_for_clauses()
        .into_iter()
        .map(|it| it.name)
        .collect())
}

/// In Cedar. With `covers_the_unknown`, a clause also holds for a record that lacks its field.
pub async fn condition_of(session: &Session, clauses: &[Clause], covers_the_unknown: bool) -> Result<String> {
    let (config, store) = session.open(Access::Read).await?;
    session.bundle(&config, &*store).await?.vocabulary.condition_of(clauses, covers_the_unknown)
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
