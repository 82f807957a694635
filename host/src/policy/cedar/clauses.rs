//! A hold's condition, put together from fields and values by someone who writes no Cedar.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::Calendar;
use crate::base::period::Period;
use crate::base::{Error, Result};
use crate::policy::Vocabulary;
use crate::record::AttributeType;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clause {
    /// Such as `class`, `created`, `events.closed` or `attrs.amount`.
    pub field: String,
    pub test: Comparison,
    pub value: String,
}

/// For a date, `at_least` is "on or after" that day, and `at_most` is "on or before".
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    Is,
    IsNot,
    Contains,
    AtLeast,
    AtMost,
}

/// A fact that a clause can test.
pub struct Field {
    pub name: String,
    kind: AttributeType,
    is_optional: bool,
}

impl Vocabulary {
    pub fn fields_for_clauses(&self) -> Vec<Field> {
        use AttributeType::{Datetime, String};
        let own = [
            ("class", String, false),
            ("schedule", String, true),
            ("dossier", String, true),
            ("created", Datetime, true),
            ("due", Datetime, true),
            ("tenant", String, true),
            ("collection", String, false),
            ("id", String, false),
        ];
        let own = own.map(|(name, kind, is_optional)| Field { name: name.into(), kind, is_optional });
        let attributes = self.attributes.iter().map(|(name, it)| Field {
            name: format!("attrs.{name}"),
            kind: it.kind,
            is_optional: it.optional,
        });
        let events = self.events.iter().map(|name| Field {
            name: format!("events.{name}"),
            kind: Datetime,
            is_optional: true,
        });
        own.into_iter().chain(attributes).chain(events).collect()
    }

    /// All of `clauses` must hold. With `covers_the_unknown`, so does a clause whose field the record lacks.
    pub fn condition_of(&self, clauses: &[Clause], covers_the_unknown: bool) -> Result<String> {
        let fields = self.fields_for_clauses();
        let one = |clause: &Clause| {
            let unknown = || Error::input(format!("a record has no field `{:.60}`", clause.field));
            let field = fields.iter().find(|it| it.name == clause.field).ok_or_else(unknown)?;
            let (owner, name) =
                field.name.split_once('.').map_or(("resource".into(), &*field.name), |(group, name)| {
                    (format!("resource.{group}"), name)
                });
            let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let (path, has) = match is_plain {
                true => (format!("{owner}.{name}"), format!("{owner} has {name}")),
                false => (format!("{owner}[{name:?}]"), format!("{owner} has {name:?}")),
            };
            let test = self.test(&path, field.kind, clause.test, clause.value.trim());
            let test = test.map_err(|cause| Error::input(format!("for `{name}`, {cause}")))?;
            Ok(match (field.is_optional, covers_the_unknown) {
                (false, _) => test,
                (true, false) => format!("{has} && {test}"),
                (true, true) => format!("(if {has} then {test} else true)"),
            })
        };
        Ok(clauses.iter().map(one).collect::<Result<Vec<_>>>()?.join(" && "))
    }

    /// Rust's escapes in a quoted text are Cedar's too.
    fn test(&self, path: &str, kind: AttributeType, test: Comparison, value: &str) -> Result<String, String> {
        use AttributeType::{Bool, Datetime, Decimal, Long, String, Strings};
        use Comparison::{AtLeast, AtMost, Contains, Is, IsNot};
        let not = |what: &str| format!("`{value:.60}` is not {what}");
        let whole =
            || value.parse::<i64>().map_err(|_| not("a whole number, with no separator for thousands"));
        let decimal = || {
            let is_one =
                value.parse::<f64>().is_ok() && value.chars().all(|c| c.is_ascii_digit() || "-.".contains(c));
            is_one
                .then(|| format!("decimal(\"{value}{}\")", if value.contains('.') { "" } else { ".0" }))
                .ok_or_else(|| not("a number such as 1500.5"))
        };
        Ok(match (kind, test) {
            _ if value.is_empty() => return Err("there is no value".into()),
            (_, IsNot) => format!("!({})", self.test(path, kind, Is, value)?),
            (String, Is) => format!("{path} == {value:?}"),
            (String, Contains) => {
                format!("{path} like \"*{}*\"", value.escape_debug().to_string().replace('*', "\\*"))
            }
            (Strings, Is | Contains) => format!("{path}.contains({value:?})"),
            (Long, Is) => format!("{path} == {}", whole()?),
            (Long, AtLeast) => format!("{path} >= {}", whole()?),
            (Long, AtMost) => format!("{path} <= {}", whole()?),
            (Decimal, Is) => format!("{path} == {}", decimal()?),
            (Decimal, AtLeast) => format!("{path}.greaterThanOrEqual({})", decimal()?),
            (Decimal, AtMost) => format!("{path}.lessThanOrEqual({})", decimal()?),
            (Bool, Is) => match value.to_lowercase().as_str() {
                "yes" | "true" => format!("{path} == true"),
                "no" | "false" => format!("{path} == false"),
                _ => return Err(not("`yes` or `no`")),
            },
            (Datetime, Is | AtLeast | AtMost) => {
                let start = self.typed_date(value).map_err(|cause| format!("`{value:.60}` {cause}"))?;
                let calendar = Calendar { zone: self.zone.clone(), fiscal_year_start: None };
                let end = calendar.due(start, None, Period { days: 1, ..Period::default() });
                let ends = [
                    (test != AtMost, format!("{path} >= datetime(\"{start}\")")),
                    (test != AtLeast, format!("{path} < datetime(\"{end}\")")),
                ];
                Vec::from_iter(ends.into_iter().filter(|it| it.0).map(|it| it.1)).join(" && ")
            }
            (String | Strings | Bool, _) => {
                return Err("only `is`, `is not` or `contains` can be asked".into());
            }
            (_, Contains) => return Err("`contains` can be asked only of text".into()),
        })
    }
}
