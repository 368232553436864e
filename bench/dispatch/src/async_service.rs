//! A request event, the command that it causes, the task that performs the command, and the
//! response event. A round excludes building the Tokio runtime.

use std::convert::Infallible;

use harness::{Harness, timed};
use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};
use tokio::runtime::{self, Runtime};
use tokio::sync::{Semaphore, mpsc};

use crate::build_current_thread_runtime;
use crate::workload::{Event, FinalStates, Load, Machines};

const LOAD: Load = Load::new_flat(1, 200_000);
const CONCURRENCY_LIMIT: usize = 256;
/// The capacity of the peer's request channel, which is sprag's default.
const CAPACITY: usize = 8192;

pub fn run(harness: &Harness) {
    let cases: [(_, fn() -> Runtime); _] = [
        ("async-service", || runtime::Builder::new_multi_thread().build().unwrap()),
        ("async-service-local", build_current_thread_runtime),
    ];
    for (case, build_runtime) in cases.into_iter().filter(|(case, _)| harness.wants(case)) {
        let runtime = build_runtime();
        harness.race(
            case,
            11,
            LOAD.root_count,
            &mut [
                ("sprag", &mut || timed(|| run_sprag(&runtime))),
                ("tokio", &mut || timed(|| run_tokio(&runtime))),
            ],
        );
    }
}

/// The async function of every contender. It suspends once.
async fn perform_command(command: u64) -> Event {
    tokio::task::yield_now().await;
    LOAD.create_root(command + LOAD.root_count)
}

enum Input {
    Request(Event),
    Response(Event),
}

/// Steps a machine for each request and for each response.
struct RequestHandler(Machines);

impl Handler for RequestHandler {
    type Event = Input;
    type Command = u64;
    type Timer = ();
    type Error = Infallible;

    #[inline]
    fn handle(&mut self, input: Input, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        match input {
            Input::Request(event) => {
                self.0.step(event, drop);
                out.command(event.payload);
            }
            Input::Response(event) => self.0.step(event, drop),
        }
        Ok(())
    }
}

fn run_sprag(runtime: &Runtime) -> FinalStates {
    let _context = runtime.enter();
    let dispatcher = AsyncDispatcher::builder(RequestHandler(Machines::new()))
        .async_service(
            "async",
            |_| true,
            CONCURRENCY_LIMIT,
            |command, _| async move { Ok(Some(Input::Response(perform_command(command).await))) },
        )
        .spawn()
        .unwrap();
    let sender = dispatcher.sender();
    let producer = runtime.spawn(async move {
        for payload in 0..LOAD.root_count {
            sender.send_async(Input::Request(LOAD.create_root(payload))).await.unwrap();
        }
        sender.close();
        sender.stopped().await;
    });
    runtime.block_on(producer).unwrap();
    dispatcher.join().unwrap().handler.0.take_states()
}

fn run_tokio(runtime: &Runtime) -> FinalStates {
    let (sender, receiver) = mpsc::channel(CAPACITY);
    // A producer task is faster than a producer thread.
    runtime.spawn(async move {
        for payload in 0..LOAD.root_count {
            sender.send(LOAD.create_root(payload)).await.unwrap();
        }
    });
    // The handler is a task too, so that its `spawn` pushes to a worker's local run queue.
    runtime.block_on(runtime.spawn(handle_requests(receiver))).unwrap()
}

/// Takes permits in batches, and returns each when its response is received. The response channel
/// therefore never fills, and this task never waits for a permit, so it cannot deadlock.
async fn handle_requests(mut request_receiver: mpsc::Receiver<Event>) -> FinalStates {
    let semaphore = Semaphore::new(CONCURRENCY_LIMIT);
    let (response_sender, mut response_receiver) = mpsc::channel(CONCURRENCY_LIMIT);
    // Leaked once per round, so that a task updates no reference count.
    let response_sender = &*Box::leak(Box::new(response_sender));
    let (mut machines, mut requests, mut responses) = (Machines::new(), Vec::new(), Vec::new());
    let mut remaining_requests = LOAD.root_count as usize;
    while machines.handled_count < 2 * LOAD.root_count {
        let limit = semaphore.available_permits().min(remaining_requests);
        tokio::select! {
            biased;
            count = response_receiver.recv_many(&mut responses, CONCURRENCY_LIMIT) => {
                semaphore.add_permits(count);
                responses.drain(..).for_each(|event| machines.step(event, drop));
            }
            count = request_receiver.recv_many(&mut requests, limit), if limit > 0 => {
                semaphore.forget_permits(count);
                remaining_requests -= count;
                for event in requests.drain(..) {
                    machines.step(event, drop);
                    tokio::spawn(async move {
                        response_sender.try_send(perform_command(event.payload).await).unwrap();
                    });
                }
            }
        }
    }
    machines.take_states()
}
