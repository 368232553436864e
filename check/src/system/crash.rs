//! Snapshots and restores: the start of a run, crashes and rollbacks.
//!
//! A snapshot can find any command started and any event not yet arrived. Steps before it mark
//! those one at a time, so that the number of actions in a state stays linear.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use sprag_dispatcher::{MachineId, Simulator, Snapshot};

use super::action::SnapshotMark;
use super::delivery::apply_reaction;
use super::dispatcher::{DispatcherState, erase_serial, expire_id};
use super::executor::{ActionExecutor, SentEvents};
use super::pending::{
    CommandOrder, EventStatus, Origin, PendingCommand, PendingEvent, Segment, Stage,
};
use super::process::Process;
use super::reaction::{CoreDriver, Input};
use super::restore_probe::is_time_dependent;
use super::snapshot::{RestoredEvent, create_queued};
use super::{Checkable, Turn, Value};
use crate::Halt;

/// A snapshot's clock is this far past the last delivery, so that a timer which `on_restore`
/// restarts gets another deadline.
const TIME_STEP: Duration = Duration::from_nanos(1);

impl<H: Checkable, W: Value> ActionExecutor<'_, H, W> {
    /// Whether a snapshot can still be taken.
    #[inline]
    pub fn can_crash(&self) -> bool {
        self.state.fault_budget > 0 && self.system.faults.can_crash()
    }

    /// Keeps a performed command, if no answer finishes it and its being in doubt would have an
    /// effect. Returns the command for its responses, which then has the stage `Performed`.
    pub fn record_performed(
        &mut self,
        performed: PendingCommand<H::Command>,
        has_answered: bool,
    ) -> PendingCommand<H::Command> {
        let (system, process) = (self.system, &mut self.state.process);
        if performed.is_ordered() {
            process
                .commands
                .retain(|it| it.stage != Stage::Performed || it.service != performed.service);
        }
        let has_effect = system.faults.is_restore_custom
            || system.faults.resolve_in_doubt.is_some()
            || system.is_idempotent(performed.service);
        if has_answered || !has_effect {
            return performed;
        }
        let performed = performed.update_fields(|it| it.stage = Stage::Performed);
        let record = performed.clone().update_fields(|it| it.order = CommandOrder::None);
        let copy_count = process
            .commands
            .iter()
            .filter(|it| it.get_fingerprint() == record.get_fingerprint())
            .count();
        if system.assumptions.max_copies.is_none_or(|max| copy_count < max) {
            process.insert_command(record);
        }
        performed
    }

    /// Removes the records of performed commands, once no snapshot can find them.
    pub fn remove_unneeded_records(&mut self) {
        if !self.can_crash() {
            self.state.process.commands.retain(|command| command.stage != Stage::Performed);
        }
    }

    pub fn mark_for_snapshot(&mut self, mark: SnapshotMark, index: usize) -> Result<(), Halt> {
        self.state.is_taking_snapshot = true;
        let Process { commands, events, .. } = &mut self.state.process;
        match mark {
            SnapshotMark::Started => {
                commands[index] = commands[index].clone().update_fields(|it| it.is_started = true);
                commands.sort_by_key(PendingCommand::get_queue_id);
            }
            SnapshotMark::Unsent => {
                let channel = events[index].channel;
                let later = events[index..]
                    .iter_mut()
                    .filter(|it| it.channel == channel && it.status.hold.is_none());
                later.for_each(|event| event.status.is_unsent = true);
            }
            SnapshotMark::Arrived(segment) => {
                let earlier_count = events.iter().filter(|it| it.status.arrival.is_some()).count();
                events[index].status.arrival = Some((segment, earlier_count as u16));
            }
            SnapshotMark::Overdue => {
                return self.deliver_input(Input::Elapse(index), Origin::Timer, false, None);
            }
        }
        Ok(())
    }

    pub fn save_process(&mut self) {
        self.refresh_dispatcher();
        let process = &mut self.state.process;
        self.state.saved = Some(Box::new(process.clone()));
        process.edit_commands(|command| Some(command.update_fields(|it| it.is_started = false)));
        for PendingEvent { status, .. } in &mut process.events {
            status.arrival = None;
            status.is_saved = !std::mem::take(&mut status.is_unsent) && status.hold.is_none();
        }
        self.state.is_taking_snapshot = false;
    }

    pub fn crash_process(&mut self, outcome: u32) -> Result<(), Halt> {
        self.refresh_dispatcher();
        let process = self.state.process.clone();
        let now = process.dispatcher.simulator.now();
        self.restore_process(process, now, outcome)
    }

    pub fn roll_back_process(&mut self, keeps_commands: bool, outcome: u32) -> Result<(), Halt> {
        self.refresh_dispatcher();
        let mut saved = *self.state.saved.take().expect("a snapshot precedes a rollback");
        saved.commands.retain(|_| keeps_commands);
        saved.events.iter_mut().for_each(|event| event.status.is_saved = false);
        self.state.process.events.retain(|event| !event.status.is_saved);
        self.restore_process(saved, self.state.process.dispatcher.simulator.now(), outcome)
    }

    /// Replaces the process by a restore of `source`, whose clock then reads at least `now`.
    fn restore_process(
        &mut self,
        source: Process<H>,
        now: Duration,
        outcome: u32,
    ) -> Result<(), Halt> {
        let system = self.system;
        let mut timers = source.dispatcher.timers.clone();
        let snapshot_time = now.saturating_add(TIME_STEP);
        if system.faults.is_restore_custom {
            timers.align_deadlines(now, snapshot_time + 2 * TIME_STEP);
        }
        let queue = system.list_snapshot_queue(&source);
        let save_at = |now| Snapshot { now, ..system.create_snapshot(&source, &queue, &timers) };
        let restore = |snapshot| match &system.faults.restore {
            Some(restore) => restore(snapshot),
            None => snapshot,
        };
        let mut restored = restore(save_at(snapshot_time));
        let depends_on_time = self.state.process.dispatcher.depends_on_time
            || (system.faults.is_restore_custom
                && is_time_dependent(restore, save_at(snapshot_time), &restored));
        if let Some((name, _)) =
            restored.inboxes.iter().find(|(name, _)| system.find_route(name).is_none())
        {
            return Err(Halt::finding("unserved", name).with_detail("no service has this name"));
        }
        let restored_queue = system.match_queue(&queue, restored.drain_queue());
        let downtime = Some(restored.now.saturating_sub(snapshot_time));

        let mut dispatcher = DispatcherState::new(Simulator::restore(restored), timers.clone());
        // A deadline that moves with the snapshot's clock counts from the restore.
        let later_restore = LazyCell::new(|| restore(save_at(snapshot_time + TIME_STEP)));
        let is_restarted = |key: &H::Timer, due| {
            later_restore.timers.iter().all(|it| it.key != *key || it.due != due)
        };
        dispatcher.timers.follow_restore(
            &dispatcher.simulator,
            downtime,
            is_restarted,
            &system.assumptions,
        );
        let current = &self.state.process.dispatcher;
        dispatcher.depends_on_time = depends_on_time;
        dispatcher.restore_count =
            current.restore_count + u32::from(system.faults.is_restore_custom);

        let mut retained_events = std::mem::take(&mut self.state.process.events);
        retained_events
            .retain(|it| it.status.hold.is_some() || (it.status.is_unsent && it.command.is_none()));
        self.state.process.commands.clear();
        self.start_process(dispatcher, restored_queue)?;
        let dispatcher = Arc::clone(&self.state.process.dispatcher);
        for event in retained_events {
            let status = EventStatus { hold: event.status.hold, ..EventStatus::default() };
            let issuer = event
                .issuer
                .map(|id| if id == erase_serial(id) { dispatcher.abstract_id(id) } else { id });
            self.state.process.insert_event(PendingEvent {
                status,
                issuer,
                command: None,
                ..event
            });
        }
        let mut sent = SentEvents::new();
        if let Some(act) = &system.faults.on_crash {
            act(&mut self.state.world, &mut Turn::new(outcome, &mut |event| sent.push(event)));
        }
        self.send_from_outside(sent);
        self.state.is_taking_snapshot = false;
        Ok(())
    }

    /// Installs `dispatcher` with the restored `queue`, and releases its commands.
    pub fn start_process(
        &mut self,
        dispatcher: DispatcherState<H>,
        mut queue: Vec<RestoredEvent<H>>,
    ) -> Result<(), Halt> {
        let mut driver = CoreDriver::new(self.system, dispatcher, self.log.as_deref_mut());
        driver.release_commands()?;
        // These are the responses that `on_in_doubt` gave. They are in the order that their commands
        // were issued, which a state does not keep, so each gets a channel of its own.
        let restored_count = queue.len();
        let generation =
            queue.last().and_then(|it| it.0.status.rank).map_or(0, |it| it.generation + 1);
        while let Some((event, issuer)) = driver.state.simulator.get_core_mut().take_follow_up() {
            queue.push((
                create_queued::<H>(Origin::Handler, event, generation, Segment::Round),
                issuer,
            ));
        }
        let reaction = driver.into_reaction(None);
        apply_reaction(self.system, self.state, &reaction);
        for (index, (mut pending, issuer)) in queue.into_iter().enumerate() {
            let machines = reaction.dispatcher.machines.iter().map(|&(id, _)| id);
            pending.issuer = issuer.map(|incarnation| {
                match { machines }.find(|id| id.incarnation == incarnation) {
                    Some(id) => erase_serial(id),
                    None => expire_id(MachineId { key_fingerprint: 0, incarnation }),
                }
            });
            pending.channel.target = self.system.assumptions.find_shard(&pending.event);
            match index < restored_count {
                true => self.state.process.insert_event(pending),
                false => self.state.process.insert_private_events([pending].into_iter().collect()),
            }
        }
        Ok(())
    }
}
