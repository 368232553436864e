//! Counts the work on all parts against the limits of one check.

use crate::limits::{Deadline, ResourceMonitor};
use crate::property::FaultCoverage;
use crate::search::start_monitor;
use crate::{Bound, Checker, Model, Progress, Role};

/// Nodes are numbered in 31 bits, as the states of a search are.
const MAX_NODE_COUNT: usize = i32::MAX as usize;

pub(super) struct Budget<'a> {
    pub monitor: ResourceMonitor<'a>,
    /// Of the parts' own states.
    pub progress: Progress,
    pub faults: FaultCoverage,
    max_states: usize,
}

impl<'a> Budget<'a> {
    pub fn start<M: Model>(checker: &'a Checker<M>, deadline: Deadline) -> Self {
        Self {
            monitor: start_monitor(checker, deadline),
            progress: Progress::default(),
            faults: FaultCoverage::new(&checker.model),
            max_states: checker.limits.states.unwrap_or(usize::MAX).min(MAX_NODE_COUNT),
        }
    }

    pub fn record_step(&mut self, role: Role) {
        self.progress.steps += 1;
        self.faults.record_role(role);
    }

    /// Counts an item of work that is no state.
    pub fn record_work(&mut self) -> Result<(), Bound> {
        self.monitor.record_work(1, self.progress)
    }

    /// Counts `count` expanded states, which must not exceed the monitor's quota.
    pub fn record_states(&mut self, count: usize) -> Result<(), Bound> {
        self.progress.states += count as u64;
        if self.progress.states > self.max_states as u64 {
            return Err(Bound::States(self.max_states));
        }
        self.monitor.record_work(count, self.progress)
    }
}
