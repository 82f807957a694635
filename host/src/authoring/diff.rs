//! What changes for each record between two bundles.

use bson::Document;
use serde::Serialize;

use crate::log::Subject;
use crate::policy::{Bundle, Decision, Reading};
use crate::record::holds::DossiersById;
use crate::record::{Id, Layout, Moment};

/// From the one that matters most.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NewlyDestroyed,
    /// Also where it had no date before.
    Earlier,
    /// Between two decisions that keep it, or from `dispose` to one of them.
    Decision,
    Later,
}

/// The serialised form is part of `--json`.
#[derive(Serialize)]
pub struct Difference {
    pub change: Kind,
    #[serde(flatten)]
    pub subject: Subject,
    pub old: Decision,
    pub new: Decision,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::NewlyDestroyed, Self::Earlier, Self::Decision, Self::Later];

    pub fn label(self) -> &'static str {
        match self {
            Self::NewlyDestroyed => "newly destroyed",
            Self::Earlier => "due earlier",
            Self::Decision => "other decision",
            Self::Later => "due later",
        }
    }

    fn of(old: &Decision, new: &Decision) -> Option<Self> {
        let [was, is] = [old, new].map(|decision| decision.due.unwrap_or(Moment::END_OF_TIME));
        match () {
            () if new.is_dispose() && !old.is_dispose() => Some(Self::NewlyDestroyed),
            () if is < was => Some(Self::Earlier),
            () if (old.outcome, &old.roles) != (new.outcome, &new.roles) => Some(Self::Decision),
            () => (is > was).then_some(Self::Later),
        }
    }
}

pub fn differences(
    bundles: [&Bundle; 2],
    layout: &Layout,
    documents: &[Document],
    dossiers: &DossiersById,
    now: Moment,
) -> Vec<Difference> {
    let [old, new] = bundles.map(|bundle| {
        let readings: Vec<Reading> =
            documents.iter().map(|it| bundle.vocabulary.read(it, layout, dossiers)).collect();
        bundle.decide(&readings, now)
    });
    let difference = |((document, old), new)| {
        let subject = Subject::new(layout, Id::of(document));
        Some(Difference { change: Kind::of(&old, &new)?, subject, old, new })
    };
    documents.iter().zip(old).zip(new).filter_map(difference).collect()
}
