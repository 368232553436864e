//! The order of deliveries.
//!
//! A round is the follow-ups of the last round, then the external input, then the timers that were
//! due when the round began. So none can starve another, an event sent before a deadline precedes
//! that timer, and a timer can be cancelled until it is delivered.

use std::time::Duration;

use super::{Batch, Core, DriverMessage, Message, NoServices, Sink};
use crate::error::catch_panic;
use crate::{Failure, Handler, Source};

impl<H: Handler, M: DriverMessage<H::Event>> Core<H, M> {
    /// Begins a round. `fill` adds the external input to an empty batch.
    ///
    /// # Panics
    /// If the last round has neither completed nor been [aborted](Self::abort_round).
    pub fn begin_round(&mut self, fill: impl FnOnce(&mut Batch<H::Event, M>)) {
        assert!(self.queue.is_round_complete(), "call `run_round` until it returns `Ok(None)`");
        self.queue.timer_cutoff = self.executor.get_timer_cutoff();
        fill(&mut self.queue.batch);
        self.queue.load_round(&mut self.executor.outbox.events);
    }

    /// Delivers until the round is complete, `sink` is halted, or a driver's message is next. In
    /// the last case it returns the message; call it again to continue the round.
    ///
    /// # Errors
    /// A fatal error or panic of the handler, or an exceeded limit. Nothing is lost:
    /// [`into_snapshot`](Self::into_snapshot) has all that was not delivered.
    pub fn run_round(&mut self, sink: &mut impl Sink<H>) -> Result<Option<M>, Failure<H::Error>> {
        self.catch_panic(sink, Self::run_round_unguarded)
    }

    /// Delivers `event` now, for a caller that waits for the result. The inner error is the
    /// handler's for this event, and has not been reported to `sink`.
    ///
    /// # Errors
    /// As [`run_round`](Self::run_round).
    pub fn deliver_request(
        &mut self,
        event: H::Event,
        sink: &mut impl Sink<H>,
    ) -> Result<Result<(), H::Error>, Failure<H::Error>> {
        self.catch_panic(sink, |core, sink| core.executor.deliver_request(event, sink))
    }

    /// Delivers `event` now, as an external event.
    ///
    /// # Errors
    /// As [`run_round`](Self::run_round).
    pub fn deliver_event(
        &mut self,
        event: H::Event,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        self.catch_panic(sink, |core, sink| core.executor.deliver(event, &Source::Outside, sink))
    }

    /// Returns the time at which a round is needed even without input, or `None` if no timer is
    /// pending or timers are paused.
    pub fn get_next_deadline(&mut self) -> Option<Duration> {
        self.executor.can_fire_timers().then(|| self.executor.timers.get_next_due())?
    }

    /// Ends the current round, and queues its undelivered events, the follow-ups and then `unread`
    /// as the next round's follow-ups. The commands that they finish are finished now.
    pub fn abort_round(&mut self, unread: Batch<H::Event, M>) {
        let Self { executor, queue } = self;
        let is_only_follow_ups = executor.raised.is_empty()
            && queue.is_round_complete()
            && unread.is_empty()
            && unread.forwarded.is_empty();
        if is_only_follow_ups {
            return;
        }
        let mut events = Vec::from_iter(executor.raised.drain(..).map(|event| (event, None)));
        let mut convert = |message| match message {
            Message::Response { ticket, event, is_last } => {
                let response = executor.commands.active.accept_response::<H>(ticket, event).ok();
                if is_last {
                    executor.commands.active.finish::<H>(ticket, &mut NoServices);
                }
                response
            }
            Message::Finish(ticket) => {
                executor.commands.active.finish::<H>(ticket, &mut NoServices);
                None
            }
            Message::BoundResponse(event, issuer) => Some((event, Some(issuer))),
            Message::Driver(message) => M::into_event(message).map(|event| (event, None)),
        };
        queue.drain_round(&mut events, &mut convert);
        queue.batch = unread;
        queue.load_round(&mut executor.outbox.events);
        queue.drain_round(&mut events, &mut convert);
        for (event, issuer) in events {
            queue.push_follow_up(&mut executor.outbox.events, event, issuer);
        }
    }

    /// As [`run_round`](Self::run_round), but a panic unwinds to the caller.
    ///
    /// # Errors
    /// A fatal error of the handler, or an exceeded limit.
    pub fn run_round_unguarded(
        &mut self,
        sink: &mut impl Sink<H>,
    ) -> Result<Option<M>, Failure<H::Error>> {
        let Self { executor, queue } = self;
        loop {
            let count_after = queue.messages.front().map_or(0, |&(count_after, _)| count_after);
            if queue.events.len() > count_after {
                let external_count = queue.external_count.max(count_after);
                executor.deliver_events::<true>(&mut queue.events, external_count, sink)?;
                executor.deliver_events::<false>(&mut queue.events, count_after, sink)?;
            }
            match queue.messages.pop_front_if(|_| !sink.is_halted()).map(|(_, message)| message) {
                Some(Message::Response { ticket, event, is_last }) => {
                    let response = executor.commands.active.accept_response::<H>(ticket, event);
                    if is_last {
                        executor.commands.active.finish(ticket, sink);
                    }
                    match response {
                        Ok((event, issuer)) => {
                            executor.deliver_response(event, issuer, &Source::Outside, sink)?;
                        }
                        Err(event) => sink.drop_response(event),
                    }
                }
                Some(Message::Finish(ticket)) => executor.commands.active.finish(ticket, sink),
                Some(Message::BoundResponse(event, issuer)) => {
                    executor.deliver_response(event, Some(issuer), &Source::Queue, sink)?;
                }
                Some(Message::Driver(message)) => return Ok(Some(message)),
                None => break,
            }
        }
        if let Some(cutoff) = queue.timer_cutoff.take() {
            executor.fire_timers(cutoff, sink)?;
        }
        Ok(None)
    }

    fn catch_panic<S: Sink<H>, R>(
        &mut self,
        sink: &mut S,
        work: impl FnOnce(&mut Self, &mut S) -> Result<R, Failure<H::Error>>,
    ) -> Result<R, Failure<H::Error>> {
        catch_panic(|| work(self, sink)).unwrap_or_else(|message| {
            self.executor.recover_from_panic(sink);
            Err(Failure::Panicked(message))
        })
    }
}
