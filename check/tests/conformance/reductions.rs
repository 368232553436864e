//! Each reduction gives the findings of the search without it.

use std::collections::BTreeSet;

use sprag_check::{Checker, Fault, Report, System};

use crate::list_seeds;
use crate::machines::{Nodes, Topology, create_system};
use crate::program::{EVENT_COUNT, Program};

pub const FAULTS: [Fault; 12] = [
    Fault::Drop,
    Fault::Duplicate,
    Fault::Delay,
    Fault::Reorder,
    Fault::FailingHook,
    Fault::EarlyTimer,
    Fault::LateTimer,
    Fault::Crash,
    Fault::Rollback,
    Fault::DropCommand,
    Fault::DuplicateCommand,
    Fault::ReorderCommand,
];

/// Returns a small program in which the keys 0 and 1 get the same events.
fn generate_symmetric(seed: u64) -> Option<Program> {
    let mut program = Program::generate(seed, 2);
    let script = program.scripts.swap_remove(0);
    program.scripts =
        Vec::from_iter((0..2).map(|key| script.iter().map(|&(_, it)| (key, it)).collect()));
    (4..=6).contains(&program.count_all_deliveries()).then_some(program)
}

/// It has an example for each reachable pair of the machines' last events.
fn create_checker(program: &Program, seed: u64) -> Checker<System<Nodes>> {
    let system = create_system(program, Topology::Isolated)
        .faults(1, [FAULTS[seed as usize % FAULTS.len()]]);
    let system = match seed % 5 {
        0 => system.sharded(),
        1 => system.run_to_idle(),
        2 => system.idempotent("pool").max_copies(1),
        _ => system,
    };
    let pairs = (0..EVENT_COUNT + 5).flat_map(|high| (0..=high).map(move |low| [low, high]));
    pairs.fold(Checker::new(system), |checker, pair| {
        checker.sometimes(format!("{pair:?}"), move |state| {
            let last_events = [0, 1].map(|key| state.handler().data(&key).map(|it| it.last_event));
            last_events == pair.map(Some) || last_events == [Some(pair[1]), Some(pair[0])]
        })
    })
}

/// Returns each example with its length.
fn list_examples(report: &Report<System<Nodes>>) -> BTreeSet<(&str, usize)> {
    assert!(
        report.bounds.is_empty() && report.findings.iter().all(|it| it.kind == "sometimes"),
        "{report}"
    );
    report.examples.iter().map(|it| (it.name.as_str(), it.trace.steps.len())).collect()
}

#[test]
fn fingerprints_the_cache_and_symmetry_change_no_finding() {
    let (mut plain_count, mut reduced_count) = (0, 0);
    for (seed, program) in
        list_seeds(150).filter_map(|seed| Some((seed, generate_symmetric(seed)?)))
    {
        let exact = create_checker(&program, seed).compare_states().check();
        let plain = create_checker(&program, seed).check();
        let symmetric = create_checker(&program, seed).identical_keys([0, 1]).check();
        assert_eq!(plain.explored.states, exact.explored.states, "seed {seed}");
        assert_eq!(list_examples(&plain), list_examples(&exact), "seed {seed}");
        assert_eq!(list_examples(&symmetric), list_examples(&exact), "seed {seed}");
        (plain_count, reduced_count) =
            (plain_count + plain.explored.states, reduced_count + symmetric.explored.states);
    }
    assert!(reduced_count < plain_count * 6 / 10, "{reduced_count} of {plain_count} states");
}
