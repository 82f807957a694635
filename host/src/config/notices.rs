//! `[notify]`.

use std::collections::BTreeMap;
use std::time::Duration;

use lettre::message::Mailbox;
use serde::Deserialize;
use toml::Spanned;

use super::text::{Text, length};
use crate::base::{Error, Result, Source, did_you_mean};
use crate::work::{ReviewSettings, same_role};

/// They can get a digest, although no record waits for their approval.
pub const OTHER_ROLES: [&str; 2] = ["manager", "counsel"];
const DAY: Duration = Duration::from_hours(24);

/// It has no `Debug`, because its URL may hold a password.
pub struct NoticeSettings {
    pub smtp: Option<String>,
    pub from: Mailbox,
    /// By role.
    pub to: BTreeMap<String, Vec<Mailbox>>,
    /// How far a digest looks ahead.
    pub soon: Duration,
    /// After how long the same digest is sent again.
    pub remind: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    smtp: Option<String>,
    from: Text,
    to: BTreeMap<Spanned<String>, Vec<Text>>,
    soon: Option<Text>,
    remind: Option<Text>,
}

impl Written {
    pub fn settings(self, source: &Source, review: &ReviewSettings) -> Result<NoticeSettings> {
        let mailbox = |text: &Text| {
            let error = || {
                Error::input("this is no mail address")
                    .hint("write `ann@example.com` or `Ann <ann@example.com>`")
            };
            text.get_ref().parse::<Mailbox>().map_err(|_| source.at(text.span(), error()))
        };
        let (known, mut to) =
            (Vec::from_iter(review.roles.keys().map(String::as_str).chain(OTHER_ROLES)), BTreeMap::new());
        for (role, addresses) in &self.to {
            if !known.iter().any(|it| same_role(it, role.get_ref())) {
                let error = Error::input(format!("there is no role `{}`", role.get_ref()));
                return Err(source.at(role.span(), error.hint(did_you_mean(role.get_ref(), &known))));
            }
            to.insert(role.get_ref().clone(), addresses.iter().map(mailbox).collect::<Result<_>>()?);
        }
        Ok(NoticeSettings {
            smtp: self.smtp,
            from: mailbox(&self.from)?,
            to,
            soon: length(source, self.soon, 30 * DAY, Duration::ZERO)?,
            remind: length(source, self.remind, 7 * DAY, Duration::from_secs(1))?,
        })
    }
}
