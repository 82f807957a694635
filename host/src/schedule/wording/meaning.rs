//! What one cell says, or several together. Each may say only a part.

use crate::base::calendar::Cutoff;
use crate::base::period::Period;
use crate::schedule::row::Action;
use crate::schedule::timing::{Trigger, Whichever};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meaning {
    pub first: PartialClock,
    pub second: Option<(Whichever, PartialClock)>,
    pub action: Option<Action>,
    /// It has a verb such as `retain`, and so would name its trigger if it had one.
    pub is_a_sentence: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartialClock {
    pub trigger: Option<Trigger>,
    pub cutoff: Option<Cutoff>,
    pub period: Option<Period>,
    /// The words say when it starts. With no `trigger`, that is the end of the record's own year, quarter or month.
    pub has_a_start: bool,
    /// It runs `after cutoff`, and other words may say what that is.
    pub follows_the_cutoff: bool,
    /// As in `until superseded`.
    pub needs_no_period: bool,
}

/// Why a row cannot be put in force.
#[derive(Clone, Debug, PartialEq)]
pub struct Unread {
    pub reason: String,
    /// What a line of the wording table would have to explain.
    pub phrase: Option<String>,
}

impl Unread {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), phrase: None }
    }

    /// `cause` completes a sentence about the phrase.
    pub fn phrase(phrase: String, cause: &str) -> Self {
        Self { reason: format!("`{phrase:.200}` {cause}"), phrase: Some(phrase) }
    }
}

impl Meaning {
    /// Adds what another cell of the row says.
    pub fn and(self, other: Self) -> Result<Self, Unread> {
        let differ = |what| Unread::because(format!("its cells give more than one {what}"));
        let action = match (self.action.min(other.action), self.action.max(other.action)) {
            (Some(Action::Destroy), Some(Action::Permanent)) => return Err(differ("action")),
            (_, strictest) => strictest,
        };
        // A start or a period beside two clocks could be meant for either.
        let adds_to = |one: &Self, two: &Self| two.second.is_some() && one.first != PartialClock::default();
        if adds_to(&self, &other) || adds_to(&other, &self) {
            return Err(differ("period"));
        }
        let (second, is_a_sentence) =
            (self.second.or(other.second), self.is_a_sentence || other.is_a_sentence);
        Ok(Self { first: self.first.and(other.first).map_err(differ)?, second, action, is_a_sentence })
    }
}

impl PartialClock {
    /// The error names the part in which they differ.
    pub fn and(self, other: Self) -> Result<Self, &'static str> {
        fn agreed<T: PartialEq>(
            one: Option<T>,
            other: Option<T>,
            what: &'static str,
        ) -> Result<Option<T>, &'static str> {
            if one.is_some() && other.is_some() && one != other { Err(what) } else { Ok(one.or(other)) }
        }
        Ok(Self {
            trigger: agreed(self.trigger, other.trigger, "trigger")?,
            cutoff: agreed(self.cutoff, other.cutoff, "cutoff")?,
            period: agreed(self.period, other.period, "period")?,
            has_a_start: self.has_a_start || other.has_a_start,
            follows_the_cutoff: self.follows_the_cutoff || other.follows_the_cutoff,
            needs_no_period: self.needs_no_period || other.needs_no_period,
        })
    }
}
