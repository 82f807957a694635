//! One test case of a bundle, from whichever kind of file.

use std::rc::Rc;

use bson::Document;

use crate::base::names::same_name;
use crate::base::{Error, Moment, Result, did_you_mean};
use crate::policy::Outcome;
use crate::record::{Family, Layout};

pub struct Case {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub as_of: Moment,
    pub document: Document,
    pub family: Family,
    pub layout: Rc<Layout>,
    pub expect: Outcome,
    pub rule: Option<String>,
    pub due: Option<ExpectedDue>,
    pub roles: Option<Vec<String>>,
    pub past_deadline: Option<bool>,
    pub is_requested: bool,
    pub is_a_redaction: bool,
}

#[derive(Clone, Copy)]
pub enum ExpectedDue {
    None,
    /// At any time of the day that starts then.
    On(Moment),
    At(Moment),
}

pub fn outcome(typed: &str) -> Result<Outcome> {
    let unknown = || {
        Error::input(format!("`{typed}` is not a decision"))
            .hint(did_you_mean(typed, &Outcome::ALL.map(Outcome::name)))
    };
    Outcome::ALL.into_iter().find(|it| same_name(typed, it.name())).ok_or_else(unknown)
}

/// The standard layout, without an archive and with one.
pub fn standard_layouts() -> [Rc<Layout>; 2] {
    [false, true].map(|has_archive| Rc::new(Layout { has_archive, ..Layout::standard(None, &[]) }))
}
