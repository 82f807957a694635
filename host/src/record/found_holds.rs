//! The holds that were found on something, and any doubt about them.

use super::Unreadable;

#[derive(Clone, Debug, Default)]
pub struct Holds {
    pub names: Vec<String>,
    /// Set where a hold could not be ruled out.
    pub doubt: Option<Unreadable>,
}

impl Holds {
    pub fn or_doubt(self, doubt: Option<Unreadable>) -> Self {
        Self { doubt: self.doubt.or(doubt), ..self }
    }

    pub fn add(&mut self, other: &Self) {
        self.names.extend(
            other.names.iter().filter(|name| !self.names.contains(name)).cloned().collect::<Vec<_>>(),
        );
        self.doubt = self.doubt.take().or_else(|| other.doubt.clone());
    }

    pub(super) fn among(all: impl Iterator<Item = Result<Vec<String>, Unreadable>>) -> Self {
        let mut holds = Self::default();
        for found in all {
            match found {
                Ok(names) => holds.names.extend(names),
                Err(cause) => holds.doubt = holds.doubt.or(Some(cause)),
            }
        }
        holds.names.sort();
        holds.names.dedup();
        holds
    }

    pub fn are_ruled_out(&self) -> bool {
        self.names.is_empty() && self.doubt.is_none()
    }
}
