//! The `step` suite: the cost of one event, beside other ways to write a state machine.

mod closures;
mod groups;
mod guards;
mod instance;
mod listeners;
mod plain;
mod tally;
mod workload;

/// Runs the cases that were asked for.
pub fn run(harness: &harness::Harness) {
    plain::run(harness);
    guards::run(harness);
    groups::run(harness);
    listeners::run(harness);
    closures::run(harness);
}
