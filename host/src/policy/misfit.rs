//! Records that can be read, but not as the bundle means them.

use bson::Document;

use super::Vocabulary;
use crate::base::names::{nearly_same, same_name};
use crate::record::{Attribute, Facts, Layout, Unmapped, Unreadable, spelling};
use crate::schedule::{Due, Schedule, Terms};

impl Vocabulary {
    pub(super) fn unmapped(&self, facts: &Facts, document: &Document, layout: &Layout) -> Vec<Unmapped> {
        let has_a_use = |name: &str| self.paths_in(None).any(|path| path == name) || layout.reads(name);
        Unmapped::of(facts, document, layout, &self.zone, has_a_use)
    }

    /// Without its schedule, a record would go by the mapping's `after` alone.
    pub(super) fn check_schedule_is_reached(
        &self,
        stored: &Facts,
        terms: &Terms,
        document: &Document,
        layout: &Layout,
    ) -> Result<(), Unreadable> {
        let Some(file) = self.schedules.as_deref().filter(|_| terms.schedules.is_empty()) else {
            return Ok(());
        };
        for unmapped in self.unmapped(stored, document, layout) {
            let Facts { class, schedules, .. } = &unmapped.facts;
            let applies = |row: &&Schedule| {
                schedules.contains(&row.id) || row.classes.iter().any(|it| nearly_same(it, class))
            };
            if let Some(row) = file.rows.iter().find(applies) {
                return Err(format!("schedule `{}` would apply, {}", row.id, unmapped.advice()));
            }
        }
        Ok(())
    }

    /// A rule or a schedule would miss an event under another spelling, or count from an earlier date.
    pub(super) fn check_event_names(&self, stored: &Facts) -> Result<(), Unreadable> {
        for (spelt, at) in &stored.events {
            let is_missed = |name: &&String| nearly_same(name, spelt) && stored.events.get(*name) < Some(at);
            // A bundle may have both `visit` and `visits`, but `Closed` beside `closed` is a slip.
            let is_another = |name: &String| self.events.contains(spelt) && !same_name(name, spelt);
            if let Some(name) = self.events.iter().filter(is_missed).find(|name| !is_another(name)) {
                return Err(format!(
                    "its event `{spelt:.80}` nearly matches the bundle's `{name}`: spell them alike"
                ));
            }
        }
        Ok(())
    }

    /// A mapping names the start of a period as its `date` only so that a schedule can add the period.
    pub(super) fn check_period(
        &self,
        layout: &Layout,
        stored: &Facts,
        terms: &Terms,
    ) -> Result<(), Unreadable> {
        if terms.computed != Due::Unset || terms.stored.is_none() || !layout.dating.after.is_zero() {
            return Ok(());
        }
        let event =
            layout.events.as_ref().and_then(|path| layout.due().strip_prefix(path)?.strip_prefix('.'));
        let is_a_trigger =
            event.zip(self.schedules.as_ref()).is_some_and(|(name, file)| file.events.contains(name));
        if layout.created.as_ref() == Some(layout.due()) || is_a_trigger {
            return Err(format!(
                "`{}` only starts its period, and no schedule has its class `{:.80}`: \
                 add the class to `schedule.csv`, or give the mapping an `after`",
                layout.due(),
                stored.class
            ));
        }
        Ok(())
    }

    /// For an attribute that `document` lacks. A field that has a use of its own is no misspelling.
    pub(super) fn check_absence(
        &self,
        attribute: &Attribute,
        document: &Document,
        layout: &Layout,
    ) -> Result<(), Unreadable> {
        let path = &attribute.path;
        let has_a_use = |spelt: &String| {
            self.paths_in(attribute.of.as_deref()).any(|other| other == spelt)
                || attribute.of.is_none() && layout.facts().any(|it| it == spelt)
        };
        match spelling::near_misses(document, path).into_iter().find(|(spelt, _)| !has_a_use(spelt)) {
            Some((spelt, _)) => Err(format!(
                "`{path}` is missing, but the record has `{spelt:.80}`: spell them alike, or declare that field too"
            )),
            None => Ok(()),
        }
    }
}
