//! The round trip of a request and its reply. Each peer reuses one reply channel.

use std::thread;

use harness::{Harness, timed};
use sprag_dispatcher::AsyncDispatcher;
use tokio::sync::mpsc;

use crate::build_current_thread_runtime;
use crate::workload::{Event, Load, Machines};

const LOAD: Load = Load::new_flat(1, 10_000);

pub fn run(harness: &Harness) {
    harness.race(
        "ask",
        7,
        LOAD.root_count,
        &mut [
            ("sprag", &mut || timed(run_sprag)),
            ("crossbeam", &mut || timed(run_crossbeam)),
            ("tokio", &mut || timed(run_tokio)),
        ],
    );
    harness.race(
        "ask-async",
        7,
        LOAD.root_count,
        &mut [("sprag", &mut || timed(run_sprag_async)), ("tokio", &mut || timed(run_tokio))],
    );
}

fn generate_requests() -> impl Iterator<Item = Event> {
    (0..LOAD.root_count).map(|payload| LOAD.create_root(payload))
}

fn run_sprag() -> u64 {
    let dispatcher = AsyncDispatcher::spawn(Machines::new()).unwrap();
    let client = dispatcher.client();
    let ask = |event| client.ask(event, |machines| machines.handled_count).wait().unwrap();
    generate_requests().map(ask).sum()
}

fn run_sprag_async() -> u64 {
    let dispatcher = AsyncDispatcher::spawn(Machines::new()).unwrap();
    let client = dispatcher.client();
    build_current_thread_runtime().block_on(async {
        let mut sum = 0;
        for event in generate_requests() {
            sum += client.ask(event, |machines| machines.handled_count).await.unwrap();
        }
        sum
    })
}

fn run_crossbeam() -> u64 {
    let (request_sender, request_receiver) = crossbeam_channel::bounded(1);
    let (reply_sender, reply_receiver) = crossbeam_channel::bounded(1);
    thread::spawn(move || {
        let mut machines = Machines::new();
        for event in request_receiver {
            machines.step(event, drop);
            reply_sender.send(machines.handled_count).unwrap();
        }
    });
    let ask = |event| {
        request_sender.send(event).unwrap();
        reply_receiver.recv().unwrap()
    };
    generate_requests().map(ask).sum()
}

fn run_tokio() -> u64 {
    let (request_sender, mut request_receiver) = mpsc::unbounded_channel();
    let (reply_sender, mut reply_receiver) = mpsc::unbounded_channel();
    thread::spawn(move || {
        let mut machines = Machines::new();
        while let Some(event) = request_receiver.blocking_recv() {
            machines.step(event, drop);
            reply_sender.send(machines.handled_count).unwrap();
        }
    });
    build_current_thread_runtime().block_on(async {
        let mut sum = 0;
        for event in generate_requests() {
            request_sender.send(event).unwrap();
            sum += reply_receiver.recv().await.unwrap();
        }
        sum
    })
}
