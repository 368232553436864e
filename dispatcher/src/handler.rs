//! What a dispatcher runs.

use std::any::type_name;
use std::fmt::Debug;
use std::hash::Hash;

use sprag_fsm::{Lifecycle, State, Table};

use crate::{Incarnation, MachineId, Outbox, RestoredTimers, Schema};

/// The [`Outbox`] that handler `H` writes to.
pub type OutboxOf<H> =
    Outbox<<H as Handler>::Event, <H as Handler>::Command, <H as Handler>::Timer>;

/// A value that reacts to events, one at a time.
///
/// A handler is synchronous and deterministic. It changes its own data and records in the
/// [`Outbox`] what should follow. Slow work is a command, whose result returns as an event.
///
/// ```
/// use std::convert::Infallible;
/// use sprag_dispatcher::{Handler, OutboxOf, Simulator};
///
/// struct Countdown;
///
/// impl Handler for Countdown {
///     type Event = u32;
///     type Command = &'static str;
///     type Timer = ();
///     type Error = Infallible;
///
///     fn handle(&mut self, left: u32, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
///         match left {
///             0 => out.command("lift off"),
///             _ => out.send(left - 1),
///         }
///         Ok(())
///     }
/// }
///
/// let mut simulator = Simulator::new(Countdown);
/// simulator.send(3);
/// assert_eq!(simulator.drain(), Ok(4));
/// assert_eq!(simulator.commands(), ["lift off"]);
/// ```
pub trait Handler {
    /// What it receives, from outside, from itself and from its timers.
    type Event;
    /// What it asks the outside world to do.
    type Command;
    /// The key by which it restarts or cancels a timer.
    type Timer: Clone + Eq + Hash;
    /// Why it refused an event.
    type Error;

    /// Handles one event to completion.
    ///
    /// # Errors
    /// After an error, what this call recorded in `out` is discarded, back to its last
    /// [`commit`](Outbox::commit).
    fn handle(
        &mut self,
        event: Self::Event,
        out: &mut Outbox<Self::Event, Self::Command, Self::Timer>,
    ) -> Result<(), Self::Error>;

    /// Whether `event` is of a type that this handler takes. A [`Router`](crate::Router) asks.
    #[inline]
    fn accepts(_event: &Self::Event) -> bool {
        true
    }

    /// Whether the handler has reached a proper end, which is how a checker tells that from a
    /// deadlock.
    fn is_finished(&self) -> bool {
        false
    }

    /// Returns a message if `error` is only a warning. Without an
    /// [`on_error`](crate::Builder::on_error) policy, a warning is logged and dispatch continues,
    /// and any other error stops dispatch.
    fn format_warning(_error: &Self::Error) -> Option<String> {
        None
    }

    /// Describes `error` for logs.
    fn format_error(error: &Self::Error) -> String {
        Self::format_warning(error)
            .unwrap_or_else(|| format!("an error of type `{}`", type_name::<Self::Error>()))
    }

    /// Whether the event succeeded, and `error` is about other events that it released from
    /// deferral. Such an error goes to the error policy, and not to the caller of
    /// [`ask`](crate::Client::ask).
    fn is_deferred_error(_error: &Self::Error) -> bool {
        false
    }

    /// Whether `response` has the key of the machine that issued `command`.
    #[inline]
    fn is_addressed_to_issuer(_command: &Self::Command, _response: &Self::Event) -> bool {
        false
    }

    /// Whether `response`, which has the key of `issuer`, would reach that machine, and not a
    /// later or new one. `None` if `response` also has a recipient outside `issuer`'s collection.
    #[inline]
    fn reaches_issuer(
        &self,
        _issuer: Incarnation,
        _response: &Self::Event,
        _out: &OutboxOf<Self>,
    ) -> Option<bool> {
        None
    }

    /// Receives the next events before they are handled. A handler whose data exceeds the cache
    /// can prefetch for them, so that the misses overlap. It must not change the handler's
    /// behaviour, because a driver need not call it.
    #[inline]
    fn prefetch_events(&mut self, _events: &[Self::Event]) {}

    /// Describes the handler's tables. A handler that only wraps another can forward this and
    /// [`reconcile_timers`](Self::reconcile_timers), to keep the checks of a restore.
    fn get_schema(&self) -> Schema {
        Schema::new_custom(type_name::<Self>())
    }

    /// Calls `visit` for each machine. A checker uses it to print states, to follow incarnations
    /// and to expire finished machines. A handler that wraps another should forward it, together
    /// with the next two methods.
    fn visit_machines(&self, _visit: &mut dyn FnMut(MachineView<'_>)) {}

    /// Returns the id of the machine `issuer`, which issued `command`.
    fn identify_issuer(_command: &Self::Command, _issuer: Incarnation) -> Option<MachineId> {
        None
    }

    /// Returns the [fingerprint](crate::compute_fingerprint) of the key or address of the machine
    /// that handles `event`. That delivery reads and changes nothing under any other key.
    fn identify_recipient(_event: &Self::Event) -> Option<u64> {
        None
    }

    /// Whether a failed hook for `event` has effects, such as a child's crash, which the handler
    /// produces under [`Outbox::with_failing_hook`]. Otherwise a checker just drops the event.
    fn can_inject_failure(_event: &Self::Event) -> bool {
        false
    }

    /// Returns the name of the machine at one end of `event`, for a sequence diagram. The sender
    /// is known only for events between a parent and its child.
    fn name_endpoint(&self, _event: &Self::Event, _endpoint: Endpoint) -> Option<EndpointName> {
        None
    }

    /// Removes the [retained](crate::Keyed::retain_finished) machine `id`, as if its retention time
    /// had passed.
    fn expire_machine(&mut self, _id: MachineId) {}

    /// Adapts a snapshot that was saved with the schema `stored` to the current tables.
    ///
    /// # Errors
    /// The reason why the snapshot cannot be used.
    fn reconcile_timers(
        &mut self,
        _stored: &Schema,
        _timers: &mut RestoredTimers<Self::Timer, Self::Event>,
    ) -> Result<(), String> {
        Ok(())
    }

    /// How many kinds of event [`Stats`](crate::Stats), metrics and traces tell apart.
    const KINDS: usize = 1;

    /// The kind of `event`: a number below [`KINDS`](Self::KINDS).
    #[inline]
    fn kind_of(_event: &Self::Event) -> usize {
        0
    }

    /// The name of a kind of event.
    fn kind_name(_kind: usize) -> &'static str {
        "event"
    }
}

/// One end of an event, for [`Handler::name_endpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// The machine that sent the event.
    Sender,
    /// The machine that handles it.
    Recipient,
}

/// What [`Handler::name_endpoint`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndpointName {
    /// The machine's table and key.
    pub name: String,
    /// Whether another handler's name takes precedence. A parent that has no record of its children
    /// may belong to any table that has such children.
    pub is_guess: bool,
}

/// One machine of a handler, as [`Handler::visit_machines`] shows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MachineView<'a> {
    /// The name of its table.
    pub table: &'static str,
    /// Its key, if it is in a [`Keyed`](crate::Keyed).
    pub key: Option<&'a dyn Debug>,
    /// The name of its state.
    pub state: &'static str,
    /// Its data, if [the table can print it](sprag_fsm::Table::get_debug_data).
    pub data: Option<&'a dyn Debug>,
    /// Whether its state is final.
    pub is_final: bool,
    /// Whether it has finished, and will expire.
    pub is_retained: bool,
    /// Its id, if it is in a [`Keyed`](crate::Keyed).
    pub id: Option<MachineId>,
}

impl<'a> MachineView<'a> {
    /// Creates the view of a machine that has no key.
    pub fn new<L: Lifecycle>(table: &Table<L>, state: L::State, data: &'a L) -> Self {
        Self {
            table: table.name(),
            key: None,
            state: state.name(),
            data: table.get_debug_data(data),
            is_final: table.is_final(state),
            is_retained: false,
            id: None,
        }
    }
}

/// A [`Handler`] that can move to another thread, with all its types. It is implemented for
/// every handler that qualifies.
pub trait SendHandler:
    Handler<Event: Send, Command: Send, Timer: Send, Error: Send> + Send + 'static
{
}

impl<H: Handler<Event: Send, Command: Send, Timer: Send, Error: Send> + Send + 'static> SendHandler
    for H
{
}

/// A handler whose data divides into independent parts by key, as a [`Keyed`](crate::Keyed)'s does.
pub trait Shardable: Handler + Sized {
    /// The type by which the data is divided.
    type Key: Hash;

    /// The key of the only part that `event` touches.
    fn key(event: &Self::Event) -> &Self::Key;

    /// The key of the part that issued `command`. A restored command without one belongs to the
    /// first shard.
    fn get_command_key(_command: &Self::Command) -> Option<&Self::Key> {
        None
    }

    /// Divides the handler into `shards` handlers.
    fn split(self, shards: usize, shard_of: &dyn Fn(&Self::Key) -> usize) -> Vec<Self>;

    /// Absorbs another of the handlers that [`split`](Self::split) returned.
    fn merge(&mut self, other: Self);
}
