//! One state of the bytes under a key.

use sha2::{Digest, Sha256};

#[derive(Clone, Debug, serde::Serialize)]
pub struct Revision {
    /// The store's name for it. Empty where a key has only one.
    pub id: String,
    /// Differs once the bytes do.
    pub stamp: String,
}

impl Revision {
    /// Tells it from every other revision of any key. Disposition records store it.
    pub fn digest(&self, key: &str) -> String {
        hex::encode(&Sha256::digest(serde_json::json!([key, self]).to_string())[..16])
    }
}
