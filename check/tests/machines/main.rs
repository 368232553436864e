//! Checks of handlers in a `System`.
//!
//! Each distinct `System` type takes seconds to compile, so most tests share `handler` or `job`.

mod cancellation;
mod children;
mod command_faults;
mod crashes;
mod fairness;
mod faults;
mod handler;
mod hashing;
mod inbox_bound;
mod job;
mod matrix;
mod periodic_timers;
mod reports;
mod responses;
mod restores;
mod sharding;
mod shop;
mod simulation;
mod strategies;
mod support;
mod symmetry;
mod systems;
mod timers;
