//! From TTL settings to a config and a bundle that behave like them. The database is only read.

mod cases;
mod differences;
mod filter;
mod survey;
mod written;

use mongodb::Database;

use self::filter::Conditions;
use self::survey::Survey;
use crate::base::{Error, Result, did_you_mean, quoted};
use crate::record::field::{self, pattern_in};
use crate::record::is_ordinary;
use crate::ttl::audit::settings::{self, TtlSetting};

/// Chance alone must not latch the brake of a quiet collection.
const LEAST_BRAKE: u64 = 100;

pub struct Request<'a> {
    /// The collections to adopt. If it is empty, all that have a TTL.
    pub collections: &'a [String],
    /// The index to adopt, for each collection that has several.
    pub indexes: &'a [String],
    pub hold_fields: &'a [String],
}

pub struct Adoption {
    pub database: String,
    pub adopted: Vec<Adopted>,
    /// Each collection that keeps its TTL, and why.
    pub left: Vec<(String, String)>,
    pub has_transactions: bool,
}

pub struct Adopted {
    pub setting: TtlSetting,
    seconds: u64,
    conditions: Conditions,
    survey: Survey,
    /// Its other TTL indexes, which must go too.
    other_ttls: Vec<TtlSetting>,
}

impl Adoption {
    pub async fn of(database: &Database, request: &Request<'_>) -> Result<Self> {
        let all = settings::list(database).await?;
        require_known("collection", request.collections, all.iter().map(|it| it.collection.as_str()))?;
        require_known("index", request.indexes, all.iter().filter_map(|it| it.index.as_deref()))?;
        let (mut adopted, mut left) = (Vec::new(), Vec::new());
        for settings in all.chunk_by(|a, b| a.collection == b.collection) {
            let collection = &settings[0].collection;
            if !request.collections.is_empty() && !request.collections.contains(collection) {
                continue;
            }
            match choose(settings, request.indexes) {
                Ok((setting, seconds, conditions)) => adopted.push(Adopted {
                    survey: Survey::of(database, setting, seconds, request.hold_fields).await?,
                    other_ttls: settings.iter().filter(|it| it.index != setting.index).cloned().collect(),
                    setting: setting.clone(),
                    seconds,
                    conditions,
                }),
                Err(reason) => left.push((collection.clone(), reason)),
            }
        }
        let has_transactions = survey::has_transactions(database).await?;
        Ok(Self { database: database.name().into(), adopted, left, has_transactions })
    }

    /// Twice the busiest hour, so that neither growth nor a missed hour latches it.
    pub fn max_disposals(&self) -> u64 {
        LEAST_BRAKE.max(2 * self.adopted.iter().map(|it| it.survey.busiest_hour).sum::<u64>())
    }

    /// The `mongosh` commands that remove the adopted TTLs.
    pub fn retiring_commands(&self) -> Vec<String> {
        let text = |name: &str| serde_json::Value::from(name).to_string();
        let command = |setting: &TtlSetting| {
            let (database, collection) =
                (format!("db.getSiblingDB({})", text(&self.database)), text(&setting.collection));
            match &setting.index {
                Some(index) => format!("{database}.getCollection({collection}).dropIndex({})", text(index)),
                None => {
                    format!("{database}.runCommand({{ collMod: {collection}, expireAfterSeconds: \"off\" }})")
                }
            }
        };
        self.adopted
            .iter()
            .flat_map(|it| [&it.setting].into_iter().chain(&it.other_ttls))
            .map(command)
            .collect()
    }
}

fn require_known<'a>(what: &str, typed: &[String], known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known = Vec::from_iter(known);
    typed.iter().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
        Err(Error::input(format!("no {what} `{name}` has a TTL")).hint(did_you_mean(name, &known)))
    })
}

/// Among one collection's settings, the one to adopt, or why there is none.
fn choose<'a>(
    settings: &'a [TtlSetting],
    indexes: &[String],
) -> Result<(&'a TtlSetting, u64, Conditions), String> {
    let is_named = |it: &&TtlSetting| it.index.as_ref().is_some_and(|name| indexes.contains(name));
    let setting = match (settings, Vec::from_iter(settings.iter().filter(is_named)).as_slice()) {
        ([only], _) | (_, &[only]) => only,
        _ => {
            let names = quoted(settings.iter().filter_map(|it| it.index.as_ref()));
            return Err(format!(
                "It has several TTLs, and a mapping one date: choose one of {names} with `--index`"
            ));
        }
    };
    if let Some(kind) = setting.unfit {
        return Err(format!("It is {kind}, from which no transaction can delete"));
    }
    if setting.orphans_chunks {
        return Err(
            "Its TTL deletes the rows of GridFS files, and leaves their chunks orphaned: govern the \
            documents that name the files instead"
                .into(),
        );
    }
    if !is_ordinary(&setting.collection) || setting.collection == "dispositions" {
        return Err("Its name is one that Dispono or GridFS uses".into());
    }
    if !field::is_path_of_names(&setting.field) {
        return Err(format!("`{}` has a position in a list, which a mapping cannot name", setting.field));
    }
    pattern_in(&setting.field).map_or(Ok(()), Err)?;
    let seconds = setting
        .seconds
        .filter(|_| setting.is_usable)
        .ok_or("Its TTL expires nothing: see `dispono ttl audit`")?;
    Ok((setting, seconds, Conditions::of(setting)?))
}
