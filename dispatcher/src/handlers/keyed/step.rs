//! One event for one key: find or create the machine, step it, and retire it if it has finished.
//!
//! `P` is the type in which an error returns an event.

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use sprag_fsm::{Action, Event, Lifecycle, Step, StepError};

use super::{Instance, Keyed, KeyedError, KeyedOutbox, SharedOutbox, StepScope};
use crate::Incarnation;
use crate::error::format_panic;

impl<K: Clone + Eq + Hash + Debug, L: Lifecycle, T: Clone + Eq + Hash> Keyed<K, L, T> {
    #[inline(always)]
    pub(super) fn step<E, C, P: From<L::Event>>(
        &mut self,
        key: &K,
        event: L::Event,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, P>> {
        match self.machines.find_next_index(key) {
            Some(index) => self.step_active(index, key, event, scope, out),
            None => self.step_inactive(key, event, scope, out),
        }
    }

    #[inline(always)]
    pub(crate) fn step_active<E, C, P>(
        &mut self,
        index: usize,
        key: &K,
        event: L::Event,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, P>> {
        let mut error = None;
        let step = self.step_machine(index, key, event, &mut error, scope, out);
        if step.is_some_and(|step| !self.config.is_final(step.to)) {
            // It is `None`. This avoids the test that dropping it would need.
            std::mem::forget(error);
            return Ok(());
        }
        self.complete_step(index, key, error, None, scope, out)
    }

    /// As [`step`](Self::step). After a panic it keeps the effects of the committed steps, and
    /// then quarantines the machine or resumes the panic.
    #[inline(never)]
    pub(super) fn step_catching_panic<E: From<L::Event>, C>(
        &mut self,
        key: K,
        event: L::Event,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, E>> {
        out.commit();
        let first_effect = out.mark().effect_count;
        let step = AssertUnwindSafe(|| self.step(&key, event, scope, out));
        catch_unwind(step).unwrap_or_else(|payload| {
            self.recover_from_panic(first_effect, scope, out);
            if !self.config.quarantines_on_panic {
                resume_unwind(payload);
            }
            if let Some(machine) = self.remove_active(&key, scope, out) {
                self.quarantine_machine(key.clone(), machine);
            }
            out.commit();
            Err(KeyedError::Panicked { key, message: format_panic(&*payload) })
        })
    }

    /// Discards what the step that panicked emitted. The delivery began at `first_effect`.
    pub(crate) fn recover_from_panic<E, C>(
        &mut self,
        first_effect: usize,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) {
        out.discard_uncommitted();
        scope.discard_uncommitted();
        self.own_timers.track_effects(&out.effects[first_effect..]);
    }

    /// Removes the active machine `key` and cancels its timers. No exit hook runs.
    pub(crate) fn remove_active<E, C>(
        &mut self,
        key: &K,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Option<Instance<L>> {
        let mut removed = self.machines.remove(key);
        if let Some(Instance { state, data, .. }) = &mut removed {
            let mut context = scope.create_context(KeyedOutbox::new(key, out));
            self.config.table.cancel_timeouts(*state, data, &mut context);
        }
        self.own_timers.cancel_all(key, out);
        removed
    }

    pub(crate) fn quarantine_machine(&mut self, key: K, machine: Instance<L>) {
        self.finished.remove(&key);
        self.quarantined.insert(key, machine);
    }

    /// Returns the retained machine that handles `event` for `key`, if there is one.
    pub(super) fn find_retained<E, C>(
        &self,
        key: &K,
        event: &L::Event,
        out: &SharedOutbox<K, E, C, T>,
    ) -> Option<&Instance<L>> {
        let (machine, expiry) = self.finished.get(key)?;
        let rows = self.config.table.rows_for(machine.state, event.kind());
        let has_row = rows.iter().any(|row| row.action() != Action::Defer);
        (has_row && (out.is_expiry_suspended || out.clock.now() < *expiry)).then_some(machine)
    }

    /// Inserts `machine` under the absent `key`, enters its initial state, and returns its index.
    #[inline(always)]
    pub(crate) fn start_machine<E, C>(
        &mut self,
        key: &K,
        machine: Instance<L>,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> usize {
        // Inserted first, so that there is a machine to quarantine if an entry hook panics.
        let (table, index) = (self.config.table, self.machines.push(key.clone(), machine));
        self.with_context(index, key, scope, out, |machine, context| {
            machine.state = table.start(&mut machine.data, context);
        });
        index
    }

    /// Handles an event for a key that has no active machine.
    #[inline(never)]
    pub(crate) fn step_inactive<E, C, P: From<L::Event>>(
        &mut self,
        key: &K,
        event: L::Event,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, P>> {
        if self.quarantined.get(key).is_some() {
            return Err(KeyedError::SetAside { key: key.clone(), event: event.into() });
        }
        let mut error = None;
        if self.finished.len() > 0 {
            self.remove_expired(out);
            if self.find_retained(key, &event, out).is_some()
                && let Some((machine, expiry)) = self.finished.remove(key)
            {
                let index = self.machines.push(key.clone(), machine);
                self.step_machine(index, key, event, &mut error, scope, out);
                return self.complete_step(index, key, error, Some(expiry), scope, out);
            }
        }
        let Some(create_data) = self.config.create_data.as_ref().filter(|_| scope.can_create())
        else {
            return Ok(());
        };

        let (table, mark) = (self.config.table, out.mark());
        let machine = self.create_instance(create_data(key));
        let index = self.start_machine(key, machine, scope, out);
        let step = self.step_machine(index, key, event, &mut error, scope, out);
        if step.is_some_and(|step| table.rows()[step.row].action() != Action::Ignore) {
            self.finished.remove(key);
            return self.complete_step(index, key, error, None, scope, out);
        }
        self.machines.remove_index(index);
        self.own_timers.cancel_all(key, out);
        out.roll_back(mark);
        scope.discard_uncommitted();
        Self::convert_error(key, error, out)
    }

    /// An error goes to `error`, because moving a large `Result`
    /// costs more than the step.
    #[inline(always)]
    fn step_machine<E, C>(
        &mut self,
        index: usize,
        key: &K,
        event: L::Event,
        error: &mut Option<StepError<L>>,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Option<Step<L>> {
        let table = self.config.table;
        self.with_context(
            index,
            key,
            scope,
            out,
            #[inline(always)]
            |Instance { state, data, .. }, context| match table.step(state, data, event, context) {
                Ok(step) => Some(step),
                Err(step_error) => {
                    *error = Some(step_error);
                    None
                }
            },
        )
    }

    /// Calls `run_hooks` on the machine at `index`, and tracks the timers that it starts.
    #[inline(always)]
    fn with_context<E, C, S: StepScope<K, L, E, C, T>, R>(
        &mut self,
        index: usize,
        key: &K,
        scope: &mut S,
        out: &mut SharedOutbox<K, E, C, T>,
        run_hooks: impl FnOnce(&mut Instance<L>, &mut L::Context<'_>) -> R,
    ) -> R {
        let (machine, first_effect) = (&mut self.machines[index], out.effects.len());
        scope.observe_state(machine.state, &self.config);
        let outbox = self.config.create_outbox(key, machine, out);
        let mut context = scope.create_context(outbox);
        let result = run_hooks(machine, &mut context);
        let has_used_timers = S::has_used_timers(&context);
        drop(context);
        if has_used_timers {
            self.own_timers.track_effects(&out.effects[first_effect..]);
        }
        scope.observe_state(machine.state, &self.config);
        result
    }

    /// `expiry` is that of a machine that had already finished before this step.
    #[inline(never)]
    pub(crate) fn complete_step<E, C, P>(
        &mut self,
        index: usize,
        key: &K,
        error: Option<StepError<L>>,
        expiry: Option<Duration>,
        scope: &mut impl StepScope<K, L, E, C, T>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, P>> {
        let machine = &mut self.machines[index];
        if !self.config.is_final(machine.state) {
            return Self::convert_error(key, error, out);
        }
        scope.observe_finish(key, &mut machine.data);
        if let Some(retention) = self.config.retention {
            let retention = if scope.can_retain() { retention } else { Duration::ZERO };
            let events = self.retire_machine(index, retention, expiry, out);
            if !events.is_empty() {
                out.commit();
                let key = key.clone();
                return Err(KeyedError::FinishedWithDeferred { key, events, error });
            }
        }
        Self::convert_error(key, error, out)
    }

    fn convert_error<E, C, P>(
        key: &K,
        error: Option<StepError<L>>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Result<(), KeyedError<K, L, P>> {
        let Some(error) = error else { return Ok(()) };
        // The table has rolled back what a failed hook emitted. The rest belongs to steps that
        // succeeded before a deferred event failed.
        out.commit();
        Err(KeyedError::Step { key: key.clone(), error })
    }

    /// Removes or retains the finished machine at `index`, and returns its deferred events.
    #[inline(never)]
    fn retire_machine<E, C>(
        &mut self,
        index: usize,
        retention: Duration,
        expiry: Option<Duration>,
        out: &mut SharedOutbox<K, E, C, T>,
    ) -> Vec<L::Event> {
        let table = self.config.table;
        let (key, mut machine) = self.machines.remove_index(index);
        self.own_timers.cancel_all(&key, out);
        let deferred = table.take_deferred(&mut machine.data);
        if let Some(expiry) = expiry {
            self.finished.reinsert(key, machine, expiry);
        } else if !retention.is_zero() && self.config.has_final_rows(machine.state) {
            self.remove_expired(out);
            out.last_retained = Some(Incarnation::new(self.config.collection, machine.serial));
            self.finished.insert(key, machine, out.clock.now().saturating_add(retention));
        }
        deferred
    }

    fn remove_expired<E, C>(&mut self, out: &SharedOutbox<K, E, C, T>) {
        if !out.is_expiry_suspended {
            self.finished.remove_expired(out.clock.now());
        }
    }
}
