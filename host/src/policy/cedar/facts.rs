//! Facts as Cedar values. They are built typed, never from JSON, in which a record's own text could
//! pose as an entity reference.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::error::Error as StdError;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityTypeName, EntityUid, Request,
    RestrictedExpression as Expression,
};

use super::schema;
use crate::base::{Error, Moment, Result};
use crate::policy::Vocabulary;
use crate::record::{Facts, Value};

/// A name in the context that only the loose forms of rules read.
pub const NEARLY_MET: &str = "nearly_met";

/// The parts of a request that are the same for every record.
pub struct Names {
    host: EntityUid,
    action: EntityUid,
    record_type: EntityTypeName,
    events: Vec<String>,
    /// Cedar is slow to make a date, so it is given only the facts that some rule reads.
    pub used: BTreeSet<String>,
    /// Whether a rule names a record as an entity, and so reads its id by no name.
    pub has_a_record_literal: bool,
}

impl Names {
    pub fn new(vocabulary: &Vocabulary) -> Result<Self> {
        let type_name = |name: &str| name.parse::<EntityTypeName>().map_err(Error::input);
        Ok(Self {
            host: uid(type_name(schema::HOST_TYPE)?, schema::HOST),
            action: uid(type_name("Action")?, schema::ACTION),
            record_type: type_name(schema::RECORD_TYPE)?,
            events: vocabulary.events_for_rules().map(String::from).collect(),
            used: BTreeSet::new(),
            has_a_record_literal: false,
        })
    }

    pub fn tells_records_apart(&self) -> bool {
        self.has_a_record_literal || self.used.contains("id")
    }

    /// Whether [`Self::request`] gives the same fields for both.
    pub fn sees_the_same(&self, one: &Facts, other: &Facts) -> bool {
        // Every field is named, so that a new one cannot be forgotten.
        let Facts {
            id,
            collection,
            class,
            state,
            action,
            holds,
            attrs,
            events,
            tenant,
            created,
            schedule,
            due,
            dossier,
            schedules: _,
            never_due: _,
            redacts: _,
            request: _,
            names_others: _,
        } = one;
        self.used.iter().all(|name| match name.as_str() {
            "id" => *id == other.id,
            "collection" => *collection == other.collection,
            "class" => *class == other.class,
            "state" => *state == other.state,
            "action" => *action == other.action,
            "holds" => *holds == other.holds,
            "attrs" => *attrs == other.attrs,
            "events" => *events == other.events,
            "tenant" => *tenant == other.tenant,
            "created" => *created == other.created,
            "schedule" => *schedule == other.schedule,
            "due" => *due == other.due,
            "dossier" => *dossier == other.dossier,
            _ => true,
        })
    }

    /// `nearly_met` has the positions of the comparisons that the record misses only by a spelling.
    pub fn request(
        &self,
        facts: &Facts,
        now: Moment,
        nearly_met: &[usize],
    ) -> Result<(Request, Entities), Box<dyn StdError>> {
        let attrs = facts.attrs.iter().map(|(name, value)| (name.clone(), attribute(value)));
        let events =
            (self.events.iter()).filter_map(|name| Some((name.clone(), datetime(*facts.events.get(name)?))));
        let mut fields = HashMap::new();
        for name in &self.used {
            let value = match name.as_str() {
                "id" => Some(text(&facts.id)),
                "collection" => Some(text(&facts.collection)),
                "class" => Some(text(&facts.class)),
                "state" => Some(text(&facts.state)),
                "action" => Some(text(&facts.action)),
                "holds" => Some(texts(&facts.holds)),
                "attrs" => Some(Expression::new_record(attrs.clone())?),
                "events" => Some(Expression::new_record(events.clone().collect::<HashMap<_, _>>())?),
                "tenant" => facts.tenant.as_deref().map(text),
                "created" => facts.created.map(datetime),
                "schedule" => facts.schedule.as_deref().map(text),
                "due" => facts.due.map(datetime),
                "dossier" => facts.dossier.as_deref().map(text),
                _ => None,
            };
            fields.extend(value.map(|value| (name.clone(), value)));
        }
        let record = uid(self.record_type.clone(), &facts.id);
        let entity = Entity::new(record.clone(), fields, HashSet::new())?;
        let now = self.used.contains("context").then(|| ("now".to_owned(), datetime(now)));
        let positions = nearly_met.iter().map(|position| Expression::new_long(*position as i64));
        let nearly_met =
            (!nearly_met.is_empty()).then(|| (NEARLY_MET.to_owned(), Expression::new_set(positions)));
        let context = Context::from_pairs(now.into_iter().chain(nearly_met))?;
        let request = Request::new(self.host.clone(), self.action.clone(), record, context, None)?;
        Ok((request, Entities::from_entities([entity], None)?))
    }
}

fn uid(type_name: EntityTypeName, id: &str) -> EntityUid {
    EntityUid::from_type_name_and_id(type_name, EntityId::new(id))
}

fn attribute(value: &Value) -> Expression {
    match value {
        Value::String(value) => text(value),
        Value::Long(value) => Expression::new_long(*value),
        Value::Bool(value) => Expression::new_bool(*value),
        Value::Decimal(value) => Expression::new_decimal(value.to_string()),
        Value::Datetime(value) => datetime(*value),
        Value::Strings(values) => texts(values),
    }
}

fn text(value: &str) -> Expression {
    Expression::new_string(value.to_owned())
}

fn texts(values: &[String]) -> Expression {
    Expression::new_set(values.iter().map(|value| text(value)))
}

fn datetime(at: Moment) -> Expression {
    Expression::new_datetime(at.to_string())
}
