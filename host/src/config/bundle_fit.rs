//! What a config and a bundle expect of each other. Neither can tell that alone.

use super::{Config, keys, no_effect};
use crate::base::{Error, Result, Source, did_you_mean, quoted};
use crate::log::Event;
use crate::policy::{Bundle, Rule};
use crate::record::subject::ERASURE_REQUESTED;
use crate::record::{Layout, field};
use crate::schedule::{Action, REVIEWER, Schedule};
use crate::work::same_role;

/// A name that is this few edits from a governed collection's is taken for a misspelling.
const MOST_EDITS: usize = 2;

impl Config {
    /// Refuses the bundle if a part of it that could keep records would never apply. Otherwise it returns a
    /// warning for each harmless thing without effect, in the bundle or in the config.
    pub fn check_against(&self, bundle: &Bundle) -> Result<Vec<Event>> {
        let governed = Vec::from_iter(self.layouts.iter().map(|layout| layout.documents.as_str()));
        self.check_attributes(bundle, &governed)?;
        self.layouts.iter().try_for_each(|layout| self.check_what_is_erased(bundle, layout))?;
        let mut found = no_effect::harmless(self);
        found.extend(rules_for_other_collections(bundle, &governed)?);
        found.extend(self.unused_keys(bundle));
        found.extend(self.unmet_needs(bundle));
        Ok(found.into_iter().map(no_effect::warning).collect())
    }

    fn check_attributes(&self, bundle: &Bundle, governed: &[&str]) -> Result<()> {
        for (name, attribute) in &bundle.vocabulary.attributes {
            let own = self
                .layouts
                .iter()
                .filter(|it| attribute.collection.as_ref().is_none_or(|name| *name == it.documents));
            let parents = Vec::from_iter(own.flat_map(|layout| &layout.parents).map(|it| it.name.as_str()));
            let (other, what, known) = match (attribute.collection.as_deref(), attribute.of.as_deref()) {
                (Some(other), _) if !governed.contains(&other) => (other, "not governed", governed),
                (_, Some(other)) if !parents.contains(&other) => (other, "no record's parent", &parents[..]),
                _ => continue,
            };
            let error =
                Error::input(format!("the attribute `{name}` is read from `{other}`, which is {what}"))
                    .hint(did_you_mean(other, known));
            let manifest = bundle.files.iter().find(|file| file.name.eq_ignore_ascii_case("bundle.toml"));
            let Some(file) = manifest else { return Err(error) };
            let source = Source::new(&self.policies.join(&file.name), &file.bytes)?;
            return Err(source.at(keys::span_of(&source, &["attributes", name]).unwrap_or_default(), error));
        }
        Ok(())
    }

    fn check_what_is_erased(&self, bundle: &Bundle, layout: &Layout) -> Result<()> {
        for (name, attribute) in &bundle.vocabulary.attributes {
            let readers = self
                .layouts
                .iter()
                .filter(|it| attribute.collection.as_ref().is_none_or(|name| *name == it.documents));
            let is_read_here = readers.into_iter().any(|reader| match &attribute.of {
                None => reader.documents == layout.documents,
                Some(of) => {
                    reader.parents.iter().any(|it| it.name == *of && *it.collection() == layout.documents)
                }
            });
            let path = &attribute.path;
            for stage in layout.redactions.iter().filter(|_| is_read_here) {
                if let Some(it) = stage.fields.iter().find(|it| it.at.of.is_none() && it.at.overlaps(path)) {
                    let error = Error::input(format!(
                        "`{}` cannot be redacted, since the bundle reads `{path}` as `{name}`",
                        it.at
                    ));
                    return Err(stage.line.point(
                        error.hint("take it out of `fields`, or the attribute out of `bundle.toml`"),
                    ));
                }
            }
            if is_read_here && attribute.log && layout.subject_paths().any(|own| field::overlap(own, path)) {
                let error = Error::input(format!(
                    "the attribute `{name}` would put the subject of `{}` into the log",
                    layout.documents
                ));
                let span = keys::span_of(&self.source, &["collections", &layout.documents, "subject"]);
                return Err(self
                    .source
                    .at(span.unwrap_or_default(), error.hint("set `log = false` for it in `bundle.toml`")));
            }
        }
        Ok(())
    }

    fn unused_keys(&self, bundle: &Bundle) -> Vec<Error> {
        let mut found = Vec::new();
        let mut note =
            |key: &[&str], cause: &str, hint: &str| found.extend(self.without_effect(key, cause, hint));
        let has_schedules = bundle.vocabulary.schedules.is_some();
        if !has_schedules || self.layouts.iter().all(|layout| layout.stamp().is_none()) {
            let cause = "only the default layout has stamps, and only under a `schedule.csv`";
            note(&["run", "recheck"], cause, "take it out");
            for layout in &self.layouts {
                note(&["collections", &layout.documents, "lifecycle", "stamp"], cause, "take it out");
            }
        }
        let may_transfer = schedules(bundle).any(|schedule| schedule.action == Action::Transfer)
            || self.layouts.iter().any(|it| it.action.is_some() || it.on_expiry == Some("transfer"));
        if !may_transfer {
            note(
                &["archive"],
                "no record's action can be `transfer`, so each is destroyed with no copy",
                "set `on_expiry = \"transfer\"` in the mapping, or take `[archive]` out",
            );
        }
        // Which roles a component asks for shows only when it runs.
        if bundle.guests().next().is_none() {
            let asked = roles_asked_for(bundle);
            let asked = Vec::from_iter(asked.iter().map(String::as_str));
            for role in self.review.roles.keys().filter(|role| !asked.iter().any(|it| same_role(it, role))) {
                note(&["roles", role], "no rule or schedule asks for that role", &did_you_mean(role, &asked));
            }
        }
        found
    }

    fn unmet_needs(&self, bundle: &Bundle) -> Vec<Error> {
        let mut found = Vec::new();
        let is_raised =
            |name: &String| name == ERASURE_REQUESTED && self.layouts.iter().any(|it| it.erasure.is_some());
        let events = Vec::from_iter(bundle.vocabulary.events.iter().filter(|name| !is_raised(name)));
        if !events.is_empty() && self.layouts.iter().all(|layout| layout.events.is_none()) {
            found.push(
                Error::input(format!(
                    "no collection has `events`, so the bundle's {} never happen",
                    quoted(events)
                ))
                .hint("name the field that has them with `events` in the mapping"),
            );
        }
        for fact in ["tenant", "dossier", "created"] {
            let is_given = |it: &Layout| match fact {
                "tenant" => it.tenant.is_some() || it.default_tenant.is_some(),
                "dossier" => it.dossiers.is_some(),
                _ => it.created.is_some(),
            };
            let reads_it =
                |rule: &&Rule| !rule.is_permit && rule.condition.contains(&format!("resource has {fact}"));
            if let Some(rule) =
                bundle.rules().iter().find(reads_it).filter(|_| !self.layouts.iter().any(is_given))
            {
                let error =
                    Error::input(format!("the rule `{}` reads `{fact}`, which no mapping gives", rule.id));
                found.push(error.hint("name its field in the mapping"));
            }
        }
        // With schedules, a record that has none is an error already.
        for layout in
            self.layouts.iter().filter(|it| bundle.vocabulary.schedules.is_none() && !it.names("after"))
        {
            let name = layout.due().rsplit('.').next().unwrap_or_default().to_lowercase();
            if ["created", "updated", "modified", "inserted", "last"]
                .iter()
                .any(|start| name.trim_start_matches('_').starts_with(start))
            {
                let error = Error::input(format!(
                    "`{}` has no `after`, so each document is due as soon as `{}` is past",
                    layout.documents,
                    layout.due()
                ));
                found.push(
                    error.hint("give its period as `after`, or write `after = \"0s\"` if that is meant"),
                );
            }
        }
        let mut transfers = schedules(bundle).filter(|schedule| schedule.action == Action::Transfer);
        if let Some(Schedule { id, .. }) = transfers.next().filter(|_| self.archive.is_none()) {
            found.push(
                Error::input(format!(
                    "the schedule `{id}` transfers its records, which stay while there is no archive"
                ))
                .hint("add `[archive]`, with its `url`"),
            );
        }
        found
    }
}

fn rules_for_other_collections(bundle: &Bundle, governed: &[&str]) -> Result<Vec<Error>> {
    let mut found = Vec::new();
    for rule in bundle.rules() {
        let condition = rule.condition.replace(" == ", "==");
        let named =
            condition.split("resource.collection==\"").skip(1).filter_map(|rest| rest.split_once('"'));
        // A name with an escape in it is not spelt here as it is in the config.
        for (name, _) in named.filter(|(name, _)| !name.contains('\\') && !governed.contains(name)) {
            let message =
                format!("the rule `{}` in `{}` names `{name}`, which is not governed", rule.id, rule.file);
            let error = Error::input(message).hint(did_you_mean(name, governed));
            let is_a_slip = |own: &&str| {
                strsim::damerau_levenshtein(&own.to_lowercase(), &name.to_lowercase()) <= MOST_EDITS
            };
            if !rule.is_permit && governed.iter().any(is_a_slip) {
                return Err(error);
            }
            found.push(error);
        }
    }
    Ok(found)
}

fn schedules(bundle: &Bundle) -> impl Iterator<Item = &Schedule> {
    bundle.vocabulary.schedules.iter().flat_map(|file| &file.rows)
}

/// A `reviewer` is asked about any record that a person has restored.
fn roles_asked_for(bundle: &Bundle) -> Vec<String> {
    let mut roles = Vec::from_iter(schedules(bundle).flat_map(|schedule| schedule.roles.clone()));
    for file in bundle.files.iter().filter(|file| bundle.rules().iter().any(|rule| rule.file == file.name)) {
        let text = std::io::read_to_string(crate::base::decoded(&file.bytes[..])).unwrap_or_default();
        let lists = text.split("@approval").skip(1).filter_map(|rest| rest.split('"').nth(1));
        roles.extend(lists.flat_map(|list| list.split(',')).map(|role| role.trim().to_owned()));
    }
    roles.push(REVIEWER.to_owned());
    roles.sort();
    roles.dedup();
    roles
}
