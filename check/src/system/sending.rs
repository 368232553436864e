//! Events from the step that sends them to the step that delivers them.

use smallvec::SmallVec;
use sprag_dispatcher::{Handler, MachineId};

use super::assumptions::Shard;
use super::dispatcher::Phase;
use super::executor::{ActionExecutor, SentEvents};
use super::pending::{Channel, Hold, Origin, PendingCommand, PendingEvent, Segment};
use super::process::EventOf;
use super::reaction::{Input, Request};
use super::sink::{StepRecord, record_step};
use super::{Checkable, Value};
use crate::Halt;

impl<H: Checkable, W: Value> ActionExecutor<'_, H, W> {
    /// Sends the events of one turn, which respond to `command` if there is one.
    #[inline(always)]
    pub fn send_events(
        &mut self,
        origin: Origin,
        sent: &mut SentEvents<H::Event>,
        command: Option<&PendingCommand<H::Command>>,
    ) -> Result<(), Halt> {
        sent.iter()
            .for_each(|event| record_step(&mut self.log, || StepRecord::Sent(event.clone())));
        let drains = self.is_draining();
        if drains
            && sent.len() == 1
            && self.state.process.events.is_empty()
            && let Some(event) = sent.pop()
        {
            let input = Input::Event {
                issuer: find_binding::<H>(command, &event),
                event,
                is_queued: false,
            };
            return self.apply_request(
                Request { input, fails_hook: false, drains, continues_round: false },
                origin,
            );
        }
        self.queue_events(origin, std::mem::take(sent), command);
        if drains { self.deliver_input(Input::None, origin, false, None) } else { Ok(()) }
    }

    #[inline(never)]
    fn queue_events(
        &mut self,
        origin: Origin,
        sent: SentEvents<H::Event>,
        command: Option<&PendingCommand<H::Command>>,
    ) {
        let events = self.state.process.events.iter();
        let is_delayed = { events }
            .any(|it| it.channel.origin == origin && it.status.hold == Some(Hold::Delayed));
        let mut events = SmallVec::<_, 2>::from_iter(sent.into_iter().map(|event| {
            let issuer = find_binding::<H>(command, &event);
            let mut pending = PendingEvent {
                issuer,
                command: command.cloned(),
                ..PendingEvent::new(Channel::new(origin), event)
            };
            pending.status.hold = is_delayed.then_some(Hold::Delayed);
            self.set_delivery_status(&mut pending);
            pending
        }));
        if let Some(last) = events.last_mut() {
            last.status.is_last = command.is_some();
        }
        match command.is_some_and(|command| !command.is_ordered()) {
            true => self.state.process.insert_private_events(events),
            false => events.into_iter().for_each(|event| self.state.process.insert_event(event)),
        }
    }

    pub fn send_from_outside(&mut self, events: impl IntoIterator<Item = H::Event>) {
        self.queue_events(Origin::Outside, events.into_iter().collect(), None);
    }

    /// Queues a follow-up that the shard `source` has sent to another.
    pub fn forward_event(&mut self, source: Shard, event: H::Event) {
        let mut pending =
            PendingEvent::new(Channel { source, ..Channel::new(Origin::Handler) }, event);
        self.set_delivery_status(&mut pending);
        self.state.process.insert_event(pending);
    }

    pub fn hold_event(&mut self, origin: Origin, event: H::Event, issuer: Option<MachineId>) {
        let mut pending = PendingEvent { issuer, ..PendingEvent::new(Channel::new(origin), event) };
        pending.status.hold = Some(Hold::Detached);
        self.set_delivery_status(&mut pending);
        self.state.process.insert_private_events(SmallVec::from_iter([pending]));
    }

    /// Records the shard of an event that is sent now, and what it has to wait for.
    pub fn set_delivery_status(&self, pending: &mut EventOf<H>) {
        let (dispatcher, assumptions) = (self.get_dispatcher(), &self.system.assumptions);
        pending.channel.target = assumptions.find_shard(&pending.event);
        if pending.status.hold.is_none() {
            pending.status.misses_round = dispatcher.phase != Phase::Idle;
            pending.status.wait_count =
                assumptions.count_follow_ups(&dispatcher.simulator, pending.channel.target);
        }
    }

    pub fn remove_event(&mut self, index: usize) -> EventOf<H> {
        let events = &mut self.state.process.events;
        let removed = events.remove(index);
        // No external event is among the follow-ups of one round.
        if let Some(rank) = removed
            .status
            .rank
            .filter(|it| it.segment == Segment::FollowUp && !self.system.assumptions.is_sharded())
        {
            let ranks = events.iter_mut().filter_map(|event| event.status.rank.as_mut());
            let early = ranks.filter(|it| {
                it.generation == rank.generation && it.segment == Segment::EarlyExternal
            });
            early.for_each(|it| it.segment = Segment::Unread);
        }
        removed
    }

    /// Holds all the events of the sender of the one at `index`.
    pub fn delay_sender(&mut self, index: usize) {
        let process = &mut self.state.process;
        let origin = process.events[index].channel.origin;
        for event in process.events.iter_mut().filter(|it| it.channel.origin == origin) {
            (event.status.rank, event.status.misses_round, event.status.wait_count) =
                (None, false, 0);
            event.status.hold.get_or_insert(Hold::Delayed);
        }
    }

    pub fn release_event(&mut self, index: usize) {
        let mut event = self.state.process.events.remove(index);
        event.status.hold = None;
        self.set_delivery_status(&mut event);
        // Held events of its channel stay behind it.
        let process = &mut self.state.process;
        let is_next = |it: &EventOf<H>| it.channel == event.channel;
        let has_followers = process.events[index..].iter().any(is_next);
        let keeps_index = has_followers || !process.keeps_send_order;
        process.events.insert(if keeps_index { index } else { process.events.len() }, event);
    }
}

/// Returns the machine to which a response to `command` is bound.
#[inline]
pub(super) fn find_binding<H: Handler>(
    command: Option<&PendingCommand<H::Command>>,
    response: &H::Event,
) -> Option<MachineId> {
    command.filter(|it| H::is_addressed_to_issuer(&it.command, response))?.issuer
}
