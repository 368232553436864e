//! The owner's handle on a dispatcher with one shard.

use std::time::Duration;

use derive_where::derive_where;

use super::threads::ThreadSet;
use crate::clock::RealTime;
use crate::{
    Builder, Client, Core, Failed, Handler, Incomplete, OutboxOf, Request, SendHandler, Sender,
    Snapshot, SpawnError,
};

/// Runs a handler on a thread of its own. Events from one sender arrive in the order sent, and
/// every event that was accepted is either handled or returned.
///
/// ```
/// # use std::{convert::Infallible, time::Duration};
/// # use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};
/// #[derive(Default)]
/// struct Log(Vec<u32>);
///
/// impl Handler for Log {
///     type Event = u32;
///     type Command = Infallible;
///     type Timer = ();
///     type Error = Infallible;
///
///     fn handle(&mut self, event: u32, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
///         self.0.push(event);
///         Ok(())
///     }
/// }
///
/// let dispatcher = AsyncDispatcher::spawn(Log::default())?;
/// let sender = dispatcher.sender();
/// sender.send(1)?;
/// sender.send(2)?;
///
/// let stopped = dispatcher.drain(Duration::from_secs(60))?;
/// assert_eq!(stopped.handler.0, [1, 2]);
/// assert_eq!(sender.send(3).unwrap_err().into_event(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Dropping it drains for up to five seconds and joins its threads. A failure that was not
/// collected is then printed to standard error.
#[derive_where(Debug)]
pub struct AsyncDispatcher<H: Handler> {
    #[derive_where(skip)]
    pub(super) threads: ThreadSet<H>,
    pub(super) client: Client<H>,
}

impl<H: SendHandler> AsyncDispatcher<H> {
    /// Starts `handler` with the default settings and no services.
    pub fn spawn(handler: H) -> Result<Self, SpawnError> {
        Self::builder(handler).spawn()
    }

    /// Configures a dispatcher for `handler`.
    pub fn builder(handler: H) -> Builder<H> {
        Self::restore(Snapshot::new(handler))
    }

    /// Configures a dispatcher for the handler that `start` makes, keeping the events, commands and
    /// timers that it records: `AsyncDispatcher::start(|out| Machine::start(&TABLE, data, out))`.
    pub fn start(start: impl FnOnce(&mut OutboxOf<H>) -> H) -> Builder<H> {
        let now = RealTime::start(Duration::ZERO).now();
        Self::restore(Core::<H>::start(now, start).into_snapshot())
    }

    /// Configures a dispatcher that continues from `snapshot`. Timers keep their deadlines, and
    /// those that have passed fire at once.
    pub fn restore(snapshot: Snapshot<H>) -> Builder<H> {
        Builder::new(snapshot)
    }

    /// A handle for sending events.
    pub fn sender(&self) -> Sender<H::Event> {
        Sender::clone(&self.client)
    }

    /// A sender that can also read the handler.
    pub fn client(&self) -> Client<H> {
        self.client.clone()
    }

    /// Copies the handler, its queue, its timers and its unfinished commands, after the events sent
    /// so far. Dispatch pauses for the copy, and services do not.
    ///
    /// The copy is complete at any moment, so the inner result is always `Ok`.
    pub fn snapshot(&self) -> Request<'_, H, Result<Snapshot<H>, Incomplete<H>>>
    where
        H: Handler<Event: Clone, Command: Clone> + Clone,
    {
        self.client.request_snapshot()
    }

    /// Refuses external senders, and ends once the queue, its follow-ups and all commands are
    /// finished. Timers no longer fire; they are in the snapshot.
    ///
    /// # Errors
    /// If the dispatcher has failed, or when `timeout` passes. It then waits only for the event that
    /// is being handled. Commands that are still running are unfinished in the snapshot, and their
    /// answers are refused.
    pub fn drain(mut self, timeout: Duration) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.drain(timeout)
    }

    /// Ends as soon as the handler and each service's thread have returned from their current call.
    /// Async tasks are aborted. All that is unfinished is in the snapshot.
    pub fn stop(mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.stop()
    }

    /// Waits until the dispatcher ends by itself: after [`Outbox::stop`](crate::Outbox::stop),
    /// [`Sender::close`] or a failure.
    pub fn join(mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.join()
    }
}
