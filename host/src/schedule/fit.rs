//! Whether the schedule of a record's class would keep it longer than the terms that it has.

use super::{Action, Due, Schedule, Schedules, Status, Terms};
use crate::base::is_off;
use crate::base::names::{folded, nearly_same};
use crate::record::{Facts, Unreadable};

impl Schedules {
    /// Refuses a record that escapes the schedule of its class by a spelling, or that names a schedule
    /// which would destroy what its class must preserve. `stored` is as the platform stored it.
    pub fn check_class(&self, stored: &Facts, terms: &mut Terms) -> Result<(), Unreadable> {
        let (class, mut own) = (&stored.class, self.for_class(&stored.class));
        if own.is_empty() {
            let alike = |schedule: &Schedule| {
                schedule
                    .classes
                    .iter()
                    .find(|it| {
                        it.split(['/', '|', '&']).any(|part| nearly_same(part, class))
                            || nearly_same(it, class)
                    })
                    .cloned()
            };
            let mut near =
                self.rows.iter().filter_map(|schedule| Some((schedule, alike(schedule)?))).peekable();
            if let Some((schedule, listed)) = near.peek().filter(|_| stored.schedules.is_empty()) {
                return Err(format!(
                    "its class `{class:.80}` has no schedule, but nearly matches `{listed}` of schedule `{}`: \
                     correct the class, or list it under `classes` in `schedule.csv`",
                    schedule.id
                ));
            }
            own = near.map(|(schedule, _)| schedule).collect();
        }
        own.retain(|it| it.status != Status::Superseded && !terms.schedules.contains(&it.id));
        let action = Action::ALL.into_iter().find(|action| action.name() == terms.action);
        let preserves =
            |it: &&&Schedule| it.action >= Action::Transfer && action.is_some_and(|own| own < it.action);
        if let Some(schedule) =
            own.iter().find(preserves).filter(|_| !is_off("a class that must be preserved"))
        {
            return Err(format!(
                "it names the schedule `{}`, but its class `{class:.80}` is `{}` by schedule `{}`: correct one of the two",
                terms.schedules.join(", "),
                schedule.action.name(),
                schedule.id
            ));
        }
        let is_asked = |role: &String| terms.roles.iter().any(|it| folded(it) == folded(role));
        terms.is_shorter_than_class = own.iter().any(|schedule| {
            self.due(schedule, stored).unwrap_or(Due::Never) > terms.due
                || !schedule.roles.iter().all(is_asked)
        });
        Ok(())
    }
}
