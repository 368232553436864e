//! Models that are explicit graphs, and helpers for reading reports.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprag_check::{Halt, Model, Report, Role, Trace};

/// The fair actors of a random graph.
pub const FAIR_ROLES: [Role; 5] =
    [Role::Fair(0), Role::Fair(1), Role::Fair(2), Role::StronglyFair(3), Role::StronglyFair(4)];

/// For each state, its edges. State 0 is the initial one, and a run may stop anywhere.
#[derive(Clone, Debug)]
pub struct Graph(pub Vec<Vec<(usize, Role)>>);

impl Graph {
    /// A graph in which one actor takes every step.
    pub fn from_targets(targets: &[&[usize]]) -> Self {
        let list_edges =
            |targets: &&[usize]| targets.iter().map(|&to| (to, Role::Fair(0))).collect();
        Self(targets.iter().map(list_edges).collect())
    }

    pub fn create_strategy(max_states: usize) -> impl Strategy<Value = Self> {
        (1..=max_states).prop_flat_map(|state_count| {
            let role = prop_oneof![
                6 => prop::sample::select(&FAIR_ROLES),
                1 => Just(Role::Fault(0)),
                1 => Just(Role::Optional(0)),
            ];
            let edges = prop::collection::vec((0..state_count, role), 0..4);
            prop::collection::vec(edges, state_count).prop_map(Self)
        })
    }
}

impl Model for Graph {
    type State = usize;
    type Action = (usize, Role);

    fn initial_states(&self) -> Vec<usize> {
        vec![0]
    }

    fn actions(&self, state: &usize, actions: &mut Vec<(usize, Role)>) {
        actions.extend(&self.0[*state]);
    }

    fn step(&self, state: &mut usize, &(target, _): &(usize, Role)) -> Result<(), Halt> {
        *state = target;
        Ok(())
    }

    fn role(&self, _: &usize, &(_, role): &(usize, Role)) -> Role {
        role
    }

    fn is_end(&self, _: &usize) -> bool {
        true
    }

    fn describe(&self, state: &usize, (target, _): &(usize, Role)) -> String {
        format!("{state} to {target}")
    }
}

/// A number that starts at 0 and has one of `.0` increment to it, until `.1` halts or changes it.
pub struct Counter(pub &'static [u64], pub fn(&mut u64) -> Result<(), Halt>);

impl Counter {
    pub fn new_unbounded() -> Self {
        Self(&[1, 2], |_| Ok(()))
    }
}

impl Model for Counter {
    type State = u64;
    type Action = u64;

    fn initial_states(&self) -> Vec<u64> {
        vec![0]
    }

    fn actions(&self, _: &u64, actions: &mut Vec<u64>) {
        actions.extend(self.0);
    }

    fn step(&self, count: &mut u64, increment: &u64) -> Result<(), Halt> {
        *count += increment;
        self.1(count)
    }
}

pub fn create_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn get_first_trace<M: Model>(report: &Report<M>) -> &Trace<M> {
    report.findings.first().and_then(|it| it.trace.as_ref()).unwrap_or_else(|| panic!("{report}"))
}

/// The kind, location and trace length of each finding.
pub fn summarize_findings<M: Model>(report: &Report<M>) -> Vec<(&str, &str, usize)> {
    let count_steps =
        |trace: &Option<Trace<M>>| trace.as_ref().map_or(0, |trace| trace.steps.len());
    report.findings.iter().map(|it| (it.kind, it.place.as_str(), count_steps(&it.trace))).collect()
}
