//! The rows besides its own document on which a decision rests. They are noted as they are read, so that no
//! relation can be read without being fenced.

use crate::base::Id;
use crate::record::Document;
use crate::record::holds::{self, DossiersById};
use crate::store::StoreResult;
use crate::store::records::documents;
use crate::work::View;

/// For one record, each row by its collection and its id as it is stored.
#[derive(Default)]
pub struct Reads(Vec<(String, Id)>);

impl Reads {
    pub fn rows(&self) -> &[(String, Id)] {
        &self.0
    }
}

/// The dossiers of `documents`, and what was read for each document.
pub async fn dossiers(view: View<'_>, documents: &[Document]) -> StoreResult<(DossiersById, Vec<Reads>)> {
    let dossiers = documents::dossiers(view.reader, view.layout, documents).await?;
    let read_for = |document| {
        let row = dossiers.get(&holds::dossier_id(view.layout, document).ok()??)?;
        Some((view.layout.dossiers.as_ref()?.collection.clone(), Id::of(row)))
    };
    let reads = documents.iter().map(|document| Reads(Vec::from_iter(read_for(document)))).collect();
    Ok((dossiers, reads))
}
