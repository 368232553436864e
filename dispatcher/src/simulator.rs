//! The driver that a test or a checker steps by hand.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::time::Duration;

use sprag_fsm::Observation;

use crate::core::NoServices;
use crate::fingerprint::hash_unordered;
use crate::{
    Batch, CommandId, Core, Failure, Handler, Incarnation, OutboxOf, PendingTimer, ReplayError,
    Sink, Snapshot, Source, Step, Ticket, UnfinishedCommand,
};

/// More rounds than this without the clock advancing mean a cycle of zero-duration timers.
const MAX_TIMER_ROUNDS_PER_INSTANT: usize = 100_000;

/// Runs a handler step by step on a virtual clock, with no threads.
///
/// It is `Clone`, `Eq` and `Hash` when the handler's types are. Comparing and hashing leave out
/// the absolute time: a timer counts by the time that it has left. They also leave out which of
/// two timers with one deadline was started first, though that one fires first.
///
/// ```
/// use std::convert::Infallible;
/// use std::time::Duration;
/// use sprag_dispatcher::{Handler, OutboxOf, Simulator};
///
/// enum Event { Heartbeat, Silence }
/// struct Watchdog;
///
/// impl Handler for Watchdog {
///     type Event = Event;
///     type Command = &'static str;
///     type Timer = ();
///     type Error = Infallible;
///
///     fn handle(&mut self, event: Event, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
///         match event {
///             Event::Heartbeat => out.start_timer((), Duration::from_secs(60), Event::Silence),
///             Event::Silence => out.command("restart"),
///         }
///         Ok(())
///     }
/// }
///
/// let mut simulator = Simulator::new(Watchdog);
/// simulator.send(Event::Heartbeat);
/// simulator.advance(Duration::from_secs(59))?;
/// assert!(simulator.commands().is_empty());
/// simulator.advance(Duration::from_secs(1))?;
/// assert_eq!(simulator.take_commands(), ["restart"]);
/// # Ok::<(), Infallible>(())
/// ```
///
/// A method that delivers events returns the handler's first error. The failed delivery releases
/// nothing, the rest of the queue stays, and the simulation can continue. It panics if the handler
/// does, or if the handler exceeds the default [`Limits`](crate::Limits).
pub struct Simulator<H: Handler> {
    core: Core<H>,
    /// See [`count_external_events`](Self::count_external_events).
    external_count: usize,
}

impl<H: Handler> Simulator<H> {
    /// A simulation at time zero.
    pub fn new(handler: H) -> Self {
        Self::restore(Snapshot::new(handler))
    }

    /// A simulation of the handler that `start` makes, keeping the events, commands and timers
    /// that it records: `Simulator::start(|out| Machine::start(&TABLE, data, out))`.
    pub fn start(start: impl FnOnce(&mut OutboxOf<H>) -> H) -> Self {
        Self { core: Core::start(Duration::ZERO, start), external_count: 0 }
    }

    /// Continues from `snapshot`, at the time it was taken. No handler runs.
    pub fn restore(snapshot: Snapshot<H>) -> Self {
        Self { external_count: snapshot.queue.len(), core: Core::restore(snapshot) }
    }

    /// Puts `event` at the back of the queue.
    pub fn send(&mut self, event: H::Event) {
        self.core.executor.outbox.send(event);
        self.external_count = self.queue().len();
    }

    /// Delivers `event` now, ahead of the queue.
    pub fn deliver(&mut self, event: H::Event) -> Result<(), H::Error> {
        self.run_core(|core, sink| core.executor.deliver(event, &Source::Outside, sink)).map(drop)
    }

    /// Delivers the event at the head of the queue, and returns whether there was one.
    pub fn step(&mut self) -> Result<bool, H::Error> {
        let has_event = !self.queue().is_empty();
        self.run_core(Core::deliver_first).map(|_| has_event)
    }

    /// Steps until the queue is empty, and returns the number of deliveries. No timer fires.
    pub fn drain(&mut self) -> Result<usize, H::Error> {
        self.run_core(|core, sink| {
            while core.get_follow_up_count() > 0 && !sink.is_halted() {
                core.deliver_first(sink)?;
            }
            Ok(())
        })
    }

    /// Runs rounds, as a thread would, while moving the clock forward `by` this duration. The clock
    /// moves only when the queue is empty, so each timer fires at its own deadline. Returns the
    /// number of deliveries.
    ///
    /// # Panics
    /// If zero-duration timers keep starting each other, so that the clock cannot advance.
    pub fn advance(&mut self, by: Duration) -> Result<usize, H::Error> {
        let (end, mut timer_round_count) = (self.now().saturating_add(by), 0);
        self.run_core(|core, sink| {
            loop {
                let now = core.executor.outbox.clock.now();
                match core.get_next_deadline().filter(|&deadline| deadline <= end) {
                    Some(deadline) if deadline <= now => timer_round_count += 1,
                    _ if core.get_follow_up_count() > 0 => {}
                    Some(deadline) => {
                        core.set_now(deadline);
                        timer_round_count = 0;
                    }
                    None => break,
                }
                assert!(
                    timer_round_count <= MAX_TIMER_ROUNDS_PER_INSTANT,
                    "timers fired in {MAX_TIMER_ROUNDS_PER_INSTANT} rounds at {now:?}: a timer with \
                     a zero duration keeps restarting, so the clock cannot advance"
                );
                core.begin_round(|_| {});
                core.run_round_unguarded(sink)?;
                if sink.is_halted() {
                    return Ok(());
                }
            }
            core.set_now(end);
            Ok(())
        })
    }

    /// Fires the timer `key` now, whatever its deadline, and returns whether it was pending. The
    /// clock does not move.
    pub fn fire(&mut self, key: &H::Timer) -> Result<bool, H::Error> {
        let Some(event) = self.take_timer(key) else { return Ok(false) };
        self.run_core(|core, sink| core.executor.deliver_timer(key.clone(), event, sink))
            .map(|_| true)
    }

    /// Takes the event of the timer `key`, for a test to drop it or send it late. A periodic timer
    /// restarts from now, and any other is cancelled.
    pub fn take_timer(&mut self, key: &H::Timer) -> Option<H::Event> {
        let now = self.now();
        self.core.executor.timers.take_event(key, now, false)
    }

    /// Repeats one step of a [`Recording`](crate::Recording), at its recorded time. Start from
    /// the handler or snapshot that the recorded run started from.
    pub fn replay(&mut self, step: Step<H::Event, H::Timer>) -> Result<(), ReplayError<H::Error>>
    where
        H::Event: PartialEq,
    {
        let Step { at, source, event } = step;
        let pending_event = match &source {
            // It was repeated with the delivery that raised it.
            Source::Raised => return Ok(()),
            Source::Outside => Some(event),
            // It is the head of the queue, unless the run was sharded.
            Source::Queue => {
                let index = self.queue().iter().position(|queued| *queued == event);
                index.and_then(|index| self.queue_mut().remove(index))
            }
            Source::Timer(key) => self
                .core
                .executor
                .timers
                .take_event(key, at, true)
                .filter(|pending| *pending == event),
        };
        self.set_now(at);
        let event = pending_event.ok_or(ReplayError::Diverged { at })?;
        let result = self.run_core(|core, sink| match source {
            Source::Timer(key) => core.executor.deliver_timer(key, event, sink),
            source => core.executor.deliver(event, &source, sink),
        });
        result.map(drop).map_err(ReplayError::Handler)
    }

    /// Calls `work`, and returns the number of deliveries or the handler's first error.
    fn run_core(
        &mut self,
        work: impl FnOnce(&mut Core<H>, &mut SimulatorSink<H>) -> Result<(), Failure<H::Error>>,
    ) -> Result<usize, H::Error> {
        let mut sink = SimulatorSink { delivered_count: 0, dequeued_count: 0, first_error: None };
        if let Err(failure) = self.core.batch_cancellations(|core| work(core, &mut sink)) {
            panic!("{}", failure.format_with(H::format_error));
        }
        self.external_count = self.external_count.saturating_sub(sink.dequeued_count);
        let Some(error) = sink.first_error else { return Ok(sink.delivered_count) };
        self.core.abort_round(Batch::new());
        Err(error)
    }

    /// The pending timers, in firing order.
    pub fn timers(&self) -> impl ExactSizeIterator<Item = PendingTimer<&H::Timer, &H::Event>> {
        self.timer_serials().map(|(_, timer)| timer)
    }

    /// The pending timers, each with a number that grows with every start, so that a checker can
    /// distinguish a restarted timer from an unchanged one.
    #[doc(hidden)]
    pub fn timer_serials(
        &self,
    ) -> impl ExactSizeIterator<Item = (u64, PendingTimer<&H::Timer, &H::Event>)> {
        self.core.executor.timers.list_in_firing_order().into_iter()
    }

    /// Whether the handler has called [`Outbox::now`](crate::Outbox::now). If so, two
    /// simulations that compare equal may behave differently unless their times are equal too.
    pub fn has_read_clock(&self) -> bool {
        self.core.executor.outbox.clock.was_read_by_handler()
    }

    /// Starts or stops keeping the steps that the handler's machines take or refuse.
    pub fn record_transitions(&mut self, on: bool) {
        let observations = &mut self.core.executor.outbox.observations;
        *observations = on.then(|| observations.take().unwrap_or_default());
    }

    /// Takes the steps [recorded](Self::record_transitions) so far.
    pub fn take_transitions(&mut self) -> Vec<Observation> {
        self.core.executor.outbox.observations.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.core.executor.outbox.clock.now()
    }

    /// Sets the clock and fires nothing. Overdue timers fire in the next
    /// [`advance`](Self::advance).
    pub fn set_now(&mut self, now: Duration) {
        self.core.set_now(now);
    }

    /// The events that wait, head first.
    pub fn queue(&self) -> &VecDeque<H::Event> {
        &self.core.executor.outbox.events
    }

    /// The queue, for a test to drop, repeat or reorder events.
    pub fn queue_mut(&mut self) -> &mut VecDeque<H::Event> {
        self.external_count = usize::MAX;
        self.core.get_follow_ups_mut()
    }

    /// Returns the length of the prefix of the queue that may hold external events. The rest are
    /// known to be the handler's follow-ups.
    pub fn count_external_events(&self) -> usize {
        self.external_count.min(self.queue().len())
    }

    /// Returns the core.
    pub fn get_core(&self) -> &Core<H> {
        &self.core
    }

    /// Returns the core, for a checker to step it with its own [`Sink`]. The simulator's own methods
    /// require that no round is in progress.
    pub fn get_core_mut(&mut self) -> &mut Core<H> {
        &mut self.core
    }

    /// The commands issued and not yet taken, oldest first.
    pub fn commands(&self) -> &[H::Command] {
        self.core.executor.commands.get_held()
    }

    /// Takes the commands, for a test to perform them.
    pub fn take_commands(&mut self) -> Vec<H::Command> {
        self.core.executor.commands.take_held()
    }

    /// Returns the restored commands that had started. The simulator keeps them for its snapshot.
    pub fn get_started_commands(&self) -> &[UnfinishedCommand<H::Command>] {
        self.core.executor.commands.get_interrupted()
    }

    /// Stops [finished machines](crate::Keyed::retain_finished) from expiring, for a checker whose
    /// states do not include the time.
    #[doc(hidden)]
    pub fn suspend_expiry(&mut self) {
        self.core.executor.outbox.is_expiry_suspended = true;
    }

    /// Takes the last machine that was retained, so that a checker can detect a handler that does
    /// not [show](Handler::visit_machines) it.
    #[doc(hidden)]
    pub fn take_last_retained(&mut self) -> Option<Incarnation> {
        self.core.executor.outbox.last_retained.take()
    }

    /// Whether the handler has called [`Outbox::stop`](crate::Outbox::stop). From then on
    /// [`advance`](Self::advance) fires no timers.
    pub fn is_stopped(&self) -> bool {
        self.core.executor.is_stopped
    }

    /// The handler.
    pub fn handler(&self) -> &H {
        &self.core.executor.handler
    }

    /// The handler, for a test to change.
    pub fn handler_mut(&mut self) -> &mut H {
        &mut self.core.executor.handler
    }

    /// Ends the simulation and returns the handler alone.
    pub fn into_handler(self) -> H {
        self.core.executor.handler
    }

    /// Ends the simulation and returns the handler with all that was pending.
    pub fn into_snapshot(self) -> Snapshot<H> {
        self.core.into_snapshot()
    }

    fn make_relative<T, E>(&self, timer: PendingTimer<T, E>) -> PendingTimer<T, E> {
        PendingTimer { due: timer.due.saturating_sub(self.now()), ..timer }
    }
}

/// Counts deliveries, and ends the round at the first error.
struct SimulatorSink<H: Handler> {
    delivered_count: usize,
    dequeued_count: usize,
    first_error: Option<H::Error>,
}

impl<H: Handler> Sink<H> for SimulatorSink<H> {
    fn allocate_id(&mut self) -> CommandId {
        Sink::<H>::allocate_id(&mut NoServices)
    }

    fn start_command(&mut self, index: usize, ticket: Ticket, id: CommandId, command: H::Command) {
        Sink::<H>::start_command(&mut NoServices, index, ticket, id, command);
    }

    fn report_error(&mut self, error: H::Error) -> Result<(), H::Error> {
        self.first_error.get_or_insert(error);
        Ok(())
    }

    fn is_halted(&self) -> bool {
        self.first_error.is_some()
    }

    #[inline]
    fn observe_delivery(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        out: &mut OutboxOf<H>,
        handle: impl FnOnce(H::Event, &mut OutboxOf<H>),
    ) {
        self.delivered_count += 1;
        self.dequeued_count += usize::from(matches!(source, Source::Queue));
        handle(event, out);
    }
}

impl<H: Handler + Default> Default for Simulator<H> {
    fn default() -> Self {
        Self::new(H::default())
    }
}

impl<H: Handler<Event: Clone, Command: Clone> + Clone> Clone for Simulator<H> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), external_count: self.external_count }
    }
}

impl<H: Handler<Event: PartialEq, Command: PartialEq> + PartialEq> PartialEq for Simulator<H> {
    fn eq(&self, other: &Self) -> bool {
        let (timers, other_timers) = (&self.core.executor.timers, &other.core.executor.timers);
        self.handler() == other.handler()
            && self.queue() == other.queue()
            && self.commands() == other.commands()
            && self.is_stopped() == other.is_stopped()
            && timers.len() == other_timers.len()
            && timers.iter_unordered().all(|(_, timer)| {
                other_timers.get(timer.key).map(|it| other.make_relative(it))
                    == Some(self.make_relative(timer))
            })
    }
}

impl<H: Handler<Event: Eq, Command: Eq> + Eq> Eq for Simulator<H> {}

impl<H: Handler<Event: Hash, Command: Hash> + Hash> Hash for Simulator<H> {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        (self.handler(), self.queue(), self.commands(), self.is_stopped()).hash(hasher);
        let timers = self.core.executor.timers.iter_unordered();
        hash_unordered(timers.map(|(_, timer)| self.make_relative(timer)), hasher);
    }
}

impl<H: Handler<Event: Debug, Command: Debug, Timer: Debug> + Debug> Debug for Simulator<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator")
            .field("now", &self.now())
            .field("handler", self.handler())
            .field("queue", self.queue())
            .field("timers", &self.timers().collect::<Vec<_>>())
            .field("commands", &self.commands())
            .finish()
    }
}
