//! What can make a record due before its own time: an erasure request, and a stage of redaction.

use bson::Document;

use super::{Outcome, Reading, Vocabulary};
use crate::base::{Moment, is_off};
use crate::record::date_field::StoredDate;
use crate::record::redaction::Redaction;
use crate::record::subject::{ERASURE_REQUESTED, OnErasure};
use crate::record::{Facts, Family, Layout, field};
use crate::schedule::{Action, Due, Terms};

/// An erasure request, as it bears on one record.
#[derive(Clone)]
pub struct Asked {
    pub request: String,
    pub at: Moment,
    pub action: OnErasure,
    pub names_others: bool,
}

/// Where a record stands with its stages.
pub struct Progress<'a> {
    pub asked: Option<&'a Asked>,
    /// The receipts of the stages that are done.
    pub done: &'a [String],
    /// The names of the only stages that count, once it is marked.
    pub marked: Option<&'a [String]>,
}

impl Vocabulary {
    pub fn events_for_rules(&self) -> impl Iterator<Item = &str> {
        self.events
            .iter()
            .map(String::as_str)
            .filter(|it| *it != ERASURE_REQUESTED)
            .chain([ERASURE_REQUESTED])
    }

    /// Shows the request to the policies and, where it is to destroy the record, brings the due date forward.
    pub fn on_request(&self, reading: &mut Reading, asked: &Asked, now: Moment) {
        let (Ok(facts), Some(terms)) = (&mut reading.facts, &mut reading.terms) else { return };
        facts.events.insert(ERASURE_REQUESTED.into(), asked.at);
        facts.request = Some(asked.request.clone());
        // The stored date of a record that names a schedule which the bundle lacks is that schedule's.
        let has_only_its_date = terms.computed == Due::Unset && !terms.schedules.is_empty();
        let is_due = terms.due.date().is_some_and(|due| due <= now);
        if asked.action != OnErasure::Destroy
            || is_due
            || has_only_its_date && !is_off("a schedule against a request")
        {
            return;
        }
        let at_once = Facts {
            due: Some(asked.at),
            never_due: false,
            names_others: asked.names_others,
            ..facts.clone()
        };
        if let Ok(Terms { due, .. }) = Terms::of(&at_once, self.schedules.as_deref()) {
            (*facts, terms.due) = (Facts { due: due.date(), ..at_once }, due);
        }
    }

    /// The redaction that is due at `now`, with the record as the policies are then to see it.
    pub fn due_redaction(
        &self,
        own: &Reading,
        (document, layout, family): (&Document, &Layout, &Family),
        Progress { asked, done, marked }: Progress,
        now: Moment,
    ) -> Option<(Redaction, Reading)> {
        let asked = asked.filter(|it| it.action == OnErasure::Redact);
        let (mut stages, mut due, mut fault) = (Vec::new(), asked.map(|it| it.at), None);
        let counts = |name: &String| marked.is_none_or(|names| names.contains(name));
        for (number, stage) in layout.redactions.iter().enumerate().filter(|it| counts(&it.1.name)) {
            let is_done = || {
                stage
                    .receipt_for(document)
                    .is_some_and(|it| done.contains(&it) && !is_off("a stage that is done"))
            };
            match (asked, &stage.dating) {
                (Some(_), _) => {}
                (None, Some(dating)) if !is_done() => {
                    match dating.read(document, (&layout.parents, family), &self.zone) {
                        Ok(StoredDate::On(at)) if at <= now || is_off("a stage's date") => {
                            due = due.max(Some(at.min(now)))
                        }
                        Ok(StoredDate::Missing) => {
                            fault = Some(field::missing(&dating.date.path) + ", so its redaction has no date")
                        }
                        Err(cause) => fault = Some(cause),
                        Ok(_) => continue,
                    }
                }
                _ => continue,
            }
            stages.push(number);
        }
        stages.first()?;
        let own_due = own.terms.as_ref().filter(|it| !it.is_private).and_then(|it| it.due.date());
        let redaction = Redaction { stages, is_on_request: asked.is_some(), own_due, ..Redaction::default() };
        let mut reading =
            own.clone().of_a_redaction(redaction.field_names(layout), due.unwrap_or(now), asked);
        reading.facts = fault.map_or(reading.facts, Err);
        Some((redaction, reading))
    }
}

impl Reading {
    /// Whether the whole record, on which the policies came to `outcome`, will still be there to redact.
    pub fn stays_to_be_redacted(&self, outcome: Outcome, now: Moment) -> bool {
        outcome == Outcome::Retain || self.terms.as_ref().is_some_and(|terms| terms.due > Due::On(now))
    }

    /// The same record, as one that must go to the archive first.
    pub fn of_a_transfer(mut self) -> Self {
        let action = Action::Transfer.name();
        self.facts = self.facts.map(|own| Facts { action: action.into(), ..own });
        self.terms = self.terms.map(|own| Terms { action: action.into(), ..own });
        self
    }

    /// `asked` is the request that the redaction answers.
    pub fn of_a_redaction(mut self, redacts: Vec<String>, due: Moment, asked: Option<&Asked>) -> Self {
        let (request, names_others) =
            (asked.map(|it| it.request.clone()), asked.is_some_and(|it| it.names_others));
        self.facts = self.facts.map(|own| Facts {
            due: Some(due),
            never_due: false,
            redacts,
            request,
            names_others,
            ..own
        });
        self.terms =
            self.terms.map(|own| Terms { due: Due::On(due), deadline: None, end_of_window: None, ..own });
        self
    }
}
