//! What the benchmark and the long simulation need of the library's insides. No part of the interface.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a broken promise ends the experiment")]

#[cfg(feature = "lab")]
pub mod deciding;
pub mod simulation;
