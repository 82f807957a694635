//! Which records a hold covers today, and for which it came too late.

use std::collections::{HashMap, HashSet};

use bson::{Bson, Document, doc};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::restore;
use crate::disposition::batch::{self, Batch, Settled};
use crate::disposition::pass::Pass;
use crate::disposition::record::{self, Disposition, Stage};
use crate::disposition::register::{InForce, Scope};
use crate::disposition::restore::undo_mark;
use crate::disposition::{Mode, case};
use crate::error::Result;
use crate::log::Subject;
use crate::policy::{Condition, Reading};
use crate::record::{DISPOSED, Facts, Id, Layout, Moment, field};
use crate::store::{Query, Rows, StoreResult};

/// Without an index each query reads the whole collection, so each names as many as safely fit.
const DOSSIERS_AT_ONCE: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cover {
    Held,
    /// Kept, because a condition cannot be evaluated on it, or matches but for a spelling.
    InDoubt,
    /// Claimed or disposed of.
    TooLate,
    /// Disposed of, and its stub lacks the facts that a condition reads.
    Unknown,
}

#[derive(Serialize)]
pub struct Member {
    #[serde(flatten)]
    pub subject: Subject,
    pub cover: Cover,
    pub disposed_at: Option<Moment>,
    /// The hold names it, and not just its dossier or its kind.
    #[serde(skip)]
    pub is_named: bool,
    /// The `_id` of its disposition record, while it is marked.
    #[serde(skip)]
    mark: Option<Bson>,
}

struct Survey<'a> {
    pass: &'a Pass<'a>,
    name: &'a str,
    scopes: &'a [Scope],
    whole: InForce,
    /// Without the conditions that no stub can answer.
    for_stubs: InForce,
}

/// Gives `visit` the records that `scopes` cover. Unless it previews, it restores the marked ones.
pub async fn survey(
    pass: &Pass<'_>,
    name: &str,
    scopes: &[Scope],
    mode: Mode,
    visit: &dyn Fn(Member),
) -> Result<()> {
    let vocabulary = &pass.job.bundle.vocabulary;
    let in_force = |keeps: &dyn Fn(&&Scope) -> bool| {
        pass.register
            .among(scopes.iter().filter(keeps).map(|scope| (name.to_owned(), scope.clone())), vocabulary)
    };
    let stubs_answer =
        |scope: &&Scope| !matches!(scope, Scope::Where(condition) if !stubs_can_answer(pass, condition));
    let survey =
        Survey { pass, name, scopes, whole: in_force(&|_| true)?, for_stubs: in_force(&stubs_answer)? };
    for layout in &pass.job.layouts {
        let look = async |ids: &[Bson]| survey.members(layout, ids).await;
        let one_batch = async |mut batch: Batch| {
            let mut marks = Vec::new();
            while let Some(settled) = batch.next(pass, &look).await? {
                let members = match settled {
                    Settled::Done(members) => members,
                    Settled::Failed(id, _) => vec![survey.member(layout, Id::new(id), Cover::InDoubt)],
                };
                marks.extend(members.iter().filter_map(|member| member.mark.clone()));
                members.into_iter().for_each(visit);
            }
            if mode == Mode::Write { restore::the_kept(pass, layout, marks).await } else { Ok(()) }
        };
        batch::for_each(pass, survey.candidates(layout).await?, one_batch).await?;
    }
    Ok(())
}

fn stubs_can_answer(pass: &Pass, condition: &Condition) -> bool {
    let vocabulary = &pass.job.bundle.vocabulary;
    let computed = ["due", "schedule", "action"].into_iter().filter(|_| vocabulary.schedules.is_some());
    let private = vocabulary.private_events.first().map(|_| "due");
    let events = vocabulary.events.iter().map(String::as_str).filter(|name| vocabulary.is_private(name));
    let mut lost = ["attrs", "state", "created"].into_iter().chain(computed).chain(private).chain(events);
    Condition::check(&condition.text, vocabulary)
        .is_ok_and(|checked| !lost.any(|fact| checked.reads.contains(fact)))
}

impl Survey<'_> {
    async fn candidates<'s>(&'s self, layout: &'s Layout) -> StoreResult<Rows<'s>> {
        let store = &self.pass.job.store;
        let (mut named, mut dossiers) = (HashSet::new(), HashSet::new());
        for scope in self.scopes {
            match scope {
                Scope::Record { collection, id } if *collection == layout.documents => {
                    named.insert(Id::new(id))
                }
                Scope::Dossier { id, .. } => dossiers.insert(Id::new(id)),
                _ => false,
            };
        }
        let dossiers = Vec::from_iter(dossiers);
        let of_dossiers =
            |ids: &[Id]| Some(Query::by(&layout.dossiers.as_ref()?.reference, ids.to_vec()).ids_only());
        let queries: Vec<Query> = dossiers.chunks(DOSSIERS_AT_ONCE).filter_map(of_dossiers).collect();
        let records: Vec<_> = named.iter().map(|id| Ok(doc! { "_id": id.value() })).collect();
        let queries =
            if self.whole.conditions.given.is_empty() { queries } else { vec![Query::all().ids_only()] };
        let members = stream::iter(queries).then(|query| store.scan(&layout.documents, query)).try_flatten();
        let others = members.try_filter(move |row| std::future::ready(!named.contains(&Id::of(row))));
        Ok(stream::iter(records).chain(others).boxed())
    }

    async fn members(&self, layout: &Layout, ids: &[Bson]) -> StoreResult<Vec<Member>> {
        let (pass, store) = (self.pass, &*self.pass.job.store);
        let documents = case::read_documents(pass, layout, store, ids).await?;
        let dossiers = case::read_dossiers(layout, store, &documents).await?;
        let mut dispositions = record::latest_about(store, layout, ids).await?;
        let is_a_stub =
            |it: &Document| layout.lifecycle.as_ref().is_some_and(|life| life.state_of(it) == Some(DISPOSED));
        let (stubs, mut documents): (Vec<_>, Vec<_>) = documents.into_iter().partition(is_a_stub);
        let deleted = self.among_the_deleted(layout, &documents, &dispositions);
        // A flat document that is there is never the one that was claimed.
        dispositions.retain(|_, it| it.stage == Stage::Marked || layout.lifecycle.is_some());
        for document in &mut documents {
            dispositions.get(&Id::of(document)).map(|mark| undo_mark(layout, document, mark));
        }
        let vocabulary = &pass.job.bundle.vocabulary;
        let readings = self.whole.readings(layout, vocabulary, &documents, &dossiers, pass.as_of);
        let mut members: Vec<Member> = (documents.iter().zip(&readings))
            .filter_map(|(document, reading)| {
                self.among_the_living(layout, document, reading, dispositions.get(&Id::of(document)))
            })
            .collect();
        members.extend(self.among_stubs(layout, &stubs).into_iter().chain(deleted));
        Ok(members)
    }

    fn member(&self, layout: &Layout, id: Id, cover: Cover) -> Member {
        let is_named = self.whole.names(layout, &id);
        Member { subject: Subject::new(layout, id), cover, disposed_at: None, is_named, mark: None }
    }

    fn among_the_living(
        &self,
        layout: &Layout,
        document: &Document,
        reading: &Reading,
        mark: Option<&Disposition>,
    ) -> Option<Member> {
        let is_held = reading.holds.iter().any(|name| name == self.name);
        let cover = match mark.map(|mark| mark.stage) {
            _ if !is_held && reading.doubtful_holds.is_empty() => return None,
            Some(Stage::Claimed | Stage::Disposed) => Cover::TooLate,
            _ if is_held => Cover::Held,
            _ => Cover::InDoubt,
        };
        Some(Member {
            disposed_at: mark.and_then(|mark| mark.disposed_at).map(Into::into),
            mark: mark.filter(|mark| mark.stage == Stage::Marked).map(|mark| mark.key.clone()),
            ..self.member(layout, Id::of(document), cover)
        })
    }

    /// Of a flat document that was claimed, only the id is known.
    fn among_the_deleted(
        &self,
        layout: &Layout,
        present: &[Document],
        latest: &HashMap<Id, Disposition>,
    ) -> Vec<Member> {
        let present: HashSet<Id> = present.iter().map(Id::of).collect();
        let is_deleted = |(id, it): &(&Id, &Disposition)| {
            layout.lifecycle.is_none() && it.stage != Stage::Marked && !present.contains(id)
        };
        let member = |(id, it): (&Id, &Disposition)| {
            let cover = if self.whole.names(layout, id) { Cover::TooLate } else { Cover::Unknown };
            Member { disposed_at: it.disposed_at.map(Into::into), ..self.member(layout, id.clone(), cover) }
        };
        latest.iter().filter(is_deleted).map(member).collect()
    }

    fn among_stubs(&self, layout: &Layout, stubs: &[Document]) -> Vec<Member> {
        let zone = &self.pass.job.bundle.vocabulary.zone;
        let read = |stub| Reading {
            facts: Facts::stored_in(stub, layout, zone),
            holds: self.for_stubs.naming(layout, stub),
            ..Reading::failed(String::new())
        };
        let mut readings: Vec<Reading> = stubs.iter().map(read).collect();
        self.for_stubs.conditions.apply(&mut readings, self.pass.as_of);
        let all_were_asked = self.for_stubs.conditions.given.len() == self.whole.conditions.given.len();
        let member = |(stub, reading): (&Document, Reading)| {
            let cover = match reading.holds.is_empty() {
                false => Cover::TooLate,
                true if all_were_asked && !reading.may_be_held() => return None,
                true => Cover::Unknown,
            };
            let at = field::get(stub, &layout.lifecycle.as_ref()?.disposed_at).ok().flatten();
            let disposed_at = at.and_then(|at| Moment::read(at, zone).ok());
            Some(Member { disposed_at, ..self.member(layout, Id::of(stub), cover) })
        };
        stubs.iter().zip(readings).filter_map(member).collect()
    }
}
