//! The states and steps of one part, as numbers.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::{INTERNAL, LabelId};
use crate::Bound;
use crate::limits::Deadline;
use crate::model::FairActor;
use crate::search::{Edge, Graph, NO_TARGET, list_component_ids};

/// Whether a fair run can continue for ever without a visible step. Each level implies the lower ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Quiescence {
    /// It cannot.
    None,
    /// It can, in a cycle of internal steps.
    Divergent,
    /// It can, because no step has to happen.
    Stuttering,
}

/// An edge of a [`LocalGraph`].
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub source: u32,
    pub target: u32,
    pub label: LabelId,
    /// The index among the actions of `source`, if the move is one of those.
    pub choice: u32,
    pub actor: Option<FairActor>,
}

impl Move {
    /// Creates a move without an actor, whose target the caller sets.
    pub fn new(source: u32, label: LabelId) -> Self {
        Self { source, target: source, label, choice: 0, actor: None }
    }
}

pub(crate) struct Node {
    /// The index of its view among those of the part.
    pub view: u32,
    pub quiescence: Quiescence,
    /// The move by which it was first reached, unless it is the initial node.
    pub origin: Option<Move>,
    /// All but those that receive a message.
    pub moves: Box<[Move]>,
    pub receipts: Vec<Move>,
    /// The actors that count as enabled although they have no move.
    pub waiting_actors: Box<[FairActor]>,
}

impl Node {
    /// Creates a node that has not been expanded.
    pub fn new(view: u32, origin: Option<Move>) -> Self {
        let (moves, receipts, waiting_actors) = Default::default();
        Self { view, quiescence: Quiescence::None, origin, moves, receipts, waiting_actors }
    }

    pub fn find_receipt(&self, label: LabelId) -> Option<&Move> {
        self.receipts.iter().find(|receipt| receipt.label == label)
    }

    pub fn iter_all_moves(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().chain(&self.receipts)
    }
}

/// A visible step: its label, and the view after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Observation {
    pub label: LabelId,
    pub view: u32,
}

/// Node 0 is the initial one.
#[derive(Default)]
pub(crate) struct LocalGraph {
    pub nodes: Vec<Node>,
}

impl LocalGraph {
    pub fn get_node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    /// Returns `None` for an internal move.
    #[inline]
    pub fn observe_move(&self, step: &Move) -> Option<Observation> {
        let view = self.get_node(step.target).view;
        (step.label != INTERNAL || view != self.get_node(step.source).view)
            .then_some(Observation { label: step.label, view })
    }

    /// Sets the quiescence of the nodes from `first_node` on that lie in a fair cycle of internal
    /// moves. No earlier node may have an internal move to one of them.
    pub fn mark_divergent(&mut self, first_node: usize, deadline: Deadline) -> Result<(), Bound> {
        let ids =
            self.find_fair_components(first_node, |it| self.observe_move(it).is_none(), deadline)?;
        for (node, _) in self.nodes[first_node..].iter_mut().zip(ids).filter(|it| it.1.is_some()) {
            node.quiescence = node.quiescence.max(Quiescence::Divergent);
        }
        Ok(())
    }

    /// Returns the id of the fair component of each node from `first_node` on, in the graph of the
    /// moves with `is_included`.
    pub(super) fn find_fair_components(
        &self,
        first_node: usize,
        is_included: impl Fn(&Move) -> bool,
        deadline: Deadline,
    ) -> Result<Vec<Option<u32>>, Bound> {
        let mut graph = Graph::new(0);
        for node in &self.nodes[first_node..] {
            let edges = node.iter_all_moves().map(|step| {
                let target =
                    step.target.checked_sub(first_node as u32).filter(|_| is_included(step));
                Edge { target: target.unwrap_or(NO_TARGET), actor: step.actor }
            });
            let waiting =
                node.waiting_actors.iter().map(|&it| Edge { target: NO_TARGET, actor: Some(it) });
            graph.push_state(edges.chain(waiting));
        }
        list_component_ids(&graph, deadline)
    }

    /// Returns a shortest path that has exactly the `observations`, and ends in a node with at least
    /// `quiescence`. Each move comes with the number of visible moves before it.
    pub fn find_path(
        &self,
        observations: &[Observation],
        quiescence: Quiescence,
    ) -> Option<Vec<(usize, Move)>> {
        let (mut links, mut queue) =
            (HashMap::<_, _>::from([((0, 0), None)]), VecDeque::from([(0, 0)]));
        let mut end = loop {
            let (position, source) = queue.pop_front()?;
            let expected = observations.get(position).copied();
            if expected.is_none() && self.get_node(source).quiescence >= quiescence {
                break (position, source);
            }
            for &step in self.get_node(source).iter_all_moves() {
                let observation = self.observe_move(&step);
                let next = (position + usize::from(observation.is_some()), step.target);
                if (observation.is_none() || observation == expected)
                    && links.try_insert(next, Some((position, step))).is_ok()
                {
                    queue.push_back(next);
                }
            }
        };
        let mut path = Vec::new();
        while let Some((position, step)) = links[&end] {
            path.push((position, step));
            end = (position, step.source);
        }
        path.reverse();
        Some(path)
    }
}
