//! The workload through disruptor, in its multi-producer and single-producer forms.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use disruptor::{BusySpin, Polling, Producer};

use super::peers::run_threads;
use crate::ring;
use crate::workload::{Event, FinalStates, Load, Machines};

/// How many external events the single-producer handler takes before it runs their follow-ups.
const ROOT_BATCH_SIZE: u64 = 256;

/// A thread calls `wait` when the ring is empty or full. `publish` is avoided in the producers
/// because it always spins, whatever the wait strategy.
pub fn run_multi_producer(
    load: Load,
    max_capacity: u64,
    wait: impl Fn() + Copy + Send,
) -> FinalStates {
    let capacity = load.count_events().next_power_of_two().min(max_capacity);
    let builder = disruptor::build_multi_producer(capacity as usize, Event::default, BusySpin);
    let (mut poller, builder) = builder.new_event_poller();
    let producer = builder.build();
    let mut follow_up_producer = producer.clone();

    // A handler that publishes to a full ring deadlocks, so a producer of trees reserves slots
    // for their follow-ups.
    let handled_count = &AtomicU64::new(0);
    let slots_per_root = if load.fan_out > 1 { load.count_events_per_root() } else { 0 };
    let create_sender = || {
        let (mut producer, mut reserved_count, mut limit) = (producer.clone(), 0, capacity);
        move |event| {
            reserved_count += slots_per_root;
            while reserved_count > limit {
                wait();
                limit = handled_count.load(Relaxed) + capacity;
            }
            while producer.try_publish(|slot| *slot = event).is_err() {
                wait();
            }
        }
    };
    run_threads(load, create_sender, move |machines, event_count| {
        while machines.handled_count < event_count {
            let Ok(mut batch) = poller.poll() else {
                wait();
                continue;
            };
            for &event in &mut batch {
                machines
                    .step(event, |follow_up| follow_up_producer.publish(|slot| *slot = follow_up));
            }
            drop(batch);
            handled_count.store(machines.handled_count, Relaxed);
        }
    })
}

/// The handler cannot publish to the producer's ring, so follow-ups use a second ring, of which
/// the handler is the single producer.
pub fn run_single_producer(load: Load) -> FinalStates {
    let (mut producer, poller) = ring::create_disruptor(load.root_count);
    let consumer = thread::spawn(move || {
        let mut machines = Machines::new();
        if load.generations == 0 {
            ring::consume_all(poller, |&event| machines.step(event, drop));
        } else {
            consume_with_follow_ups(load, poller, &mut machines);
        }
        machines.take_states()
    });
    for payload in 0..load.root_count {
        ring::publish_event(&mut producer, load.create_root(payload));
    }
    drop(producer);
    consumer.join().unwrap()
}

fn consume_with_follow_ups(
    load: Load,
    mut root_poller: ring::RingPoller<Event>,
    machines: &mut Machines,
) {
    // The ring holds two generations at once: the batch being read, and its follow-ups.
    let max_generation_size =
        ROOT_BATCH_SIZE * u64::from(load.fan_out).pow(load.generations.into());
    let (mut producer, mut follow_up_poller) = ring::create_disruptor(2 * max_generation_size);
    let mut handle_event = |&event: &Event| {
        machines.step(event, |follow_up| {
            producer.try_publish(|slot| *slot = follow_up).expect("the follow-up ring is full");
        });
    };
    loop {
        match root_poller.take(ROOT_BATCH_SIZE) {
            Ok(mut batch) => (&mut batch).for_each(&mut handle_event),
            Err(Polling::NoEvents) => ring::back_off(),
            Err(Polling::Shutdown) => return,
        }
        while let Ok(mut batch) = follow_up_poller.poll() {
            (&mut batch).for_each(&mut handle_event);
        }
    }
}
