//! The config and the rules of an adoption. Every name is quoted by a library, so that it stays text.

use toml::{Table, Value, toml};

use super::filter::{Bound, Limit};
use super::{Adopted, Adoption, cases};

impl Adoption {
    /// Each file's path and its text. Without a `url`, the config leaves that to the environment.
    pub fn files(&self, url: Option<&str>) -> Vec<(&'static str, String)> {
        let bounds = self
            .adopted
            .iter()
            .flat_map(|it| it.attributes().map(|bound| (it.setting.collection.as_str(), bound)));
        let attributes = Table::from_iter(bounds.map(|(collection, (name, bound))| {
            let (path, kind) =
                (bound.path.as_str(), if let Limit::Date(_) = bound.limit { "datetime" } else { "long" });
            (name, Value::from(toml! { path = path type = kind collection = collection optional = true }))
        }));
        let rules = Vec::from_iter(self.adopted.iter().map(Adopted::rule)).join("\n");
        let mut files = vec![
            ("dispono.toml", self.config(url)),
            (
                "policies/expiry.cedar",
                format!("// The mappings in dispono.toml say when a document is due.\n\n{rules}"),
            ),
            ("policies/tests/cases.toml", cases::file(&self.adopted)),
        ];
        files.extend(
            (!attributes.is_empty())
                .then(|| ("policies/bundle.toml", toml! { attributes = attributes }.to_string())),
        );
        files
    }

    fn config(&self, url: Option<&str>) -> String {
        let url = url
            .map_or("# Set DISPONO_STORE_URL, which keeps the password out of this file.".into(), |url| {
                format!("url = {}", Value::from(url))
            });
        let collections = Table::from_iter(
            self.adopted.iter().map(|it| (it.setting.collection.clone(), it.mapping().into())),
        );
        format!(
            "[store]\n{url}\ndatabase = {}\n\n[run]\ngrace = \"0s\"\n# Twice the busiest hour, and at least 100.\nmax_disposals = {}\n\n{}",
            Value::from(self.database.as_str()),
            self.max_disposals(),
            toml! { collections = collections },
        )
    }
}

impl Adopted {
    fn mapping(&self) -> Table {
        let units = [(86_400, "d"), (3600, "h"), (60, "min")];
        let (length, unit) = units
            .into_iter()
            .find(|it| self.seconds > 0 && self.seconds.is_multiple_of(it.0))
            .unwrap_or((1, "s"));
        let (date, after) = (self.setting.field.as_str(), format!("{}{unit}", self.seconds / length));
        let holds = self.survey.hold_fields.clone();
        let mut mapping = toml! { date = date after = after absent = "never" lists = "earliest" holds = holds evidence = "compact" };
        mapping.extend(
            (!self.conditions.only.is_empty()).then(|| ("only".into(), self.conditions.only.clone().into())),
        );
        mapping
    }

    /// Attributes belong to the whole bundle, so their names include the collection.
    fn attributes(&self) -> impl Iterator<Item = (String, &Bound)> {
        self.conditions
            .bounds
            .iter()
            .map(|bound| (format!("{}/{}", self.setting.collection, bound.path), bound))
    }

    pub fn rule_id(&self) -> String {
        format!("expire-{}", self.setting.collection)
    }

    fn rule(&self) -> String {
        // Cedar's strings are escaped as Rust's are.
        let mut rule = format!(
            "@id({:?})\n@reason(\"Its time to live has ended\")\npermit (principal, action == Action::\"dispose\", resource)\nwhen {{ resource.collection == {:?} }}",
            self.rule_id(),
            self.setting.collection,
        );
        for (name, Bound { operator, limit, .. }) in self.attributes() {
            let limit = match limit {
                Limit::Whole(number) => number.to_string(),
                Limit::Date(date) => format!("datetime(\"{date}\")"),
            };
            rule += &format!(
                "\nwhen {{ resource.attrs has {name:?} && resource.attrs[{name:?}] {operator} {limit} }}"
            );
        }
        rule + ";\n"
    }
}
