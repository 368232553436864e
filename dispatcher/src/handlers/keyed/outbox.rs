//! The outbox as one machine of a keyed collection sees it.

use std::sync::Arc;
use std::time::Duration;

use sprag_fsm::{Context, Observation, PeriodicTimeouts, StateTimeout, Timeouts};

use crate::{CommandFilter, Effect, Incarnation, Mark, Outbox};

/// The outbox of the whole collection.
pub(crate) type SharedOutbox<K, E, C, T> = Outbox<(K, E), (K, C), (K, T)>;

/// The context of the machines in a [`Keyed`](crate::Keyed): an [`Outbox`] that adds the machine's
/// key to its events (`E`), commands (`C`) and timers (keyed by `T`).
pub struct KeyedOutbox<'a, K, E, C, T = StateTimeout> {
    pub(super) key: &'a K,
    pub(crate) out: &'a mut SharedOutbox<K, E, C, T>,
    pub(super) incarnation: Option<Incarnation>,
    pub(crate) has_used_timers: bool,
}

impl<'a, K: Clone, E, C, T> KeyedOutbox<'a, K, E, C, T> {
    /// Creates the context of the machine `key`, for a test that calls a hook directly.
    #[inline]
    pub fn new(key: &'a K, out: &'a mut SharedOutbox<K, E, C, T>) -> Self {
        Self { key, out, incarnation: None, has_used_timers: false }
    }

    /// This machine's key.
    pub fn key(&self) -> &'a K {
        self.key
    }

    /// As [`Outbox::now`].
    pub fn now(&self) -> Duration {
        self.out.now()
    }

    /// Sends `event` under this machine's key: to itself, or to the machine of another type that
    /// has the same key.
    #[inline]
    pub fn send(&mut self, event: impl Into<E>) {
        self.send_to(self.key.clone(), event);
    }

    /// Sends `event` to the machine `key`, which is created if there is none.
    #[inline]
    pub fn send_to(&mut self, key: K, event: impl Into<E>) {
        self.out.send((key, event.into()));
    }

    /// As [`Outbox::raise`], under this machine's key.
    pub fn raise(&mut self, event: impl Into<E>) {
        self.out.raise(self.add_key(event.into()));
    }

    /// Issues `command` with this machine's key. A response to that key reaches only this machine:
    /// once the machine is gone, the response is dropped and counted.
    pub fn command(&mut self, command: C) {
        self.out.effects.push((Effect::Command(self.add_key(command)), self.incarnation));
    }

    /// As [`Outbox::cancel_commands`], among this machine's commands.
    pub fn cancel_commands(&mut self, filter: impl Fn(&C) -> bool + Send + Sync + 'static)
    where
        K: PartialEq + Send + Sync + 'static,
    {
        let own_key = self.key.clone();
        let filter = move |(key, command): &(K, C)| *key == own_key && filter(command);
        let effect = Effect::CancelCommands(CommandFilter(Arc::new(filter)));
        self.out.effects.push((effect, self.incarnation));
    }

    /// As [`Outbox::start_timer`]. The timer is cancelled when this machine retires.
    pub fn start_timer(&mut self, timer: T, after: Duration, event: impl Into<E>) {
        self.has_used_timers = true;
        self.out.start_timer(self.add_key(timer), after, self.add_key(event.into()));
    }

    /// As [`Outbox::start_periodic_timer`]. The timer is cancelled when this machine retires.
    #[track_caller]
    pub fn start_periodic_timer(&mut self, timer: T, period: Duration, event: impl Into<E>)
    where
        E: Clone,
    {
        self.has_used_timers = true;
        self.out.start_periodic_timer(self.add_key(timer), period, self.add_key(event.into()));
    }

    /// As [`Outbox::cancel_timer`].
    pub fn cancel_timer(&mut self, timer: T) {
        self.has_used_timers = true;
        self.out.cancel_timer(self.add_key(timer));
    }

    /// As [`Outbox::stop`].
    pub fn stop(&mut self) {
        self.out.stop();
    }

    fn add_key<V>(&self, value: V) -> (K, V) {
        (self.key.clone(), value)
    }
}

impl<K, E, C, T> Context for KeyedOutbox<'_, K, E, C, T> {
    type Mark = Mark;

    #[inline]
    fn mark(&self) -> Mark {
        self.out.mark()
    }

    fn roll_back(&mut self, mark: Mark) {
        self.out.roll_back(mark);
    }

    fn commit(&mut self) {
        self.out.commit();
    }

    #[inline(always)]
    fn observe(&mut self, describe: impl FnOnce() -> Observation) {
        self.out.observe(describe);
    }
}

impl<Own: Into<E>, K: Clone, E, C, T: From<StateTimeout>> Timeouts<Own>
    for KeyedOutbox<'_, K, E, C, T>
{
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: Own) {
        self.out.start_timer(self.add_key(key.into()), after, self.add_key(event.into()));
    }

    fn cancel_timeout(&mut self, key: StateTimeout) {
        self.out.cancel_timer(self.add_key(key.into()));
    }
}

impl<Own: Into<E>, K: Clone, E: Clone, C, T: From<StateTimeout>> PeriodicTimeouts<Own>
    for KeyedOutbox<'_, K, E, C, T>
{
    fn start_periodic_timeout(&mut self, key: StateTimeout, period: Duration, event: Own) {
        self.out.start_periodic_timer(self.add_key(key.into()), period, self.add_key(event.into()));
    }
}
