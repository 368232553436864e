//! The random parameters of one walk.
//!
//! A uniform walk spends its faults at once and runs all actors at one speed, so it finds few races.
//! Here each walk has only some kinds of fault, its own rate for them, and slow and fast actors.

use fastrand::Rng;
use sprag_dispatcher::compute_fingerprint;

use crate::result::Path;
use crate::run::Run;
use crate::{Checker, Model, Role};

/// The fraction of the kinds of fault that a walk uses, in tenths.
const KIND_FRACTIONS: [u64; 6] = [1, 2, 2, 3, 5, 10];
/// The mean number of steps between faults, while one is enabled.
const FAULT_INTERVALS: [u32; 6] = [3, 6, 12, 25, 50, 100];
/// How often an actor is picked, relative to others.
const SPEEDS: [u64; 8] = [1, 4, 32, 32, 32, 32, 256, 1024];

pub(crate) struct Swarm {
    rng: Rng,
    /// Fixes the draws for each actor and kind of fault, which cannot be listed beforehand.
    salt: u64,
    kind_fraction: u64,
    fault_interval: u32,
    cumulative_weights: Vec<u64>,
}

impl Swarm {
    pub fn new(seed: u64, walk_number: u64) -> Self {
        let salt = compute_fingerprint(&(seed, walk_number));
        let mut rng = Rng::with_seed(salt);
        let kind_fraction = KIND_FRACTIONS[rng.usize(..KIND_FRACTIONS.len())];
        let fault_interval = FAULT_INTERVALS[rng.usize(..FAULT_INTERVALS.len())];
        Self { rng, salt, kind_fraction, fault_interval, cumulative_weights: Vec::new() }
    }

    /// Starts a run in one of `initial_states`.
    pub fn start_run<'a, M: Model>(
        &mut self,
        checker: &'a Checker<M>,
        initial_states: &[M::State],
    ) -> Run<'a, M> {
        assert!(!initial_states.is_empty(), "the model has no initial state to walk from");
        let initial = self.rng.usize(..initial_states.len());
        Run::start(
            checker,
            Path { initial, ..Path::default() },
            initial_states[initial].clone(),
            false,
        )
    }

    /// Takes one action. Returns `false` if none is enabled but faults that this walk does not use.
    pub fn take_step<M: Model>(&mut self, run: &mut Run<'_, M>) -> bool {
        let prefers_fault = self.rng.u32(..self.fault_interval) == 0;
        let choice = self.choose_action(run, prefers_fault);
        let choice = choice.or_else(|| self.choose_action(run, !prefers_fault));
        choice.map(|choice| run.take_action(choice)).is_some()
    }

    fn choose_action<M: Model>(&mut self, run: &Run<'_, M>, is_fault: bool) -> Option<usize> {
        self.cumulative_weights.clear();
        let mut total = 0;
        for role in run.iter_roles() {
            total += if matches!(role, Role::Fault(_) | Role::FaultSetup(_)) == is_fault {
                self.get_weight(role)
            } else {
                0
            };
            self.cumulative_weights.push(total);
        }
        let sample = (total > 0).then(|| self.rng.u64(..total))?;
        Some(self.cumulative_weights.partition_point(|&weight| weight <= sample))
    }

    fn get_weight(&self, role: Role) -> u64 {
        match role {
            Role::Fault(kind) | Role::FaultSetup(kind) => u64::from(
                compute_fingerprint(&(self.salt, Role::Fault(kind))) % 10 < self.kind_fraction,
            ),
            Role::Fair(actor) | Role::StronglyFair(actor) | Role::Optional(actor) => {
                SPEEDS[compute_fingerprint(&(self.salt, actor)) as usize % SPEEDS.len()]
            }
        }
    }
}
