//! Which actions are enabled in a state: every input that a real driver could give the core next.
//!
//! The core delivers in rounds: follow-ups, then the external events that were sent before the
//! round began, then the timers that were due by then. Any prefix of those events may have arrived.

use std::hash::Hash;

use sprag_dispatcher::compute_fingerprint;

use super::action::{ActionKind, SystemAction};
use super::actor::{ActorBehavior, list_outcomes};
use super::dispatcher::{Phase, erase_serial};
use super::pending::Stage;
use super::process::Process;
use super::timers::TrackedTimer;
use super::{Checkable, Fault, Situation, System, Value};
use crate::Role;

/// Returns the fairness id of `subject`. It is above every actor's index.
fn compute_fairness_id(subject: impl Hash) -> u32 {
    compute_fingerprint(&subject) as u32 | 1 << 31
}

fn compute_timer_fairness_id<T: Hash, E>(timer: &TrackedTimer<T, E>) -> u32 {
    compute_fairness_id((&timer.key, timer.parity))
}

pub(super) struct ActionLister<'a, H: Checkable, W> {
    pub system: &'a System<H, W>,
    pub state: &'a Situation<H, W>,
    pub process: &'a Process<H>,
    pub actions: &'a mut Vec<SystemAction>,
    /// Whether to allow the orders of format-1 traces, which had one queue and no rounds.
    pub ignores_rounds: bool,
}

impl<'a, H: Checkable, W: Value> ActionLister<'a, H, W> {
    #[inline]
    pub fn new(
        system: &'a System<H, W>,
        state: &'a Situation<H, W>,
        actions: &'a mut Vec<SystemAction>,
    ) -> Self {
        Self { system, state, process: &state.process, actions, ignores_rounds: false }
    }

    #[inline]
    pub fn list_actions(mut self) {
        if !self.state.is_taking_snapshot {
            self.list_deliveries();
            self.list_services();
            self.list_releases();
            // A dispatcher that has been asked to stop refuses senders and fires no timers.
            if self.is_running() {
                self.list_senders();
                self.list_timers(None, Role::Fair);
            }
            self.list_expiries();
        }
        if self.state.fault_budget > 0 || self.state.saved.is_some() {
            self.list_faults();
        }
    }

    /// Lists the steps that a saved trace may have in addition.
    pub fn list_replay_actions(mut self) {
        self.ignores_rounds = true;
        if self.state.saved.is_some() {
            let role = Role::Fault(Fault::Rollback as u32);
            self.push_action(ActionKind::RollBack { keeps_commands: false }, 0, 0, role);
        }
        self.list_actions();
    }

    /// Lists the senders and timers that the rounds will serve, although they may have to wait now.
    pub fn list_blocked_actors(state: &Situation<H, W>, actors: &mut Vec<u32>) {
        let Process { dispatcher, events, .. } = &state.process;
        let sent = events.iter().filter(|event| event.status.hold.is_none());
        actors.extend(sent.map(|event| compute_fairness_id(event.channel)));
        let timers = dispatcher.timers.timers.iter().filter(|_| !dispatcher.simulator.is_stopped());
        actors.extend(timers.map(compute_timer_fairness_id));
        actors.extend(state.is_taking_snapshot.then(|| compute_fairness_id("snapshot")));
        actors.dedup();
    }

    pub fn is_running(&self) -> bool {
        !self.process.dispatcher.simulator.is_stopped()
    }

    #[inline]
    pub fn push_action(&mut self, kind: ActionKind, index: usize, subject: u64, role: Role) {
        self.actions.push(SystemAction { kind, index: index as u32, outcome: 0, role, subject });
    }

    pub fn push_event_action(&mut self, kind: ActionKind, index: usize, role: Role) {
        let event = &self.process.events[index];
        self.push_action(kind, index, compute_fingerprint(&(event.channel, &event.event)), role);
    }

    pub fn can_deliver_event(&self, index: usize) -> bool {
        let (dispatcher, status) = (&self.process.dispatcher, self.process.events[index].status);
        if self.ignores_rounds {
            return status.hold.is_none();
        }
        let is_in_round = dispatcher.get_round_events().is_empty()
            && dispatcher.phase != Phase::Timers
            && !status.misses_round;
        (is_in_round || status.rank.is_some())
            && status.wait_count == 0
            && self.process.is_next_event(index)
    }

    fn is_shard_restoring(&self, shard: u64) -> bool {
        !self.ignores_rounds && self.process.events.iter().any(|event| event.precedes(shard, None))
    }

    #[inline]
    fn list_deliveries(&mut self) {
        for index in 0..self.process.events.len() {
            let event = &self.process.events[index];
            if self.can_deliver_event(index) {
                let role = Role::Fair(compute_fairness_id(event.channel));
                self.push_event_action(ActionKind::DeliverEvent(None), index, role);
                if event.command.as_ref().is_some_and(|command| command.stage == Stage::Cancelled) {
                    self.push_event_action(ActionKind::DiscardEvent, index, role);
                }
            }
        }
        self.list_follow_ups(false, Role::Fair);
        let dispatcher = &self.process.dispatcher;
        if dispatcher.phase != Phase::Idle
            && dispatcher.can_become_idle()
            && !self.is_shard_restoring(0)
        {
            self.push_action(ActionKind::EndRound, 0, 0, Role::Fair(compute_fairness_id("round")));
        }
    }

    /// `create_role` receives the fairness id of the shard's queue.
    #[inline]
    pub fn list_follow_ups(&mut self, fails_hook: bool, create_role: impl Fn(u32) -> Role) {
        let (dispatcher, assumptions) = (&self.process.dispatcher, &self.system.assumptions);
        let mut last_shard = None;
        for (index, event) in dispatcher.iter_follow_ups().enumerate() {
            let shard = assumptions.find_shard(event);
            let can_deliver = || {
                let has_round = assumptions.is_sharded()
                    || self.ignores_rounds
                    || !dispatcher.get_round_events().is_empty();
                (has_round || dispatcher.can_end_round()) && !self.is_shard_restoring(shard)
            };
            if last_shard.replace(shard) != Some(shard) && can_deliver() {
                let role = create_role(compute_fairness_id(shard));
                self.push_action(ActionKind::DeliverFollowUp { fails_hook }, index, shard, role);
            }
        }
    }

    /// `create_role` receives the fairness id of the timer.
    #[inline]
    pub fn list_timers(&mut self, fault: Option<Fault>, create_role: impl Fn(u32) -> Role) {
        let dispatcher = &self.process.dispatcher;
        let is_any_allowed = self.ignores_rounds || fault == Some(Fault::EarlyTimer);
        for (index, timer) in dispatcher.timers.timers.iter().enumerate() {
            let is_in_round = timer.wait_count == 0 && dispatcher.get_round_events().is_empty();
            if is_any_allowed
                || (is_in_round
                    && !self.is_shard_restoring(timer.shard)
                    && dispatcher.timers.can_fire(index))
            {
                let role = create_role(compute_timer_fairness_id(timer));
                let subject = compute_fingerprint(&timer.key);
                self.push_action(ActionKind::FireTimer(fault), index, subject, role);
                if timer.can_skip && fault.is_none() && !self.ignores_rounds {
                    let role = Role::Optional(compute_fairness_id("skip"));
                    self.push_action(ActionKind::SkipPeriod, index, subject, role);
                }
            }
        }
    }

    #[inline]
    fn list_services(&mut self) {
        for (index, pending) in self.process.commands.iter().enumerate() {
            let actor = &self.system.actors[pending.service as usize];
            if pending.stage != Stage::Performed
                && self.process.is_next_command(index)
                && let ActorBehavior::Service { perform, guard, .. } = &actor.behavior
            {
                let (world, subject) = (&self.state.world, pending.get_fingerprint());
                let role = Role::Fair(pending.get_queue_id() as u32 | 1 << 31);
                let (kind, index) = (ActionKind::Perform, index as u32);
                if guard
                    .as_ref()
                    .is_none_or(|guard| guard(world, self.state.handler(), &pending.command))
                {
                    list_outcomes(
                        |turn| perform(&mut world.clone(), pending.command.clone(), turn),
                        |outcome| {
                            self.actions.push(SystemAction { kind, index, outcome, role, subject })
                        },
                    );
                }
                if pending.stage == Stage::Cancelled {
                    self.push_action(ActionKind::AbandonCommand, index as usize, subject, role);
                }
            }
        }
    }

    #[inline]
    fn list_releases(&mut self) {
        let events = &self.process.events;
        for (index, event) in events.iter().enumerate().filter(|(_, it)| it.status.hold.is_some()) {
            if events[..index]
                .iter()
                .all(|it| it.channel != event.channel || it.status.hold.is_none())
            {
                let role = Role::Fair(compute_fairness_id((event.channel, event.status.hold)));
                self.push_event_action(ActionKind::ReleaseEvent, index, role);
            }
        }
    }

    #[inline]
    fn list_senders(&mut self) {
        let state = self.state;
        for (index, actor) in self.system.actors.iter().enumerate() {
            let (role, subject) = (actor.role, index as u64);
            match &actor.behavior {
                ActorBehavior::Script(events)
                    if (state.script_positions[index] as usize) < events.len() =>
                {
                    self.push_action(ActionKind::Send, index, subject, role);
                }
                ActorBehavior::Guarded { guard, act } if guard(&state.world, state.handler()) => {
                    let (kind, index) = (ActionKind::Act, index as u32);
                    list_outcomes(
                        |turn| act(&mut state.world.clone(), turn),
                        |outcome| {
                            self.actions.push(SystemAction { kind, index, outcome, role, subject })
                        },
                    );
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn list_expiries(&mut self) {
        let machines = self.process.dispatcher.machines.iter().enumerate();
        for (index, &(id, _)) in
            machines.filter(|(_, it)| it.1 && !self.system.assumptions.suspends_expiry)
        {
            let role = Role::Optional(compute_fairness_id("expiry"));
            self.push_action(
                ActionKind::ExpireMachine,
                index,
                compute_fingerprint(&erase_serial(id)),
                role,
            );
        }
    }
}
