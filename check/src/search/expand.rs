//! The parallel half of a search: checks a chunk of the frontier and finds its new successors.

use std::mem::needs_drop;

use hashbrown::HashTable;
use sprag_dispatcher::compute_fingerprint_at;

use super::graph::{ChunkGraph, UNNUMBERED};
use super::visited::{Key, VisitedSet};
use crate::limits::Deadline;
use crate::model::StepCache;
use crate::property::{
    FaultCoverage, can_stutter, check_properties, detect_deadlock, detect_nondeterminism,
};
use crate::reduction::StateIdentifier;
use crate::result::{Class, Link, SearchResult, SearchResults};
use crate::{Checker, Halt, Model, panics};

/// The size of the candidates whose lookups overlap their cache misses. It fits the L1 cache.
const LOOKUP_BATCH_BYTES: usize = 8 << 10;
/// How far ahead in the frontier the model may prefetch a state's memory.
const STATE_PREFETCH_DISTANCE: usize = 1;
/// The steps of the first states, and of a sample of the rest, are tested for determinism.
const TESTED_PREFIX_LENGTH: u32 = 1024;
const TESTED_INTERVAL: u32 = 256;

pub(super) struct Successor<S> {
    pub state: S,
    pub key: Key,
    pub link: Link,
}

/// Consecutive states of the frontier, for one thread.
pub(super) struct Chunk<S> {
    pub first_index: u32,
    pub states: Vec<S>,
    pub spare_states: Vec<S>,
}

/// The output of one chunk, all in the order of a search on one thread.
pub(super) struct Expansion<S> {
    /// The successors that were not visited when the batch began, each once.
    pub new_states: Vec<Successor<S>>,
    /// Each with the index of its state and, if it arose in a step, the choice.
    pub results: Vec<(SearchResult, u32, Option<u32>)>,
    pub graph: ChunkGraph,
    pub faults: FaultCoverage,
    pub step_count: u64,
    /// Whether the deadline passed before the end of the chunk.
    pub is_interrupted: bool,
}

/// What all threads read during a batch.
pub(super) struct SharedContext<'a, M: Model> {
    pub checker: &'a Checker<M>,
    pub identifier: &'a StateIdentifier<'a, M::State>,
    pub visited: &'a VisitedSet,
    pub results: &'a SearchResults,
    pub faults: &'a FaultCoverage,
    pub deadline: Deadline,
    pub is_at_max_depth: bool,
}

impl<M: Model> SharedContext<'_, M> {
    /// Returns the successor's key, unless it is excluded. With a `source`, `state` only provides
    /// the memory for the successor.
    #[inline(always)]
    fn take_action(
        &self,
        state: &mut M::State,
        source: Option<&M::State>,
        action: &M::Action,
        cache: &mut StepCache,
    ) -> Result<Option<Key>, Halt> {
        let model = &self.checker.model;
        panics::catch_panic(|| model.step_with_cache(state, source, action, cache)).flatten()?;
        if model.is_excluded(state) {
            return Ok(None);
        }
        Ok(Some(Key::new(match self.identifier.is_plain() {
            true => compute_fingerprint_at::<Self>(state),
            false => self.identifier.identify_owned(state.clone()),
        })))
    }
}

pub(super) struct Expander<'a, M: Model> {
    context: &'a SharedContext<'a, M>,
    cache: &'a mut StepCache,
    first_index: u32,
    is_decided: Vec<bool>,
    /// The last successor at each index. Neighbours share many, which then need no lookup.
    recent_keys: Vec<u64>,
    /// The graph needs the index behind every step, and so every lookup.
    keeps_graph: bool,
    /// The first `candidate_count` wait for their lookups. The rest are memory for the next ones.
    candidates: Vec<Successor<M::State>>,
    candidate_count: usize,
    index_buffers: [Vec<usize>; 2],
    new_indices: HashTable<(Key, u32)>,
    /// Expanded states, whose memory the next successors can use.
    spare_states: Vec<M::State>,
    output: Expansion<M::State>,
}

impl<'a, M: Model> Expander<'a, M> {
    pub fn expand_chunk(
        context: &'a SharedContext<'a, M>,
        cache: &'a mut StepCache,
        Chunk { first_index, states, spare_states }: Chunk<M::State>,
    ) -> Expansion<M::State> {
        let Checker { model, properties, liveness, .. } = context.checker;
        let mut expander = Self {
            context,
            cache,
            first_index,
            is_decided: properties
                .iter()
                .map(|it| context.results.contains(&it.result.key))
                .collect(),
            recent_keys: vec![0; (4 * states.len()).next_power_of_two()],
            keeps_graph: !liveness.is_empty(),
            candidates: Vec::new(),
            candidate_count: 0,
            index_buffers: Default::default(),
            new_indices: HashTable::with_capacity(2 * states.len()),
            spare_states,
            output: Expansion {
                new_states: Vec::with_capacity(2 * states.len()),
                results: Vec::new(),
                graph: ChunkGraph::default(),
                faults: context.faults.clone(),
                step_count: 0,
                is_interrupted: false,
            },
        };
        let (mut actions, mut states, mut index) = (Vec::new(), states.into_iter(), first_index);
        while let Some(state) = states.next() {
            if let Some(later) = states.as_slice().get(STATE_PREFETCH_DISTANCE) {
                model.prefetch_state(later);
            }
            expander.expand_state(index, state, &mut actions);
            index += 1;
            if context.deadline.has_passed() {
                expander.output.is_interrupted = true;
                break;
            }
        }
        expander.look_up_candidates();
        expander.output
    }

    #[inline(always)]
    fn expand_state(&mut self, index: u32, state: M::State, actions: &mut Vec<M::Action>) {
        let model = &self.context.checker.model;
        actions.clear();
        model.actions(&state, actions);
        self.check_state(index, &state, actions);
        if actions.is_empty() {
            return;
        }
        if self.context.is_at_max_depth {
            return self.record_result(SearchResult::new(Class::DepthBound, ""), index, None);
        }
        if index < TESTED_PREFIX_LENGTH || index.is_multiple_of(TESTED_INTERVAL) {
            self.test_determinism(index, &state, actions);
        }
        if !self.output.faults.is_complete() {
            actions.iter().for_each(|it| self.output.faults.record_role(model.role(&state, it)));
        }
        self.take_actions(index, state, actions);
        self.output.step_count += actions.len() as u64;
    }

    fn check_state(&mut self, index: u32, state: &M::State, actions: &[M::Action]) {
        let checker @ Checker { model, properties, liveness, .. } = self.context.checker;
        check_properties(properties, &mut self.is_decided, state, |result| {
            self.output.results.push((result, index, None));
        });
        if can_stutter(model, state, actions)
            && let Some(result) = detect_deadlock(model, state)
        {
            self.record_result(result, index, None);
        }
        if let Some(name) = model.omission(state) {
            self.record_result(SearchResult::new(Class::ModelBound, name), index, None);
        }
        if !liveness.is_empty() {
            self.output.graph.push_state(checker, state, actions);
        }
    }

    #[cold]
    fn test_determinism(&mut self, index: u32, state: &M::State, actions: &[M::Action]) {
        for (choice, action) in (0..).zip(actions) {
            if let Some(result) = detect_nondeterminism(&self.context.checker.model, state, action)
            {
                self.record_result(result, index, Some(choice));
            }
        }
    }

    #[inline(always)]
    fn take_actions(&mut self, parent: u32, mut state: M::State, actions: &[M::Action]) {
        while self.candidates.len() < self.candidate_count + actions.len() {
            let (key, link) = (Key::new(0), Link { parent, choice: 0 });
            let state = self.spare_states.pop().unwrap_or_else(|| state.clone());
            self.candidates.push(Successor { state, key, link });
        }
        let (context, mut count) = (self.context, self.candidate_count);
        for (choice, action) in (0..).zip(actions) {
            let candidate = &mut self.candidates[count];
            let outcome = if needs_drop::<M::State>() {
                // The successor reuses the candidate's memory or, for the last action, the state's.
                let is_last = choice as usize + 1 == actions.len();
                if is_last {
                    std::mem::swap(&mut candidate.state, &mut state);
                }
                context.take_action(
                    &mut candidate.state,
                    (!is_last).then_some(&state),
                    action,
                    self.cache,
                )
            } else {
                // A local stays in registers. Hashing memory that was just written would stall.
                let mut successor = state.clone();
                let outcome = context.take_action(&mut successor, None, action, self.cache);
                candidate.state = successor;
                outcome
            };
            match outcome {
                Ok(Some(key)) => {
                    (candidate.key, candidate.link) = (key, Link { parent, choice });
                    count += 1;
                }
                Ok(None) => {}
                Err(halt) => self.record_result(*halt.0, parent, Some(choice)),
            }
        }
        self.candidate_count = count;
        recycle_state(&mut self.spare_states, state);
        if count * size_of::<Successor<M::State>>() >= LOOKUP_BATCH_BYTES {
            self.look_up_candidates();
        }
    }

    /// Most candidates are known, unpredictably, so two passes without branches remove those first.
    fn look_up_candidates(&mut self) {
        let (visited, candidates) =
            (self.context.visited, &mut self.candidates[..self.candidate_count]);
        let (slot_mask, recent_keys) = (self.recent_keys.len() - 1, &mut self.recent_keys[..]);
        let ([first_buffer, second_buffer], keeps_graph) =
            (&mut self.index_buffers, self.keeps_graph);
        let indices = filter_without_branches(0..candidates.len(), first_buffer, |index| {
            let id = candidates[index].key.get_hash();
            (std::mem::replace(&mut recent_keys[id as usize & slot_mask], id) != id) | keeps_graph
        });
        indices.iter().for_each(|&index| visited.prefetch(candidates[index].key));
        let indices = filter_without_branches(indices.iter().copied(), second_buffer, |index| {
            !visited.is_in_first_bucket(candidates[index].key) | keeps_graph
        });
        for &index in indices {
            let Successor { state, key, link } = &mut candidates[index];
            let (key, link) = (*key, *link);
            let new_index = UNNUMBERED + self.output.new_states.len() as u32;
            let target = visited.get(key).unwrap_or_else(|| {
                let entry =
                    self.new_indices.entry(key.get_hash(), |it| it.0 == key, |it| it.0.get_hash());
                entry.or_insert((key, new_index)).get().1
            });
            if target == new_index {
                let state = match self.spare_states.pop() {
                    Some(spare) => std::mem::replace(state, spare),
                    None => state.clone(),
                };
                self.output.new_states.push(Successor { state, key, link });
            }
            if self.keeps_graph {
                self.output.graph.set_target(link.parent - self.first_index, link.choice, target);
            }
        }
        self.candidate_count = 0;
    }

    #[cold]
    fn record_result(&mut self, result: SearchResult, index: u32, choice: Option<u32>) {
        if !self.context.results.contains(&result.key) {
            self.output.results.push((result, index, choice));
        }
    }
}

/// Keeps a state that is not needed, if it has memory that `clone_from` could use again.
#[inline]
pub(super) fn recycle_state<S>(spare_states: &mut Vec<S>, state: S) {
    if needs_drop::<S>() {
        spare_states.push(state);
    }
}

#[inline(always)]
fn filter_without_branches(
    indices: impl ExactSizeIterator<Item = usize>,
    buffer: &mut Vec<usize>,
    mut is_kept: impl FnMut(usize) -> bool,
) -> &[usize] {
    buffer.resize(buffer.len().max(indices.len()), 0);
    let (slots, mut kept_count) = (&mut buffer[..], 0);
    for index in indices {
        slots[kept_count] = index;
        kept_count += usize::from(is_kept(index));
    }
    &slots[..kept_count]
}
