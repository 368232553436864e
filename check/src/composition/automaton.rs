//! The subset construction, which removes the internal steps of one part.

use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexSet;
use sprag_dispatcher::compute_fingerprint;

use super::interface::{Class, Transition};
use super::{Interface, LabelId, LocalGraph, Observation};
use crate::Bound;
use crate::limits::Deadline;

/// A deterministic automaton over observations. Each state has the set of the nodes in which the
/// part can be after some sequence of them. State 0 is the initial one.
#[derive(Default)]
pub(crate) struct Automaton {
    /// Each state's indices in `node_sets` and `input_sets`.
    keys: IndexSet<(u32, u32), RandomState>,
    /// The states whose transitions are known, which are a prefix of `keys`.
    states: Vec<Class>,
    /// Each is sorted.
    node_sets: IndexSet<Box<[u32]>, RandomState>,
    input_sets: IndexSet<BTreeSet<LabelId>, RandomState>,
    /// The index in `node_sets` of the closure of a set of nodes, by that set's fingerprint.
    closures: HashMap<u64, u32>,
    /// All `false` between two closures.
    is_member: Vec<bool>,
}

impl Automaton {
    pub fn get_nodes(&self, state: u32) -> &[u32] {
        &self.node_sets[self.keys[state as usize].0 as usize]
    }

    /// Adds the transition in which `state` receives the message of `label`.
    pub fn add_input(&mut self, graph: &LocalGraph, state: u32, label: LabelId) {
        let sources = self.get_nodes(state).iter();
        let targets = sources
            .filter_map(|&it| Some(graph.get_node(it).find_receipt(label)?.target))
            .collect();
        let Class { view, input_set, .. } = self.states[state as usize];
        let inputs = self.input_sets[input_set as usize].iter().copied().chain([label]).collect();
        let input_set = self.input_sets.insert_full(inputs).0 as u32;
        let transition =
            self.create_transition(graph, Observation { label, view }, targets, input_set);
        let transitions = &mut self.states[state as usize].transitions;
        transitions.insert(transitions.partition_point(|it| *it < transition), transition);
    }

    /// Adds the states that the part reaches without receiving another message. `check_limits` is
    /// called for each.
    pub fn expand_states(
        &mut self,
        graph: &LocalGraph,
        mut check_limits: impl FnMut() -> Result<(), Bound>,
    ) -> Result<(), Bound> {
        if self.input_sets.insert(BTreeSet::new()) {
            self.intern_state(graph, vec![0], 0);
        }
        while let Some(&(_, input_set)) = self.keys.get_index(self.states.len()) {
            let members = self.get_nodes(self.states.len() as u32);
            let nodes = members.iter().map(|&member| graph.get_node(member));
            let view = graph.get_node(members[0]).view;
            let quiescence = nodes.clone().map(|it| it.quiescence).max().expect("a set has nodes");
            let moves = nodes.flat_map(|node| &node.moves);
            let mut visible =
                Vec::from_iter(moves.filter_map(|it| Some((graph.observe_move(it)?, it.target))));
            visible.sort_unstable();
            let transitions = visible.chunk_by(|left, right| left.0 == right.0).map(|moves| {
                self.create_transition(
                    graph,
                    moves[0].0,
                    moves.iter().map(|it| it.1).collect(),
                    input_set,
                )
            });
            let transitions = transitions.collect();
            self.states.push(Class { view, quiescence, input_set, transitions });
            check_limits()?;
        }
        Ok(())
    }

    /// Marks the transitions that have a move inside a fair component. Only liveness depends on it.
    pub fn mark_recurrent(&mut self, graph: &LocalGraph, deadline: Deadline) -> Result<(), Bound> {
        let ids = graph.find_fair_components(0, |_| true, deadline)?;
        let get_id = |node: u32| ids[node as usize];
        for (state, &(node_set, _)) in self.states.iter_mut().zip(&self.keys) {
            let nodes =
                self.node_sets[node_set as usize].iter().filter(|&&it| get_id(it).is_some());
            let moves = nodes.flat_map(|&node| graph.get_node(node).iter_all_moves());
            let inside = moves.filter(|it| get_id(it.source) == get_id(it.target));
            let recurrent = BTreeSet::from_iter(inside.filter_map(|it| graph.observe_move(it)));
            for transition in &mut state.transitions {
                transition.is_recurrent = recurrent.contains(&transition.observation);
            }
        }
        Ok(())
    }

    /// Returns the minimal form, and the states that each of its classes stands for.
    pub fn minimize_states(&self) -> (Interface, Vec<Vec<u32>>) {
        Interface::merge_equivalent(&self.states)
    }

    fn create_transition(
        &mut self,
        graph: &LocalGraph,
        observation: Observation,
        targets: Vec<u32>,
        input_set: u32,
    ) -> Transition {
        Transition {
            observation,
            target: self.intern_state(graph, targets, input_set),
            is_recurrent: false,
        }
    }

    /// Returns the state that has `nodes`, and all that internal moves reach from them.
    fn intern_state(&mut self, graph: &LocalGraph, mut nodes: Vec<u32>, input_set: u32) -> u32 {
        nodes.sort_unstable();
        nodes.dedup();
        let Self { node_sets, closures, is_member, .. } = self;
        let node_set = *closures.entry(compute_fingerprint(&nodes)).or_insert_with(|| {
            is_member.resize(graph.nodes.len(), false);
            nodes.iter().for_each(|&node| is_member[node as usize] = true);
            let mut expanded_count = 0;
            while let Some(&source) = nodes.get(expanded_count) {
                let moves = graph.get_node(source).moves.iter();
                let targets =
                    moves.filter(|it| graph.observe_move(it).is_none()).map(|it| it.target);
                nodes.extend(
                    targets.filter(|&it| !std::mem::replace(&mut is_member[it as usize], true)),
                );
                expanded_count += 1;
            }
            nodes.iter().for_each(|&node| is_member[node as usize] = false);
            nodes.sort_unstable();
            node_sets.insert_full(nodes.into()).0 as u32
        });
        self.keys.insert_full((node_set, input_set)).0 as u32
    }
}
