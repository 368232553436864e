//! The workload through crossbeam, tokio and actix. A channel is unbounded unless stated otherwise,
//! because a handler that sends to its own full channel deadlocks.

use std::collections::VecDeque;
use std::thread;

use actix::{Actor, AsyncContext};
use crossbeam_channel::{Receiver, Sender};

use crate::ring::create_crossbeam_ring;
use crate::workload::{Event, FinalStates, Load, Machines};

/// Runs `consume(machines, event_count)` on a thread while the producers send.
pub fn run_threads<S: FnMut(Event) + Send>(
    load: Load,
    create_sender: impl Fn() -> S,
    consume: impl FnOnce(&mut Machines, u64) + Send,
) -> FinalStates {
    thread::scope(|scope| {
        let consumer = scope.spawn(|| {
            let mut machines = Machines::new();
            consume(&mut machines, load.count_events());
            machines.take_states()
        });
        load.run_producers(create_sender);
        consumer.join().unwrap()
    })
}

pub fn run_crossbeam(load: Load) -> FinalStates {
    run_crossbeam_channel(load, crossbeam_channel::unbounded())
}

/// Bounded, so it can deadlock if `load.fan_out` is greater than 1.
pub fn run_crossbeam_ring(load: Load) -> FinalStates {
    run_crossbeam_channel(load, create_crossbeam_ring(load.count_events()))
}

fn run_crossbeam_channel(
    load: Load,
    (sender, receiver): (Sender<Event>, Receiver<Event>),
) -> FinalStates {
    let send = |event| sender.send(event).unwrap();
    run_threads(
        load,
        || send,
        |machines, event_count| {
            while machines.handled_count < event_count {
                machines.step(receiver.recv().unwrap(), send);
            }
        },
    )
}

/// A loop written by hand, which keeps follow-up events out of the channel as sprag does.
pub fn run_crossbeam_with_deque(load: Load) -> FinalStates {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let send = |event| sender.send(event).unwrap();
    run_threads(
        load,
        || send,
        |machines, event_count| {
            let mut queue = VecDeque::new();
            while machines.handled_count < event_count {
                queue.push_back(receiver.recv().unwrap());
                queue.extend(receiver.try_iter().take(1024));
                while let Some(event) = queue.pop_front() {
                    machines.step(event, |follow_up| queue.push_back(follow_up));
                }
            }
        },
    )
}

pub fn run_tokio(load: Load) -> FinalStates {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let send = |event| sender.send(event).unwrap();
    run_threads(
        load,
        || send,
        |machines, event_count| {
            crate::build_current_thread_runtime().block_on(async {
                let mut batch = Vec::new();
                while machines.handled_count < event_count {
                    receiver.recv_many(&mut batch, 1024).await;
                    batch.drain(..).for_each(|event| machines.step(event, send));
                }
            });
        },
    )
}

struct MachinesActor {
    machines: Machines,
    event_count: u64,
    address: Option<actix::Addr<Self>>,
    states_sender: Sender<FinalStates>,
}

impl Actor for MachinesActor {
    type Context = actix::Context<Self>;

    fn started(&mut self, context: &mut Self::Context) {
        context.set_mailbox_capacity(0); // No limit.
        self.address = Some(context.address());
    }
}

impl actix::Message for Event {
    type Result = ();
}

impl actix::Handler<Event> for MachinesActor {
    type Result = ();

    fn handle(&mut self, event: Event, _: &mut Self::Context) {
        let address = self.address.as_ref().unwrap();
        self.machines.step(event, |follow_up| address.do_send(follow_up));
        if self.machines.handled_count == self.event_count {
            self.states_sender.send(self.machines.take_states()).unwrap();
            actix::System::current().stop();
        }
    }
}

pub fn run_actix(load: Load) -> FinalStates {
    let (states_sender, states_receiver) = crossbeam_channel::bounded(1);
    let (address_sender, address_receiver) = crossbeam_channel::bounded(1);
    let system = thread::spawn(move || {
        let system = actix::System::new();
        let (machines, event_count) = (Machines::new(), load.count_events());
        let actor = MachinesActor { machines, event_count, address: None, states_sender };
        address_sender.send(system.block_on(async { actor.start() })).unwrap();
        system.run().unwrap();
    });
    let address = &address_receiver.recv().unwrap();
    load.run_producers(|| |event| address.do_send(event));
    system.join().unwrap();
    states_receiver.recv().unwrap()
}
