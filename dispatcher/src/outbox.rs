//! Where a handler records what should follow an event.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use sprag_fsm::{Context, Observation, PeriodicTimeouts, StateTimeout, Timeouts};

use crate::clock::Clock;
use crate::{CommandFilter, Effect, Incarnation, Period};

/// An effect with the keyed machine that requested it, if that matters for the effect.
pub(crate) type IssuedEffect<E, C, T> = (Effect<E, C, T>, Option<Incarnation>);

/// A position that an [`Outbox`] can be rolled back to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    event_count: usize,
    pub(crate) effect_count: usize,
}

/// A handler's interface to its driver: the time, and a record of the events (`E`), commands (`C`)
/// and timers (keyed by `T`) that should follow. Nothing takes effect until the handler returns.
///
/// An outbox also works without a driver, so that one handler can wrap another or a test can call
/// a hook:
///
/// ```
/// use std::time::Duration;
/// use sprag_dispatcher::{Effect, Outbox};
///
/// let mut out: Outbox<&str, &str> = Outbox::at(Duration::ZERO);
/// out.send("paid");
/// out.command("thank");
/// let before_shipping = out.mark();
/// out.command("ship");
/// out.roll_back(before_shipping);
///
/// assert_eq!(out.drain_events().collect::<Vec<_>>(), ["paid"]);
/// assert_eq!(out.drain_effects().collect::<Vec<_>>(), [Effect::Command("thank")]);
/// ```
#[derive(Clone, Debug)]
pub struct Outbox<E, C, T = ()> {
    /// In a core this is the back of the queue, so a follow-up event is written only once.
    pub(crate) events: VecDeque<E>,
    pub(crate) effects: Vec<IssuedEffect<E, C, T>>,
    pub(crate) clock: Clock,
    /// The one-shot timer whose event is being delivered.
    pub(crate) expired_timer: Option<T>,
    /// The machine to which the response being delivered is bound.
    pub(crate) response_issuer: Option<Incarnation>,
    /// The steps of machines, while they are observed.
    pub(crate) observations: Option<Vec<Observation>>,
    /// Whether finished machines are retained without a time limit.
    pub(crate) is_expiry_suspended: bool,
    /// The last machine that was retained, for a checker.
    pub(crate) last_retained: Option<Incarnation>,
    /// Whether a checker injects a failure into the hook of this delivery.
    pub(crate) fails_hook: bool,
    committed: Mark,
}

impl<E, C, T> Outbox<E, C, T> {
    /// Creates an empty outbox whose clock reads `now`.
    pub fn at(now: Duration) -> Self {
        Self {
            events: VecDeque::new(),
            effects: Vec::new(),
            clock: Clock::new_virtual(now),
            expired_timer: None,
            response_issuer: None,
            observations: None,
            is_expiry_suspended: false,
            last_retained: None,
            fails_hook: false,
            committed: Mark::default(),
        }
    }

    /// The time of this delivery: since the Unix epoch on a thread, and since the start of the
    /// simulation on a virtual clock.
    pub fn now(&self) -> Duration {
        self.clock.read_for_handler()
    }

    /// Sets the clock of an outbox that has no driver.
    pub fn set_now(&mut self, now: Duration) {
        self.clock.set_virtual(now);
    }

    /// Calls `handle` with a failure injected into its hook. It is for a checker, and only for an
    /// event that [`Handler::can_inject_failure`](crate::Handler::can_inject_failure) accepts.
    pub fn with_failing_hook(&mut self, handle: impl FnOnce(&mut Self)) {
        self.fails_hook = true;
        handle(self);
        self.fails_hook = false;
    }

    /// Appends `event` to the queue. This never blocks.
    #[inline]
    pub fn send(&mut self, event: E) {
        self.events.push_back(event);
    }

    /// Has `event` handled directly after the current one, before any queued event, timer or
    /// query. Raised events are handled in the order raised.
    pub fn raise(&mut self, event: E) {
        self.push_effect(Effect::Raise(event));
    }

    /// Issues `command` to the services that accept it.
    pub fn command(&mut self, command: C) {
        self.push_effect(Effect::Command(command));
    }

    /// Cancels the unfinished commands that match `filter`. One that has not started never runs,
    /// an async one is aborted, and responses that have not been delivered are dropped.
    pub fn cancel_commands(&mut self, filter: impl Fn(&C) -> bool + Send + Sync + 'static) {
        self.push_effect(Effect::CancelCommands(CommandFilter(Arc::new(filter))));
    }

    /// Has `event` delivered `after` this delivery's time. Replaces a pending timer with the same
    /// `key`.
    pub fn start_timer(&mut self, key: T, after: Duration, event: E) {
        self.push_effect(Effect::StartTimer { key, after, event });
    }

    /// Has `event` delivered once every `period`, until the timer is cancelled or replaced. Each
    /// deadline is computed from the previous one, so the timer does not drift.
    ///
    /// # Panics
    /// If `period` is zero.
    #[track_caller]
    pub fn start_periodic_timer(&mut self, key: T, period: Duration, event: E)
    where
        E: Clone,
    {
        let (after, period) = (period, Period::new(period));
        self.push_effect(Effect::StartPeriodicTimer { key, after, event, period });
    }

    /// Cancels a timer. Its event is not delivered, even if it is already due.
    pub fn cancel_timer(&mut self, key: T) {
        self.push_effect(Effect::CancelTimer(key));
    }

    /// Asks the dispatcher to drain and end: external senders are refused and no more timers
    /// fire, while queued events, their follow-ups and the responses of services are delivered.
    pub fn stop(&mut self) {
        self.push_effect(Effect::Stop);
    }

    fn push_effect(&mut self, effect: Effect<E, C, T>) {
        self.effects.push((effect, None));
    }

    /// Returns the current position, for [`roll_back`](Self::roll_back) within the same delivery.
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { event_count: self.events.len(), effect_count: self.effects.len() }
    }

    /// Discards everything recorded since `mark`.
    pub fn roll_back(&mut self, mark: Mark) {
        self.events.truncate(mark.event_count);
        self.effects.truncate(mark.effect_count);
    }

    /// Keeps what has been recorded so far, even if the handler then fails or panics. A handler
    /// that steps several machines for one event commits after each.
    #[inline]
    pub fn commit(&mut self) {
        self.committed = self.mark();
    }

    pub(crate) fn discard_uncommitted(&mut self) {
        self.roll_back(self.committed);
    }

    /// Takes the follow-up events out of an outbox that has no driver.
    pub fn drain_events(&mut self) -> impl Iterator<Item = E> {
        self.events.drain(..)
    }

    /// Takes the commands, and leaves the other effects.
    pub fn drain_commands(&mut self) -> impl Iterator<Item = C> {
        let commands = self.effects.extract_if(.., |entry| matches!(entry.0, Effect::Command(_)));
        commands.filter_map(|(effect, _)| match effect {
            Effect::Command(command) => Some(command),
            _ => None,
        })
    }

    /// Takes all effects, in the order recorded.
    pub fn drain_effects(&mut self) -> impl Iterator<Item = Effect<E, C, T>> {
        self.effects.drain(..).map(|(effect, _)| effect)
    }
}

impl<E, C, T> Default for Outbox<E, C, T> {
    fn default() -> Self {
        Self::at(Duration::ZERO)
    }
}

impl<E, C, T> Context for Outbox<E, C, T> {
    type Mark = Mark;

    #[inline]
    fn mark(&self) -> Mark {
        self.mark()
    }

    fn roll_back(&mut self, mark: Mark) {
        self.roll_back(mark);
    }

    fn commit(&mut self) {
        self.commit();
    }

    #[inline(always)]
    fn observe(&mut self, describe: impl FnOnce() -> Observation) {
        if let Some(observations) = &mut self.observations {
            observations.push(describe());
        }
    }
}

impl<Own: Into<E>, E, C, T: From<StateTimeout>> Timeouts<Own> for Outbox<E, C, T> {
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: Own) {
        self.start_timer(key.into(), after, event.into());
    }

    fn cancel_timeout(&mut self, key: StateTimeout) {
        self.cancel_timer(key.into());
    }
}

impl<Own: Into<E>, E: Clone, C, T: From<StateTimeout>> PeriodicTimeouts<Own> for Outbox<E, C, T> {
    fn start_periodic_timeout(&mut self, key: StateTimeout, period: Duration, event: Own) {
        self.start_periodic_timer(key.into(), period, event.into());
    }
}
