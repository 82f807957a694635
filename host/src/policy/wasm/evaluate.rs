//! Asks the guests about one record, each in a fresh instance.

use wasmtime::Trap;

use super::{Guest, Guests, Limits, world};
use crate::base::Moment;
use crate::base::names::caseless;
use crate::policy::decision::{HOST_PREFIX, RuleVerdict, Ruling};
use crate::policy::floor;
use crate::record::Facts;

impl Guests {
    pub fn rulings(&self, facts: &Facts, now: Moment) -> Vec<Ruling> {
        if self.is_empty() {
            return Vec::new();
        }
        let facts = world::Facts::from(facts);
        let ask = |guest: &Guest| {
            let mut rulings = guest.ask(&facts, now, self.limits).unwrap_or_else(|cause| {
                let reason = format!("Policy `{}` failed: {cause:.300}", guest.name);
                vec![Ruling::new(&guest.name, RuleVerdict::Fail, Some(&reason))]
            });
            rulings.iter_mut().for_each(|ruling| ruling.guest = Some(guest.name.clone()));
            rulings
        };
        self.guests.iter().flat_map(ask).collect()
    }

    /// A guest's comparisons cannot be seen, so it is asked again with the class in lower case and trimmed.
    /// `given` are the rulings on the record as it is.
    pub fn near_miss(&self, facts: &Facts, now: Moment, given: &[Ruling]) -> Option<Ruling> {
        let plain = (!self.is_empty()).then(|| caseless(&facts.class))?;
        let plain = Some(plain.trim()).filter(|plain| *plain != facts.class)?;
        let ask = |class: &str| self.rulings(&Facts { class: class.into(), ..facts.clone() }, now);
        let mut stricter = ask(plain).into_iter().filter(|ruling| ruling.adds_to(given)).peekable();
        stricter.peek()?;
        // What a guest says of every class that it does not know is no match.
        let of_any_class = ask("?");
        let ruling = stricter.find(|ruling| ruling.adds_to(&of_any_class))?;
        let spellings = format!("it tests `{plain:.80}`, and the record's `class` is `{:.80}`", facts.class);
        Some(floor::near_miss(&ruling.rule, &spellings))
    }
}

impl Guest {
    fn ask(&self, facts: &world::Facts, now: Moment, limits: Limits) -> Result<Vec<Ruling>, String> {
        let call = || {
            let mut store = limits.store(self.prepared.engine())?;
            let instance = self.prepared.instantiate(&mut store)?;
            instance.dispono_policy_decider().call_decide(&mut store, facts, now.millis())
        };
        let answer = call().map_err(|cause| match cause.downcast_ref() {
            Some(Trap::OutOfFuel) => format!("it used up its fuel of {}", limits.fuel),
            _ => cause.root_cause().to_string(),
        })?;
        answer?.into_iter().map(ruling).collect()
    }
}

fn ruling(world::Ruling { rule, verdict, reason }: world::Ruling) -> Result<Ruling, String> {
    let named = |name: String, what: &str| {
        if name.trim().is_empty() { Err(format!("it gave a {what} no name")) } else { Ok(name) }
    };
    if rule.starts_with(HOST_PREFIX) {
        return Err(format!("rule names that start with `{HOST_PREFIX}` are the host's own"));
    }
    let verdict = match verdict {
        world::Verdict::Dispose => RuleVerdict::Dispose,
        world::Verdict::Retain => RuleVerdict::Retain,
        world::Verdict::Hold(name) => RuleVerdict::Hold(named(name, "hold")?),
        world::Verdict::RequireApproval(role) => RuleVerdict::RequireApproval(named(role, "role")?),
    };
    Ok(Ruling::new(&named(rule, "rule")?, verdict, reason.as_deref()))
}
