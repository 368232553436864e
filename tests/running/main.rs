//! Jobs run by the real binary, with real containers, commands and signals.

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod interruptions;
mod limits;
mod live;
mod refusals;
mod small_input;
mod terminal;
