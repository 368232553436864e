//! Searches of other projects' models, which must reach the published number of distinct states.
//!
//! Dijkstra's algorithm with 4 processes is too large for a test, and runs in the benchmark.

mod linearizability;
mod models;

use sprag_check::{Checker, Model};

use crate::models::{
    alternating_bit, dijkstra_mutex, ewd840, ewd998, lamport_mutex, paxos, paxos_commit,
};

#[track_caller]
fn assert_passes_with_state_count<M: Model>(checker: Checker<M>, expected_state_count: u64) {
    let report = checker.check();
    report.assert_passed();
    assert_eq!(report.explored.states, expected_state_count);
}

#[test]
fn alternating_bit_has_the_published_state_count() {
    assert_passes_with_state_count(alternating_bit::build_checker(), 240);
}

#[test]
fn ewd840_has_the_published_state_count() {
    assert_passes_with_state_count(ewd840::build_checker(), 302);
}

#[test]
fn dijkstra_mutex_with_three_processes_has_the_published_state_count() {
    assert_passes_with_state_count(dijkstra_mutex::build_checker::<3>(), 90_882);
}

#[test]
fn lamport_mutex_has_the_published_state_count() {
    assert_passes_with_state_count(lamport_mutex::build_checker(), 724_274);
}

#[test]
fn paxos_commit_has_the_published_state_count() {
    assert_passes_with_state_count(paxos_commit::build_checker(), 1_321_761);
}

/// The specification gives only "1.3m", from 2021. This count is from a separate implementation.
#[test]
fn ewd998_has_the_reference_state_count() {
    assert_passes_with_state_count(ewd998::build_checker(), 1_520_618);
}

#[test]
fn paxos_with_two_clients_has_the_published_state_count() {
    assert_passes_with_state_count(paxos::build_checker(&paxos::server::SERVER, 2), 16_668);
}
