//! The unfinished work of all shards, which decides when senders wait.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;

pub(crate) struct ServiceBacklog {
    pub command_count: AtomicUsize,
    /// How many more of the service's commands may wait for its own backlog. The rest must be
    /// free to run, or that backlog would never shrink.
    pub throttle_permits: AtomicUsize,
}

/// Workers publish their counts after each round. They never wait for it to shrink.
pub(crate) struct Backlog {
    total: CachePadded<AtomicUsize>,
    pub services: Box<[ServiceBacklog]>,
    /// The events in transit between shards.
    pub forwarded_count: AtomicUsize,
    /// Set by a service before it reads the counts and waits. The next change notifies it.
    pub has_waiting_service: AtomicBool,
}

impl Backlog {
    /// `concurrency_limits` has the number of commands that each service can run at once.
    pub fn new(concurrency_limits: impl Iterator<Item = usize>, capacity: usize) -> Self {
        let create_service = |limit: usize| ServiceBacklog {
            command_count: 0.into(),
            throttle_permits: (limit - 1).min(capacity / 2).into(),
        };
        Self {
            total: CachePadded::default(),
            services: concurrency_limits.map(create_service).collect(),
            forwarded_count: 0.into(),
            has_waiting_service: false.into(),
        }
    }

    pub fn get_total(&self) -> usize {
        self.total.load(SeqCst)
    }

    /// Adds `change` to `count`, which is one of this backlog's. Returns the previous total.
    pub fn add_to_count(&self, count: &AtomicUsize, change: isize) -> usize {
        count.fetch_add(change.cast_unsigned(), SeqCst);
        self.total.fetch_add(change.cast_unsigned(), SeqCst)
    }

    /// Whether the service at `service_index` must wait for the others. The one with the largest
    /// backlog does not, so services never wait for each other in a cycle.
    pub fn is_blocked_by_others(&self, service_index: usize, capacity: usize) -> bool {
        let own_count = self.services[service_index].command_count.load(SeqCst);
        let counts = self.services.iter().map(|service| &service.command_count);
        self.get_total().saturating_sub(own_count) > capacity
            && counts.chain([&self.forwarded_count]).any(|count| count.load(SeqCst) > own_count)
    }
}
