//! Write a Dispono policy as one function, which `cargo test` can call like any other.
//!
//! ```
//! use dispono_policy::{Answer, Facts, Instant, Ruling};
//!
//! fn decide(record: &Facts, _now: Instant) -> Answer {
//!     Ok(Vec::from_iter((record.class == "invoice").then(|| Ruling::dispose("invoices"))))
//! }
//! dispono_policy::policy!(decide);
//!
//! # fn main() {
//! assert_eq!(decide(&Facts::of_class("invoice"), 0).unwrap(), [Ruling::dispose("invoices")]);
//! # }
//! ```

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ world: "policy", pub_export_macro: true, additional_derives: [PartialEq] });
}

pub use bindings::exports::dispono::policy::decider::{
    Attribute, Event, Facts, Instant, Ruling, Value, Verdict,
};

/// No rulings abstain. An error keeps the record, and its text is logged; a panic's text is lost.
pub type Answer = Result<Vec<Ruling>, Box<dyn std::error::Error>>;

/// Makes a `fn(&Facts, Instant) -> Answer` the policy of this component.
#[macro_export]
macro_rules! policy {
    ($decide:path) => {
        const _: fn(&$crate::Facts, $crate::Instant) -> $crate::Answer = $decide;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::bindings::{self as world, exports::dispono::policy::decider as api};
            struct Policy;
            impl api::Guest for Policy {
                fn decide(subject: api::Facts, now: i64) -> Result<Vec<api::Ruling>, String> {
                    $decide(&subject, now).map_err(|cause| cause.to_string())
                }
            }
            world::export! { Policy with_types_in world }
        };
    };
}

impl Facts {
    /// An attribute that `bundle.toml` declares. `None` if it is optional, and the record lacks it.
    pub fn attr(&self, name: &str) -> Option<&Value> {
        self.attrs.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    pub fn event(&self, name: &str) -> Option<Instant> {
        self.events.iter().find(|event| event.name == name).map(|event| event.at)
    }

    /// For tests: a closed record whose action is `destroy`, and of which nothing else is known.
    pub fn of_class(class: &str) -> Self {
        Self {
            id: "test".into(),
            collection: "documents".into(),
            class: class.into(),
            state: "closed".into(),
            action: "destroy".into(),
            holds: Vec::new(),
            tenant: None,
            created: None,
            schedule: None,
            due: None,
            dossier: None,
            events: Vec::new(),
            attrs: Vec::new(),
        }
    }

    pub fn with_attr(mut self, name: &str, value: Value) -> Self {
        self.attrs.push(Attribute { name: name.into(), value });
        self
    }
}

impl Ruling {
    pub fn dispose(rule: &str) -> Self {
        Self::new(rule, Verdict::Dispose)
    }

    pub fn retain(rule: &str) -> Self {
        Self::new(rule, Verdict::Retain)
    }

    pub fn hold(rule: &str, name: &str) -> Self {
        Self::new(rule, Verdict::Hold(name.into()))
    }

    /// Restricts what would otherwise go. Alone, it lets nothing go.
    pub fn require_approval(rule: &str, role: &str) -> Self {
        Self::new(rule, Verdict::RequireApproval(role.into()))
    }

    /// The reason is logged, so keep personal data out of it.
    pub fn because(self, reason: &str) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    fn new(rule: &str, verdict: Verdict) -> Self {
        Self { rule: rule.into(), verdict, reason: None }
    }
}
