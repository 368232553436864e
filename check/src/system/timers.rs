//! The core's timers, with symbolic deadlines in place of its concrete ones.

use std::time::Duration;

use derive_where::derive_where;
use hashbrown::HashMap;
use sprag_dispatcher::{Handler, MAX_CATCH_UP, PendingTimer, Simulator};

use super::Checkable;
use super::assumptions::{Assumptions, Shard};
use super::zone::{Span, Zone, convert_to_span};

#[derive(Clone)]
#[derive_where(Hash, PartialEq; T, E)]
pub(super) struct TrackedTimer<T, E> {
    pub key: T,
    pub event: E,
    period: Option<Duration>,
    pub shard: Shard,
    /// How many rounds or, in a sharded dispatcher, follow-ups of its shard must come first.
    pub wait_count: u32,
    /// Whether its last period may have fired so late that it misses this deadline.
    pub can_skip: bool,
    /// How often it has fired in this round.
    pub catch_up_count: u32,
    /// Toggled when an action restarts the timer. It is part of the timer's fairness id, so weak
    /// fairness does not force a timer that is continually restarted to fire.
    pub parity: bool,
    /// Whether it has been through downtime, so that no bound on its lag applies.
    is_restored: bool,
    /// The delay that it was started with, if the dispatcher is sharded.
    delay: Span,
    /// The core's concrete deadline.
    #[derive_where(skip)]
    pub due: Duration,
    #[derive_where(skip)]
    serial: u64,
}

#[derive_where(Clone, Default, Hash; H: Checkable)]
pub(super) struct TimerSet<H: Handler> {
    /// In the order started, parallel to the deadlines of `zone`.
    pub timers: Vec<TrackedTimer<H::Timer, H::Event>>,
    pub zone: Zone,
}

impl<H: Checkable> TimerSet<H> {
    /// Whether real time allows the timer at `index` to be the next of its shard to fire.
    pub fn can_fire(&self, index: usize) -> bool {
        self.zone.can_fire(index, list_same_shard(&self.timers, index))
    }

    /// Whether a timer was due when the round began, in every timing.
    pub fn has_due_timer(&self) -> bool {
        let mut ready = (0..self.timers.len()).filter(|&index| self.timers[index].wait_count == 0);
        ready.clone().any(|index| self.zone.is_due(index))
            && ready.any(|index| self.can_fire(index))
    }

    /// Whether a timer that was started in this round is already due.
    pub fn has_new_due_timer(&self) -> bool {
        self.timers
            .iter()
            .enumerate()
            .any(|(index, it)| it.wait_count > 0 && self.zone.is_due(index))
    }

    /// Takes the timer at `index` out of `simulator`, and returns its key and its event. Unless it
    /// `is_early`, time first advances to its deadline.
    pub fn take_timer(
        &mut self,
        simulator: &mut Simulator<H>,
        index: usize,
        is_early: bool,
        assumptions: &Assumptions<H>,
    ) -> (H::Timer, H::Event) {
        let timer = self.timers[index].clone();
        // A saved trace can fire a timer out of order.
        let is_due = !is_early && self.can_fire(index);
        if is_due {
            self.zone.assume_firing(index, list_same_shard(&self.timers, index));
            simulator.set_now(simulator.now().max(timer.due));
        }
        let event = simulator.take_timer(&timer.key).expect("the set follows the simulator");
        if let Some(period) = timer.period.filter(|_| is_due) {
            self.zone.push_next_period(index, convert_to_span(period));
            let mut pending = simulator.timer_serials();
            let (serial, next) =
                pending.find(|(_, it)| *it.key == timer.key).expect("it is periodic");
            let mut next = create_timer(serial, &next, simulator, assumptions);
            next.can_skip = timer.is_restored
                || assumptions.max_timer_lag.is_none_or(|lag| lag > MAX_CATCH_UP && lag >= period);
            // A timer that is several periods late fires again in the same round.
            let max_lag =
                assumptions.max_timer_lag.map_or(MAX_CATCH_UP, |lag| lag.min(MAX_CATCH_UP));
            if period.saturating_mul(timer.catch_up_count + 1) < max_lag
                && !assumptions.is_sharded()
            {
                (next.wait_count, next.catch_up_count) = (0, timer.catch_up_count + 1);
            }
            self.timers.push(next);
        }
        (timer.key, event)
    }

    /// Lets the periodic timer at `index` miss its deadline.
    pub fn skip_period(&mut self, index: usize, assumptions: &Assumptions<H>) {
        self.zone.assume_firing(index, list_same_shard(&self.timers, index));
        self.zone.shift_deadline(index, self.timers[index].period.map_or(0, convert_to_span));
        self.apply_delay(assumptions);
    }

    /// Follows the timers that one delivery has started and cancelled, and then lets time pass.
    pub fn follow_simulator(&mut self, simulator: &Simulator<H>, assumptions: &Assumptions<H>) {
        if self.timers.is_empty() && simulator.timers().len() == 0 {
            return;
        }
        let mut started = Vec::from_iter(simulator.timer_serials());
        started.sort_unstable_by_key(|&(serial, _)| serial);
        let last_known = self.timers.iter().map(|timer| timer.serial).max();
        for index in (0..self.timers.len()).rev() {
            if started.binary_search_by_key(&self.timers[index].serial, |it| it.0).is_err() {
                self.remove_timer(index);
            }
        }
        started.retain(|&(serial, _)| Some(serial) > last_known);
        self.push_timers(&started, simulator, assumptions);
        self.apply_delay(assumptions);
    }

    /// Follows the timers into a restored `simulator`, after `downtime`, if there was a crash.
    /// `is_restarted` tells whether a changed deadline counts from the restore or from the old one.
    pub fn follow_restore(
        &mut self,
        simulator: &Simulator<H>,
        downtime: Option<Duration>,
        mut is_restarted: impl FnMut(&H::Timer, Duration) -> bool,
        assumptions: &Assumptions<H>,
    ) {
        let mut restored =
            HashMap::<_, _>::from_iter(simulator.timer_serials().map(|it| (it.1.key, it)));
        for index in (0..self.timers.len()).rev() {
            let old = &self.timers[index];
            let is_kept = restored
                .get(&old.key)
                .is_some_and(|(_, new)| new.due == old.due || !is_restarted(new.key, new.due));
            match is_kept.then(|| restored.remove(&old.key)).flatten() {
                Some((serial, new)) => {
                    self.zone
                        .shift_deadline(index, convert_to_span(new.due) - convert_to_span(old.due));
                    let TrackedTimer { parity, delay, can_skip, .. } = *old;
                    self.timers[index] = TrackedTimer {
                        parity,
                        delay,
                        can_skip,
                        ..create_timer(serial, &new, simulator, assumptions)
                    };
                }
                None => self.remove_timer(index),
            }
        }
        self.zone.advance_time(downtime.map_or(0, convert_to_span));
        let mut started = Vec::from_iter(restored.into_values());
        started.sort_unstable_by_key(|&(serial, _)| serial);
        self.push_timers(&started, simulator, assumptions);
        for timer in &mut self.timers {
            (timer.wait_count, timer.is_restored) =
                (0, downtime.is_some() || timer.due < simulator.now());
        }
        self.apply_delay(assumptions);
    }

    /// Moves each concrete deadline to `past` or earlier if it is due, and otherwise to `future` or
    /// later.
    pub fn align_deadlines(&mut self, past: Duration, future: Duration) {
        for (index, timer) in self.timers.iter_mut().enumerate() {
            timer.due =
                if self.zone.is_due(index) { timer.due.min(past) } else { timer.due.max(future) };
        }
    }

    /// Toggles the parity of each timer that was restarted since `earlier`, however many times. The
    /// one that has `fired` has had its turn, and starts afresh.
    pub fn update_parities(&mut self, earlier: &Self, fired: Option<&H::Timer>) {
        let last_serial = earlier.timers.iter().map(|timer| timer.serial).max();
        for timer in self.timers.iter_mut().filter(|timer| Some(timer.serial) > last_serial) {
            timer.parity = fired != Some(&timer.key)
                && earlier.timers.iter().any(|old| old.key == timer.key && !old.parity);
        }
    }

    fn remove_timer(&mut self, index: usize) {
        self.timers.remove(index);
        self.zone.remove_deadline(index);
    }

    #[expect(clippy::type_complexity, reason = "it is the item of `Simulator::timer_serials`")]
    fn push_timers(
        &mut self,
        started: &[(u64, PendingTimer<&H::Timer, &H::Event>)],
        simulator: &Simulator<H>,
        assumptions: &Assumptions<H>,
    ) {
        self.zone.push_deadlines(started.iter().map(|(_, it)| compute_delay(it.due, simulator)));
        self.timers.extend(
            started.iter().map(|(serial, it)| create_timer(*serial, it, simulator, assumptions)),
        );
    }

    fn apply_delay(&mut self, assumptions: &Assumptions<H>) {
        self.zone.normalize();
        let bounded = self.timers.iter().enumerate().filter(|(_, timer)| !timer.is_restored);
        let max_lag = assumptions.max_timer_lag.map(convert_to_span);
        self.zone.apply_delay(bounded.filter_map(|(index, _)| Some((index, max_lag?))));
        if assumptions.is_sharded() {
            let longest_delay = self.timers.iter().map(|timer| timer.delay.abs()).max();
            self.zone.widen_limits(2 * longest_delay.unwrap_or(0) + 1);
        }
    }
}

fn list_same_shard<T, E>(
    timers: &[TrackedTimer<T, E>],
    index: usize,
) -> impl Iterator<Item = usize> {
    (0..timers.len())
        .filter(move |&other| other != index && timers[other].shard == timers[index].shard)
}

fn compute_delay(due: Duration, simulator: &Simulator<impl Handler>) -> Span {
    convert_to_span(due) - convert_to_span(simulator.now())
}

fn create_timer<H: Checkable>(
    serial: u64,
    timer: &PendingTimer<&H::Timer, &H::Event>,
    simulator: &Simulator<H>,
    assumptions: &Assumptions<H>,
) -> TrackedTimer<H::Timer, H::Event> {
    let (shard, is_sharded) = (assumptions.find_shard(timer.event), assumptions.is_sharded());
    TrackedTimer {
        key: timer.key.clone(),
        event: timer.event.clone(),
        period: timer.period.map(|period| period.get_duration()),
        shard,
        wait_count: if is_sharded { assumptions.count_follow_ups(simulator, shard) } else { 1 },
        can_skip: false,
        catch_up_count: 0,
        parity: false,
        is_restored: false,
        delay: if is_sharded { compute_delay(timer.due, simulator) } else { 0 },
        due: timer.due,
        serial,
    }
}
