//! One delivery: calling the handler, applying its effects, and handling its error.

use std::collections::VecDeque;
use std::hint::cold_path;
use std::time::Duration;
use std::{mem, vec};

use super::commands::Commands;
use super::timers::{FiringOrder, Timers};
use super::{Limits, Sink, Ticket};
use crate::{
    CommandId, Effect, Failure, Handler, Incarnation, OutboxOf, PendingTimer, Period, Source,
};

/// How many events [`Handler::prefetch_events`] receives at a time.
const PREFETCH_LENGTH: usize = 64;

type Outcome<H, T = ()> = Result<T, Failure<<H as Handler>::Error>>;

/// Everything of a core except the current round.
pub(crate) struct Executor<H: Handler> {
    pub handler: H,
    pub outbox: OutboxOf<H>,
    pub timers: Timers<H::Timer, H::Event>,
    pub commands: Commands<H::Command>,
    /// Empty between deliveries, unless one failed.
    pub raised: VecDeque<H::Event>,
    pub is_stopped: bool,
    pub limits: Limits,
    remote_backlog: usize,
    /// `limits.max_queued` minus `remote_backlog`.
    max_follow_ups: usize,
}

impl<H: Handler> Executor<H> {
    pub fn new(handler: H, now: Duration) -> Self {
        let limits = Limits::default();
        Self {
            handler,
            outbox: OutboxOf::<H>::at(now),
            timers: Timers::new(),
            commands: Commands::new(),
            raised: VecDeque::new(),
            is_stopped: false,
            limits,
            remote_backlog: 0,
            max_follow_ups: limits.max_queued,
        }
    }

    /// Takes over the outbox in which the handler was created.
    pub fn adopt_outbox(&mut self, outbox: OutboxOf<H>) {
        self.outbox = outbox;
        // No service is set yet, so commands are held and this cannot fail.
        self.apply_effects(&mut NoServices).ok();
    }

    pub fn set_remote_backlog(&mut self, backlog: usize) {
        self.remote_backlog = backlog;
        self.max_follow_ups = self.limits.max_queued.saturating_sub(backlog);
    }

    /// Delivers from the front of `events` until `remaining_count` are left, or `sink` is halted.
    #[inline]
    pub fn deliver_events<const ARE_FOLLOW_UPS: bool>(
        &mut self,
        events: &mut vec::IntoIter<H::Event>,
        remaining_count: usize,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H> {
        let mut error = None;
        while events.len() > remaining_count && !sink.is_halted() {
            let chunk_length = PREFETCH_LENGTH.min(events.len() - remaining_count);
            self.handler.prefetch_events(&events.as_slice()[..chunk_length]);
            let count_after_chunk = events.len() - chunk_length;
            while self.call_handler_on_each::<ARE_FOLLOW_UPS>(
                events,
                count_after_chunk,
                &mut error,
                sink,
            ) {
                self.complete_delivery(&mut error, sink)?;
            }
        }
        Ok(())
    }

    /// The inner loop. It returns `true` as soon as a delivery needs completing, so that it contains
    /// no call but the handler's, and its invariants stay in registers.
    #[inline(never)]
    fn call_handler_on_each<const ARE_FOLLOW_UPS: bool>(
        &mut self,
        events: &mut vec::IntoIter<H::Event>,
        remaining_count: usize,
        error: &mut Option<H::Error>,
        sink: &mut impl Sink<H>,
    ) -> bool {
        let source = if ARE_FOLLOW_UPS { Source::Queue } else { Source::Outside };
        for _ in remaining_count..events.len() {
            if sink.is_halted() {
                break;
            }
            let Some(mut event) = events.next() else { break };
            if ARE_FOLLOW_UPS {
                let Some(own_event) = sink.forward_event(event) else { continue };
                event = own_event;
            }
            self.outbox.clock.clear_cache();
            if self.call_handler_inline(event, &source, error, sink) {
                return true;
            }
        }
        false
    }

    #[inline]
    pub fn deliver(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H> {
        self.deliver_response(event, None, source, sink)
    }

    /// Delivers `event`, unless it is bound to an `issuer` that it would not reach.
    #[inline]
    pub fn deliver_response(
        &mut self,
        event: H::Event,
        issuer: Option<Incarnation>,
        source: &Source<H::Timer>,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H> {
        self.outbox.clock.clear_cache();
        if issuer.and_then(|it| self.handler.reaches_issuer(it, &event, &self.outbox))
            == Some(false)
        {
            sink.drop_response(event);
            return Ok(());
        }
        self.outbox.response_issuer = issuer;
        let mut error = None;
        let needs_completion = self.call_handler(event, source, &mut error, sink);
        self.outbox.response_issuer = None;
        if needs_completion { self.complete_delivery(&mut error, sink) } else { Ok(()) }
    }

    /// Returns the handler's error for `event` to the caller, not to the error policy.
    pub fn deliver_request(
        &mut self,
        event: H::Event,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H, Result<(), H::Error>> {
        self.outbox.clock.clear_cache();
        let mut error = None;
        self.call_handler(event, &Source::Outside, &mut error, sink);
        let own_error = error.take_if(|error| !H::is_deferred_error(error));
        self.complete_delivery(&mut error, sink).map(|()| own_error.map_or(Ok(()), Err))
    }

    /// Delivers the event of a timer that has been taken from `timers`.
    pub fn deliver_timer(
        &mut self,
        key: H::Timer,
        event: H::Event,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H> {
        self.outbox.clock.clear_cache();
        self.outbox.expired_timer = (!self.timers.is_periodic(&key)).then(|| key.clone());
        let mut error = None;
        let needs_completion = self.call_handler(event, &Source::Timer(key), &mut error, sink);
        self.outbox.expired_timer = None;
        if needs_completion { self.complete_delivery(&mut error, sink) } else { Ok(()) }
    }

    pub fn can_fire_timers(&self) -> bool {
        self.timers.len() > 0
            && !self.is_stopped
            && self.commands.active.len() + self.remote_backlog <= self.limits.get_timer_limit()
    }

    /// Returns the bound of the timers that are due now. Timers started later do not precede it.
    pub fn get_timer_cutoff(&mut self) -> Option<FiringOrder> {
        self.outbox.clock.clear_cache();
        self.can_fire_timers().then(|| self.timers.get_cutoff(self.outbox.clock.now()))
    }

    pub fn fire_timers(&mut self, cutoff: FiringOrder, sink: &mut impl Sink<H>) -> Outcome<H> {
        while self.can_fire_timers()
            && !sink.is_halted()
            && !sink.is_draining()
            && let Some((key, event)) = self.timers.pop_before(cutoff)
        {
            self.deliver_timer(key, event, sink)?;
        }
        Ok(())
    }

    /// Keeps the effects that the handler committed before it panicked, and discards the rest.
    pub fn recover_from_panic(&mut self, sink: &mut impl Sink<H>) {
        self.outbox.discard_uncommitted();
        (self.outbox.expired_timer, self.outbox.response_issuer) = (None, None);
        // The panic is the failure to report. A command without a service is held.
        self.apply_effects(sink).ok();
    }

    /// The one copy of the handler for all but the inner loop.
    #[inline(never)]
    fn call_handler(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        error: &mut Option<H::Error>,
        sink: &mut impl Sink<H>,
    ) -> bool {
        self.call_handler_inline(event, source, error, sink)
    }

    /// Returns whether [`complete_delivery`](Self::complete_delivery) has anything to do. An error
    /// goes to `error`, because returning it would copy a large `Result` for every event.
    #[inline(always)]
    fn call_handler_inline(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        error: &mut Option<H::Error>,
        sink: &mut impl Sink<H>,
    ) -> bool {
        let Self { handler, outbox, max_follow_ups, .. } = self;
        let mut has_failed = false;
        outbox.commit();
        sink.observe_delivery(
            event,
            source,
            outbox,
            #[inline(always)]
            |event, outbox| {
                if let Err(new_error) = handler.handle(event, outbox) {
                    cold_path();
                    outbox.discard_uncommitted();
                    (*error, has_failed) = (Some(new_error), true);
                }
            },
        );
        has_failed || !outbox.effects.is_empty() || outbox.events.len() > *max_follow_ups
    }

    /// Applies the effects, reports the error, and repeats both for each raised event. Raised
    /// events see the time of the event that raised them.
    #[inline(never)]
    fn complete_delivery(
        &mut self,
        error: &mut Option<H::Error>,
        sink: &mut impl Sink<H>,
    ) -> Outcome<H> {
        let mut raised_count = 0;
        loop {
            let applied = self.apply_effects(sink);
            // The error policy may panic, and must not undo what has been applied.
            self.outbox.commit();
            if let Some(error) = error.take() {
                sink.report_error(error).map_err(Failure::Handler)?;
            }
            applied?;
            self.check_limits(raised_count)?;
            let Some(event) = self.raised.pop_front() else { return Ok(()) };
            raised_count += 1;
            self.call_handler(event, &Source::Raised, error, sink);
        }
    }

    fn apply_effects(&mut self, sink: &mut impl Sink<H>) -> Outcome<H> {
        let mut outcome = Ok(());
        let mut effects = mem::take(&mut self.outbox.effects);
        for (effect, issuer) in effects.drain(..) {
            match effect {
                Effect::Command(command) => {
                    outcome = outcome.and(self.commands.issue(command, issuer, sink));
                }
                Effect::CancelCommands(filter) => self.commands.cancel(issuer, filter, sink),
                Effect::StartTimer { key, after, event } => {
                    self.start_timer(key, after, event, None)
                }
                Effect::StartPeriodicTimer { key, after, event, period } => {
                    self.start_timer(key, after, event, Some(period));
                }
                Effect::CancelTimer(key) => self.timers.cancel(&key),
                Effect::Raise(event) => self.raised.push_back(event),
                Effect::Stop => {
                    self.is_stopped = true;
                    sink.begin_drain();
                }
            }
        }
        self.outbox.effects = effects;
        outcome
    }

    #[inline]
    fn start_timer(
        &mut self,
        key: H::Timer,
        after: Duration,
        event: H::Event,
        period: Option<Period<H::Event>>,
    ) {
        let due = self.outbox.clock.now().saturating_add(after);
        self.timers.start(PendingTimer { key, due, event, period });
    }

    /// `raised_count` counts towards the limit so that a cycle of raised events ends.
    fn check_limits(&self, raised_count: usize) -> Outcome<H> {
        let (follow_ups, limit) = (&self.outbox.events, self.limits.max_queued);
        if follow_ups.len() + self.raised.len() + raised_count > self.max_follow_ups
            && let Some(event) = self.raised.back().or(follow_ups.back())
        {
            let event_kind = H::kind_name(H::kind_of(event));
            return Err(Failure::TooManyFollowUps { event_kind, limit });
        }
        if self.commands.active.len() > limit {
            return Err(Failure::TooManyCommands { service: self.commands.find_busiest(), limit });
        }
        Ok(())
    }
}

/// The sink of a core that has no services, and so never starts a command.
pub(crate) struct NoServices;

impl<H: Handler> Sink<H> for NoServices {
    fn allocate_id(&mut self) -> CommandId {
        unreachable!("a core without services holds its commands")
    }

    fn start_command(&mut self, _: usize, _: Ticket, _: CommandId, _: H::Command) {
        unreachable!("a core without services holds its commands")
    }
}

impl<H: Handler<Event: Clone, Command: Clone> + Clone> Clone for Executor<H> {
    fn clone(&self) -> Self {
        Self {
            handler: self.handler.clone(),
            outbox: self.outbox.clone(),
            timers: self.timers.clone(),
            commands: self.commands.clone(),
            raised: self.raised.clone(),
            ..*self
        }
    }
}
