//! Which faults are enabled in a state.

use itertools::Itertools;
use sprag_dispatcher::{Outbox, compute_fingerprint};

use super::action::{ActionKind, SnapshotMark, SystemAction};
use super::actor::list_outcomes;
use super::enabled::ActionLister;
use super::faults::EnabledFault;
use super::pending::{PendingEvent, Segment, Stage};
use super::{Checkable, Fault, Value};
use crate::Role;

impl<H: Checkable, W: Value> ActionLister<'_, H, W> {
    pub fn list_faults(&mut self) {
        let (has_saved, mut snapshot_role) = (self.state.saved.is_some(), None);
        let rollback_role = Role::Fault(Fault::Rollback as u32);
        if has_saved {
            self.list_crashes(ActionKind::RollBack { keeps_commands: true }, rollback_role);
        }
        for &fault in self.system.faults.enabled.iter().filter(|_| self.state.fault_budget > 0) {
            let role = Role::Fault(fault.get_number());
            match fault.kind {
                Fault::Crash => {
                    self.list_crashes(ActionKind::Crash, role);
                    snapshot_role = Some(role);
                }
                Fault::Rollback if !has_saved => {
                    self.push_action(ActionKind::Save, 0, 0, role);
                    snapshot_role = snapshot_role.or(Some(role));
                }
                _ if !self.state.is_taking_snapshot => self.list_injections(fault, role),
                _ => {}
            }
        }
        if let Some(Role::Fault(kind)) = snapshot_role.or(has_saved.then_some(rollback_role)) {
            self.list_marks(Role::FaultSetup(kind), snapshot_role.is_some());
            if snapshot_role.is_some() && self.system.faults.is_restore_custom {
                self.list_visible_marks(Role::FaultSetup(kind));
            }
        }
    }

    fn list_crashes(&mut self, kind: ActionKind, role: Role) {
        list_outcomes(
            |turn| {
                self.system
                    .faults
                    .on_crash
                    .iter()
                    .for_each(|act| act(&mut self.state.world.clone(), turn))
            },
            |outcome| self.actions.push(SystemAction { kind, index: 0, outcome, role, subject: 0 }),
        );
    }

    /// Lists what a crash can find unfinished. Without `takes_snapshot` only a rollback can follow,
    /// which asks only which events of clients have not yet arrived.
    fn list_marks(&mut self, role: Role, takes_snapshot: bool) {
        for (index, pending) in self.process.commands.iter().enumerate().filter(|_| takes_snapshot)
        {
            let is_relevant = match pending.stage {
                Stage::Waiting => {
                    self.system.faults.is_restore_custom
                        || !self.system.is_idempotent(pending.service)
                }
                Stage::Cancelled => false,
                Stage::Performed => true,
            };
            if is_relevant && !pending.is_started && self.process.is_next_command(index) {
                self.push_action(
                    ActionKind::Mark(SnapshotMark::Started),
                    index,
                    pending.get_fingerprint(),
                    role,
                );
            }
        }
        for (index, event) in self.process.events.iter().enumerate() {
            let status = event.status;
            let is_in_transit =
                event.is_external() && status.hold.is_none() && status.rank.is_none();
            let is_relevant = takes_snapshot || (event.command.is_none() && !status.is_saved);
            if is_in_transit && is_relevant && !status.is_unsent && status.arrival.is_none() {
                self.push_event_action(ActionKind::Mark(SnapshotMark::Unsent), index, role);
            }
        }
    }

    /// Lists the details of a snapshot that only a custom restore can observe.
    fn list_visible_marks(&mut self, role: Role) {
        let (process, timers) = (self.process, &self.process.dispatcher.timers);
        let is_unplaced = |index: &usize| {
            let status = process.events[*index].status;
            status.hold.is_none()
                && status.rank.is_none()
                && status.arrival.is_none()
                && !status.is_unsent
        };
        let unplaced = (0..process.events.len()).filter(is_unplaced);
        let heads = Vec::from_iter(unplaced.unique_by(|&index| process.events[index].channel));
        let has_unread =
            process.events.iter().any(|it| matches!(it.status.arrival, Some((Segment::Unread, _))));
        for &index in &heads {
            if heads.len() > 1 {
                self.push_event_action(
                    ActionKind::Mark(SnapshotMark::Arrived(Segment::Unread)),
                    index,
                    role,
                );
            }
            if !has_unread && self.system.can_arrive_early(process, &process.events[index]) {
                self.push_event_action(
                    ActionKind::Mark(SnapshotMark::Arrived(Segment::EarlyExternal)),
                    index,
                    role,
                );
            }
        }
        for (index, timer) in timers.timers.iter().enumerate() {
            if !timers.zone.is_due(index) && timers.zone.can_fire(index, std::iter::empty()) {
                self.push_action(
                    ActionKind::Mark(SnapshotMark::Overdue),
                    index,
                    compute_fingerprint(&timer.key),
                    role,
                );
            }
        }
    }

    fn list_injections(&mut self, EnabledFault { kind, service }: EnabledFault, role: Role) {
        let process = self.process;
        let deliverable =
            Vec::from_iter((0..process.events.len()).filter(|&it| self.can_deliver_event(it)));
        let external =
            deliverable.iter().copied().filter(|&index| process.events[index].is_external());
        match kind {
            Fault::Drop | Fault::Duplicate | Fault::Delay => {
                external.for_each(|it| {
                    self.push_event_action(ActionKind::DeliverEvent(Some(kind)), it, role)
                });
            }
            Fault::Reorder => external.for_each(|head| self.list_overtakes(head, role)),
            Fault::FailingHook => {
                for &index in &deliverable {
                    if self.reaches_hook(index) {
                        self.push_event_action(ActionKind::DeliverEvent(Some(kind)), index, role);
                    }
                }
                self.list_follow_ups(true, |_| role);
            }
            Fault::Stray if self.is_running() => {
                (0..self.system.faults.strays.len())
                    .for_each(|it| self.push_action(ActionKind::SendStray, it, it as u64, role));
            }
            _ => {}
        }
        if matches!(kind, Fault::FailingHook | Fault::EarlyTimer | Fault::LateTimer)
            && self.is_running()
        {
            self.list_timers(Some(kind), |_| role);
        }
        for (index, pending) in
            process.commands.iter().enumerate().filter(|_| kind.applies_to_commands())
        {
            let is_possible = if kind == Fault::ReorderCommand {
                pending.is_ordered()
            } else {
                process.is_next_command(index)
            };
            if is_possible
                && pending.stage == Stage::Waiting
                && service.is_none_or(|it| it == pending.service)
            {
                self.push_action(
                    ActionKind::InjectIntoCommand(kind),
                    index,
                    pending.get_fingerprint(),
                    role,
                );
            }
        }
    }

    /// Whether the core would pass the event at `index` to the handler, and not drop it.
    fn reaches_hook(&self, index: usize) -> bool {
        let PendingEvent { event, issuer, .. } = &self.process.events[index];
        issuer.is_none_or(|id| {
            self.state.handler().reaches_issuer(id.incarnation, event, &Outbox::default())
                != Some(false)
        })
    }

    fn list_overtakes(&mut self, head: usize, role: Role) {
        let channel = self.process.events[head].channel;
        for (index, event) in self.process.events.iter().enumerate() {
            let is_same_sender = event.channel == channel
                || (self.ignores_rounds && event.channel.origin == channel.origin);
            let is_in_round = self.ignores_rounds || !event.status.misses_round;
            if index != head && is_same_sender && is_in_round && event.status.hold.is_none() {
                let (kind, subject) =
                    (ActionKind::Overtake, compute_fingerprint(&(channel, &event.event)));
                self.actions.push(SystemAction {
                    kind,
                    index: index as u32,
                    outcome: head as u32,
                    role,
                    subject,
                });
            }
        }
    }
}
