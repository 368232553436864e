//! Takes one action: an actor's turn or a fault, and then the core's reaction to it.

use std::sync::Arc;

use smallvec::SmallVec;
use sprag_dispatcher::Handler;

use super::action::{ActionKind, SystemAction};
use super::actor::ActorBehavior;
use super::cache::ReactionCache;
use super::dispatcher::{DispatcherState, erase_serial};
use super::pending::{CommandOrder, Origin, Stage};
use super::reaction::Input;
use super::sending::find_binding;
use super::sink::StepLog;
use super::{Checkable, Fault, Situation, System, Turn, Value};
use crate::Halt;

/// The events of one turn.
pub(super) type SentEvents<E> = SmallVec<E, 2>;

pub(super) struct ActionExecutor<'a, H: Handler, W> {
    pub system: &'a System<H, W>,
    pub state: &'a mut Situation<H, W>,
    /// The current dispatcher, while that of `state` is stale.
    pub source_dispatcher: Option<&'a Arc<DispatcherState<H>>>,
    pub cache: Option<&'a mut ReactionCache<H>>,
    pub log: StepLog<'a, H>,
}

impl<'a, H: Checkable, W: Value> ActionExecutor<'a, H, W> {
    #[inline]
    pub fn new(system: &'a System<H, W>, state: &'a mut Situation<H, W>) -> Self {
        Self { system, state, source_dispatcher: None, cache: None, log: None }
    }

    #[inline]
    pub fn execute_action(mut self, action: &SystemAction) -> Result<(), Halt> {
        self.state.simulator_view.take();
        let backlog =
            self.system.measure_backlog(self.get_dispatcher(), &self.state.process, action);
        let outcome = match action.kind {
            ActionKind::Perform => self.perform_command(action.index as usize, action.outcome),
            _ => self.apply_other_action(action),
        };
        self.refresh_dispatcher();
        self.state.exceeds_bound =
            backlog.is_some_and(|it| self.system.exceeds_bound(&it, &self.state.process));
        outcome
    }

    #[inline(never)]
    fn apply_other_action(&mut self, action: &SystemAction) -> Result<(), Halt> {
        let &SystemAction { kind, outcome, subject, .. } = action;
        let index = action.index as usize;
        // The snapshot of a rollback has already consumed the budget.
        let is_budget_consumed = matches!(kind, ActionKind::RollBack { .. });
        self.state.fault_budget -= u32::from(action.fault().is_some() && !is_budget_consumed);
        let process = &mut self.state.process;
        let (mut input, mut origin) = (Input::None, Origin::Handler);
        let fails_hook = action.fault() == Some(Fault::FailingHook);
        let mut failed_event = None;
        match kind {
            ActionKind::Send | ActionKind::Act => return self.take_turn(index, outcome),
            ActionKind::Perform => unreachable!("`execute_action` handles it"),
            ActionKind::DeliverFollowUp { .. } => {
                let waiting = process.events.iter_mut().filter(|it| it.channel.target == subject);
                waiting
                    .for_each(|it| it.status.wait_count = it.status.wait_count.saturating_sub(1));
                failed_event = self
                    .get_dispatcher()
                    .iter_follow_ups()
                    .nth(index)
                    .filter(|_| fails_hook)
                    .cloned();
                input = Input::FollowUp(subject);
            }
            ActionKind::DeliverEvent(Some(Fault::Delay)) => self.delay_sender(index),
            ActionKind::DeliverEvent(Some(Fault::Drop)) | ActionKind::DiscardEvent => {
                drop(process.events.remove(index))
            }
            ActionKind::DeliverEvent(_) | ActionKind::Overtake => {
                let pending = self.remove_event(index);
                origin = pending.channel.origin;
                if action.fault() == Some(Fault::Duplicate) {
                    self.hold_event(origin, pending.event.clone(), pending.issuer);
                }
                failed_event = fails_hook.then(|| pending.event.clone());
                input = Input::from(pending);
            }
            ActionKind::ReleaseEvent => self.release_event(index),
            ActionKind::FireTimer(fault) => {
                let event = fault.map(|_| self.get_dispatcher().timers.timers[index].event.clone());
                match fault {
                    Some(Fault::LateTimer) => {
                        event.into_iter().for_each(|it| self.hold_event(Origin::Timer, it, None))
                    }
                    _ => failed_event = event.filter(|_| fails_hook),
                }
                (input, origin) = (Input::Timer { index, fault }, Origin::Timer);
            }
            ActionKind::AbandonCommand | ActionKind::InjectIntoCommand(Fault::DropCommand) => {
                drop(process.commands.remove(index))
            }
            ActionKind::InjectIntoCommand(fault) => {
                let command = match fault {
                    Fault::DuplicateCommand => process.commands[index].clone(),
                    _ => process.commands.remove(index),
                };
                process.insert_command(command.update_fields(|it| it.order = CommandOrder::None));
            }
            ActionKind::ExpireMachine => {
                input = Input::Expire(erase_serial(self.get_dispatcher().machines[index].0))
            }
            ActionKind::SendStray => {
                self.send_from_outside([self.system.faults.strays[index].clone()])
            }
            ActionKind::Mark(mark) => return self.mark_for_snapshot(mark, index),
            ActionKind::SkipPeriod => input = Input::SkipPeriod(index),
            ActionKind::EndRound => input = Input::EndRound,
            ActionKind::Save => self.save_process(),
            ActionKind::Crash => self.crash_process(outcome)?,
            ActionKind::RollBack { keeps_commands } => {
                self.roll_back_process(keeps_commands, outcome)?
            }
        }
        if action.fault().is_some() {
            self.remove_unneeded_records();
        }
        let retry = failed_event
            .zip(self.system.faults.on_hook_failure.as_ref())
            .and_then(|(event, react)| react(event));
        self.deliver_input(input, origin, fails_hook, retry)
    }

    fn take_turn(&mut self, actor: usize, outcome: u32) -> Result<(), Halt> {
        let mut sent = SentEvents::new();
        match &self.system.actors[actor].behavior {
            ActorBehavior::Script(events) => {
                let position = &mut self.state.script_positions[actor];
                sent.push(events[*position as usize].clone());
                *position += 1;
            }
            ActorBehavior::Guarded { act, .. } => {
                act(&mut self.state.world, &mut Turn::new(outcome, &mut |event| sent.push(event)));
            }
            ActorBehavior::Service { .. } => unreachable!("a service only performs commands"),
        }
        self.send_events(Origin::Actor(actor as u16), &mut sent, None)
    }

    #[inline(always)]
    fn perform_command(&mut self, index: usize, outcome: u32) -> Result<(), Halt> {
        let (mut pending, mut sent) =
            (self.state.process.commands.remove(index), SentEvents::new());
        let ActorBehavior::Service { perform, .. } =
            &self.system.actors[pending.service as usize].behavior
        else {
            unreachable!("a command belongs to a service")
        };
        let has_answered = {
            let mut send = |event| sent.push(event);
            let mut turn = Turn::new(outcome, &mut send);
            perform(&mut self.state.world, pending.command.clone(), &mut turn);
            turn.has_answered
        };
        if pending.stage == Stage::Cancelled {
            // A response to another shard is not dropped if it was sent just before the cancellation.
            let can_respond = self.system.assumptions.is_sharded() && !self.is_draining();
            sent.retain(|event| can_respond && find_binding::<H>(Some(&pending), event).is_none());
        } else if self.can_crash() {
            pending = self.record_performed(pending, has_answered);
        }
        self.send_events(Origin::Actor(pending.service), &mut sent, Some(&pending))
    }

    #[inline]
    pub fn is_draining(&self) -> bool {
        self.system.assumptions.runs_to_idle
            && self.state.fault_budget == 0
            && self.state.saved.is_none()
    }

    #[inline]
    pub fn get_dispatcher(&self) -> &Arc<DispatcherState<H>> {
        self.source_dispatcher.unwrap_or(&self.state.process.dispatcher)
    }

    /// Makes the dispatcher of `state` the current one.
    #[inline]
    pub fn refresh_dispatcher(&mut self) {
        if let Some(dispatcher) = self.source_dispatcher.take() {
            self.state.set_dispatcher(dispatcher);
        }
    }
}
