//! Export through the `metrics` facade.

use std::sync::Arc;
use std::time::Duration;

use metrics::{
    Counter, Gauge, Histogram, Unit, counter, describe_counter, describe_gauge, describe_histogram,
    gauge, histogram,
};

use parking_lot::Mutex;

use crate::Stats;
use crate::channel::shared::Shared;
use crate::channel::sync::{block_until, compute_deadline};

const SAMPLE_PERIOD: Duration = Duration::from_millis(50);

const QUEUED: &str = "sprag_events_queued";
const DELIVERED: &str = "sprag_events_delivered_total";
const HANDLING: &str = "sprag_handling_seconds";
const BACKLOG: &str = "sprag_backlog";
const DROPPED: &str = "sprag_responses_dropped_total";

struct KindMetrics {
    queued: Gauge,
    delivered: Counter,
    handling: Histogram,
}

pub(crate) struct Metrics<E> {
    shared: Arc<Shared<E>>,
    kinds: Vec<KindMetrics>,
    backlog: Gauge,
    dropped: Counter,
    /// The last sample of `dropped`. Its lock keeps an older sample from overwriting a newer one.
    dropped_count: Mutex<u64>,
}

impl<E> Metrics<E> {
    pub fn register_metrics(dispatcher_name: &str, shared: &Arc<Shared<E>>) -> Self {
        describe_gauge!(QUEUED, Unit::Count, "Events that were accepted and not yet delivered");
        describe_counter!(DELIVERED, Unit::Count, "Events given to the handler");
        describe_histogram!(HANDLING, Unit::Seconds, "Time in the handler for one event");
        describe_gauge!(BACKLOG, Unit::Count, "Unfinished commands, and events between shards");
        describe_counter!(DROPPED, Unit::Count, "Responses to cancelled or superseded commands");

        let dispatcher_label = [("dispatcher", dispatcher_name.to_owned())];
        let register_kind = |&kind_name: &&str| {
            let labels = [dispatcher_label[0].clone(), ("event", kind_name.to_owned())];
            KindMetrics {
                queued: gauge!(QUEUED, &labels),
                delivered: counter!(DELIVERED, &labels),
                handling: histogram!(HANDLING, &labels),
            }
        };
        Self {
            shared: Arc::clone(shared),
            kinds: shared.kind_names.iter().map(register_kind).collect(),
            backlog: gauge!(BACKLOG, &dispatcher_label),
            dropped: counter!(DROPPED, &dispatcher_label),
            dropped_count: Mutex::new(0),
        }
    }

    pub fn record_delivery(&self, kind: usize, elapsed: Duration) {
        self.kinds[kind].delivered.increment(1);
        self.kinds[kind].handling.record(elapsed);
    }

    pub fn sample_stats(&self) {
        let mut dropped_count = self.dropped_count.lock();
        let stats = Stats::collect_from(&self.shared);
        for (name, metrics) in self.shared.kind_names.iter().zip(&self.kinds) {
            metrics.queued.set(stats.kind(name).map_or(0, |kind| kind.queued) as f64);
        }
        self.backlog.set(stats.backlog as f64);
        self.dropped.increment(stats.dropped_responses - *dropped_count);
        *dropped_count = stats.dropped_responses;
    }

    /// Runs on its own thread, so that the gauges stay current while a handler blocks.
    pub fn sample_until_halted(&self) {
        let (shared, mut is_halted) = (&self.shared, false);
        while !is_halted {
            is_halted =
                block_until(compute_deadline(SAMPLE_PERIOD), shared.wait_for_halt()).is_ready();
            self.sample_stats();
        }
    }
}
