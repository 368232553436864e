//! The state and logic that every driver shares. It has no thread and does no I/O.

mod active;
mod cancellations;
mod commands;
mod executor;
mod held;
mod limits;
mod queue;
mod routing;
mod schedule;
mod scheduler;
mod sink;
mod stepping;
mod timers;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

pub use self::active::Ticket;
pub use self::commands::InDoubt;
use self::executor::Executor;
pub(crate) use self::executor::NoServices;
use self::held::CommandRecord;
pub use self::limits::Limits;
use self::queue::Queue;
pub use self::queue::{Batch, DriverMessage, Message};
pub use self::routing::{Cancellation, CommandChange, CommandExport, ServiceRoute};
pub use self::sink::Sink;
pub(crate) use self::sink::apply_default_policy;
use crate::{Failure, Handler, OutboxOf, Snapshot, UnfinishedCommand};

/// A handler with its queue, timers and unfinished commands.
///
/// The core decides what is delivered next, routes commands, enforces [`Limits`] and handles
/// errors. A driver supplies the time and the external input, and receives the output in a
/// [`Sink`]. `M` is the type of the driver's own messages, which are queued in order with events.
///
/// ```
/// use std::convert::Infallible;
/// use sprag_dispatcher::{
///     CommandId, Core, Handler, Message, OutboxOf, ServiceRoute, Sink, Snapshot, Ticket,
/// };
///
/// enum Event { Square(u64), Squared(u64) }
/// struct Squares(Vec<u64>);
///
/// impl Handler for Squares {
///     type Event = Event;
///     type Command = u64;
///     type Timer = ();
///     type Error = Infallible;
///
///     fn handle(&mut self, event: Event, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
///         match event {
///             Event::Square(number) => out.command(number),
///             Event::Squared(square) => self.0.push(square),
///         }
///         Ok(())
///     }
/// }
///
/// #[derive(Default)]
/// struct CommandLog(Vec<(Ticket, u64)>);
///
/// impl Sink<Squares> for CommandLog {
///     fn allocate_id(&mut self) -> CommandId {
///         CommandId { epoch: 1, sequence: self.0.len() as u64 }
///     }
///
///     fn start_command(&mut self, _: usize, ticket: Ticket, _: CommandId, number: u64) {
///         self.0.push((ticket, number));
///     }
/// }
///
/// let mut core: Core<_> = Core::restore(Snapshot::new(Squares(Vec::new())));
/// core.set_services([ServiceRoute::new("multiplier", |_| true)].into());
/// let mut sink = CommandLog::default();
///
/// core.begin_round(|batch| batch.push_event(Event::Square(12)));
/// core.run_round(&mut sink)?;
/// assert_eq!(core.get_command_counts(), [1]);
///
/// let (ticket, number) = sink.0[0];
/// let event = Event::Squared(number * number);
/// core.begin_round(|batch| batch.push_message(Message::Response { ticket, event, is_last: true }));
/// core.run_round(&mut sink)?;
/// assert_eq!(core.get_command_counts(), [0]);
/// assert_eq!(core.get_handler().0, [144]);
/// # Ok::<(), sprag_dispatcher::Failure<Infallible>>(())
/// ```
pub struct Core<H: Handler, M = Infallible> {
    pub(crate) executor: Executor<H>,
    queue: Queue<H::Event, M>,
}

impl<H: Handler, M: DriverMessage<H::Event>> Core<H, M> {
    /// Continues from `snapshot`, at its time. No hook runs. Commands are held until
    /// [`release_commands`](Self::release_commands).
    ///
    /// # Panics
    /// If two tables with timeouts have the same name.
    pub fn restore(mut snapshot: Snapshot<H>) -> Self {
        snapshot.handler.get_schema().assert_timeouts_are_distinct();
        let held_commands = Vec::from_iter(CommandRecord::drain_snapshot(&mut snapshot));
        let Snapshot { handler, queue, issuers, timers, now, .. } = snapshot;
        let mut executor = Executor::new(handler, now);
        timers.into_iter().for_each(|timer| executor.timers.start(timer));
        held_commands.into_iter().for_each(|(command, record)| {
            executor.commands.hold(command, record);
        });
        let issuers = issuers.into_prefix(queue.len());
        executor.outbox.events = queue.into();
        Self { executor, queue: Queue::new(issuers) }
    }

    /// Creates the handler with `start` at time `now`, and keeps the events, commands and timers
    /// that it records.
    pub fn start(now: Duration, start: impl FnOnce(&mut OutboxOf<H>) -> H) -> Self {
        let mut outbox = OutboxOf::<H>::at(now);
        let mut core = Self::restore(Snapshot::new(start(&mut outbox)));
        core.executor.adopt_outbox(outbox);
        core.abort_round(Batch::new());
        core
    }

    /// Ends the core, and returns everything that it held.
    pub fn into_snapshot(mut self) -> Snapshot<H> {
        self.abort_round(Batch::new());
        let Executor { handler, mut outbox, timers, commands, .. } = self.executor;
        outbox.clock.clear_cache();
        let (commands, inboxes) = commands.into_stored();
        Snapshot {
            handler,
            now: outbox.clock.now(),
            issuers: self.queue.into_issuers(outbox.events.len()),
            queue: outbox.events.into(),
            timers: timers.into_firing_order(),
            commands,
            inboxes,
        }
    }

    /// Replaces the default limits.
    pub fn set_limits(&mut self, limits: Limits) {
        self.executor.limits = limits;
        self.set_remote_backlog(0);
    }

    /// Routes new commands to `services`. Without this call they are held. Call it once, before
    /// the first round.
    pub fn set_services(&mut self, services: Arc<[ServiceRoute<H::Command>]>) {
        self.executor.commands.set_services(services);
    }

    /// Passes the held commands to their services, in order. One that had started runs again only
    /// if its service is idempotent; otherwise `resolve` decides.
    ///
    /// # Errors
    /// [`Failure::NoService`] if a command has no service. That command stays held.
    pub fn release_commands(
        &mut self,
        mut resolve: impl FnMut(&UnfinishedCommand<H::Command>) -> InDoubt<H::Event>,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        let Executor { commands, outbox, .. } = &mut self.executor;
        let respond = |command: &_, issuer: Option<_>, event| {
            let issuer = issuer.filter(|_| H::is_addressed_to_issuer(command, &event));
            self.queue.push_follow_up(&mut outbox.events, event, issuer);
        };
        commands.release_held(&mut resolve, respond, sink)
    }

    /// Records which commands have started, so that a snapshot can distinguish them.
    /// `has_started` receives the index of a service and a ticket.
    pub fn mark_started(&mut self, has_started: impl Fn(usize, Ticket) -> bool) {
        self.executor.commands.active.mark_started(has_started);
    }

    /// Returns the number of unfinished commands at each service.
    pub fn get_command_counts(&self) -> &[usize] {
        &self.executor.commands.active.counts
    }

    /// Tells the core how many commands and forwarded events the other shards hold, since the
    /// limits apply to the total.
    pub fn set_remote_backlog(&mut self, backlog: usize) {
        self.executor.set_remote_backlog(backlog);
    }

    /// Returns the number of events that the next round has without external input.
    pub fn get_follow_up_count(&self) -> usize {
        self.executor.outbox.events.len()
    }

    /// Sets the virtual clock. No timer fires until the next round.
    pub fn set_now(&mut self, now: Duration) {
        self.executor.outbox.set_now(now);
    }

    /// Returns the handler.
    pub fn get_handler(&self) -> &H {
        &self.executor.handler
    }
}

impl<H: Handler<Event: Clone, Command: Clone> + Clone, M: Clone> Clone for Core<H, M> {
    fn clone(&self) -> Self {
        Self { executor: self.executor.clone(), queue: self.queue.clone() }
    }
}
