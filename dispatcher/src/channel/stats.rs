//! Running counts, which any thread can read without traversing the queue.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indexmap::IndexMap;

use super::shared::Shared;
use crate::clock::to_nanos;

/// A counter with a single writer, which therefore needs no atomic addition.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Relaxed);
    }

    #[inline]
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// One shard's counters for one kind of event, on their own cache line.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct KindCounters {
    /// Events that did not pass the ingress queue: follow-ups, timers, raised and restored events.
    pub internal: Counter,
    /// Events that were forwarded to another shard, or dropped as stale responses.
    pub removed: Counter,
    pub delivered: Counter,
    total_nanos: Counter,
    longest_nanos: Counter,
}

impl KindCounters {
    pub fn record_time(&self, elapsed: Duration) {
        let nanos = to_nanos(elapsed);
        self.total_nanos.add(nanos);
        self.longest_nanos.add(nanos.saturating_sub(self.longest_nanos.get()));
    }
}

/// A dispatcher's counts. They are exact when it is idle. Otherwise event counts may lag by the
/// events being handled, and `backlog` by one round.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// One entry for each [name](crate::Handler::kind_name) of a kind of event.
    pub kinds: Vec<KindStats>,
    /// Unfinished commands, and events in transit between shards.
    pub backlog: usize,
    /// Responses that were not delivered, because their command was cancelled, their try was
    /// superseded or their machine was gone.
    pub dropped_responses: u64,
}

/// The counts for one kind of event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KindStats {
    /// The kind's name.
    pub name: &'static str,
    /// Events that are queued.
    pub queued: u64,
    /// Events given to the handler so far.
    pub delivered: u64,
    /// Time in the handler, if [`time_handlers`](crate::Builder::time_handlers) is on.
    pub total_time: Duration,
    /// The longest single delivery, if handlers are timed.
    pub longest_time: Duration,
}

impl Stats {
    pub(crate) fn collect_from<E>(shared: &Shared<E>) -> Self {
        let mut kinds = IndexMap::new();
        for shard in &shared.shards {
            let accepted_counts = shard.ingress.lock_state().buffer.accepted_counts.clone();
            let counts = shard.counters.iter().zip(accepted_counts);
            for (&name, (counters, accepted)) in shared.kind_names.iter().zip(counts) {
                let kind = kinds.entry(name).or_insert(KindStats { name, ..KindStats::default() });
                let delivered = counters.delivered.get();
                let dequeued = delivered + counters.removed.get();
                kind.queued += (accepted + counters.internal.get()).saturating_sub(dequeued);
                kind.delivered += delivered;
                kind.total_time += Duration::from_nanos(counters.total_nanos.get());
                let longest_time = Duration::from_nanos(counters.longest_nanos.get());
                kind.longest_time = kind.longest_time.max(longest_time);
            }
        }
        Self {
            kinds: kinds.into_values().collect(),
            backlog: shared.backlog.get_total(),
            dropped_responses: shared.dropped_response_count.load(Relaxed),
        }
    }

    /// The depth of the queue.
    pub fn queued(&self) -> u64 {
        self.kinds.iter().map(|kind| kind.queued).sum()
    }

    /// Events given to the handler so far.
    pub fn delivered(&self) -> u64 {
        self.kinds.iter().map(|kind| kind.delivered).sum()
    }

    /// The counts for the kind called `name`.
    pub fn kind(&self, name: &str) -> Option<&KindStats> {
        self.kinds.iter().find(|kind| kind.name == name)
    }
}
