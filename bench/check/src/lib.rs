//! The `check` suite. The answer of each round is the number of states, so the checkers must agree.

mod actors;
mod decomposed;
mod machines;
mod paxos;
mod published;
mod random;
mod two_phase;

// The examples use more of these modules than the benchmark does.
#[allow(dead_code)]
#[path = "../../../examples/orders"]
mod orders {
    pub mod machines;
    pub mod model;
}
#[allow(dead_code)]
#[path = "../../../examples/pipeline"]
mod pipeline {
    pub mod check;
    pub mod machines;
}

use std::hash::Hash;

use harness::{Harness, peak_bytes, timed};
use sprag_check::Checker;

use crate::random::RandomModel;
use crate::two_phase::TwoPhase;

const RANDOM_MODELS: u64 = 40;

/// Runs the cases that were asked for.
pub fn run(harness: &Harness) {
    let cores = std::thread::available_parallelism().expect("the number of cores").get();
    measure_memory(harness);
    race_two_phase(harness, "2pc-8", 8, cores, 5);
    race_two_phase(harness, "2pc-8-one-thread", 8, 1, 3);
    race_two_phase(harness, "2pc-9", 9, cores, 3);
    race_machines(harness, cores);
    race_random_models(harness, cores);
    paxos::run_case(harness, cores);
    published::run_cases(harness);
    decomposed::run_cases(harness);
}

/// The peak of the whole process never falls, so these go first, and from small to large.
fn measure_memory(harness: &Harness) {
    let (small, large) = (TwoPhase { managers: 8 }, TwoPhase { managers: 9 });
    let with_liveness = large.checker().eventually("a decision", two_phase::State::is_decided);
    // An *eventually* needs no edges from its goal states, and this property needs them all.
    let with_graph = large.checker().eventually_always("a decision", two_phase::State::is_decided);
    let cases = [
        ("2pc-8", small.checker()),
        ("2pc-9", large.checker()),
        ("2pc-9-liveness", with_liveness),
        ("2pc-9-whole-graph", with_graph),
    ];
    for (case, checker) in cases.into_iter().filter(|(case, _)| harness.wants(case)) {
        let (time, states) = timed(|| ours(&checker));
        harness.figure(case, time.as_secs_f64(), &format!("s for {states} states"));
        harness.figure(case, peak_bytes() / states as f64, "bytes a state");
    }
}

fn race_two_phase(harness: &Harness, case: &str, managers: u32, threads: usize, rounds: u32) {
    let model = TwoPhase { managers };
    let checker = model.checker().threads(threads);
    if harness.wants(case) {
        harness.race(
            case,
            rounds,
            ours(&checker),
            &mut [
                ("sprag", &mut || timed(|| ours(&checker))),
                ("stateright-bfs", &mut || timed(|| theirs(model, threads, |it| it.spawn_bfs()))),
                ("stateright-dfs", &mut || timed(|| theirs(model, threads, |it| it.spawn_dfs()))),
            ],
        );
    }
}

/// Stateright's depth-first search is about twice as fast here as its breadth-first one.
fn race_machines(harness: &Harness, cores: usize) {
    let checker = machines::checker();
    if harness.wants("machines") {
        harness.race(
            "machines",
            3,
            ours(&checker),
            &mut [
                ("sprag", &mut || timed(|| ours(&checker))),
                ("stateright-actor", &mut || {
                    timed(|| theirs(actors::model(), cores, |it| it.spawn_dfs()))
                }),
            ],
        );
    }
}

/// Stateright's depth-first search copies its path for each state, and these paths are very long.
fn race_random_models(harness: &Harness, cores: usize) {
    let models = || (0..RANDOM_MODELS).map(RandomModel::new);
    let our_counts = || models().map(|model| ours(&Checker::new(model))).collect::<Vec<_>>();
    let their_counts = || models().map(|model| theirs(model, cores, |it| it.spawn_bfs())).collect();
    if harness.wants("random-models") {
        harness.race(
            "random-models",
            3,
            our_counts().iter().sum(),
            &mut [
                ("sprag", &mut || timed(our_counts)),
                ("stateright-bfs", &mut || timed(their_counts)),
            ],
        );
    }
}

fn ours<M: sprag_check::Model>(checker: &Checker<M>) -> u64 {
    let report = checker.check();
    report.assert_passed();
    report.explored.states
}

fn theirs<M, C>(model: M, threads: usize, spawn: fn(stateright::CheckerBuilder<M>) -> C) -> u64
where
    M: stateright::Model<State: Clone + PartialEq + Hash + Send + Sync, Action: Clone + PartialEq>,
    M: Send + Sync + 'static,
    C: stateright::Checker<M>,
{
    let checker = spawn(model.checker().threads(threads)).join();
    assert!(checker.discoveries().is_empty());
    checker.unique_state_count() as u64
}
