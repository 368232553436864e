//! Breadth-first search on all cores, with the result of a search on one.
//!
//! The frontier is taken in batches. Threads expand the chunks of a batch against a visited set that
//! nothing changes meanwhile. One thread then numbers the few new states, in order. So nothing is
//! locked, and neither the threads nor the sizes of the batches can change a count or a trace.
//! Only the frontier is kept whole; any other state is a fingerprint and a link to its parent.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::expand::{Chunk, Expander, Expansion, SharedContext, Successor, recycle_state};
use super::graph::{Graph, NO_TARGET, UNNUMBERED};
use super::visited::{Key, VisitedSet};
use crate::limits::ResourceMonitor;
use crate::model::StepCaches;
use crate::property::FaultCoverage;
use crate::reduction::StateIdentifier;
use crate::result::{Class, Link, SearchResults};
use crate::{Bound, Checker, Model, Progress};

const MAX_STATES: usize = UNNUMBERED as usize - 1;
/// How many states ahead of the one being numbered the visited set is prefetched.
const PREFETCH_DISTANCE: usize = 16;

pub(super) struct Search<'a, M: Model> {
    pub checker: &'a Checker<M>,
    pub identifier: &'a StateIdentifier<'a, M::State>,
    pub monitor: ResourceMonitor<'a>,
    pub visited: VisitedSet,
    /// For each state, by index.
    pub links: Vec<Link>,
    pub frontier: VecDeque<M::State>,
    /// States that two chunks found at once. The threads of the next batch reuse or free them.
    spare_states: Vec<M::State>,
    pub graph: Graph,
    pub results: SearchResults,
    pub faults: FaultCoverage,
    caches: StepCaches,
    step_count: u64,
    depth: usize,
    max_states: usize,
    has_refused_state: bool,
    /// Whether there is a result other than an example.
    has_finding_or_bound: bool,
}

/// Whether `results` already answer the check.
pub(super) fn can_stop<M: Model>(checker: &Checker<M>, results: &SearchResults) -> bool {
    if checker.is_for_examples {
        return checker.properties.iter().all(|property| results.contains(&property.result.key));
    }
    results.has_finding() && !checker.keeps_going
}

impl<'a, M: Model> Search<'a, M> {
    pub fn new(
        checker: &'a Checker<M>,
        identifier: &'a StateIdentifier<'a, M::State>,
        monitor: ResourceMonitor<'a>,
    ) -> Self {
        Self {
            checker,
            identifier,
            monitor,
            visited: VisitedSet::new(!checker.liveness.is_empty()),
            links: Vec::new(),
            frontier: VecDeque::new(),
            spare_states: Vec::new(),
            graph: Graph::new(checker.liveness.len()),
            results: SearchResults::default(),
            faults: FaultCoverage::new(&checker.model),
            caches: StepCaches::new(checker.equality.is_none()),
            step_count: 0,
            depth: 0,
            max_states: checker.limits.states.unwrap_or(MAX_STATES).min(MAX_STATES),
            has_refused_state: false,
            has_finding_or_bound: false,
        }
    }

    pub fn explore_states(&mut self) -> Result<(), Bound> {
        let initial_states = self.checker.model.initial_states();
        assert!(!initial_states.is_empty(), "the model has no initial state to search from");
        let initial_states = initial_states
            .into_iter()
            .enumerate()
            .filter(|(_, it)| !self.checker.model.is_excluded(it))
            .map(|(index, state)| {
                let key = Key::new(self.identifier.identify_state(&state));
                Successor { state, key, link: Link::new_initial(index) }
            });
        self.number_states(initial_states.collect())?;
        loop {
            // A level is always finished, so that the counts do not depend on where a batch ends.
            let mut remaining_count = self.frontier.len();
            while remaining_count > 0 {
                let batch_length = remaining_count.min(self.monitor.get_remaining_quota());
                for expansion in self.expand_batch(batch_length) {
                    self.merge_expansion(expansion)?;
                }
                remaining_count -= batch_length;
                self.monitor.memory.growable_bytes = self.graph.get_capacity_bytes()
                    + self.links.capacity() * size_of::<Link>()
                    + self.frontier.capacity() * size_of::<M::State>();
                self.monitor.record_work(batch_length, self.get_progress())?;
            }
            if self.frontier.is_empty() || can_stop(self.checker, &self.results) {
                return Ok(());
            }
            self.depth += 1;
        }
    }

    /// Whether every reachable state was visited, without a finding.
    pub fn is_complete(&self) -> bool {
        self.frontier.is_empty() && !self.has_refused_state && !self.has_finding_or_bound
    }

    pub fn get_state_bound(&self) -> Option<Bound> {
        self.has_refused_state.then_some(Bound::States(self.max_states))
    }

    pub fn get_progress(&self) -> Progress {
        let (states, waiting) = (self.links.len() as u64, self.frontier.len() as u64);
        Progress {
            states,
            waiting,
            steps: self.step_count,
            depth: self.depth,
            ..Progress::default()
        }
    }

    fn expand_batch(&mut self, batch_length: usize) -> Vec<Expansion<M::State>> {
        let first_index = self.links.len() - self.frontier.len();
        let chunk_length = self.monitor.get_chunk_length();
        let spare_count = self.spare_states.len().div_ceil(batch_length.div_ceil(chunk_length));
        let chunks =
            Vec::from_iter(
                (0..batch_length).step_by(chunk_length).map(|start| Chunk {
                    first_index: (first_index + start) as u32,
                    states: self.frontier.drain(..chunk_length.min(batch_length - start)).collect(),
                    spare_states: self
                        .spare_states
                        .split_off(self.spare_states.len().saturating_sub(spare_count)),
                }),
            );
        let context = SharedContext {
            checker: self.checker,
            identifier: self.identifier,
            visited: &self.visited,
            results: &self.results,
            faults: &self.faults,
            deadline: self.monitor.deadline,
            is_at_max_depth: self.checker.limits.depth == Some(self.depth),
        };
        let caches = &self.caches;
        let expand_chunk =
            |chunk| caches.with_cache(|it| Expander::expand_chunk(&context, it, chunk));
        chunks.into_par_iter().map(expand_chunk).collect()
    }

    fn merge_expansion(&mut self, expansion: Expansion<M::State>) -> Result<(), Bound> {
        for (result, index, choice) in expansion.results {
            if !self.results.contains(&result.key) {
                let mut path = self.links[index as usize].build_path(&self.links);
                path.choices.extend(choice);
                self.has_finding_or_bound |= result.key.class != Class::Example;
                self.results.insert(result, path);
            }
        }
        self.step_count += expansion.step_count;
        self.faults.merge(&expansion.faults);
        if expansion.is_interrupted {
            self.monitor.deadline.check_time()?;
        }
        let indices = self.number_states(expansion.new_states)?;
        self.graph.append_chunk(expansion.graph, &indices);
        Ok(())
    }

    /// Returns the index of each state, and puts those that are new on the frontier.
    fn number_states(&mut self, states: Vec<Successor<M::State>>) -> Result<Vec<u32>, Bound> {
        while !self.visited.has_capacity_for(states.len()) {
            self.monitor.memory.reserve_bytes(self.visited.get_grown_size())?;
            self.visited.grow();
        }
        let mut indices = Vec::with_capacity(states.len());
        let mut states = states.into_iter();
        while let Some(successor) = states.next() {
            if let Some(later) = states.as_slice().get(PREFETCH_DISTANCE) {
                self.visited.prefetch(later.key);
            }
            indices.push(match self.visited.get(successor.key) {
                Some(index) => {
                    recycle_state(&mut self.spare_states, successor.state);
                    index
                }
                None => self.insert_state(successor),
            });
        }
        Ok(indices)
    }

    fn insert_state(&mut self, Successor { state, key, link }: Successor<M::State>) -> u32 {
        if self.links.len() == self.max_states {
            self.has_refused_state = true;
            return NO_TARGET;
        }
        let index = self.links.len() as u32;
        self.visited.insert(key, index);
        self.links.push(link);
        self.frontier.push_back(state);
        index
    }
}
