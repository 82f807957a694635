//! Snapshot reads and majority writes, whatever the URL asks for.

use std::collections::BTreeSet;

use async_trait::async_trait;
use bson::raw::{CStr, cstr};
use bson::{Bson, Document, RawArrayBuf, doc, rawdoc};
use mongodb::ClientSession;
use mongodb::error::{ErrorKind, UNKNOWN_TRANSACTION_COMMIT_RESULT};
use mongodb::options::{ReadConcern, WriteConcern};
use tokio::sync::Mutex;

use super::client::{Mongo, collect, find};
use super::error::{code, code_of, from_code};
use super::translate::{self, MAX_COMMAND_BYTES};
use crate::base::{quoted, value};
use crate::record::is_own;
use crate::store::query::check_count;
use crate::store::server::Catalog;
use crate::store::{Change, Query, Read, Retry, StoreError, StoreResult, Transaction, Write};

const SCRATCH_FIELD: &str = "_dispono_fence";
/// The server's `maxWriteBatchSize`.
const MAX_STATEMENTS: usize = 100_000;
/// A commit that no majority acknowledges would otherwise wait for ever.
const COMMIT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

pub struct MongoTransaction {
    store: Mongo,
    session: Mutex<ClientSession>,
}

/// A write command's name, and the field that holds its statements.
struct Verb(&'static CStr, &'static CStr);

const INSERT: Verb = Verb(cstr!("insert"), cstr!("documents"));
const UPDATE: Verb = Verb(cstr!("update"), cstr!("updates"));
const DELETE: Verb = Verb(cstr!("delete"), cstr!("deletes"));

/// How many rows the statements matched, or the first one that the server refused.
type Reply = Result<usize, Refusal>;

struct Refusal {
    code: i32,
    message: String,
}

impl MongoTransaction {
    pub async fn begin(store: Mongo) -> StoreResult<Self> {
        let mut session = store.session().await?;
        let mut majority = WriteConcern::majority();
        majority.w_timeout = Some(COMMIT_TIMEOUT);
        session.start_transaction().read_concern(ReadConcern::snapshot()).write_concern(majority).await?;
        Ok(Self { store, session: Mutex::new(session) })
    }

    /// Raw commands, because before 8.0 the driver cannot send many updates at once.
    async fn send(
        &self,
        Verb(name, list): Verb,
        collection: &str,
        statements: Vec<Document>,
        bypass_validator: bool,
    ) -> StoreResult<Reply> {
        let mut matched = 0;
        for statements in commands(&statements)? {
            let mut command = rawdoc! { name: collection, list: statements };
            if bypass_validator {
                command.append(cstr!("bypassDocumentValidation"), true);
            }
            let mut session = self.session.lock().await;
            let reply = match self.store.database.run_raw_command(command).session(&mut *session).await {
                Err(cause) if code_of(&cause) == Some(code::WRITE_CONFLICT) && !is_own(collection) => {
                    return Err(StoreError::Busy(collection.to_owned()));
                }
                reply => reply?,
            };
            let refusals = reply.get_array("writeErrors").ok();
            if let Some(first) = refusals.and_then(|all| all.first()?.as_document()) {
                let message = first.get_str("errmsg").unwrap_or_default().to_owned();
                return Ok(Err(Refusal { code: first.get_i32("code")?, message }));
            }
            matched += reply.get("n").and_then(value::whole).unwrap_or(0) as usize;
        }
        Ok(Ok(matched))
    }

    /// An update that changes nothing takes no lock, so this sets a field and takes it off again.
    async fn fence(&self, collection: &str, ids: &[Bson]) -> StoreResult<Reply> {
        let set = Change { set: doc! { SCRATCH_FIELD: true }, ..Change::default() };
        let unset = Change { unset: vec![SCRATCH_FIELD.into()], ..Change::default() };
        let statements = [set, unset].map(|change| translate::update_many(ids, &change));
        // Bypassing takes a privilege, so it is asked for only where a validator makes it necessary.
        let strict = self.store.strict.lock().await.contains(collection);
        match self.send(UPDATE, collection, statements.into(), strict).await {
            Ok(Err(Refusal { code: code::DOCUMENT_VALIDATION_FAILURE, .. })) if !strict => {
                self.store.strict.lock().await.insert(collection.to_owned());
                Err(StoreError::Conflict("a validator refused a fence".into()))
            }
            Err(StoreError::Unsuitable(_)) if strict => Err(StoreError::Unsuitable(format!(
                "the validator of `{collection}` refuses the field `{SCRATCH_FIELD}`, with which holds \
                 are fenced: allow that field, or grant `bypassDocumentValidation` on the collection"
            ))),
            other => Ok(other?.map(|by_both| by_both / 2)),
        }
    }
}

/// The statements in as few commands as hold them.
fn commands(statements: &[Document]) -> StoreResult<Vec<RawArrayBuf>> {
    let mut commands: Vec<RawArrayBuf> = Vec::new();
    for (number, statement) in statements.iter().enumerate() {
        let raw = translate::encoded(statement)?;
        let fits = |last: &RawArrayBuf| last.as_bytes().len() + raw.as_bytes().len() <= MAX_COMMAND_BYTES;
        match commands.last_mut() {
            Some(last) if fits(last) && number % MAX_STATEMENTS != 0 => last.push(raw),
            _ => commands.push(RawArrayBuf::from_iter([raw])),
        }
    }
    Ok(commands)
}

#[async_trait]
impl Read for MongoTransaction {
    async fn find(&self, collection: &str, query: &Query) -> StoreResult<Vec<Document>> {
        if query.matches_nothing() {
            return Ok(Vec::new());
        }
        let mut session = self.session.lock().await;
        let mut cursor = find(&self.store.rows(collection), query)?.session(&mut *session).await?;
        collect(cursor.stream(&mut session)).await
    }

    fn catalog(&self) -> Option<&dyn Catalog> {
        Some(&self.store)
    }
}

#[async_trait]
impl Transaction for MongoTransaction {
    async fn write(&self, collection: &str, write: Write) -> StoreResult<()> {
        let send = |verb, statements| self.send(verb, collection, statements, false);
        let replace = |rows: Vec<Document>, upsert| {
            send(UPDATE, rows.into_iter().map(|row| translate::replace_one(row, upsert)).collect())
        };
        let fields = match &write {
            Write::Update(groups) => {
                BTreeSet::from_iter(groups.iter().flat_map(|(_, it)| it.set.keys().cloned()))
            }
            _ => BTreeSet::new(),
        };
        let meant = write.meant();
        let reply = match write {
            _ if *meant.end() == 0 => Ok(0),
            Write::Insert(rows) => send(INSERT, rows).await?,
            Write::Put(rows) => replace(rows, true).await?,
            Write::Replace(rows) => replace(rows, false).await?,
            Write::Update(groups) => {
                let groups = groups.iter().filter(|(ids, _)| !ids.is_empty());
                send(UPDATE, groups.map(|(ids, it)| translate::update_many(ids, it)).collect()).await?
            }
            Write::Delete(ids) | Write::DeleteIfThere(ids) => {
                send(DELETE, vec![translate::delete_many(ids)]).await?
            }
            Write::Fence(ids) => self.fence(collection, &ids).await?,
        };
        match reply.map_err(|Refusal { code, message }| from_code(code, &message)) {
            Ok(matched) => check_count(collection, meant, matched),
            Err(StoreError::Refused(cause)) if !fields.is_empty() => {
                Err(StoreError::Refused(format!("in `{collection}`, {cause}, which sets {}", quoted(fields))))
            }
            Err(StoreError::Refused(cause)) => {
                Err(StoreError::Refused(format!("in `{collection}`, {cause}")))
            }
            Err(other) => Err(other),
        }
    }

    async fn commit(self: Box<Self>) -> StoreResult<()> {
        let mut session = self.session.into_inner();
        let mut retry = Retry::start();
        loop {
            match session.commit_transaction().await {
                // It may have committed. Committing again is harmless, and the only way to find out.
                Err(cause) if cause.contains_label(UNKNOWN_TRANSACTION_COMMIT_RESULT) => {
                    let unknown = StoreError::Unavailable("MongoDB did not confirm a commit".into());
                    if matches!(*cause.kind, ErrorKind::ServerSelection { .. }) {
                        return Err(unknown);
                    }
                    retry.pause(unknown).await?;
                }
                result => return Ok(result?),
            }
        }
    }

    async fn abort(self: Box<Self>) {
        // If this fails, the server drops the transaction when its time is up.
        self.session.into_inner().abort_transaction().await.ok();
    }
}
