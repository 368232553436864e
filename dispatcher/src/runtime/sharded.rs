//! The owner's handle on a dispatcher whose handler is divided among several threads.

use std::time::Duration;

use derive_where::derive_where;

use super::partition::Partition;
use super::threads::ThreadSet;
use crate::{
    Builder, Client, Failed, Handler, Incomplete, Request, SendHandler, Sender, Shardable,
    Snapshot, SpawnError,
};

impl<H: SendHandler + Shardable> Builder<H> {
    /// Starts `shards` workers (at least one), each with its part of the keys and a queue of the
    /// full [`capacity`](Self::capacity). They share the services.
    pub fn spawn_sharded(self, shards: usize) -> Result<ShardedDispatcher<H>, SpawnError> {
        let partition = Partition { shard_count: shards.max(1) };
        let (threads, clients) =
            self.settings.start_threads(self.snapshot, |whole| partition.create_plan(whole))?;
        Ok(ShardedDispatcher { threads, clients, partition })
    }
}

/// An [`AsyncDispatcher`](crate::AsyncDispatcher) on several threads. Made by
/// [`Builder::spawn_sharded`].
///
/// Events from one sender, or one machine, to one key keep their order. A shard never waits for
/// another, so they cannot deadlock; external senders wait instead. The shards stop together, and
/// return one snapshot, which can be restored on any number of threads.
#[derive_where(Debug)]
pub struct ShardedDispatcher<H: Handler> {
    #[derive_where(skip)]
    threads: ThreadSet<H>,
    clients: Vec<Client<H>>,
    partition: Partition,
}

impl<H: SendHandler + Shardable> ShardedDispatcher<H> {
    /// A handle for sending events, each to the shard of its key.
    pub fn sender(&self) -> Sender<H::Event> {
        Sender::clone(&self.clients[0])
    }

    /// A client whose [queries](Client::query) read the shard that holds `key`. All else that it
    /// does reaches every shard.
    pub fn client(&self, key: &H::Key) -> &Client<H> {
        &self.clients[self.partition.find_shard(key)]
    }

    /// One client for each shard, for queries about all keys.
    pub fn clients(&self) -> &[Client<H>] {
        &self.clients
    }

    /// As [`AsyncDispatcher::snapshot`](crate::AsyncDispatcher::snapshot). All shards pause at
    /// once, so the copy is of one moment.
    pub fn snapshot(&self) -> Request<'_, H, Result<Snapshot<H>, Incomplete<H>>>
    where
        H: Handler<Event: Clone, Command: Clone> + Clone,
    {
        self.clients[0].request_snapshot()
    }

    /// As [`AsyncDispatcher::drain`](crate::AsyncDispatcher::drain).
    pub fn drain(mut self, timeout: Duration) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.drain(timeout)
    }

    /// As [`AsyncDispatcher::stop`](crate::AsyncDispatcher::stop).
    pub fn stop(mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.stop()
    }

    /// As [`AsyncDispatcher::join`](crate::AsyncDispatcher::join).
    pub fn join(mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.threads.join()
    }
}
