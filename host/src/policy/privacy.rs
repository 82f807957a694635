//! Private events, such as a birth. Their dates stay out of the log and the stub, and so does the due
//! date of a record that has one, from which they could be worked out.

use bson::Document;

use super::{Decision, Reading, Vocabulary};
use crate::base::Moment;
use crate::base::names::nearly_same;
use crate::record::{Facts, Layout, Value, field};

impl Vocabulary {
    pub fn is_private(&self, event: &str) -> bool {
        self.private_events.iter().any(|name| nearly_same(name, event))
    }

    /// The paths at which `document` has, or could have, a private date. None if it has no private event.
    pub fn private_paths(&self, document: &Document, layout: &Layout) -> Vec<String> {
        let Some(place) = layout.events.as_ref().filter(|_| !self.private_events.is_empty()) else {
            return Vec::new();
        };
        let events = field::get(document, place).ok().flatten().and_then(|events| events.as_document());
        let names = events.into_iter().flat_map(Document::keys).filter(|name| self.is_private(name));
        let mut paths: Vec<String> = names.map(|name| format!("{place}.{name}")).collect();
        if !paths.is_empty() {
            paths.extend(layout.dating.date.paths().cloned());
            paths.extend(layout.stamp().cloned());
        }
        paths
    }

    /// Takes the private dates out of the `facts` and the `decision` of `reading`. Returns their names.
    pub fn withhold_dates(
        &self,
        reading: &Reading,
        facts: Option<&mut Facts>,
        decision: &mut Decision,
    ) -> Vec<String> {
        if !reading.terms.as_ref().is_some_and(|terms| terms.is_private) {
            return Vec::new();
        }
        let (mut names, mut dates) = (Vec::new(), Vec::from_iter(decision.due.take()));
        if let Some(facts) = facts {
            facts.due = None;
            for (name, at) in facts.events.extract_if(.., |name, _| self.is_private(name)) {
                names.push(format!("events.{name}"));
                dates.push(at);
            }
            let repeats_one =
                |_: &String, value: &mut Value| matches!(value, Value::Datetime(at) if dates.contains(at));
            names.extend(facts.attrs.extract_if(.., repeats_one).map(|(name, _)| name));
        }
        for at in dates {
            decision.reason = decision.reason.replace(&at.to_string(), &self.year_of(at).to_string());
        }
        names.push("due".into());
        names
    }

    pub fn year_of(&self, at: Moment) -> i16 {
        at.local(&self.zone).year()
    }
}
