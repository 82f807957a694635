//! What people have said about a record, as it is stored until the record is claimed.

use std::collections::HashMap;

use bson::{DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use crate::log::Actor;
use crate::record::{Id, Layout};
use crate::store::{FORMAT, Query, Read, StoreResult, check_format};

pub const REVIEWS: &str = "dispono_reviews";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// At most one for each role, as are the rejections.
    pub approvals: Vec<Approval>,
    /// One whose date has come stays, since it is what asks again.
    pub rejections: Vec<Rejection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restoration: Option<Restoration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub role: String,
    pub by: Actor,
    pub at: DateTime,
    /// A digest of what was approved.
    pub basis: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejection {
    pub role: String,
    pub by: Actor,
    pub at: DateTime,
    pub reason: String,
    pub until: DateTime,
}

/// A person undid the record's mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restoration {
    pub by: Actor,
    pub at: DateTime,
    pub reason: Option<String>,
}

impl Answers {
    /// For those of `ids` that have any.
    pub async fn read<'a>(
        reader: &dyn Read,
        layout: &Layout,
        ids: impl IntoIterator<Item = &'a Id>,
    ) -> StoreResult<HashMap<Id, Self>> {
        let keys = ids.into_iter().map(|id| id.key_in(&layout.documents));
        let parse = |row: Document| {
            check_format(REVIEWS, &row)?;
            Ok((Id::new(row.get_document("_id")?.get("id")), bson::deserialize_from_document(row)?))
        };
        reader.find(REVIEWS, &Query::by_id(keys)).await?.into_iter().map(parse).collect()
    }

    pub fn row(&self, layout: &Layout, id: &Id) -> StoreResult<Document> {
        let mut row = doc! { "_id": id.key_in(&layout.documents), "format": FORMAT };
        row.extend(bson::serialize_to_document(self)?);
        Ok(row)
    }
}
