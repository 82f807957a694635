//! A guess at which collections are records, which are parts, and which are parents. A reference alone cannot
//! tell, so it goes by their names too.

use super::names;
use super::references::Reference;
use super::survey::{Collection, Survey};
use crate::record::link::Form;

/// One way in which the rows of a collection belong to those of another.
pub struct Belonging<'a> {
    pub part: &'a str,
    pub owner: &'a str,
    /// It is the part's, or else the owner's, as where a message lists its files.
    pub reference: &'a Reference,
}

pub struct Roles<'a> {
    survey: &'a Survey,
    pub belongings: Vec<Belonging<'a>>,
}

impl<'a> Roles<'a> {
    pub fn of(survey: &'a Survey) -> Self {
        let (mut roles, mut references) =
            (Self { survey, belongings: Vec::new() }, Vec::from_iter(&survey.references));
        references.sort_by_key(|it| {
            (!names::speaks_of(&it.path, &it.target.collection), std::cmp::Reverse(it.matches))
        });
        for reference in references {
            let (own, other) = (&*reference.collection, &*reference.target.collection);
            let is_a_parent = |name| names::ends_in(name, names::PARENTS);
            let has_an_owner =
                roles.belongings.iter().any(|it| it.part == own && it.reference.collection == own);
            let (part, owner) = match names::ends_in(other, names::FILES) {
                _ if is_a_parent(own) || is_a_parent(other) => continue,
                true if reference.form == Form::Value => (other, own),
                false if !reference.is_in_a_list && !has_an_owner => (own, other),
                _ => continue,
            };
            if !roles.is_within(owner, part) {
                roles.belongings.push(Belonging { part, owner, reference });
            }
        }
        roles
    }

    /// Those that have a date, and are neither parts nor like parents by their name.
    pub fn records(&self) -> impl Iterator<Item = &'a Collection> {
        let is_one = |it: &&Collection| {
            !it.dates.is_empty() && !self.is_a_part(&it.name) && !names::ends_in(&it.name, names::PARENTS)
        };
        self.survey.collections.iter().filter(is_one)
    }

    /// One reference for each field of `records` that leads out of its family.
    pub fn parents_of(&self, records: &str) -> Vec<&'a Reference> {
        let is_a_record = |name: &str| self.records().any(|it| it.name == name);
        let leads_up = |it: &&Reference| {
            it.collection == records
                && !self.is_a_part(&it.target.collection)
                && !is_a_record(&it.target.collection)
        };
        let mut parents = Vec::from_iter(self.survey.references.iter().filter(leads_up));
        parents.sort_by_key(|it| (&it.path, std::cmp::Reverse(it.matches)));
        parents.dedup_by_key(|it| &it.path);
        parents
    }

    fn is_a_part(&self, name: &str) -> bool {
        self.belongings.iter().any(|it| it.part == name)
    }

    /// Whether `inner` is `outer`, or a part of it at any depth.
    fn is_within(&self, inner: &str, outer: &str) -> bool {
        inner == outer || self.belongings.iter().any(|it| it.part == inner && self.is_within(it.owner, outer))
    }
}
