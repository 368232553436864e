//! Pending timers, by key and by deadline.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::time::Duration;

use foldhash::HashMap;

use super::schedule::Schedule;
use crate::clock::to_nanos;
use crate::{MAX_CATCH_UP, PendingTimer, Period};

/// A position in the firing order. Timers with equal deadlines fire in the order started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FiringOrder {
    due_nanos: u64,
    serial: u64,
}

impl FiringOrder {
    fn get_due(self) -> Duration {
        Duration::from_nanos(self.due_nanos)
    }
}

/// Cancelling removes a timer from `pending` only. Its entry in `schedule` is skipped when it is
/// reached, or purged once such entries are the majority.
#[derive(Clone, Debug)]
pub(crate) struct Timers<T, E> {
    pending: HashMap<T, (FiringOrder, E)>,
    /// Separate from `pending`, so that one-shot timers stay small.
    periods: HashMap<T, Period<E>>,
    schedule: Schedule<T>,
    next_serial: u64,
}

impl<T: Clone + Eq + Hash, E> Timers<T, E> {
    pub fn new() -> Self {
        let (pending, periods) = Default::default();
        Self { pending, periods, schedule: Schedule::new(), next_serial: 0 }
    }

    pub fn len(&self) -> usize {
        self.pending.len()
    }

    #[inline]
    pub fn start(&mut self, PendingTimer { key, due, event, period }: PendingTimer<T, E>) {
        match period {
            Some(period) => drop(self.periods.insert(key.clone(), period)),
            None => self.remove_period(&key),
        }
        let order = self.get_cutoff(due);
        self.next_serial += 1;
        self.schedule.push(order, key.clone());
        self.pending.insert(key, (order, event));
        self.purge_schedule();
    }

    pub fn cancel(&mut self, key: &T) {
        if self.pending.remove(key).is_some() {
            self.remove_period(key);
            self.purge_schedule();
        }
    }

    pub fn is_periodic(&self, key: &T) -> bool {
        self.periods.contains_key(key)
    }

    /// Returns the position that follows every existing timer that is due by `time`.
    pub fn get_cutoff(&self, time: Duration) -> FiringOrder {
        FiringOrder { due_nanos: to_nanos(time), serial: self.next_serial }
    }

    /// Returns the deadline of the first timer to fire.
    pub fn get_next_due(&mut self) -> Option<Duration> {
        loop {
            let (order, key) = self.schedule.peek()?;
            if self.pending.get(key).is_some_and(|(current, _)| *current == order) {
                return Some(order.get_due());
            }
            self.schedule.pop();
        }
    }

    /// Takes the event of the first timer, if that precedes `cutoff`.
    pub fn pop_before(&mut self, cutoff: FiringOrder) -> Option<(T, E)> {
        while self.schedule.peek()?.0 < cutoff {
            let (order, key) = self.schedule.pop()?;
            if let Entry::Occupied(entry) = self.pending.entry(key)
                && entry.get().0 == order
            {
                let (key, (_, event)) = entry.remove_entry();
                self.restart_if_periodic(&key, &event, order.get_due(), cutoff.get_due());
                return Some((key, event));
            }
        }
        None
    }

    /// Takes the event of the timer `key`, due or not. A periodic timer continues from its deadline
    /// if `keeps_phase`, and otherwise from `now`.
    pub fn take_event(&mut self, key: &T, now: Duration, keeps_phase: bool) -> Option<E> {
        let (order, event) = self.pending.remove(key)?;
        self.restart_if_periodic(key, &event, if keeps_phase { order.get_due() } else { now }, now);
        self.purge_schedule();
        Some(event)
    }

    pub fn get(&self, key: &T) -> Option<PendingTimer<&T, &E>> {
        self.pending.get_key_value(key).map(|(key, entry)| self.borrow_timer(key, entry))
    }

    /// Iterates in no particular order. Each timer comes with the number started before it.
    pub fn iter_unordered(&self) -> impl Iterator<Item = (u64, PendingTimer<&T, &E>)> {
        self.pending.iter().map(|(key, entry)| (entry.0.serial, self.borrow_timer(key, entry)))
    }

    pub fn list_in_firing_order(&self) -> Vec<(u64, PendingTimer<&T, &E>)> {
        let mut timers = Vec::from_iter(self.iter_unordered());
        timers.sort_unstable_by_key(|(serial, timer)| (timer.due, *serial));
        timers
    }

    pub fn into_firing_order(self) -> Vec<PendingTimer<T, E>> {
        let mut timers = Vec::from_iter(self.pending);
        timers.sort_unstable_by_key(|(_, (order, _))| *order);
        let to_timer = |(key, (order, event)): (T, (FiringOrder, E))| {
            let period = self.periods.get(&key).copied();
            PendingTimer { key, due: order.get_due(), event, period }
        };
        timers.into_iter().map(to_timer).collect()
    }

    fn borrow_timer<'a>(
        &self,
        key: &'a T,
        (order, event): &'a (FiringOrder, E),
    ) -> PendingTimer<&'a T, &'a E> {
        let period = self.periods.get(key).map(|period| Period::new(period.duration));
        PendingTimer { key, due: order.get_due(), event, period }
    }

    fn restart_if_periodic(&mut self, key: &T, event: &E, last_due: Duration, now: Duration) {
        let Some(&period) = self.periods.get(key) else { return };
        let mut due = last_due.saturating_add(period.duration);
        if now.saturating_sub(last_due) > MAX_CATCH_UP {
            let phase = (now - last_due).as_nanos() % period.duration.as_nanos();
            due = now.saturating_add(period.duration - Duration::from_nanos_u128(phase));
        }
        let event = (period.clone_event)(event);
        self.start(PendingTimer { key: key.clone(), due, event, period: Some(period) });
    }

    fn remove_period(&mut self, key: &T) {
        if !self.periods.is_empty() {
            self.periods.remove(key);
        }
    }

    fn purge_schedule(&mut self) {
        if self.schedule.len() > 2 * self.pending.len() {
            // Iterating over a map costs its capacity, which an earlier peak may have left large.
            if self.pending.capacity() > 64.max(8 * self.pending.len()) {
                self.pending.shrink_to_fit();
            }
            let entries = self.pending.iter().map(|(key, (order, _))| (*order, key.clone()));
            self.schedule.replace(entries);
        }
    }
}
