//! The optional observers of a worker's deliveries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use derive_where::derive_where;

use crate::channel::stats::KindCounters;
use crate::channel::subscription::Subscriber;
use crate::{Handler, OutboxOf, Source};

type RecordStep<E, T> = Arc<dyn Fn(Duration, Source<T>, &E) + Send + Sync>;

/// The observers that all shards share.
#[derive_where(Clone, Default)]
pub(crate) struct ObserverConfig<H: Handler> {
    pub times_handlers: bool,
    pub record_step: Option<RecordStep<H::Event, H::Timer>>,
    #[cfg(feature = "metrics")]
    pub metrics: Option<Arc<super::metrics::Metrics<H::Event>>>,
}

pub(crate) struct Observers<H: Handler> {
    config: ObserverConfig<H>,
    subscribers: Vec<Box<dyn Subscriber<H::Event>>>,
    /// Whether there is any observer. It is read for every event.
    pub is_active: bool,
}

impl<H: Handler> Observers<H> {
    pub fn new(config: ObserverConfig<H>) -> Self {
        let mut observers = Self { config, subscribers: Vec::new(), is_active: false };
        observers.remove_closed_subscribers();
        observers
    }

    pub fn add_subscriber(&mut self, subscriber: Box<dyn Subscriber<H::Event>>) {
        // Only before the list grows, so that the cost is amortised.
        if self.subscribers.len() == self.subscribers.capacity() {
            self.remove_closed_subscribers();
            self.subscribers.reserve(self.subscribers.len());
        }
        self.subscribers.push(subscriber);
        self.is_active = true;
    }

    /// Makes the exported gauges exact before the worker parks.
    pub fn sample_metrics(&self) {
        #[cfg(feature = "metrics")]
        if let Some(metrics) = &self.config.metrics {
            metrics.sample_stats();
        }
    }

    fn remove_closed_subscribers(&mut self) {
        self.subscribers.retain(|subscriber| !subscriber.is_closed());
        let ObserverConfig { times_handlers, record_step, .. } = &self.config;
        self.is_active = *times_handlers || record_step.is_some() || !self.subscribers.is_empty();
    }

    #[inline(never)]
    pub fn observe_delivery(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        out: &mut OutboxOf<H>,
        counters: &[KindCounters],
        handle: impl FnOnce(H::Event, &mut OutboxOf<H>),
    ) {
        if let Some(record_step) = &self.config.record_step {
            record_step(out.clock.now(), source.clone(), &event);
        }
        self.remove_closed_subscribers();
        self.subscribers.iter_mut().for_each(|subscriber| subscriber.select_event(&event));
        out.observations = (!self.subscribers.is_empty()).then(Vec::new);
        let kind = H::kind_of(&event);

        let start_time = self.config.times_handlers.then(Instant::now);
        handle(event, out);
        if let Some(elapsed) = start_time.map(|start_time| start_time.elapsed()) {
            counters[kind].record_time(elapsed);
            #[cfg(feature = "metrics")]
            if let Some(metrics) = &self.config.metrics {
                metrics.record_delivery(kind, elapsed);
            }
        }
        if let Some(steps) = out.observations.take() {
            self.subscribers.iter_mut().for_each(|subscriber| subscriber.publish_steps(&steps));
        }
    }
}
