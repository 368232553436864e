//! The other ways to send: from a task, and in batches. Every contender is bounded.

use std::thread;

use disruptor::Producer;
use harness::{Harness, timed};
use sprag_dispatcher::{AsyncDispatcher, Sender};

use crate::workload::{Event, FinalStates, Load, Machines};
use crate::{TIMEOUT, build_current_thread_runtime, ring};

const LOAD: Load = Load::new_flat(1, 2_048_000);
const CAPACITY: usize = 8192;
const BATCH_SIZE: u64 = 256;

pub fn run(harness: &Harness) {
    let send_from_task = |sender: Sender<Event>| {
        build_current_thread_runtime().block_on(async {
            for payload in 0..LOAD.root_count {
                sender.send_async(LOAD.create_root(payload)).await.unwrap();
            }
        });
    };
    harness.race(
        "async-send",
        11,
        LOAD.root_count,
        &mut [
            ("sprag", &mut || timed(|| run_sprag(send_from_task))),
            ("tokio", &mut || timed(run_tokio)),
        ],
    );
    let send_batches = |sender: Sender<Event>| {
        generate_batches().for_each(|batch| sender.send_batch(batch).unwrap());
    };
    harness.race(
        "batch-send",
        21,
        LOAD.root_count,
        &mut [
            ("sprag", &mut || timed(|| run_sprag(send_batches))),
            ("crossbeam", &mut || timed(run_crossbeam)),
            ("disruptor-single", &mut || timed(run_disruptor_single)),
        ],
    );
}

fn generate_batches() -> impl Iterator<Item = Vec<Event>> {
    let create_batch =
        |first| (first..first + BATCH_SIZE).map(|payload| LOAD.create_root(payload)).collect();
    (0..LOAD.root_count).step_by(BATCH_SIZE as usize).map(create_batch)
}

fn run_sprag(produce: impl Fn(Sender<Event>)) -> FinalStates {
    let dispatcher = AsyncDispatcher::spawn(Machines::new()).unwrap();
    produce(dispatcher.sender());
    dispatcher.drain(TIMEOUT).unwrap().handler.take_states()
}

fn run_tokio() -> FinalStates {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(CAPACITY);
    let consumer = thread::spawn(move || {
        let (mut machines, mut batch) = (Machines::new(), Vec::new());
        while receiver.blocking_recv_many(&mut batch, CAPACITY) > 0 {
            batch.drain(..).for_each(|event| machines.step(event, drop));
        }
        machines.take_states()
    });
    build_current_thread_runtime().block_on(async move {
        for payload in 0..LOAD.root_count {
            sender.send(LOAD.create_root(payload)).await.unwrap();
        }
    });
    consumer.join().unwrap()
}

fn run_crossbeam() -> FinalStates {
    let (sender, receiver) =
        crossbeam_channel::bounded::<Vec<Event>>(CAPACITY / BATCH_SIZE as usize);
    let consumer = thread::spawn(move || {
        let mut machines = Machines::new();
        receiver.into_iter().flatten().for_each(|event| machines.step(event, drop));
        machines.take_states()
    });
    generate_batches().for_each(|batch| sender.send(batch).unwrap());
    drop(sender);
    consumer.join().unwrap()
}

/// Writes each batch directly into the ring's slots, with no `Vec`.
fn run_disruptor_single() -> FinalStates {
    let (mut producer, poller) = ring::create_disruptor(LOAD.root_count);
    let consumer = thread::spawn(move || {
        let mut machines = Machines::new();
        ring::consume_all(poller, |&event| machines.step(event, drop));
        machines.take_states()
    });
    for first in (0..LOAD.root_count).step_by(BATCH_SIZE as usize) {
        producer.batch_publish(BATCH_SIZE as usize, |slots| {
            slots.zip(first..).for_each(|(slot, payload)| *slot = LOAD.create_root(payload));
        });
    }
    drop(producer);
    consumer.join().unwrap()
}
