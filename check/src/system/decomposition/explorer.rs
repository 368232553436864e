//! Builds the [`LocalGraph`] of one part.

use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use rayon::prelude::*;
use sprag_dispatcher::compute_fingerprint;

use super::super::dispatcher::DispatcherState;
use super::budget::Budget;
use super::part::{Outcome, PartSystem};
use super::partition::Partition;
use super::signature::Signature;
use super::{Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{
    Label, LabelId, LocalGraph, Message, Move, Node, Part, Quiescence, REMOTE_FAULT,
};
use crate::model::{FairActor, StepCache, StepCaches};
use crate::property::can_stutter;
use crate::{Model, Situation, SystemAction};

/// A successor, which is copied only if it may be new.
enum Successor<S> {
    Known(u32),
    Unknown(u64, Box<S>),
}

/// The output of the parallel half of an expansion.
struct Expansion<H: KeyedHandler, W> {
    #[expect(clippy::type_complexity, reason = "an alias would have the same parameters")]
    outcomes: Vec<(SystemAction, Outcome<H, Successor<Situation<H, W>>>)>,
    after_remote_fault: Option<Successor<Situation<H, W>>>,
    can_stutter: bool,
    blocked_actors: Vec<u32>,
}

pub(super) struct Explorer<H: KeyedHandler, W> {
    pub system: PartSystem<H, W>,
    pub graph: LocalGraph,
    /// Parallel to the nodes of `graph`, by fingerprint.
    states: IndexMap<u64, Situation<H, W>, RandomState>,
    /// The number of nodes whose moves are known.
    expanded_count: usize,
    /// The first node with each view, by the view's fingerprint.
    pub views: IndexMap<u64, u32, RandomState>,
    /// The index of the view, by the fingerprint of the handler and the world.
    pub view_indices: HashMap<u64, u32>,
    /// One copy of each dispatcher with the fingerprint of its handler, by that of its behaviour.
    dispatchers: HashMap<u64, (Arc<DispatcherState<H>>, u64)>,
    caches: StepCaches,
}

/// Returns the key of [`Explorer::view_indices`].
pub(super) fn compute_data_fingerprint(
    handler_fingerprint: u64,
    world: &impl std::hash::Hash,
) -> u64 {
    compute_fingerprint(&(handler_fingerprint, world))
}

impl<H: KeyedHandler, W: KeyedWorld<H>> Explorer<H, W> {
    pub fn new(partition: &Partition<'_, H, W>, part: Part) -> Result<Self, Inconclusive> {
        let system = PartSystem::new(partition, part);
        let initial = system.system.create_initial_state(false);
        let (graph, states, views, view_indices, dispatchers) = Default::default();
        let caches = StepCaches::new(true);
        let mut explorer = Self {
            system,
            graph,
            states,
            expanded_count: 0,
            views,
            view_indices,
            dispatchers,
            caches,
        };
        explorer.insert_state(partition, compute_fingerprint(&initial), initial, None)?;
        Ok(explorer)
    }

    pub fn get_state(&self, node: u32) -> &Situation<H, W> {
        &self.states[node as usize]
    }

    /// Returns the signature of `step` and the number of earlier actions that have the same, or
    /// `None` if it is no action of this part.
    pub fn compute_signature(
        &self,
        partition: &Partition<'_, H, W>,
        step: Move,
    ) -> Option<(Signature, usize)> {
        if let Label::Receive(_) | Label::RemoteFault = partition.labels[step.label] {
            return None;
        }
        let source = self.get_state(step.source);
        let actions = self.system.list_actions(source);
        let sign_action = |action| partition.compute_signature(&self.system.system, source, action);
        let mut signatures = actions[..=step.choice as usize].iter().rev().map(sign_action);
        let signature = signatures.next()??;
        Some((signature, signatures.filter(|it| *it == Some(signature)).count()))
    }

    /// Records the node that each of `sources` becomes when it receives `message`.
    pub fn receive_message(
        &mut self,
        partition: &Partition<'_, H, W>,
        sources: &[u32],
        (label, message): (LabelId, Message),
    ) -> Result<(), Inconclusive> {
        for &source in sources {
            if self.graph.get_node(source).find_receipt(label).is_none()
                && let Some(state) =
                    self.system.receive_message(partition, self.get_state(source), message)?
            {
                let successor = Successor::Unknown(compute_fingerprint(&state), Box::new(state));
                let receipt = self.create_move(partition, Move::new(source, label), successor)?;
                self.graph.nodes[source as usize].receipts.push(receipt);
            }
        }
        let has_receipt =
            sources.iter().any(|&it| self.graph.get_node(it).find_receipt(label).is_some());
        has_receipt.then_some(()).ok_or_else(|| partition.report_backlog(message))
    }

    /// Expands the new nodes, and all that they reach without receiving a message.
    pub fn expand_nodes(
        &mut self,
        partition: &mut Partition<'_, H, W>,
        budget: &mut Budget<'_>,
    ) -> Result<(), Inconclusive> {
        let first_node = self.expanded_count;
        while self.expanded_count < self.states.len() {
            let (start, old_count) = (self.expanded_count, self.states.len());
            let batch = Vec::from_iter(
                start as u32..old_count.min(start + budget.monitor.get_remaining_quota()) as u32,
            );
            let chunks = batch.par_chunks(budget.monitor.get_chunk_length()).map(|nodes| {
                let mut successor = self.get_state(nodes[0]).clone();
                self.caches.with_cache(|cache| {
                    Vec::from_iter(
                        nodes.iter().map(|&it| self.expand_node(it, &mut successor, cache)),
                    )
                })
            });
            for expansion in chunks.collect::<Vec<_>>().into_iter().flatten() {
                self.merge_expansion(partition, expansion?, budget)?;
            }
            budget.record_states(batch.len())?;
        }
        Ok(self.graph.mark_divergent(first_node, budget.monitor.deadline)?)
    }

    fn expand_node(
        &self,
        node: u32,
        successor: &mut Situation<H, W>,
        cache: &mut StepCache,
    ) -> Result<Expansion<H, W>, Inconclusive> {
        let (system, source) = (&self.system, self.get_state(node));
        let actions = system.list_actions(source);
        let mut take_action = |action: &SystemAction| {
            let outcome = match system.take_action(source, action, successor, cache)? {
                Outcome::Halted(halt) => Outcome::Halted(halt),
                Outcome::Excluded => Outcome::Excluded,
                Outcome::Moved(state, sent) => Outcome::Moved(self.look_up_state(state), sent),
            };
            Ok((*action, outcome))
        };
        let mut blocked_actors = Vec::new();
        system.system.list_blocked_actors(source, &mut blocked_actors);
        Ok(Expansion {
            outcomes: actions.iter().map(&mut take_action).collect::<Result<_, Inconclusive>>()?,
            after_remote_fault: system.apply_remote_fault(source).map(|it| self.look_up_state(&it)),
            can_stutter: can_stutter(&system.system, source, &actions),
            blocked_actors,
        })
    }

    fn look_up_state(&self, state: &Situation<H, W>) -> Successor<Situation<H, W>> {
        let fingerprint = compute_fingerprint(state);
        match self.states.get_index_of(&fingerprint) {
            Some(node) => Successor::Known(node as u32),
            None => Successor::Unknown(fingerprint, Box::new(state.clone())),
        }
    }

    /// Records the moves of the next node.
    fn merge_expansion(
        &mut self,
        partition: &mut Partition<'_, H, W>,
        Expansion { outcomes, after_remote_fault, can_stutter, blocked_actors }: Expansion<H, W>,
        budget: &mut Budget<'_>,
    ) -> Result<(), Inconclusive> {
        let (source, mut moves) =
            (self.expanded_count as u32, Vec::with_capacity(outcomes.len() + 1));
        let mut waiting_actors =
            Vec::from_iter(blocked_actors.into_iter().map(FairActor::new_weak));
        for (choice, (action, outcome)) in (0..).zip(outcomes) {
            budget.record_step(action.role);
            let actor = action.role.get_fair_actor();
            let (label, successor) = match outcome {
                Outcome::Halted(halt) => (Label::Halt(halt.0.key), Successor::Known(source)),
                Outcome::Moved(it, sent) => {
                    (self.system.create_label(partition, &action, sent)?, it)
                }
                Outcome::Excluded => {
                    waiting_actors.extend(actor);
                    continue;
                }
            };
            let step =
                Move { choice, actor, ..Move::new(source, partition.labels.intern_label(label)) };
            moves.push(self.create_move(partition, step, successor)?);
        }
        if let Some(successor) = after_remote_fault {
            moves.push(self.create_move(partition, Move::new(source, REMOTE_FAULT), successor)?);
        }
        waiting_actors.retain(|&actor| moves.iter().all(|it| it.actor != Some(actor)));
        let node = &mut self.graph.nodes[source as usize];
        (node.moves, node.waiting_actors) = (moves.into(), waiting_actors.into());
        node.quiescence = if can_stutter { Quiescence::Stuttering } else { Quiescence::None };
        self.expanded_count += 1;
        Ok(())
    }

    /// Returns `step` with the node of `successor` as its target.
    fn create_move(
        &mut self,
        partition: &Partition<'_, H, W>,
        step: Move,
        successor: Successor<Situation<H, W>>,
    ) -> Result<Move, Inconclusive> {
        let target = match successor {
            Successor::Known(node) => node,
            Successor::Unknown(fingerprint, state) => {
                self.insert_state(partition, fingerprint, *state, Some(step))?
            }
        };
        Ok(Move { target, ..step })
    }

    /// Returns the node of `state`. If it is new, `origin` is the move to it, without a target.
    fn insert_state(
        &mut self,
        partition: &Partition<'_, H, W>,
        fingerprint: u64,
        mut state: Situation<H, W>,
        origin: Option<Move>,
    ) -> Result<u32, Inconclusive> {
        if let Some(node) = self.states.get_index_of(&fingerprint) {
            return Ok(node as u32);
        }
        let (node, dispatcher) = (self.states.len() as u32, &state.process.dispatcher);
        let (shared, handler_fingerprint) = self
            .dispatchers
            .entry(dispatcher.get_fingerprints().behaviour)
            .or_insert_with(|| (Arc::clone(dispatcher), compute_fingerprint(state.handler())));
        state.set_dispatcher(shared);
        let data_fingerprint = compute_data_fingerprint(*handler_fingerprint, &state.world);
        let view = match self.view_indices.get(&data_fingerprint) {
            Some(&view) => view,
            None => {
                let entry = self.views.entry(self.system.compute_view(partition, &state)?);
                let view = entry.index() as u32;
                entry.or_insert(node);
                self.view_indices.insert(data_fingerprint, view);
                view
            }
        };
        let origin = origin.map(|step| Move { target: node, ..step });
        self.graph.nodes.push(Node::new(view, origin));
        self.states.insert(fingerprint, state);
        Ok(node)
    }
}
