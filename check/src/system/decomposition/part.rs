//! The system of one key, whose events for other keys leave it.

use sprag_dispatcher::compute_fingerprint;

use super::super::action::ActionKind;
use super::super::actor::ActorBehavior;
use super::super::executor::ActionExecutor;
use super::partition::{Partition, identify_recipient};
use super::{Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Label, Message, Part};
use crate::model::StepCache;
use crate::{Halt, Model, Situation, System, SystemAction, panics};

/// A part can be slower than its senders by any amount, so only their protocol bounds its input.
const MAX_UNDECLARED_COPIES: usize = 4;

/// The result of one action.
pub(super) enum Outcome<H: KeyedHandler, S> {
    Halted(Halt),
    /// It exceeds the inbox bound.
    Excluded,
    /// The successor, and the events for other keys.
    Moved(S, Vec<H::Event>),
}

pub(super) struct PartSystem<H: KeyedHandler, W> {
    pub part: Part,
    key_fingerprint: u64,
    /// It has the same actors at the same indices as the whole, but those of other keys never act.
    pub system: System<H, W>,
}

impl<H: KeyedHandler, W: KeyedWorld<H>> PartSystem<H, W> {
    pub fn new(partition: &Partition<'_, H, W>, part: Part) -> Self {
        let mut system = partition.system.clone();
        system.assumptions.find_shard = Some(identify_recipient::<H>);
        system.assumptions.is_part = true;
        system.faults.budget = partition.fault_budget;
        for actor in &mut system.actors {
            if !partition.has_actor(part, actor) {
                actor.behavior = ActorBehavior::Script(Vec::new());
            } else if let ActorBehavior::Script(events) = &mut actor.behavior {
                events.retain(|event| partition.is_recipient(part, event));
            }
        }
        Self { part, key_fingerprint: compute_fingerprint(partition.get_key(part)), system }
    }

    pub fn list_actions(&self, state: &Situation<H, W>) -> Vec<SystemAction> {
        let mut actions = Vec::new();
        self.system.actions(state, &mut actions);
        actions.retain(|action| {
            action.kind != ActionKind::SendStray
                || identify_recipient::<H>(&self.system.faults.strays[action.index as usize])
                    == self.key_fingerprint
        });
        actions
    }

    /// Takes `action` from `source`. `successor` only provides the memory for the result.
    pub fn take_action<'a>(
        &self,
        source: &Situation<H, W>,
        action: &SystemAction,
        successor: &'a mut Situation<H, W>,
        cache: &mut StepCache,
    ) -> Result<Outcome<H, &'a Situation<H, W>>, Inconclusive> {
        let step = || self.system.step_with_cache(successor, Some(source), action, cache);
        if let Err(halt) = panics::catch_panic(step).flatten() {
            return Ok(Outcome::Halted(halt));
        }
        if successor.exceeds_bound {
            return Ok(Outcome::Excluded);
        }
        if successor.process.dispatcher.simulator.is_stopped() {
            return Err(Inconclusive(
                "a hook stops the dispatcher, which affects every key".to_owned(),
            ));
        }
        if let Some(name) = self.system.omission(successor) {
            return Err(Inconclusive(format!("the model omits {name}")));
        }
        let foreign =
            successor.process.events.extract_if(.., |it| it.channel.target != self.key_fingerprint);
        let sent = foreign.map(|pending| match pending.is_forwarded() {
            true => Ok(pending.event),
            false => Err(Inconclusive(format!(
                "the step `{}` of one key sends {:?} to another",
                self.system.describe(source, action),
                pending.event
            ))),
        });
        let sent = sent.collect::<Result<_, _>>()?;
        Ok(Outcome::Moved(successor, sent))
    }

    /// Returns the label of `action`, which has sent the events `sent` to other keys.
    pub fn create_label(
        &self,
        partition: &mut Partition<'_, H, W>,
        action: &SystemAction,
        sent: Vec<H::Event>,
    ) -> Result<Label, Inconclusive> {
        if let ActionKind::Crash | ActionKind::Save | ActionKind::RollBack { .. } = action.kind {
            return Ok(Label::SharedFault(compute_fingerprint(&action.kind)));
        }
        let messages = sent.into_iter().map(|event| partition.intern_message(self.part, event));
        let messages = messages.collect::<Result<Vec<_>, _>>()?;
        let max_copies = partition.decomposition.max_copies.unwrap_or(usize::MAX);
        match messages
            .iter()
            .find(|it| messages.iter().filter(|other| other == it).count() > max_copies)
        {
            Some(&message) => Err(partition.report_backlog(message)),
            None => Ok(Label::new_step(action.fault().is_some(), messages)),
        }
    }

    /// Returns the fingerprint of the view of `state`, unless the data of another key has changed.
    pub fn compute_view(
        &self,
        partition: &Partition<'_, H, W>,
        state: &Situation<H, W>,
    ) -> Result<u64, Inconclusive> {
        let (handler, world) = (state.handler(), &state.world);
        let own_data = partition.assemble_data([(self.part, handler, world)]);
        if compute_fingerprint(&own_data) != compute_fingerprint(&(handler, world)) {
            let key = partition.get_key(self.part);
            return Err(Inconclusive(format!(
                "a step of {key:?} changes data that is not kept under that key"
            )));
        }
        partition.compute_view(self.part, handler, world)
    }

    /// Returns `source` after a fault of another part, if one can happen.
    pub fn apply_remote_fault(&self, source: &Situation<H, W>) -> Option<Situation<H, W>> {
        let mut state =
            (source.fault_budget > 0 && !source.is_taking_snapshot).then(|| source.clone())?;
        state.fault_budget -= 1;
        ActionExecutor::new(&self.system, &mut state).remove_unneeded_records();
        Some(state)
    }

    /// Returns `source` with `message` pending, unless a snapshot has paused all parts or the
    /// declared bound on copies excludes it.
    pub fn receive_message(
        &self,
        partition: &Partition<'_, H, W>,
        source: &Situation<H, W>,
        message: Message,
    ) -> Result<Option<Situation<H, W>>, Inconclusive> {
        let (shard, event) = (
            compute_fingerprint(partition.get_key(message.sender)),
            partition.create_event(message),
        );
        let pending = source.process.events.iter().filter(|it| it.channel.source == shard);
        let copy_count =
            pending.filter(|it| compute_fingerprint(&it.event.1) == message.payload).count();
        match partition.decomposition.max_copies {
            None if copy_count == MAX_UNDECLARED_COPIES => Err(partition.report_backlog(message)),
            max_copies if source.is_taking_snapshot || max_copies == Some(copy_count) => Ok(None),
            _ => {
                let mut state = source.clone();
                ActionExecutor::new(&self.system, &mut state).forward_event(shard, event);
                Ok(Some(state))
            }
        }
    }
}
