//! The engine: one event against one table.
//!
//! The usual path is always inlined, so that its large `Result` is never written to memory.
//! Whatever is rare is kept out of line.

use alloc::vec::Vec;
use core::hint::cold_path;
use core::mem::ManuallyDrop;

use derive_where::derive_where;

use crate::cell::Halt;
use crate::deferred::Deferral;
use crate::table::{Built, positions};
use crate::{
    Context, Event, EventKind, KindOf, Lifecycle, Listener, Observation, Row, State, StepError,
    Table,
};

/// A row that was taken.
#[derive_where(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step<L: Lifecycle> {
    /// The state before.
    pub from: L::State,
    /// The kind of the event.
    pub event: KindOf<L>,
    /// The state after.
    pub to: L::State,
    /// The row's position in [`Table::rows`].
    pub row: usize,
}

impl<L: Lifecycle> Table<L> {
    /// Handles one event for the machine made of `state` and `data`.
    ///
    /// The order is: guards, the hook, exits from the inside out, entries from the outside in.
    /// If the state changed, deferred events are then offered again, oldest first, and the step's
    /// `to` is the state in which they left the machine. An event that the new state defers whatever
    /// its guards return is not offered.
    #[inline(always)]
    pub fn step(
        &self,
        state: &mut L::State,
        data: &mut L,
        event: L::Event,
        cx: &mut L::Context<'_>,
    ) -> Result<Step<L>, StepError<L>> {
        self.step_with(state, data, event, cx, &mut ())
    }

    /// [`step`](Self::step), watched by `listener`.
    #[inline(always)]
    pub fn step_with(
        &self,
        state: &mut L::State,
        data: &mut L,
        event: L::Event,
        cx: &mut L::Context<'_>,
        listener: &mut impl Listener<L>,
    ) -> Result<Step<L>, StepError<L>> {
        let table = self.built();
        let mut run = Run { table, state, data, cx, listener };
        let (step, is_direct) = run.deliver(event, None)?;
        if !is_direct
            && let Some(deferral) = table.definition.deferral
            && step.to != step.from
        {
            let (to, failures) = run.replay(deferral);
            let step = Step { to, ..step };
            return if failures.is_empty() {
                Ok(step)
            } else {
                Err(StepError::Replay { step, failures })
            };
        }
        Ok(step)
    }
}

/// All that a step works on.
struct Run<'a, 'cx, L: Lifecycle, O> {
    table: &'a Built<L>,
    state: &'a mut L::State,
    data: &'a mut L,
    cx: &'a mut L::Context<'cx>,
    listener: &'a mut O,
}

impl<L: Lifecycle, O: Listener<L>> Run<'_, '_, L, O> {
    /// Takes one row, and returns whether it was direct, which rules out a replay.
    /// `queue_slot` is the slot that `event` was taken from, if it had been deferred.
    #[inline(always)]
    fn deliver(
        &mut self,
        event: L::Event,
        queue_slot: Option<usize>,
    ) -> Result<(Step<L>, bool), StepError<L>> {
        self.listener.before(self.data, *self.state, &event);
        let (from, kind) = (*self.state, event.kind());
        let (code, cell) = self.table.cells.get(from, kind);
        let mark = self.cx.mark();
        // A filled slot is always emptied below, so the usual step need not drop it.
        let mut slot = ManuallyDrop::new(None);
        let (row_index, to) = code(self.data, self.cx, event, cell, &mut slot);
        let step = Step { from, event: kind, to, row: row_index.row() };
        if !row_index.is_direct() {
            cold_path();
            if slot.is_some() || !self.table.run_exit_entry_hooks(step.row, to, self.data, self.cx)
            {
                self.cx.roll_back(mark);
                if let Err(error) = self.table.halt(slot.take(), step, self.data, queue_slot) {
                    self.report(step, Some(&error));
                    self.listener.refused(self.data, &error);
                    return Err(error);
                }
            }
        }
        *self.state = to;
        self.report(step, None);
        self.listener.after(self.data, step);
        Ok((step, row_index.is_direct()))
    }

    #[inline(always)]
    fn report(&mut self, step: Step<L>, error: Option<&StepError<L>>) {
        let table = self.table;
        let get_row = || error.is_none().then(|| &table.rows[step.row]);
        self.cx.observe(|| Observation {
            table: table.definition.name,
            from: step.from.name(),
            event: step.event.name(),
            to: if error.is_none() { step.to } else { step.from }.name(),
            row: error.is_none().then_some(step.row),
            hook_failed: matches!(
                error,
                Some(StepError::Hook { .. } | StepError::UndeclaredTarget { .. })
            ),
            action: get_row().map(Row::action),
            is_reentry: step.to == step.from && get_row().is_some_and(|row| !row.stays()),
        });
    }

    /// Offers the deferred events again, starting over from the oldest whenever the state changes.
    /// Returns the last state, and the errors.
    #[cold]
    #[inline(never)]
    fn replay(mut self, Deferral { queue, .. }: Deferral<L>) -> (L::State, Vec<StepError<L>>) {
        let mut failures = Vec::new();
        let mut start = 0;
        loop {
            // Offering an event that the state always defers would change nothing, and would make
            // a backlog take quadratic time.
            let (cells, state) = (&self.table.cells, *self.state);
            let is_offered = |kind| !cells.get(state, kind).1.always_defers();
            let Some(slot) = queue(self.data).find_slot(start, is_offered) else { break };
            self.cx.commit();
            let event = queue(self.data).take_event(slot);
            failures.extend(self.deliver(event, Some(slot)).err());
            start = if *self.state == state { slot + 1 } else { 0 };
        }
        queue(self.data).compact();
        (*self.state, failures)
    }
}

impl<L: Lifecycle> Built<L> {
    /// Runs the exits and entries on the way to `target`, or says that the row does not declare it.
    #[inline(never)]
    fn run_exit_entry_hooks(
        &self,
        row: usize,
        target: L::State,
        data: &mut L,
        cx: &mut L::Context<'_>,
    ) -> bool {
        let Some(hooks) = self.rows[row].find_hooks(target) else { return false };
        for hook in hooks {
            hook(data, cx);
        }
        true
    }

    /// Ends a step that has no declared target. It is an error unless the event is deferred.
    #[cold]
    #[inline(never)]
    fn halt(
        &self,
        halt: Option<Halt<L>>,
        step: Step<L>,
        data: &mut L,
        queue_slot: Option<usize>,
    ) -> Result<(), StepError<L>> {
        let Step { from: state, event: kind, to: target, .. } = step;
        Err(match halt {
            None => StepError::UndeclaredTarget { state, event: kind, target },
            Some(Halt::Failed(error)) => StepError::Hook { state, event: kind, error },
            Some(Halt::Refused(event)) if positions(&self.rows, state, kind).is_empty() => {
                StepError::Invalid { state, event }
            }
            Some(Halt::Refused(event)) => StepError::Guarded { state, event },
            Some(Halt::Deferred(event)) => {
                let deferral = self.definition.deferral.expect("a table that defers has a queue");
                let Some(slot) = queue_slot else { return deferral.push(data, state, event) };
                (deferral.queue)(data).restore_event(slot, event);
                return Ok(());
            }
        })
    }
}
