//! The TLA+ models of `sprag-check`'s tests. Each search must reach the model's known state count.

#[path = "../../../check/tests/published/models/mod.rs"]
pub mod models;

use harness::{Harness, timed};
use sprag_check::{Checker, Model};

use self::models::{alternating_bit, dijkstra_mutex, ewd840, ewd998, lamport_mutex, paxos_commit};

pub fn run_cases(harness: &Harness) {
    run_case(harness, "alternating-bit", alternating_bit::build_checker(), 240);
    run_case(harness, "ewd840", ewd840::build_checker(), 302);
    run_case(harness, "dijkstra-mutex-3", dijkstra_mutex::build_checker::<3>(), 90_882);
    run_case(harness, "lamport-mutex", lamport_mutex::build_checker(), 724_274);
    run_case(harness, "paxos-commit", paxos_commit::build_checker(), 1_321_761);
    run_case(harness, "ewd998", ewd998::build_checker(), 1_520_618);
    run_case(harness, "dijkstra-mutex-4", dijkstra_mutex::build_safety_checker::<4>(), 33_288_512);
}

fn run_case<M: Model>(
    harness: &Harness,
    case: &str,
    checker: Checker<M>,
    expected_state_count: u64,
) {
    if !harness.wants(case) {
        return;
    }
    let (time, report) = timed(|| checker.check());
    report.assert_passed();
    let (state_count, depth) = (report.explored.states, report.explored.depth);
    assert_eq!(state_count, expected_state_count, "the state count of {case}");
    let unit = format!("s for {state_count} states, to a depth of {depth} steps");
    harness.figure(case, time.as_secs_f64(), &unit);
}
