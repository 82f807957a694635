//! Write a Dispono purge plugin as two functions, and name them in [`plugin!`].

pub mod http;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ world: "plugin", pub_export_macro: true, additional_derives: [PartialEq] });
}

pub use bindings::exports::dispono::purge::purger::{Answer, Claimed, Outcome, Target};

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};

/// An error's text is logged, so keep personal data out of it. A panic's text is lost.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Makes a plugin of `fn(&Target) -> Result<()>`, which checks the target, and of
/// `fn(&Target, &[Claimed]) -> Result<Vec<Answer>>`, which purges.
#[macro_export]
macro_rules! plugin {
    ($check:path, $purge:path) => {
        const _: fn(&$crate::Target) -> $crate::Result<()> = $check;
        const _: fn(&$crate::Target, &[$crate::Claimed]) -> $crate::Result<Vec<$crate::Answer>> = $purge;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::bindings::{self as world, exports::dispono::purge::purger as api};
            struct Plugin;
            impl api::Guest for Plugin {
                fn check(target: api::Target) -> ::std::result::Result<(), String> {
                    $check(&target).map_err(|cause| cause.to_string())
                }

                fn purge(
                    target: api::Target,
                    records: Vec<api::Claimed>,
                ) -> ::std::result::Result<Vec<api::Answer>, String> {
                    $purge(&target, &records).map_err(|cause| cause.to_string())
                }
            }
            world::export! { Plugin with_types_in world }
        };
    };
}

impl Target {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    pub fn secret(&self, name: &str) -> Option<&str> {
        self.secrets.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    /// The setting `url` or else the only origin, without a `/` at its end.
    pub fn url(&self) -> Result<&str> {
        match (self.setting("url"), self.origins.as_slice()) {
            (Some(url), _) => Ok(url.trim_end_matches('/')),
            (None, [origin]) => Ok(origin),
            _ => Err("it needs `url` under `settings`".into()),
        }
    }

    /// Fails for a setting or a secret of any other name, which would be ignored.
    pub fn takes_only(&self, settings: &[&str], secrets: &[&str]) -> Result<()> {
        for (what, given, known) in
            [("setting", &self.settings, settings), ("secret", &self.secrets, secrets)]
        {
            if let Some((name, _)) = given.iter().find(|it| !known.contains(&it.0.as_str())) {
                return Err(format!("it has no {what} `{name}`, but only these: {}", known.join(", ")).into());
            }
        }
        Ok(())
    }
}

impl Claimed {
    /// The values of a field. Fails unless the config lists it.
    pub fn field(&self, name: &str) -> Result<&[String]> {
        let found = self.fields.iter().find(|it| it.0 == name);
        Ok(&found.ok_or_else(|| format!("it is given no field `{name}`: list that under `fields`"))?.1)
    }

    pub fn answer(&self, outcome: Outcome) -> Answer {
        Answer { key: self.key.clone(), outcome }
    }
}

pub fn sleep(length: Duration) {
    monotonic_clock::subscribe_duration(length.as_nanos() as u64).block();
}

pub fn seconds_since_1970() -> u64 {
    wall_clock::now().seconds
}
