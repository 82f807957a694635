//! Where an adopted collection still behaves otherwise than under its TTL.

use super::{Adopted, Adoption};
use crate::base::quoted;

const ALWAYS: [&str; 5] = [
    "Documents go when `dispono run` runs, and not otherwise. Schedule it every minute or so",
    "A held document stays. Readers must filter on expiry, as they must under TTL",
    "A date written as text expires if it is in RFC 3339 or `YYYY-MM-DD`, where TTL keeps it for ever",
    "Other text, a date before 1971, a value that is no date, and a list with such a value are errors. Those documents stay, and the run exits 1",
    "Each deletion leaves a disposition record and three entries in the log, with the document's id",
];

impl Adoption {
    /// Each difference from TTL, with its collection unless it concerns all.
    pub fn differences(&self) -> Vec<(Option<&str>, String)> {
        let mut all = Vec::from_iter(ALWAYS.map(|text| (None, text.to_owned())));
        let brake = self.max_disposals();
        all.push((None, format!("More than {brake} in one run latch the brake, and then nothing goes until a person releases it")));
        if !self.has_transactions {
            all.push((None, "Dispono needs a replica set, and this server is a standalone. Convert it before you retire any index".into()));
        }
        for adopted in &self.adopted {
            all.extend(adopted.differences().map(|text| (Some(adopted.setting.collection.as_str()), text)));
        }
        all
    }
}

impl Adopted {
    fn differences(&self) -> impl Iterator<Item = String> {
        let survey = &self.survey;
        let counted = [
            (survey.odd_dates.readable_text, "Dated with text, and so to expire after all"),
            (
                survey.odd_dates.unreadable_text,
                "With text that cannot be read as a date, and so to stay, and be reported by every run",
            ),
            (
                survey.odd_dates.unreadable_otherwise,
                "With a value that is no date or is before 1971, and so to stay, and be reported by every run",
            ),
            (survey.overdue, "Overdue today, for which the first run may need `--max-disposals`"),
        ];
        let counted =
            counted.into_iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{what}: {count}"));
        let compares_text = self.setting.collation.is_some() && !self.conditions.only.is_empty();
        let others = [
            (compares_text, "Its filter compares text exactly, and not by the index's collation"),
            (
                !self.conditions.bounds.is_empty(),
                "Every run reads what is past its date and outside the filter's ranges. There, a date written as text counts as a date, and a value of any other wrong type is an error",
            ),
        ];
        let other_ttls = self.other_ttls.iter().map(|other| {
            format!(
                "What only `{}` expires will stay",
                other.index.as_deref().unwrap_or("the collection's own TTL")
            )
        });
        let holds = format!(
            "Holds are read from {}. Documents that have such a field: {}",
            quoted(&survey.hold_fields),
            survey.with_holds
        );
        [holds]
            .into_iter()
            .chain(counted)
            .chain(others.into_iter().filter(|it| it.0).map(|it| it.1.into()))
            .chain(other_ttls)
    }
}
