//! Dividing a snapshot among shards by key, and merging it again.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use crate::channel::shared::ShardRouter;
use crate::{Handler, Shardable, Snapshot};

pub(crate) type MergeSnapshots<H> = Box<dyn Fn(Vec<Snapshot<H>>) -> Snapshot<H> + Send + Sync>;

/// The initial state of each shard, and how to route between them and merge them.
pub(crate) struct ShardPlan<H: Handler> {
    pub snapshots: Vec<Snapshot<H>>,
    pub router: Option<ShardRouter<H::Event>>,
    pub merge_snapshots: MergeSnapshots<H>,
}

impl<H: Handler> ShardPlan<H> {
    pub fn new_unsharded(snapshot: Snapshot<H>) -> Self {
        let merge_snapshots = Box::new(|mut snapshots: Vec<_>| snapshots.remove(0));
        Self { snapshots: vec![snapshot], router: None, merge_snapshots }
    }
}

/// A key's shard is the same in every run, so that a run can be repeated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Partition {
    pub shard_count: usize,
}

impl Partition {
    #[inline]
    pub fn find_shard(self, key: &impl Hash) -> usize {
        // Scaling the hash is cheaper than a remainder.
        let hash = u128::from(FixedState::default().hash_one(key));
        ((hash * self.shard_count as u128) >> u64::BITS) as usize
    }

    pub fn create_plan<H: Shardable>(self, snapshot: Snapshot<H>) -> ShardPlan<H> {
        ShardPlan {
            snapshots: self.split_snapshot(snapshot),
            router: Some(Box::new(move |event| self.find_shard(H::key(event)))),
            merge_snapshots: Box::new(move |parts| self.merge_snapshots(parts)),
        }
    }

    fn split_snapshot<H: Shardable>(self, mut whole: Snapshot<H>) -> Vec<Snapshot<H>> {
        let mut queues = Vec::from_iter((0..self.shard_count).map(|_| Vec::new()));
        for entry in whole.drain_queue() {
            queues[self.find_shard(H::key(&entry.0))].push(entry);
        }
        let handlers = whole.handler.split(self.shard_count, &|key| self.find_shard(key));
        let mut parts = Vec::from_iter(handlers.into_iter().map(Snapshot::new));
        parts.iter_mut().zip(queues).for_each(|(part, queue)| part.set_queue(queue));
        for timer in whole.timers {
            parts[self.find_shard(H::key(&timer.event))].timers.push(timer);
        }
        let find_issuer =
            |command: &_| H::get_command_key(command).map_or(0, |it| self.find_shard(it));
        for command in whole.commands {
            parts[find_issuer(&command)].commands.push(command);
        }
        for unfinished in whole.inboxes.into_commands() {
            parts[find_issuer(&unfinished.command)].inboxes.push(unfinished);
        }
        parts
    }

    fn merge_snapshots<H: Shardable>(self, mut parts: Vec<Snapshot<H>>) -> Snapshot<H> {
        // Events that have not left their sender's shard were sent after those that have arrived.
        let (mut arrived, mut outgoing) = (Vec::new(), Vec::new());
        for (shard_index, part) in parts.iter_mut().enumerate() {
            for entry in part.drain_queue() {
                let has_arrived = self.find_shard(H::key(&entry.0)) == shard_index;
                if has_arrived { arrived.push(entry) } else { outgoing.push(entry) }
            }
        }
        arrived.append(&mut outgoing);
        let whole = parts.into_iter().reduce(|mut whole, part| {
            whole.handler.merge(part.handler);
            whole.timers.extend(part.timers);
            whole.commands.extend(part.commands);
            whole.inboxes.get_commands_mut().extend(part.inboxes.into_commands());
            whole.now = whole.now.max(part.now);
            whole
        });
        let mut whole = whole.expect("there is at least one shard");
        whole.set_queue(arrived);
        whole.timers.sort_by_key(|timer| timer.due);
        whole.inboxes.get_commands_mut().sort_by_key(|unfinished| unfinished.sequence);
        whole
    }
}
