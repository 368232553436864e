//! A single machine as a handler.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Deref;

use sprag_fsm::{EventKind, KindOf, Lifecycle, Listener, Machine, StepError, Table};

use super::event_union::{get_kind_index, get_kind_name};
use super::reconcile::{RestorePlan, take_requested_timer};
use crate::{Handler, MachineView, Outbox, RestoredTimers, Schema, TableSchema};

/// A machine whose context is an [`Outbox`] of its own events is a handler. Its state timeouts
/// become timers if `Timer` is, or can be made from, a [`StateTimeout`](sprag_fsm::StateTimeout).
///
/// ```
/// use std::time::Duration;
/// use sprag_dispatcher::{Outbox, Simulator};
/// use sprag_fsm::{Event, Machine, State, StateTimeout, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Lamp { Off, On }
/// #[derive(Clone, Debug, Event)]
/// enum Signal { Motion, Quiet }
/// struct Hall;
///
/// table! {
///     static HALL: Table<Hall>;
///     type State = Lamp;
///     type Event = Signal;
///     type Context<'a> = Outbox<Signal, (), StateTimeout>;
///
///     initial Off;
///     timeout On after Duration::from_secs(90) => Quiet;
///
///     _  + Motion => On;
///     On + Quiet  => Off;
/// }
///
/// let mut simulator = Simulator::start(|out| Machine::start(&HALL, Hall, out));
/// simulator.send(Signal::Motion);
/// simulator.advance(Duration::from_secs(89))?;
/// assert_eq!(simulator.handler().state(), Lamp::On);
/// simulator.advance(Duration::from_secs(1))?;
/// assert_eq!(simulator.handler().state(), Lamp::Off);
/// # Ok::<(), sprag_fsm::StepError<Hall>>(())
/// ```
impl<L, Command, Timer, T, O> Handler for Machine<L, T, O>
where
    L: for<'a> Lifecycle<Context<'a> = Outbox<<L as Lifecycle>::Event, Command, Timer>>,
    Timer: Clone + Eq + Hash,
    T: Deref<Target = Table<L>>,
    O: Listener<L>,
{
    type Event = L::Event;
    type Command = Command;
    type Timer = Timer;
    type Error = StepError<L>;

    #[inline]
    fn handle(
        &mut self,
        event: L::Event,
        out: &mut Outbox<L::Event, Command, Timer>,
    ) -> Result<(), StepError<L>> {
        // The table has rolled back what a failed hook emitted. The rest belongs to steps that
        // succeeded before a deferred event failed.
        self.step(event, out).map(drop).inspect_err(|_| out.commit())
    }

    fn is_finished(&self) -> bool {
        self.is_final()
    }

    fn format_error(error: &StepError<L>) -> String {
        error.to_string()
    }

    fn is_deferred_error(error: &StepError<L>) -> bool {
        matches!(error, StepError::Replay { .. })
    }

    fn get_schema(&self) -> Schema {
        Schema::Machine(TableSchema::new(self.table()))
    }

    fn visit_machines(&self, visit: &mut dyn FnMut(MachineView<'_>)) {
        visit(MachineView::new(self.table(), self.state(), self.data()));
    }

    fn reconcile_timers(
        &mut self,
        stored: &Schema,
        timers: &mut RestoredTimers<Timer, L::Event>,
    ) -> Result<(), String> {
        let Some(stored) = stored.get_table() else { return Ok(()) };
        let plan = RestorePlan::new(self.table(), stored);
        let mut pending =
            BTreeMap::from_iter(plan.claim_timeouts(stored, [self.state()].into_iter(), timers));
        let mut out = Outbox::at(timers.now);
        plan.reconcile_machine(
            self.state(),
            &mut timers.kept,
            |level| pending.remove(&level),
            |timeout| {
                self.start_timeout(timeout, &mut out);
                take_requested_timer(&mut out)
            },
        )
    }

    const KINDS: usize = KindOf::<L>::ALL.len();

    #[inline]
    fn kind_of(event: &L::Event) -> usize {
        get_kind_index::<L>(event)
    }

    fn kind_name(kind: usize) -> &'static str {
        get_kind_name::<L>(kind)
    }
}

#[cfg(feature = "serde")]
impl<L, T> crate::Restore for Machine<L, T>
where
    L: Lifecycle + serde::de::DeserializeOwned,
    T: Deref<Target = Table<L>> + Clone,
{
    type Saved = sprag_fsm::Saved<L>;

    fn restore(self, saved: Self::Saved) -> Self {
        saved.restore(self.table().clone())
    }
}
