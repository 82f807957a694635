//! `[collections.NAME]`: the mapping from a collection's own fields to a layout.

use std::collections::BTreeMap;
use std::time::Duration;

use bson::Bson;
use serde::{Deserialize, Serialize};
use toml::{Value, toml};

use super::duration;
use super::fields::{Field, Fields};
use super::parts::{DossierNames, LifecycleNames, ObjectNames, VersionNames, rename};
use crate::base::{Error, Result};
use crate::record::dating::{Absent, Dating, Lists, Unit, Wanted};
use crate::record::{Layout, field};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    #[serde(default)]
    layout: Base,
    date: Option<Field>,
    #[serde(default)]
    unit: Unit,
    after: Option<String>,
    deadline: Option<String>,
    #[serde(default)]
    absent: Absent,
    #[serde(default)]
    lists: Lists,
    only: Option<BTreeMap<Field, Value>>,
    grace: Option<String>,
    on_expiry: Option<Fixed>,
    holds: Option<Fields>,
    keys: Option<Fields>,
    class: Option<Field>,
    action: Option<Field>,
    schedule: Option<Field>,
    created: Option<Field>,
    events: Option<Field>,
    number: Option<Field>,
    tenant: Option<Field>,
    dispositions: Option<String>,
    evidence: Option<Evidence>,
    dossiers: Option<DossierNames>,
    lifecycle: Option<LifecycleNames>,
    versions: Option<VersionNames>,
    objects: Option<ObjectNames>,
    without: Option<Vec<Part>>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Base {
    #[default]
    Flat,
    Default,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Evidence {
    Full,
    Compact,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Fixed {
    Destroy,
    Review,
    Transfer,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Class,
    Events,
    Dossiers,
    Versions,
    Objects,
}

impl Mapping {
    /// `standard` is the default layout, with the job's tenant.
    pub fn layout(self, collection: &str, standard: Layout) -> Result<Layout> {
        self.check_the_base()?;
        let (mapping, dating) = (Some(without_nulls(serde_json::json!(self))), self.dating()?);
        let mut layout = match self.layout {
            Base::Default => standard.clone(),
            Base::Flat => Layout {
                dispositions: standard.dispositions,
                default_tenant: standard.default_tenant,
                holds: vec!["holds".into()],
                has_hold_flags: true,
                is_compact: self.evidence == Some(Evidence::Compact),
                ..Layout::default()
            },
        };
        layout =
            Layout { documents: collection.into(), dating, mapping, grace: length(&self.grace)?, ..layout };
        rename(&mut layout.due, self.date);
        layout.has_hold_flags |= self.holds.is_some();
        rename(&mut layout.holds, self.holds);
        rename(&mut layout.keys, self.keys);
        rename(&mut layout.dispositions, self.dispositions);
        for (name, given) in [
            (&mut layout.class, self.class),
            (&mut layout.action, self.action),
            (&mut layout.schedule, self.schedule),
            (&mut layout.created, self.created),
            (&mut layout.events, self.events),
            (&mut layout.registration_number, self.number),
            (&mut layout.tenant, self.tenant),
        ] {
            rename(name, given.map(String::from));
        }
        if let Some(action) = self.on_expiry {
            (layout.action, layout.on_expiry) = (None, Some(action.name()));
        }
        if self.dossiers.is_some() {
            layout.dossiers = standard.dossiers;
        }
        self.dossiers.zip(layout.dossiers.as_mut()).into_iter().for_each(|(names, part)| names.apply(part));
        self.lifecycle.zip(layout.lifecycle_mut()).into_iter().for_each(|(names, part)| names.apply(part));
        self.versions.zip(layout.versions.as_mut()).into_iter().for_each(|(names, part)| names.apply(part));
        self.objects.zip(layout.objects.as_mut()).into_iter().for_each(|(names, part)| names.apply(part));
        self.without.into_iter().flatten().for_each(|part| part.take_from(&mut layout));
        layout.fit_the_stub();
        check_only(&layout)?;
        Ok(layout)
    }

    fn check_the_base(&self) -> Result<()> {
        let is_flat = self.layout == Base::Flat;
        let of_records = self.lifecycle.is_some() || self.versions.is_some() || self.objects.is_some();
        let of_expiry = self.only.is_some() || self.absent != Absent::Error || self.lists != Lists::Error;
        let lacks = |part| self.without.as_ref().is_some_and(|parts| parts.contains(&part));
        let has_pointers = self.lifecycle.as_ref().is_some_and(|it| it.pointers.is_some());
        let faults = [
            (
                is_flat && self.date.is_none(),
                "there is no `date`",
                "name the field, or set `layout = \"default\"`",
            ),
            (
                is_flat && (of_records || self.without.is_some()),
                "a flat collection takes no `lifecycle`, `versions`, `objects` or `without`",
                "set `layout = \"default\"`, whose documents have a state and leave a stub",
            ),
            (
                !is_flat && of_expiry,
                "`only`, `absent` and `lists` are for a flat collection",
                "take them out",
            ),
            (
                !is_flat && self.evidence == Some(Evidence::Compact),
                "`evidence = \"compact\"` is for a flat collection",
                "take it out: a stub always has its disposition record",
            ),
            (
                self.holds.as_ref().is_some_and(Fields::is_empty),
                "`holds` names no field, so no hold on a document would be seen",
                "name the fields that have the holds, or take `holds` out for the default one",
            ),
            (
                self.only.as_ref().is_some_and(BTreeMap::is_empty),
                "`only` tests nothing, so every document would expire",
                "write it like `only = { state = \"TMP\" }`, or take it out",
            ),
            (
                self.action.is_some() && self.on_expiry.is_some(),
                "both `action` and `on_expiry` give the action",
                "keep one",
            ),
            (
                lacks(Part::Class) && self.class.is_some()
                    || lacks(Part::Events) && self.events.is_some()
                    || lacks(Part::Dossiers) && self.dossiers.is_some()
                    || lacks(Part::Versions)
                        && (self.versions.is_some() || self.objects.is_some() || has_pointers)
                    || lacks(Part::Objects) && self.objects.is_some(),
                "a part is named, and left out by `without` as well",
                "keep one. Without `versions` there are no `objects` or `pointers` either",
            ),
        ];
        faults
            .into_iter()
            .find(|it| it.0)
            .map_or(Ok(()), |(_, fault, hint)| Err(Error::input(fault).hint(hint)))
    }

    fn dating(&self) -> Result<Dating> {
        let only =
            self.only.iter().flatten().map(|(path, value)| Ok((path.0.clone(), wanted(&path.0, value)?)));
        Ok(Dating {
            unit: self.unit,
            after: length(&self.after)?.unwrap_or_default(),
            window: length(&self.deadline)?,
            absent: self.absent,
            lists: self.lists,
            only: only.collect::<Result<_>>()?,
        })
    }
}

impl Fixed {
    fn name(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Review => "review",
            Self::Transfer => "transfer",
        }
    }
}

impl Part {
    fn take_from(self, layout: &mut Layout) {
        match self {
            Self::Class => layout.class = None,
            Self::Events => layout.events = None,
            Self::Dossiers => layout.dossiers = None,
            Self::Objects => layout.objects = None,
            Self::Versions => {
                (layout.versions, layout.objects) = (None, None);
                // Only its own keys then show that a marked record still needs its content.
                layout.lifecycle_mut().into_iter().for_each(|lifecycle| lifecycle.pointers.clear());
            }
        }
    }
}

fn check_only(layout: &Layout) -> Result<()> {
    let only = &layout.dating.only;
    for (path, _) in only.iter().filter(|(_, wanted)| matches!(wanted, Wanted::OneOf(_))) {
        let mut others = only.iter().map(|(other, _)| other).chain([&layout.due]);
        if let Some(inner) = others.find(|other| *other != path && field::within(other, path)) {
            return Err(Error::input(format!(
                "`only` wants a plain value at `{path}`, which then has no `{inner}`"
            ))
            .hint(format!("test a field inside `{path}`")));
        }
    }
    Ok(())
}

fn length(text: &Option<String>) -> Result<Option<Duration>> {
    text.as_deref().map(duration::parse).transpose().map_err(|cause| Error::input(cause).hint(duration::HINT))
}

fn wanted(path: &str, value: &Value) -> Result<Wanted> {
    let plain = |value: &Value| match value {
        Value::String(text) => Some(Bson::from(text)),
        Value::Integer(number) => Some(Bson::from(number)),
        Value::Boolean(flag) => Some(Bson::from(flag)),
        _ => None,
    };
    let wanted = match value {
        Value::Table(test) if *test == toml! { exists = true } => Some(Wanted::NotNull),
        Value::Table(test) if *test == toml! { exists = true even_null = true } => Some(Wanted::Exists),
        Value::Array(values) if !values.is_empty() => {
            values.iter().map(plain).collect::<Option<_>>().map(Wanted::OneOf)
        }
        other => plain(other).map(|value| Wanted::OneOf(vec![value])),
    };
    wanted.ok_or_else(|| {
        Error::input(format!("`only` cannot test `{path}` in that way")).hint(
            "give text, a whole number, a boolean, a list of those, or `{ exists = true }`. Put a dotted path in quotes",
        )
    })
}

fn without_nulls(mut value: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, inner| !inner.is_null());
        fields.values_mut().for_each(|inner| *inner = without_nulls(inner.take()));
    }
    value
}
