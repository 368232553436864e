//! The ring buffers that several cases use as peers.

use std::{hint, thread};

use crossbeam_channel::{Receiver, Sender};
use disruptor::{
    BusySpin, EventPoller, Polling, Producer, SingleConsumerBarrier, SingleProducer,
    SingleProducerBarrier,
};

const CROSSBEAM_CAPACITY: u64 = 1 << 18;
const DISRUPTOR_CAPACITY: u64 = 1 << 16;
const BACKOFF_SPIN_COUNT: u32 = 64;

pub type RingProducer<E> = SingleProducer<E, SingleConsumerBarrier>;
pub type RingPoller<E> = EventPoller<E, SingleProducerBarrier>;

/// Creates a bounded channel so large that its two ends seldom share a cache line, which is
/// crossbeam's fastest form.
pub fn create_crossbeam_ring<E>(event_count: u64) -> (Sender<E>, Receiver<E>) {
    crossbeam_channel::bounded(event_count.min(CROSSBEAM_CAPACITY) as usize)
}

/// Creates a single-producer disruptor for `event_count` events, up to `DISRUPTOR_CAPACITY`.
pub fn create_disruptor<E: Default + Send + Sync + 'static>(
    event_count: u64,
) -> (RingProducer<E>, RingPoller<E>) {
    let capacity = event_count.next_power_of_two().min(DISRUPTOR_CAPACITY) as usize;
    // The wait strategy is unused: it applies only to threads that the disruptor manages.
    let builder = disruptor::build_single_producer(capacity, E::default, BusySpin);
    let (poller, builder) = builder.new_event_poller();
    (builder.build(), poller)
}

/// Waits on an empty or full ring. Spinning lets a batch build up without contention for the
/// cursor's cache line, and yielding lets another thread on this core run.
pub fn back_off() {
    (0..BACKOFF_SPIN_COUNT).for_each(|_| hint::spin_loop());
    thread::yield_now();
}

/// Calls `handle` on each event until the producer is dropped.
pub fn consume_all<E>(mut poller: RingPoller<E>, mut handle: impl FnMut(&E)) {
    loop {
        match poller.poll() {
            Ok(mut batch) => (&mut batch).for_each(&mut handle),
            Err(Polling::NoEvents) => back_off(),
            Err(Polling::Shutdown) => return,
        }
    }
}

/// Backs off while the ring is full. `Producer::publish` spins instead, which wastes a time slice
/// whenever the consumer shares the producer's core.
#[inline]
pub fn publish_event<E: Copy>(producer: &mut RingProducer<E>, event: E) {
    while producer.try_publish(|slot| *slot = event).is_err() {
        back_off();
    }
}
