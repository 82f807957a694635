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
        const _: () = {
            #[cfg_attr(
                not(target_arch = "wasm32"),
                expect(dead_code, reason = "only a component exports it")
            )]
            struct Policy;
            impl $crate::bindings::exports::dispono::policy::decider::Guest for Policy {
                fn decide(
                    subject: $crate::Facts,
            now: $crate::Instant,
                ) -> Result<Vec<$crate::Ruling>, String> {
                    $decide(&subject, now).map_err(|cause| cause.to_string())
                }
            }
            #[cfg(target_arch = "wasm32")]
            $crate::bindings::export!(Policy with_types_in $crate::bindings);
            // Elsewhere, nothing but tests would use it.
            let _ = $decide;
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
