//! Tests what a search has to trust: that the states which it merges behave alike.
//!
//! It runs after a complete search without findings, on real states and without any cache.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use sprag_dispatcher::compute_fingerprint;

use super::StateIdentifier;
use crate::limits::Deadline;
use crate::result::{AUDIT, Class, Link, Path, SearchResult};
use crate::run::Run;
use crate::walk::Swarm;
use crate::{Checker, Model, Progress, panics};

/// Every merge is audited in a model with at most this many states.
pub(crate) const SMALL_STATE_COUNT: u64 = 1024;
/// In a larger model, the merges among this many states.
const PREFIX_STATE_COUNT: usize = 128;
/// The total number of states that are visited from merged states.
const DESCENDANT_COUNT: usize = 2048;
/// The least total length of the walks from initial states.
const WALK_STEP_COUNT: u64 = 8192;
/// Walks from initial states take one step for this many of the search.
const SAMPLE_INTERVAL: u64 = 512;

type Failure = (SearchResult, Path);
type MergedState<M> = (Path, <M as Model>::State);
/// By state id.
type Behaviours = HashMap<u64, Behaviour>;

/// The fingerprints of a state's properties, and of the set of its actions' outcomes.
#[derive(Clone, Copy)]
struct Behaviour {
    properties: u64,
    outcomes: u64,
}

pub(crate) struct Audit<'a, M: Model> {
    pub checker: &'a Checker<M>,
    pub identifier: &'a StateIdentifier<'a, M::State>,
    pub is_visited: &'a (dyn Fn(u64) -> bool + Sync),
    pub explored: Progress,
    pub deadline: Deadline,
}

impl<M: Model> Audit<'_, M> {
    /// Describes what the search assumed, and how much of that the audit covers.
    pub fn describe_assumption(checker: &Checker<M>, explored: &Progress) -> String {
        let identity = if checker.equality.is_some() { "equal states" } else { "equal hashes" };
        let symmetry = if checker.get_symmetry().is_some() { " and symmetric states" } else { "" };
        let scope = if explored.states <= SMALL_STATE_COUNT { "every state" } else { "a sample" };
        format!("steps are deterministic, and {identity}{symmetry} behave alike (audit of {scope})")
    }

    /// Returns the first difference that it detects, or a finding that the search missed.
    pub fn find_failure(&self) -> Option<Failure> {
        let (behaviours, merged) = match self.compare_merged_states() {
            Ok(audited) => audited,
            Err(failure) => return Some(failure),
        };
        // A field that `Hash` omits may take effect only several steps later.
        let state_count = DESCENDANT_COUNT / merged.len().max(1);
        let from_merged = merged.into_par_iter().find_map_first(|(path, state)| {
            self.compare_descendants(&behaviours, path, state, state_count).err()
        });
        let max_length = 2 * self.explored.depth as u64 + 2;
        let step_count = WALK_STEP_COUNT.min(4 * self.explored.steps);
        let walk_count = step_count.max(self.explored.steps / SAMPLE_INTERVAL).div_ceil(max_length);
        from_merged.or_else(|| {
            let create_initial_states = || self.checker.model.initial_states();
            let walks = (0..walk_count).into_par_iter().map_init(
                create_initial_states,
                |states, number| {
                    let mut swarm = Swarm::new(1, number);
                    self.check_walk(swarm.start_run(self.checker, states), swarm, max_length)
                },
            );
            walks.find_map_first(|failure| failure)
        })
    }

    /// Repeats the start of the search, and compares each state that it merges with the one that it
    /// keeps. Returns the behaviours of the kept states, and the merged states.
    fn compare_merged_states(&self) -> Result<(Behaviours, Vec<MergedState<M>>), Failure> {
        let is_small = self.explored.states <= SMALL_STATE_COUNT;
        let max_count = if is_small { usize::MAX } else { PREFIX_STATE_COUNT };
        let initial_states = self.checker.model.initial_states().into_iter().enumerate();
        let initial_states = initial_states.filter(|(_, it)| !self.checker.model.is_excluded(it));
        let mut pending =
            VecDeque::from_iter(initial_states.map(|(index, it)| (Link::new_initial(index), it)));
        let (mut behaviours, mut links, mut merged) = (Behaviours::new(), Vec::new(), Vec::new());
        while let Some((link, state)) = pending.pop_front()
            && links.len() < max_count
            && !self.deadline.has_passed()
        {
            let id = self.identifier.identify_state(&state);
            let (behaviour, successors) = self.compute_behaviour(&state);
            self.compare_behaviour(&behaviours, id, behaviour)
                .map_err(|cause| self.create_failure(cause, link.build_path(&links)))?;
            if behaviours.insert(id, behaviour).is_some() {
                merged.push((link.build_path(&links), state));
            } else {
                let parent = links.len() as u32;
                links.push(link);
                pending.extend(
                    successors.into_iter().map(|(choice, it)| (Link { parent, choice }, it)),
                );
            }
        }
        Ok((behaviours, merged))
    }

    /// Searches depth first from a merged state, through up to `max_count` states.
    fn compare_descendants(
        &self,
        behaviours: &Behaviours,
        path: Path,
        state: M::State,
        max_count: usize,
    ) -> Result<(), Failure> {
        let (mut pending, mut visited) = (vec![(path, state)], HashSet::new());
        while let Some((path, state)) = pending.pop()
            && visited.len() < max_count
            && !self.deadline.has_passed()
        {
            let id = self.identifier.identify_state(&state);
            if visited.insert(id) {
                let (behaviour, successors) = self.compute_behaviour(&state);
                self.compare_behaviour(behaviours, id, behaviour)
                    .map_err(|cause| self.create_failure(cause, path.clone()))?;
                let extend_path =
                    |choice| Path { choices: [&path.choices[..], &[choice]].concat(), ..path };
                pending
                    .extend(successors.into_iter().map(|(choice, it)| (extend_path(choice), it)));
            }
        }
        Ok(())
    }

    /// Returns the cause if the search would be wrong about a state with `id` and `behaviour`.
    fn compare_behaviour(
        &self,
        behaviours: &Behaviours,
        id: u64,
        behaviour: Behaviour,
    ) -> Result<(), &'static str> {
        match behaviours.get(&id) {
            Some(kept) if kept.properties != behaviour.properties => Err(OTHER_PROPERTIES),
            Some(kept) if kept.outcomes != behaviour.outcomes => Err(OTHER_SUCCESSORS),
            None if self.is_canonical() && !(self.is_visited)(id) => Err(UNVISITED),
            _ => Ok(()),
        }
    }

    /// Also returns the successors, with their choices.
    fn compute_behaviour(&self, state: &M::State) -> (Behaviour, Vec<(u32, M::State)>) {
        let model = &self.checker.model;
        let (mut actions, mut outcomes, mut successors) = (Vec::new(), Vec::new(), Vec::new());
        model.actions(state, &mut actions);
        for (choice, action) in (0..).zip(&actions) {
            let mut successor = state.clone();
            let outcome = match panics::step_guarded(model, &mut successor, action) {
                Err(halt) => compute_fingerprint(&halt.0.key),
                Ok(()) if model.is_excluded(&successor) => 0,
                Ok(()) => {
                    // Symmetric successors need not have one normal form.
                    let outcome = match self.is_canonical() {
                        true => self.identifier.identify_state(&successor),
                        false => self.hash_properties(&successor),
                    };
                    successors.push((choice, successor));
                    outcome
                }
            };
            outcomes.push((outcome, model.role(state, action).is_fair()));
        }
        outcomes.sort_unstable();
        outcomes.dedup();
        (
            Behaviour {
                properties: self.hash_properties(state),
                outcomes: compute_fingerprint(&outcomes),
            },
            successors,
        )
    }

    /// Takes up to `length` steps, each of which must lead to a state that the search visited.
    fn check_walk(&self, mut run: Run<'_, M>, mut swarm: Swarm, length: u64) -> Option<Failure> {
        for _ in 0..=length {
            if self.deadline.has_passed() || self.checker.model.is_excluded(&run.state) {
                break;
            }
            // The search checks liveness afterwards.
            if let Some((result, path)) = run
                .results
                .iter_findings()
                .find(|(it, _)| it.key.class != Class::Finding("eventually"))
            {
                return Some(self.create_failure(
                    &format!("the search missed `{result}`, because it merged an earlier state"),
                    path.clone(),
                ));
            }
            if run.has_halted {
                break;
            }
            let normal_form = self.identifier.normalize_state(run.state.clone());
            if self.identifier.symmetry.is_some()
                && self.hash_properties(&normal_form) != self.hash_properties(&run.state)
            {
                return Some(self.create_failure(OTHER_PROPERTIES, run.path));
            }
            if self.is_canonical()
                && !(self.is_visited)(self.identifier.identify_normal_form(normal_form))
            {
                return Some(self.create_failure(UNVISITED, run.path));
            }
            if !swarm.take_step(&mut run) {
                break;
            }
        }
        None
    }

    fn is_canonical(&self) -> bool {
        self.identifier.symmetry.is_none_or(|symmetry| symmetry.is_canonical)
    }

    fn hash_properties(&self, state: &M::State) -> u64 {
        let Checker { properties, liveness, .. } = self.checker;
        let values = Vec::from_iter(properties.iter().map(|property| (property.predicate)(state)));
        compute_fingerprint(&(
            values,
            Vec::from_iter(liveness.iter().map(|it| it.compute_mark(state))),
        ))
    }

    fn create_failure(&self, cause: &str, path: Path) -> Failure {
        let (location, remedy) = match self.identifier.symmetry {
            Some(_) => ("symmetry", "remove the symmetry, or make `Hash` cover every field"),
            None => ("hash", "make `Hash` cover every field that a step or a property reads"),
        };
        (SearchResult::new_finding(AUDIT, location, format!("{cause}; {remedy}")), path)
    }
}

const OTHER_PROPERTIES: &str =
    "the search merged the last state with one that has other properties";
const OTHER_SUCCESSORS: &str =
    "the search merged the last state with one that has other successors";
const UNVISITED: &str = "the search missed the last state, because it merged an earlier one";
