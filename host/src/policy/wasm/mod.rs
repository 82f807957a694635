//! WebAssembly policies: components of the world in `wit/`.

mod cache;
mod evaluate;
mod facts;
mod load;
#[cfg(feature = "lab")]
mod reused;
mod sandbox;

pub use cache::compile_cache;
pub use load::in_one_line;
pub use sandbox::Limits;

mod world {
    wasmtime::component::bindgen!({ path: "wit", world: "policy" });
    pub use exports::dispono::policy::decider::*;
}

pub struct Guests {
    guests: Vec<Guest>,
    limits: Limits,
}

/// Compiled and linked, so that an instance is cheap.
struct Guest {
    name: String,
    prepared: world::PolicyPre<wasmtime::StoreLimits>,
}

impl Guests {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.guests.iter().map(|guest| guest.name.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.guests.is_empty()
    }
}
