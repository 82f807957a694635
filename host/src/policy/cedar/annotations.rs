//! What a rule's annotations make it say.

use cedar_policy::{Effect, Policy};

use crate::base::{Error, did_you_mean};
use crate::policy::decision::{HOST_PREFIX, RuleVerdict, Ruling};

const KNOWN: [&str; 4] = ["id", "reason", "hold", "approval"];

/// The error comes with the text to point at.
pub fn rulings(policy: &Policy, rule: &str) -> Result<Vec<Ruling>, (String, Error)> {
    let wrong =
        |name: &str, message: String, hint: &str| Err((format!("@{name}"), Error::input(message).hint(hint)));
    for (name, value) in policy.annotations() {
        if !KNOWN.contains(&name) {
            return wrong(name, format!("unknown annotation `@{name}`"), &did_you_mean(name, &KNOWN));
        }
        if value.trim_matches([' ', ',']).is_empty() {
            return wrong(name, format!("`@{name}` is empty"), &format!("write `@{name}(\"...\")`"));
        }
        if policy.effect() == Effect::Permit && ["hold", "approval"].contains(&name) {
            let hint = "put it on a `forbid` of its own: only a `forbid` can keep a record";
            return wrong(name, format!("`@{name}` would do nothing on a `permit`"), hint);
        }
    }
    if rule.starts_with(HOST_PREFIX) {
        let message = format!("ids that start with `{HOST_PREFIX}` are the host's own");
        return wrong("id", message, "choose another id");
    }
    let verdicts = match (policy.effect(), policy.annotation("hold"), policy.annotation("approval")) {
        (Effect::Permit, ..) => vec![RuleVerdict::Dispose],
        (Effect::Forbid, None, None) => vec![RuleVerdict::Retain],
        (Effect::Forbid, Some(hold), None) => vec![RuleVerdict::Hold(hold.into())],
        (Effect::Forbid, None, Some(roles)) => (roles.split(',').map(str::trim))
            .filter(|role| !role.is_empty())
            .map(|role| RuleVerdict::RequireApproval(role.into()))
            .collect(),
        (Effect::Forbid, Some(_), Some(_)) => {
            let message = "a rule has both `@hold` and `@approval`".to_owned();
            return wrong("approval", message, "no approval lifts a hold: keep one of the two");
        }
    };
    let reason = policy.annotation("reason");
    Ok(verdicts.into_iter().map(|verdict| Ruling::new(rule, verdict, reason)).collect())
}
