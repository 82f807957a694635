//! A partial filter, as a mapping's `only` and as comparisons for Cedar.

use bson::{Bson, Document};
use toml::Value;

use crate::base::{Moment, value};
use crate::record::field::{self, pattern_in};
use crate::ttl::audit::settings::TtlSetting;

#[derive(Default)]
pub struct Conditions {
    pub only: toml::Table,
    pub bounds: Vec<Bound>,
}

pub struct Bound {
    pub path: String,
    /// As Cedar writes it.
    pub operator: &'static str,
    pub limit: Limit,
}

#[derive(Clone, Copy)]
pub enum Limit {
    Whole(i64),
    Date(Moment),
}

impl Conditions {
    /// The error says what cannot be expressed.
    pub fn of(setting: &TtlSetting) -> Result<Self, String> {
        let mut conditions = Self::default();
        if let Some(filter) = &setting.partial_filter {
            conditions.add_all(filter, &setting.field).map_err(|part| {
                format!(
                    "A mapping cannot say {} of its partial filter: write that as a rule",
                    part.into_relaxed_extjson()
                )
            })?;
        }
        Ok(conditions)
    }

    fn add_all(&mut self, filter: &Document, date: &str) -> Result<(), Bson> {
        for (path, test) in filter {
            let whole = || Bson::from(bson::doc! { path: test });
            match test {
                Bson::Array(parts) if path == "$and" => {
                    parts
                        .iter()
                        .try_for_each(|part| self.add_all(part.as_document().ok_or_else(whole)?, date))?;
                }
                _ if !field::is_path_of_names(path) || pattern_in(path).is_some() => return Err(whole()),
                Bson::Document(operators) if !operators.is_empty() => {
                    operators.iter().try_for_each(|(operator, value)| {
                        self.add(path, operator, value, date).ok_or_else(whole)
                    })?;
                }
                value => self.add(path, "$eq", value, date).ok_or_else(whole)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &str, operator: &str, value: &Bson, date: &str) -> Option<()> {
        let exists = || Value::Table(toml::toml! { exists = true even_null = true });
        let wanted = match (operator, value) {
            // Only dates expire, so these add nothing.
            ("$exists", Bson::Boolean(true)) if path == date => return Some(()),
            ("$type", _)
                if path == date && (value.as_str() == Some("date") || value::whole(value) == Some(9)) =>
            {
                return Some(());
            }
            ("$exists", _) if value.as_bool() == Some(true) || value::whole(value) == Some(1) => exists(),
            ("$eq", _) => plain(value)?,
            ("$in", Bson::Array(values)) if !values.is_empty() => {
                Value::Array(values.iter().map(plain).collect::<Option<_>>()?)
            }
            _ => {
                let operators = [("$gt", ">"), ("$gte", ">="), ("$lt", "<"), ("$lte", "<=")];
                let (_, operator) = operators.into_iter().find(|it| it.0 == operator)?;
                let date = value.as_datetime().map(|date| Limit::Date((*date).into()));
                self.bounds.push(Bound {
                    path: path.into(),
                    operator,
                    limit: date.or(value::whole(value).map(Limit::Whole))?,
                });
                return Some(());
            }
        };
        self.only.insert(path.into(), wanted).is_none().then_some(())
    }
}

impl Bound {
    /// The nearest value that passes it, and the nearest that fails it.
    pub fn nearest(&self) -> [Limit; 2] {
        let (side, is_open) =
            (if self.operator.starts_with('>') { 1 } else { -1 }, !self.operator.ends_with('='));
        let passing = if is_open { side } else { 0 };
        [passing, passing - side].map(|step| match self.limit {
            Limit::Whole(number) => Limit::Whole(number.saturating_add(step)),
            Limit::Date(date) => Limit::Date(Moment::from_millis(date.millis() + step)),
        })
    }
}

fn plain(value: &Bson) -> Option<Value> {
    let whole = value::whole(value).map(Value::from);
    value.as_str().map(Value::from).or(value.as_bool().map(Value::from)).or(whole)
}
