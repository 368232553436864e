//! Trees of machines, through the public API.

mod cancellation;
mod drivers;
mod failures;
mod properties;
mod snapshots;
mod spawning;
mod support;
mod tables;
