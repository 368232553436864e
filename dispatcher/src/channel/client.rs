//! Request and reply.

use std::ops::Deref;
use std::sync::Arc;

use derive_where::derive_where;
use futures_channel::oneshot;

use super::request::{Answer, ClientRequest, SnapshotRequest};
use super::shared::Shared;
use super::subscription::create_subscription;
use crate::error::catch_panic;
use crate::{AskError, Handler, Incomplete, Request, SendHandler, Sender, Snapshot, Subscription};

/// By shard.
pub(crate) type RequestSenders<H> = Arc<[crossbeam_channel::Sender<ClientRequest<H>>]>;

/// A [`Sender`] that can also read the handler, on the handler's thread and in order with events.
///
/// Events stay plain data, with no reply channel inside them, so the same handler can be saved,
/// replayed and model-checked.
///
/// ```
/// # use std::convert::Infallible;
/// # use sprag_dispatcher::{AskError, AsyncDispatcher, Handler, OutboxOf};
/// struct Account { balance: u32 }
///
/// impl Handler for Account {
///     type Event = u32;
///     type Command = Infallible;
///     type Timer = ();
///     type Error = &'static str;
///
///     fn handle(&mut self, withdrawal: u32, _: &mut OutboxOf<Self>) -> Result<(), &'static str> {
///         self.balance = self.balance.checked_sub(withdrawal).ok_or("overdrawn")?;
///         Ok(())
///     }
/// }
///
/// let dispatcher = AsyncDispatcher::spawn(Account { balance: 100 })?;
/// let client = dispatcher.client();
/// assert_eq!(client.ask(30, |account| account.balance).wait(), Ok(70));
/// assert_eq!(client.ask(99, |_| ()).wait(), Err(AskError::Handler("overdrawn")));
/// assert_eq!(client.query(|account| account.balance).wait(), Ok(70));
/// # Ok::<(), sprag_dispatcher::SpawnError>(())
/// ```
#[derive_where(Clone, Debug)]
pub struct Client<H: Handler> {
    sender: Sender<H::Event>,
    /// The shard that queries read.
    shard_index: usize,
    #[derive_where(skip)]
    pub(super) request_senders: RequestSenders<H>,
}

impl<H: SendHandler> Client<H> {
    pub(crate) fn new(
        shared: Arc<Shared<H::Event>>,
        shard_index: usize,
        request_senders: RequestSenders<H>,
    ) -> Self {
        Self { sender: Sender { shared, attempt: None }, shard_index, request_senders }
    }

    /// Delivers `event`, and answers with what `read` sees directly after it and the events that
    /// it raises, before any follow-up. If the handler returns an error for `event`, that is the
    /// answer, and dispatch continues.
    pub fn ask<R: Send + 'static>(
        &self,
        event: H::Event,
        read: impl FnOnce(&H) -> R + Send + 'static,
    ) -> Request<'_, H, R> {
        self.create_read_request(self.shared.find_shard(&event), Some(event), read)
    }

    /// Answers with what `read` sees after the events sent so far. It does not wait for services.
    pub fn query<R: Send + 'static>(
        &self,
        read: impl FnOnce(&H) -> R + Send + 'static,
    ) -> Request<'_, H, R> {
        self.create_read_request(self.shard_index, None, read)
    }

    /// Subscribes to each row that the handler's machines take for events sent from now on.
    pub fn subscribe(&self) -> Subscription<()> {
        self.subscribe_with(|_| Some(()))
    }

    /// As [`subscribe`](Self::subscribe), for the events to which `select` gives a label, such as
    /// their key. It runs on the handler's thread, once for every event. If it panics, the
    /// subscription ends and dispatch continues.
    pub fn subscribe_with<Label: Clone + Send + 'static>(
        &self,
        select: impl Fn(&H::Event) -> Option<Label> + Send + Sync + 'static,
    ) -> Subscription<Label> {
        let (publisher, subscription) = create_subscription(select);
        for shard_index in 0..self.shared.shards.len() {
            let request = ClientRequest::Subscribe(Box::new(publisher.clone()));
            // If the dispatcher has ended, the publisher is dropped, which ends the subscription.
            self.shared.write_lossless(shard_index, |buffer| {
                self.push_request(buffer, shard_index, None, request);
            });
        }
        subscription
    }

    /// Only the first shard takes snapshots, so that two cannot lock each other's cores.
    pub(crate) fn request_snapshot(&self) -> Request<'_, H, Result<Snapshot<H>, Incomplete<H>>>
    where
        H: Handler<Event: Clone, Command: Clone> + Clone,
    {
        self.create_request(0, None, |sender| {
            let reply = |result: Result<_, _>| {
                sender.send(result.map(Ok).map_err(AskError::Panicked)).ok();
            };
            let (clone_core, clone_batch) = (Clone::clone as _, Clone::clone as _);
            ClientRequest::Snapshot(SnapshotRequest {
                clone_core,
                clone_batch,
                reply: Box::new(reply),
            })
        })
    }

    fn create_read_request<R: Send + 'static>(
        &self,
        shard_index: usize,
        event: Option<H::Event>,
        read: impl FnOnce(&H) -> R + Send + 'static,
    ) -> Request<'_, H, R> {
        self.create_request(shard_index, event, |sender| {
            ClientRequest::Read(Box::new(|result| {
                let read = |handler| catch_panic(|| read(handler)).map_err(AskError::Panicked);
                match sender.send(result.map_err(AskError::Handler).and_then(read)) {
                    Err(Err(AskError::Handler(error))) => Some(error),
                    _ => None,
                }
            }))
        })
    }

    fn create_request<R>(
        &self,
        shard_index: usize,
        event: Option<H::Event>,
        create: impl FnOnce(oneshot::Sender<Answer<H, R>>) -> ClientRequest<H>,
    ) -> Request<'_, H, R> {
        let (sender, answer) = oneshot::channel();
        let unsent = Some((event, create(sender)));
        Request { client: self, shard_index, unsent, listener: None, answer }
    }
}

impl<H: Handler> Deref for Client<H> {
    type Target = Sender<H::Event>;

    fn deref(&self) -> &Sender<H::Event> {
        &self.sender
    }
}
