//! A request on its way to the handler, and the answer on its way back.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_channel::oneshot;

use super::buffer::{ControlMessage, IngressBatch, IngressBuffer};
use super::ingress::{Bound, SendPolicy};
use super::shared::Role;
use super::subscription::Subscriber;
use super::sync::{EventListener, block_until, compute_deadline};
use crate::{AskError, Client, Core, Handler, Message, SendError, Sender, Snapshot};

pub(super) type Answer<H, R> = Result<R, AskError<<H as Handler>::Event, <H as Handler>::Error>>;

pub(crate) type ShardCore<H> = Core<H, ControlMessage<<H as Handler>::Event>>;

/// Receives the handler, or its error. Returns the error if the caller is no longer waiting.
pub(crate) type ReadHandler<H> =
    Box<dyn FnOnce(Result<&H, <H as Handler>::Error>) -> Option<<H as Handler>::Error> + Send>;

/// The part of a request that depends on the handler's type.
pub(crate) enum ClientRequest<H: Handler> {
    Read(ReadHandler<H>),
    Subscribe(Box<dyn Subscriber<H::Event>>),
    Snapshot(SnapshotRequest<H>),
}

/// It carries the `clone` functions, so that only a caller of `snapshot` needs `H: Clone`.
pub(crate) struct SnapshotRequest<H: Handler> {
    pub clone_core: fn(&ShardCore<H>) -> ShardCore<H>,
    pub clone_batch: fn(&IngressBatch<H::Event>) -> IngressBatch<H::Event>,
    /// Receives the snapshot, or the message of a panic in `clone`.
    pub reply: Box<dyn FnOnce(Result<Snapshot<H>, String>) + Send>,
}

/// A request for the handler. Nothing is sent until it is awaited or [waited](Self::wait) for.
///
/// If it is dropped before it was accepted, it has no effect. After that its event is still
/// delivered, and an error goes to [`on_error`](crate::Builder::on_error) or is logged.
#[must_use = "nothing is sent until it is awaited or waited for"]
pub struct Request<'a, H: Handler, R> {
    pub(super) client: &'a Client<H>,
    pub(super) shard_index: usize,
    pub(super) unsent: Option<(Option<H::Event>, ClientRequest<H>)>,
    pub(super) listener: Option<EventListener>,
    pub(super) answer: oneshot::Receiver<Answer<H, R>>,
}

impl<H: Handler, R> Request<'_, H, R> {
    /// Sends the request and blocks until it is answered.
    ///
    /// # Panics
    /// On a handler's own thread, where it would deadlock.
    pub fn wait(self) -> Answer<H, R> {
        self.wait_timeout(Duration::MAX)
    }

    /// As [`wait`](Self::wait), for at most `timeout`.
    pub fn wait_timeout(mut self, timeout: Duration) -> Answer<H, R> {
        assert!(
            self.client.shared.get_current_role() != Some(Role::Worker),
            "a handler cannot wait for its own dispatcher: send an event instead"
        );
        match block_until(compute_deadline(timeout), &mut self) {
            Poll::Ready(answer) => answer,
            Poll::Pending if self.unsent.is_some() => {
                Err(AskError::Refused(SendError::Full(self.take_event())))
            }
            Poll::Pending => {
                // After this the worker reports an error itself, so none is lost in between.
                self.answer.close();
                self.answer.try_recv().ok().flatten().unwrap_or(Err(AskError::TimedOut))
            }
        }
    }

    fn take_event(&mut self) -> Option<H::Event> {
        self.unsent.take()?.0
    }

    fn poll_accepted(&mut self, cx: &mut Context<'_>) -> Poll<Answer<H, ()>> {
        let Self { client, shard_index, unsent, listener, .. } = self;
        let get_policy = match unsent {
            None => return Poll::Ready(Ok(())),
            Some((Some(_), _)) => Sender::get_policy,
            // A query adds no work, so it does not wait for the backlog.
            Some((None, _)) => {
                |sender: &Sender<_>| SendPolicy { bound: Bound::Buffer, ..sender.get_policy() }
            }
        };
        let write = |buffer: &mut IngressBuffer<_>, free_count| {
            let Some((event, request)) = unsent.take_if(|_| free_count > 0) else { return false };
            client.push_request(buffer, *shard_index, event, request);
            true
        };
        let poll = client.poll_write(*shard_index, get_policy, listener, cx, write);
        poll.map_err(|_| AskError::Refused(SendError::Stopped(self.take_event())))
    }
}

impl<H: Handler> Client<H> {
    /// `buffer` is locked, so both halves of concurrent requests are queued in the same order.
    pub(super) fn push_request(
        &self,
        buffer: &mut IngressBuffer<H::Event>,
        shard_index: usize,
        event: Option<H::Event>,
        request: ClientRequest<H>,
    ) {
        // If the worker has exited, the request is dropped, which abandons it.
        self.request_senders[shard_index].send(request).ok();
        buffer.push_message(Message::Driver(
            event.map_or(ControlMessage::Request, ControlMessage::Ask),
        ));
    }
}

/// The event is only moved, never pinned.
impl<H: Handler, R> Unpin for Request<'_, H, R> {}

impl<H: Handler, R> Future for Request<'_, H, R> {
    type Output = Answer<H, R>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.poll_accepted(cx))?;
        Pin::new(&mut self.answer).poll(cx).map(|answer| answer.unwrap_or(Err(AskError::Abandoned)))
    }
}
