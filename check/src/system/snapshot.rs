//! Converts a process to the dispatcher's [`Snapshot`], and a restored queue back.

use itertools::Itertools;
use sprag_dispatcher::{Incarnation, MachineId, Snapshot, UnfinishedCommand, compute_fingerprint};

use super::dispatcher::Phase;
use super::pending::{
    Channel, EventStatus, Origin, PendingCommand, PendingEvent, QueueRank, Segment, Stage,
};
use super::process::{EventOf, Process};
use super::timers::TimerSet;
use super::{Checkable, System, Value};

/// An event of a restored queue, with the machine to which the snapshot binds it.
pub(super) type RestoredEvent<H> = (EventOf<H>, Option<Incarnation>);

pub(super) fn create_queued<H: Checkable>(
    origin: Origin,
    event: H::Event,
    generation: u32,
    segment: Segment,
) -> EventOf<H> {
    let mut pending = PendingEvent::new(Channel::new(origin), event);
    pending.status.rank = Some(QueueRank { generation, segment });
    pending
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Whether `event` can be ahead of the next round's follow-ups in a snapshot's queue.
    pub(super) fn can_arrive_early(&self, process: &Process<H>, event: &EventOf<H>) -> bool {
        let dispatcher = &process.dispatcher;
        match self.assumptions.is_sharded() {
            true => {
                event.status.wait_count
                    < self.assumptions.count_follow_ups(&dispatcher.simulator, event.channel.target)
            }
            false => {
                !(event.status.misses_round
                    || dispatcher.phase == Phase::Timers
                    || dispatcher.simulator.queue().is_empty())
            }
        }
    }

    /// Returns the follow-ups and the events that have arrived, in the order of a snapshot's queue.
    pub(super) fn list_snapshot_queue(&self, process: &Process<H>) -> Vec<EventOf<H>> {
        let ranks = process.events.iter().filter_map(|event| event.status.rank);
        let generation = ranks.map(|rank| rank.generation + 1).max().unwrap_or(0);
        let round_length = process.dispatcher.get_round_events().len();
        let follow_ups = process.dispatcher.iter_follow_ups().enumerate().map(|(index, event)| {
            let segment = if index < round_length { Segment::Round } else { Segment::FollowUp };
            create_queued::<H>(Origin::Handler, event.clone(), generation, segment)
        });
        let arrived =
            process.events.iter().filter(|it| it.status.hold.is_none() && !is_unsent(process, it));
        let mut queue = Vec::from_iter(follow_ups.chain(arrived.map(|event| {
            let EventStatus { rank, arrival, is_saved, .. } = event.status;
            let segment = match arrival {
                Some((segment, _)) => segment,
                None if !self.faults.is_restore_custom && self.can_arrive_early(process, event) => {
                    Segment::EarlyExternal
                }
                None => Segment::Unread,
            };
            let rank = rank.or(Some(QueueRank { generation, segment }));
            let status = EventStatus { rank, arrival, is_saved, ..EventStatus::default() };
            PendingEvent { status, command: None, ..event.clone() }
        })));
        queue.sort_by_key(|it| (it.status.rank, it.status.arrival.is_none(), it.status.arrival));
        queue
    }

    pub(super) fn create_snapshot(
        &self,
        process: &Process<H>,
        queue: &[EventOf<H>],
        timers: &TimerSet<H>,
    ) -> Snapshot<H> {
        let dispatcher = &process.dispatcher;
        let find_incarnation =
            |id: MachineId| dispatcher.find_machine(id).unwrap_or(id).incarnation;
        let mut snapshot = dispatcher.simulator.clone().into_snapshot();
        snapshot.set_queue(
            queue.iter().map(|it| (it.event.clone(), it.issuer.map(find_incarnation))).collect(),
        );
        for timer in snapshot.timers.iter_mut().filter(|_| self.faults.is_restore_custom) {
            timer.due =
                timers.timers.iter().find(|it| it.key == timer.key).map_or(timer.due, |it| it.due);
        }
        let unanswered =
            process.events.iter().filter(|it| it.status.is_unsent && it.status.is_last);
        let unanswered = unanswered
            .filter_map(|it| it.command.as_ref())
            .filter(|it| it.stage != Stage::Cancelled);
        let performed =
            process.commands.iter().filter(|it| it.stage == Stage::Performed && it.is_started);
        let mut performed = Vec::from_iter(performed);
        // Such a command also has a record, and is in doubt only once.
        for command in unanswered.clone().filter(|it| it.stage == Stage::Performed) {
            let identify =
                |it: &PendingCommand<_>| compute_fingerprint(&(it.service, it.issuer, &it.command));
            if let Some(index) = performed.iter().position(|it| identify(it) == identify(command)) {
                performed.remove(index);
            }
        }
        // A copy or a delayed command has no index in its queue, and must not get one from its hash.
        let waiting = process.commands.iter().filter(|it| it.stage == Stage::Waiting);
        let waiting = waiting.sorted_by_key(|it| !it.is_ordered());
        let commands = unanswered
            .chain(performed)
            .map(|it| (it, true))
            .chain(waiting.map(|it| (it, it.is_started)));
        for (pending, is_started) in commands {
            let name = self.actors[pending.service as usize].name.clone();
            let mut unfinished = UnfinishedCommand::from((name, pending.command.clone()));
            (unfinished.is_started, unfinished.issuer) =
                (is_started, pending.issuer.map(find_incarnation));
            snapshot.inboxes.push(unfinished);
        }
        snapshot
    }

    /// Gives each event of the `restored` queue the sender and the rank of its original in `saved`.
    /// A custom restore may have edited the queue, so its order is kept exactly.
    pub(super) fn match_queue(
        &self,
        saved: &[EventOf<H>],
        restored: impl Iterator<Item = (H::Event, Option<Incarnation>)>,
    ) -> Vec<RestoredEvent<H>> {
        let match_event = |(index, (event, issuer)): (usize, (H::Event, _))| {
            if !self.faults.is_restore_custom {
                return (PendingEvent { event, ..saved[index].clone() }, issuer);
            }
            let is_original =
                |it: &&EventOf<H>| compute_fingerprint(&it.event) == compute_fingerprint(&event);
            let original =
                saved.get(index).filter(is_original).or_else(|| saved.iter().find(is_original));
            let origin = original.map_or(Origin::Handler, |it| it.channel.origin);
            (create_queued::<H>(origin, event, index as u32, Segment::Round), issuer)
        };
        restored.enumerate().map(match_event).collect()
    }
}

/// A service sends in order, so an event has arrived if the last one of its turn has.
fn is_unsent<H: Checkable>(process: &Process<H>, event: &EventOf<H>) -> bool {
    let get_command = |it: &EventOf<H>| it.command.as_ref().map(PendingCommand::get_fingerprint);
    let is_unsent_answer = |it: &EventOf<H>| {
        it.status.is_unsent && it.status.is_last && get_command(it) == get_command(event)
    };
    event.status.is_unsent
        && (event.command.is_none() || process.events.iter().any(is_unsent_answer))
}
