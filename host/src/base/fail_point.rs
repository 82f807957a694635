//! Named switches on the safety checks, with which `tests/teeth` shows that the tests would miss each one.

#[cfg(all(feature = "fail-points", not(debug_assertions)))]
compile_error!("the feature `fail-points` switches safety checks off, and is not for a release");

/// Whether a test has switched off the safety check `name`. Without the feature `fail-points`, none can be.
#[inline(always)]
pub fn is_off(name: &str) -> bool {
    static WITHOUT: std::sync::LazyLock<Option<String>> =
        std::sync::LazyLock::new(|| std::env::var("DISPONO_WITHOUT").ok());
    cfg!(feature = "fail-points") && WITHOUT.as_deref() == Some(name)
}
