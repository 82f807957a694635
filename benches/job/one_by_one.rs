//! The usual hand-written job: a transaction for each record, then each object whose count is zero.
//! It asks no policy, fences nothing and seals nothing.

use bson::{Bson, DateTime, Document, doc};
use futures_util::TryStreamExt;
use mongodb::error::Result;
use mongodb::options::{ReadConcern, WriteConcern};

use crate::data::{rate, site_with_files};
use crate::phases::plain_run;
use crate::support::mongod::wait;
use crate::support::{DUE, STATE, Site};

/// On a fiftieth of the records.
pub fn against_batches(records: usize) -> [f64; 2] {
    let site = site_with_files(records / 50);
    let one_by_one = rate(records / 50, || wait(job(&site)).unwrap());
    assert_eq!(site.db.find("objects", doc! {}), []);
    [plain_run(records), one_by_one]
}

async fn job(site: &Site) -> Result<()> {
    let (documents, objects) = (site.db.rows("documents"), site.db.rows("objects"));
    let mut due = documents.find(doc! { STATE: "closed", DUE: { "$lte": DateTime::now() } }).await?;
    while let Some(document) = due.try_next().await? {
        dispose(site, document.get("_id").unwrap()).await?;
    }
    let mut unneeded = objects.find(doc! { "refs": 0 }).await?;
    while let Some(object) = unneeded.try_next().await? {
        let key = object.get_str("key").unwrap();
        std::fs::remove_file(site.folder.path("content").join(key)).unwrap();
        objects.delete_one(doc! { "_id": object.get("_id"), "refs": 0 }).await?;
        let noted = doc! { "$set": { "objects.$.deletedAt": DateTime::now() } };
        site.db
            .rows("dispositions")
            .update_one(doc! { "_id": object.get("releasedBy"), "objects.key": key }, noted)
            .await?;
    }
    Ok(())
}

async fn dispose(site: &Site, id: &Bson) -> Result<()> {
    let (rows, session) = (|name| site.db.rows(name), &mut site.db.0.client().start_session().await?);
    session
        .start_transaction()
        .read_concern(ReadConcern::snapshot())
        .write_concern(WriteConcern::majority())
        .await?;
    let document = rows("documents").find_one(doc! { "_id": id }).session(&mut *session).await?.unwrap();
    let dossier = doc! { "_id": document.get_document("dossier").unwrap().get("id"), "holds": [] };
    rows("dossiers").find_one(dossier).session(&mut *session).await?.unwrap();
    let mut versions = rows("versions").find(doc! { "documentId": id }).session(&mut *session).await?;
    let versions: Vec<Document> = versions.stream(session).try_collect().await?;
    let objects = Vec::from_iter(versions.iter().map(|version| version.get_document("object").unwrap()));
    for object in &objects {
        let which = doc! { "_id": { "tenant": "acme", "sha256": object.get("sha256") } };
        let release = doc! { "$inc": { "refs": -1 }, "$set": { "releasedBy": id } };
        rows("objects").update_one(which, release).session(&mut *session).await?;
    }
    rows("versions").delete_many(doc! { "documentId": id }).session(&mut *session).await?;
    let stub = doc! { "$set": { STATE: "disposed" }, "$unset": { "current": true, "title": true } };
    rows("documents").update_one(doc! { "_id": id }, stub).session(&mut *session).await?;
    rows("dispositions")
        .insert_one(doc! { "_id": id, "at": DateTime::now(), "objects": objects })
        .session(&mut *session)
        .await?;
    session.commit_transaction().await
}
