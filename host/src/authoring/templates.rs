//! What a new bundle starts with: the same policy and the same tests, in any of four languages. And what a new
//! plugin starts with.

use super::build::WORLD;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Cedar,
    Rust,
    Python,
    Javascript,
}

pub const GUEST_FOLDER: &str = "guest";

/// The SDK comes along, so that the project builds with nothing else of Dispono's.
pub const PLUGIN: [(&str, &str); 8] = [
    (".gitignore", "/target/\n"),
    ("Cargo.toml", include_str!("../../templates/plugin/manifest.toml")),
    ("src/lib.rs", include_str!("../../templates/plugin/lib.rs")),
    ("tests/cases.toml", include_str!("../../templates/plugin/cases.toml")),
    ("sdk/Cargo.toml", include_str!("../../templates/plugin/sdk.toml")),
    ("sdk/src/lib.rs", include_str!("../../templates/plugin/sdk.rs")),
    ("sdk/src/http.rs", include_str!("../../templates/plugin/http.rs")),
    ("sdk/wit/purge.wit", include_str!("../../wit/purge/purge.wit")),
];

/// Each file's path in the bundle, and its text.
pub fn files(language: Language) -> Vec<(&'static str, &'static str)> {
    let mut files = vec![
        ("bundle.toml", include_str!("../../policies/starter/bundle.toml")),
        ("tests/cases.toml", include_str!("../../policies/starter/tests/cases.toml")),
    ];
    files.extend_from_slice(match language {
        Language::Cedar => &[("retention.cedar", include_str!("../../policies/starter/retention.cedar"))],
        // The SDK comes along, so that the project builds with nothing else of Dispono's.
        Language::Rust => &[
            ("guest/.gitignore", "/target/\n"),
            ("guest/Cargo.toml", include_str!("../../templates/rust.toml")),
            ("guest/src/lib.rs", include_str!("../../templates/rust.rs")),
            ("guest/sdk/Cargo.toml", include_str!("../../templates/sdk.toml")),
            ("guest/sdk/src/lib.rs", include_str!("../../templates/sdk.rs")),
            ("guest/sdk/wit/policy.wit", WORLD),
        ],
        Language::Python => &[
            ("guest/.gitignore", "__pycache__/\n"),
            ("guest/policy.py", include_str!("../../templates/policy.py")),
        ],
        Language::Javascript => &[("guest/policy.js", include_str!("../../templates/policy.js"))],
    });
    files
}
