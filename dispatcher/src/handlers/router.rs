//! Several handlers on one queue, each taking the events of its own type.

use std::error::Error;
use std::fmt::{self, Debug};

use crate::{
    Endpoint, EndpointName, Handler, Incarnation, MachineId, MachineView, OutboxOf, RestoredTimers,
    Schema, Shardable,
};

type AnyError = Box<dyn Error + Send + Sync>;

/// Gives each event to every handler of a tuple that [`accepts`](Handler::accepts) it, in order.
///
/// The handlers share their types of event, command and timer key. Each commits on its own: if
/// one fails, the others still get the event and keep what they emitted. A router takes two to
/// eight handlers, and can be a handler of another.
///
/// A timeout is known by the name of its table. So a driver panics at its start if two tables
/// with timeouts have one name, as they would cancel each other's.
///
/// ```
/// # use std::convert::Infallible;
/// # use sprag_dispatcher::{Handler, OutboxOf, RouteError, Router, Simulator};
/// #[derive(Default)]
/// struct MultiplesOf<const N: u32>(Vec<u32>);
///
/// impl<const N: u32> Handler for MultiplesOf<N> {
///     type Event = u32;
///     type Command = Infallible;
///     type Timer = ();
///     type Error = Infallible;
///
///     fn accepts(number: &u32) -> bool {
///         number % N == 0
///     }
///
///     fn handle(&mut self, number: u32, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
///         self.0.push(number);
///         Ok(())
///     }
/// }
///
/// let mut simulator = Simulator::new(Router::<(MultiplesOf<2>, MultiplesOf<3>)>::default());
/// simulator.deliver(4)?;
/// simulator.deliver(6)?;
/// assert!(matches!(simulator.deliver(7), Err(RouteError::NoHandler(7))));
///
/// let Router((twos, threes)) = simulator.into_handler();
/// assert_eq!((twos.0, threes.0), (vec![4, 6], vec![6]));
/// # Ok::<(), RouteError<u32>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(transparent))]
pub struct Router<Handlers>(pub Handlers);

/// Why a [`Router`] could not deliver an event to all its handlers.
#[derive(thiserror::Error)]
pub enum RouteError<E> {
    /// No handler accepts the event, which is handed back.
    #[error("no handler accepts the event: add one to the router")]
    NoHandler(E),
    /// At least one handler failed.
    #[error("{}", errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Failed {
        /// Each handler's own error, which can be downcast.
        errors: Vec<AnyError>,
        /// Whether all are only [warnings](Handler::format_warning).
        are_warnings: bool,
        /// Whether all are [about deferred events](Handler::is_deferred_error).
        are_deferred: bool,
    },
}

impl<E> Debug for RouteError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Gives `event` to one handler of a router, and adds that handler's error to `failure`.
#[inline(always)]
fn deliver_to<H: Handler<Error: Into<AnyError>>>(
    handler: &mut H,
    event: H::Event,
    failure: &mut Option<Box<RouteError<H::Event>>>,
    out: &mut OutboxOf<H>,
) {
    if out.response_issuer.and_then(|it| handler.reaches_issuer(it, &event, out)) == Some(false) {
        return;
    }
    if let Err(error) = handler.handle(event, out) {
        out.discard_uncommitted();
        add_error::<H>(failure, error);
    }
    out.commit();
}

#[inline(never)]
fn deliver_clone<H: Handler<Event: Clone, Error: Into<AnyError>>>(
    handler: &mut H,
    event: &H::Event,
    failure: &mut Option<Box<RouteError<H::Event>>>,
    out: &mut OutboxOf<H>,
) {
    deliver_to(handler, event.clone(), failure, out);
}

#[cold]
fn add_error<H: Handler<Error: Into<AnyError>>>(
    failure: &mut Option<Box<RouteError<H::Event>>>,
    error: H::Error,
) {
    let empty = RouteError::Failed { errors: Vec::new(), are_warnings: true, are_deferred: true };
    if let RouteError::Failed { errors, are_warnings, are_deferred } =
        &mut **failure.get_or_insert(Box::new(empty))
    {
        *are_warnings &= H::format_warning(&error).is_some();
        *are_deferred &= H::is_deferred_error(&error);
        errors.push(error.into());
    }
}

/// Returns the answer that all handlers give. Those that do not accept the event are `None`.
#[inline]
fn agree_on<T: Copy + PartialEq, const N: usize>(answers: [Option<Option<T>>; N]) -> Option<T> {
    answers.into_iter().flatten().reduce(|left, right| left.filter(|_| left == right)).flatten()
}

macro_rules! impl_router {
    ($($handler:ident $index:tt),+) => {
        impl<E: Clone, Command, Timer, $($handler),+> Handler for Router<($($handler),+)>
        where
            Timer: Clone + Eq + std::hash::Hash,
            $($handler: Handler<Event = E, Command = Command, Timer = Timer, Error: Into<AnyError>>),+
        {
            type Event = E;
            type Command = Command;
            type Timer = Timer;
            type Error = RouteError<E>;

            #[inline]
            fn handle(&mut self, event: E, out: &mut OutboxOf<Self>) -> Result<(), RouteError<E>> {
                let (recipients, mut failure) = ([$($handler::accepts(&event)),+], None);
                out.commit();
                // The last recipient gets the event itself, and the others a clone.
                $(if recipients[$index] {
                    if !recipients[$index + 1..].contains(&true) {
                        deliver_to(&mut self.0.$index, event, &mut failure, out);
                        return failure.map_or(Ok(()), |error| Err(*error));
                    }
                    deliver_clone(&mut self.0.$index, &event, &mut failure, out);
                })+
                Err(RouteError::NoHandler(event))
            }

            #[inline]
            fn accepts(event: &E) -> bool {
                $($handler::accepts(event))||+
            }

            fn is_finished(&self) -> bool {
                $(self.0.$index.is_finished())&&+
            }

            fn format_warning(error: &RouteError<E>) -> Option<String> {
                matches!(error, RouteError::Failed { are_warnings: true, .. }).then(|| error.to_string())
            }

            fn format_error(error: &RouteError<E>) -> String {
                error.to_string()
            }

            fn is_deferred_error(error: &RouteError<E>) -> bool {
                matches!(error, RouteError::Failed { are_deferred: true, .. })
            }

            #[inline]
            fn is_addressed_to_issuer(command: &Command, response: &E) -> bool {
                $($handler::is_addressed_to_issuer(command, response))||+
            }

            #[inline]
            fn reaches_issuer(
                &self,
                issuer: Incarnation,
                response: &E,
                out: &OutboxOf<Self>,
            ) -> Option<bool> {
                // If only the issuer is gone, the other handlers still get the response.
                agree_on([$($handler::accepts(response)
                    .then(|| self.0.$index.reaches_issuer(issuer, response, out))),+])
            }

            #[inline]
            fn prefetch_events(&mut self, events: &[E]) {
                $(self.0.$index.prefetch_events(events);)+
            }

            fn get_schema(&self) -> Schema {
                Schema::Router(vec![$(self.0.$index.get_schema()),+])
            }

            fn visit_machines(&self, visit: &mut dyn FnMut(MachineView<'_>)) {
                $(self.0.$index.visit_machines(visit);)+
            }

            fn identify_issuer(command: &Command, issuer: Incarnation) -> Option<MachineId> {
                None$(.or_else(|| $handler::identify_issuer(command, issuer)))+
            }

            fn identify_recipient(event: &E) -> Option<u64> {
                agree_on([$($handler::accepts(event).then(|| $handler::identify_recipient(event))),+])
            }

            fn can_inject_failure(event: &E) -> bool {
                $((!$handler::accepts(event) || $handler::can_inject_failure(event)))&&+
            }

            fn name_endpoint(&self, event: &E, endpoint: Endpoint) -> Option<EndpointName> {
                let names = [$(self.0.$index.name_endpoint(event, endpoint)),+];
                names.into_iter().flatten().min_by_key(|name| name.is_guess)
            }

            fn expire_machine(&mut self, id: MachineId) {
                $(self.0.$index.expire_machine(id);)+
            }

            fn reconcile_timers(
                &mut self,
                stored: &Schema,
                timers: &mut RestoredTimers<Timer, E>,
            ) -> Result<(), String> {
                if let Schema::Router(routes) = stored {
                    $(self.0.$index.reconcile_timers(&routes[$index], timers)?;)+
                }
                Ok(())
            }

            const KINDS: usize = $($handler::KINDS +)+ 1;

            #[inline]
            fn kind_of(event: &E) -> usize {
                let mut first = 0;
                $(
                    if $handler::accepts(event) {
                        return first + $handler::kind_of(event);
                    }
                    first += $handler::KINDS;
                )+
                first
            }

            fn kind_name(kind: usize) -> &'static str {
                let names = std::iter::empty()$(.chain((0..$handler::KINDS).map($handler::kind_name)))+;
                { names }.nth(kind).unwrap_or("unrouted")
            }
        }

        impl<E, Command, Key: std::hash::Hash, $($handler),+> Shardable for Router<($($handler),+)>
        where
            Self: Handler<Event = E, Command = Command>,
            $($handler: Shardable<Event = E, Command = Command, Key = Key>),+
        {
            type Key = Key;

            #[inline]
            fn key(event: &E) -> &Key {
                H0::key(event)
            }

            fn get_command_key(command: &Command) -> Option<&Key> {
                H0::get_command_key(command)
            }

            fn split(self, shards: usize, shard_of: &dyn Fn(&Key) -> usize) -> Vec<Self> {
                let mut parts = ($(self.0.$index.split(shards, shard_of).into_iter()),+);
                std::iter::from_fn(|| Some(Router(($(parts.$index.next()?),+)))).collect()
            }

            fn merge(&mut self, other: Self) {
                $(self.0.$index.merge(other.0.$index);)+
            }
        }

        #[cfg(feature = "serde")]
        impl<$($handler: crate::Restore),+> crate::Restore for Router<($($handler),+)> {
            type Saved = ($($handler::Saved),+);

            fn restore(self, saved: Self::Saved) -> Self {
                Router(($(self.0.$index.restore(saved.$index)),+))
            }
        }
    };
}

impl_router!(H0 0, H1 1);
impl_router!(H0 0, H1 1, H2 2);
impl_router!(H0 0, H1 1, H2 2, H3 3);
impl_router!(H0 0, H1 1, H2 2, H3 3, H4 4);
impl_router!(H0 0, H1 1, H2 2, H3 3, H4 4, H5 5);
impl_router!(H0 0, H1 1, H2 2, H3 3, H4 4, H5 5, H6 6);
impl_router!(H0 0, H1 1, H2 2, H3 3, H4 4, H5 5, H6 6, H7 7);
