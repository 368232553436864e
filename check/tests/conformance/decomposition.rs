//! A decomposed check gives the findings of the search of the whole system.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use parking_lot::Mutex;
use sprag_check::{Checker, Decomposition, Report, Situation, System, Verdict};

use crate::list_seeds;
use crate::machines::{NodeEvent, Nodes, Topology, create_system};
use crate::program::{EVENT_COUNT, Program};
use crate::reductions::FAULTS;

/// It counts the states of a search, and those of its audit.
const MAX_OBSERVATIONS: usize = 30_000;

/// The last event of key 0, and those of the keys 1 and 2 in ascending order.
type Observation = [Option<u8>; 3];

fn get_last_event(nodes: &Nodes, key: u8) -> Option<u8> {
    nodes.data(&key).map(|node| node.last_event)
}

fn observe_state(state: &Situation<Nodes>) -> Observation {
    let [parent, left, right] = [0, 1, 2].map(|key| get_last_event(state.handler(), key));
    [parent, left.min(right), left.max(right)]
}

/// Returns a system in which the keys 1 and 2 are identical. Half of them have infinite runs.
fn generate_system(seed: u64) -> Option<System<Nodes>> {
    let (mut program, mut rng) = (Program::generate(seed, 2), Rng::with_seed(!seed));
    let events = Vec::from_iter(program.scripts[0].iter().map(|&(_, event)| event));
    let keys = [&[0][..], &[1, 2], &[0, 1, 2]][rng.usize(..3)];
    program.scripts =
        keys.iter().map(|&key| events.iter().map(|&it| (key, it)).collect()).collect();
    if !(3..=9).contains(&program.count_all_deliveries()) {
        return None;
    }
    if rng.bool() {
        program.add_cycle(rng.u8(..EVENT_COUNT), rng.u8(..3));
    }
    let topology = if rng.u8(..4) == 0 { Topology::Isolated } else { Topology::Star };
    let system = create_system(&program, topology)
        .faults(rng.u32(..2), [FAULTS[rng.usize(..FAULTS.len())]])
        .max_copies(1);
    Some(match rng.u8(..6) {
        0 => system.sharded(),
        1 => system.idempotent("pool").idempotent("ordered"),
        2 => {
            let event = NodeEvent::Run(rng.u8(..EVENT_COUNT));
            [1, 2].into_iter().fold(system, |system, key| system.may_send("admin", [(key, event)]))
        }
        _ => system,
    })
}

/// Returns the observations of all reachable states, unless there are too many states.
fn list_observations(system: &System<Nodes>) -> Option<Vec<Observation>> {
    let observations = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&observations);
    // Unlike `max_states`, a finding ends the search without walks.
    let checker = Checker::new(system.clone()).always("is small", move |state| {
        let mut recorded = recorded.lock();
        recorded.push(observe_state(state));
        recorded.len() < MAX_OBSERVATIONS
    });
    let has_passed = checker.check().verdict() == Verdict::Passed;
    has_passed.then(|| observations.lock().iter().copied().sorted().dedup().collect())
}

fn check_decomposed(checker: Checker<System<Nodes>>, seed: u64) -> Report<System<Nodes>> {
    let decomposition = match seed % 3 {
        0 => Decomposition::new(),
        1 => Decomposition::new().with_identical_keys([1, 2]),
        _ => Decomposition::new()
            .with_identical_keys([1, 2])
            .with_view(|nodes, (), &key| get_last_event(nodes, key)),
    };
    let report = checker.decompose(decomposition).check();
    // A failed audit would show a run that the parts lack, which the fallback then hides.
    let is_expected = |note: &String| {
        ["no walk reproduced", "without a reply", "limit of"].iter().any(|it| note.contains(it))
    };
    assert!(report.notes.iter().all(is_expected), "seed {seed}: {report}");
    report
}

fn list_findings(report: &Report<System<Nodes>>) -> BTreeSet<(&str, &str)> {
    report.findings.iter().map(|finding| (finding.kind, &*finding.place)).collect()
}

/// Compares the two checks of the checker that `create_checker` builds from each random system and
/// its observations. Returns how often the parts alone gave a pass, and how often a failure.
fn compare_checks(
    create_checker: impl Fn(System<Nodes>, &[Observation], Rng) -> Checker<System<Nodes>>,
) -> (usize, usize) {
    let (mut passed_count, mut failed_count, mut total_count) = (0, 0, 0);
    for seed in list_seeds(80) {
        let Some(system) = generate_system(seed) else { continue };
        let Some(observations) = list_observations(&system) else { continue };
        let create_limited = || {
            let checker = create_checker(system.clone(), &observations, Rng::with_seed(seed));
            checker.keep_going().max_states(MAX_OBSERVATIONS)
        };
        let (whole, decomposed) =
            (create_limited().check(), check_decomposed(create_limited(), seed));
        assert_eq!(list_findings(&decomposed), list_findings(&whole), "seed {seed}: {decomposed}");
        assert_eq!(decomposed.verdict(), whole.verdict(), "seed {seed}");
        total_count += 1;
        match decomposed.verdict() {
            _ if !decomposed.notes.is_empty() => println!("seed {seed}: {}", decomposed.notes[0]),
            Verdict::Passed => passed_count += 1,
            _ => failed_count += 1,
        }
    }
    println!("of {total_count}, the parts passed {passed_count} and failed {failed_count}");
    assert!(passed_count + failed_count > total_count * 3 / 4, "the comparison is nearly vacuous");
    (passed_count, failed_count)
}

#[test]
fn the_parts_reach_every_state_of_the_whole() {
    let (_, failed_count) = compare_checks(|system, observations, _| {
        observations.iter().fold(Checker::new(system), |checker, &expected| {
            checker
                .sometimes(format!("{expected:?}"), move |state| observe_state(state) == expected)
        })
    });
    assert_eq!(failed_count, 0);
}

#[test]
fn invariants_and_deadlocks_are_those_of_the_whole() {
    let (passed_count, failed_count) = compare_checks(|system, observations, mut rng| {
        let [mut forbidden, other, bad_end] = [(); 3].map(|()| *rng.choice(observations).unwrap());
        forbidden[0] = other[0].map(|event| event + rng.u8(..2));
        Checker::new(system.ends_when(move |state| observe_state(state) != bad_end))
            .always("safe", move |state| observe_state(state) != forbidden)
    });
    assert!(passed_count > 0 && failed_count > 0);
}

#[test]
fn liveness_is_that_of_the_whole() {
    let (passed_count, failed_count) = compare_checks(|system, observations, mut rng| {
        let [trigger, goal] = [(); 2].map(|()| *rng.choice(observations).unwrap());
        let index = rng.usize(..3);
        let is_goal = move |state: &_| observe_state(state)[index] == goal[index];
        match rng.u8(..3) {
            0 => Checker::new(system).eventually("live", is_goal),
            1 => Checker::new(system).eventually_always("live", is_goal),
            _ => Checker::new(system).leads_to(
                "live",
                move |it| observe_state(it) == trigger,
                is_goal,
            ),
        }
    });
    assert!(passed_count > 0 && failed_count > 0);
}
