//! Single deliveries, for a driver that chooses each input: a simulator or a checker.
//!
//! A panic of the handler unwinds to the caller.

use std::collections::VecDeque;

use super::{Core, DriverMessage, Sink};
use crate::{Failure, Handler, Incarnation, Source};

impl<H: Handler, M: DriverMessage<H::Event>> Core<H, M> {
    /// Returns the events that the current round has yet to deliver.
    pub fn get_round_events(&self) -> &[H::Event] {
        self.queue.events.as_slice()
    }

    /// Returns the follow-ups for the next round, to edit them. Restored responses among them become
    /// plain events.
    pub fn get_follow_ups_mut(&mut self) -> &mut VecDeque<H::Event> {
        self.queue.clear_issuers();
        &mut self.executor.outbox.events
    }

    /// Takes the first follow-up for the next round, with the machine to which it is bound.
    pub fn take_follow_up(&mut self) -> Option<(H::Event, Option<Incarnation>)> {
        self.queue.pop_follow_up(&mut self.executor.outbox.events)
    }

    /// Begins a drain, as [`Outbox::stop`](crate::Outbox::stop) does.
    pub fn request_stop(&mut self) {
        self.executor.is_stopped = true;
    }

    /// Delivers `event` now, unless it is bound to an `issuer` that it would not reach.
    ///
    /// # Errors
    /// A fatal error of the handler, or an exceeded limit.
    pub fn deliver_bound(
        &mut self,
        event: H::Event,
        issuer: Option<Incarnation>,
        source: &Source<H::Timer>,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        self.executor.deliver_response(event, issuer, source, sink)
    }

    /// Delivers `event`, which was [taken](crate::Simulator::take_timer) from the timer `key`.
    ///
    /// # Errors
    /// A fatal error of the handler, or an exceeded limit.
    pub fn deliver_timer(
        &mut self,
        key: H::Timer,
        event: H::Event,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        self.executor.deliver_timer(key, event, sink)
    }

    /// Delivers the first follow-up outside any round, if there is one.
    pub(crate) fn deliver_first(
        &mut self,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        let Some((event, issuer)) = self.take_follow_up() else { return Ok(()) };
        self.deliver_bound(event, issuer, &Source::Queue, sink)
    }
}
