//! What people have said about a record, as it is stored until the record is claimed.

use std::collections::HashMap;

use bson::{Bson, DateTime, doc};
use serde::{Deserialize, Serialize};

use crate::base::names::folded;
use crate::base::{Actor, Id, Moment, is_off};
use crate::record::Layout;
use crate::store::{
    Equality, FORMAT, Query, Read, StoreResult, Transaction, Write, collation_of, find_unless_empty,
    format_up_to, from_row,
};

pub const REVIEWS: &str = "dispono_reviews";
/// The format of a row that asks for a transfer. An older release must refuse it, or it would destroy with no bag.
const WITH_A_TRANSFER: i32 = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// At most one for each role, as are the rejections.
    pub approvals: Vec<Approval>,
    /// One whose date has come stays, since it is what asks again.
    pub rejections: Vec<Rejection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restoration: Option<Restoration>,
    /// Whatever its action is, it must be transferred before it goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<SentToTransfer>,
    /// The record's id as its row spells it. Under a collation, the record may spell it otherwise by now.
    #[serde(skip)]
    pub stored_under: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub role: String,
    pub by: Actor,
    pub at: DateTime,
    /// A digest of what was approved.
    pub basis: String,
    /// The signature line of a signed note, if it was given at the console.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// Why it cannot be trusted, where the config wants signatures.
    #[serde(skip)]
    pub distrust: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejection {
    pub role: String,
    pub by: Actor,
    pub at: DateTime,
    pub reason: String,
    pub until: DateTime,
    /// A release that does not know it takes each kind for a rejection, and so keeps the record as long.
    #[serde(default)]
    pub kind: Keeping,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeping {
    #[default]
    Rejected,
    Extended,
    /// Until the end of time.
    Permanent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentToTransfer {
    pub role: String,
    pub by: Actor,
}

/// A person undid the record's mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restoration {
    pub by: Actor,
    pub at: DateTime,
    pub reason: Option<String>,
}

impl Rejection {
    /// The name of the host's rule that keeps the record, and the start of its reason.
    pub fn in_words(&self) -> (&'static str, String) {
        let (by, until) = (&self.by, Moment::from(self.until));
        match self.kind {
            Keeping::Rejected => ("rejected", format!("Rejected by {by} until {until}")),
            Keeping::Extended => ("extended", format!("Extended by {by} until {until}")),
            Keeping::Permanent => ("made-permanent", format!("Made permanent by {by}")),
        }
    }
}

impl Answers {
    /// Whether that role's approval is on the condition of a transfer.
    pub fn is_a_transfer_by(&self, role: &str) -> bool {
        self.transfer.as_ref().is_some_and(|it| folded(&it.role) == folded(role))
    }

    /// For those of `ids` that have any.
    pub async fn read<'a>(
        reader: &dyn Read,
        layout: &Layout,
        ids: impl IntoIterator<Item = &'a Id>,
    ) -> StoreResult<HashMap<Id, Self>> {
        let (ids, collection) = (Vec::from_iter(ids.into_iter().cloned()), &layout.documents);
        let collation = collation_of(reader, collection).await?;
        let query = || Query::by_id(ids.iter().map(|id| id.key_in(collection))).compared_by(collation);
        let mut stored = HashMap::new();
        for row in find_unless_empty(reader, REVIEWS, query).await? {
            format_up_to(WITH_A_TRANSFER.into(), REVIEWS, &row)?;
            let key = row.get_document("_id")?;
            if key.get_str("collection")? == collection {
                let id = Id::new(key.get("id"));
                stored.insert(id.clone(), Self { stored_under: Some(id), ..from_row(&row)? });
            }
        }
        if stored.is_empty() {
            return Ok(stored);
        }
        let equality = Equality::among(reader, collection, ids.iter().chain(stored.keys()).cloned()).await?;
        let equal = HashMap::<_, _>::from_iter(stored.iter().map(|(id, it)| (equality.common(id), it)));
        let of_record = |id: &Id| {
            stored
                .get(id)
                .or_else(|| {
                    equal.get(equality.common(id)).filter(|_| !is_off("a rejection of an equal id")).copied()
                })
                .cloned()
        };
        Ok(ids.iter().filter_map(|id| Some((id.clone(), of_record(id)?))).collect())
    }

    /// The `_id` of the row that has the answers about the record `id`.
    fn key(&self, layout: &Layout, id: &Id) -> Bson {
        self.stored_under.as_ref().unwrap_or(id).key_in(&layout.documents)
    }
}

pub async fn put(tx: &dyn Transaction, layout: &Layout, all: &[(Id, Answers)]) -> StoreResult<()> {
    let row = |(id, answers): &(Id, Answers)| {
        let format = if answers.transfer.is_some() { WITH_A_TRANSFER } else { FORMAT };
        let mut row = doc! { "_id": answers.key(layout, id), "format": format };
        row.extend(bson::serialize_to_document(answers)?);
        Ok(row)
    };
    tx.write(REVIEWS, Write::Put(all.iter().map(row).collect::<StoreResult<_>>()?)).await
}

pub async fn delete(
    tx: &dyn Transaction,
    layout: &Layout,
    all: impl Iterator<Item = (&Id, &Answers)>,
) -> StoreResult<()> {
    tx.write(REVIEWS, Write::delete(all.map(|(id, answers)| answers.key(layout, id)))).await
}
