//! The keyed collection, beside a queue and a hash map, and its snapshots.

use std::convert::Infallible;
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use harness::{Harness, timed};
use serde::{Deserialize, Serialize};
use sprag_dispatcher::{AsyncDispatcher, Keyed, KeyedOutbox, Simulator, Snapshot};
use sprag_fsm::{Event, State, table};

use crate::{TIMEOUT, ring};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Parity {
    Even,
    Odd,
}

#[derive(Clone, Copy, Default, Event, Serialize, Deserialize)]
enum Input {
    Add(u32),
    #[default]
    Skip,
}

#[derive(Default, Serialize, Deserialize)]
struct Sum(u64);

table! {
    static SUMS: Table<Sum>;
    type State = Parity;
    type Event = Input;
    type Context<'a> = KeyedOutbox<'a, u64, Input, ()>;
    type Error = Infallible;

    initial Even;

    Even + Add(amount) => Odd  : add_amount;
    Odd  + Add(amount) => Even : add_amount;
    _    + Skip        => stay;
}

fn add_amount(sum: &mut Sum, _: &mut KeyedOutbox<u64, Input, ()>, amount: u32) {
    sum.0 += u64::from(amount);
}

type KeyedEvent = (u64, Input);

/// The number of machines, the number in state `Odd`, and the total of their sums.
type Summary = (usize, usize, u64);

/// The peers' equivalent of `Keyed` and the table.
#[derive(Default)]
struct MachineMap(foldhash::HashMap<u64, (Parity, u64)>);

impl MachineMap {
    #[inline]
    fn handle_event(&mut self, (key, input): KeyedEvent) {
        let (parity, sum) = self.0.entry(key).or_insert((Parity::Even, 0));
        if let Input::Add(amount) = input {
            *parity = if *parity == Parity::Even { Parity::Odd } else { Parity::Even };
            *sum += u64::from(amount);
        }
    }
}

pub fn run(harness: &Harness) {
    for (case, rounds, machine_count, event_count) in [
        ("keyed-10k", 11, 10_000, 2_000_000),
        ("keyed-1m", 5, 1_000_000, 4_000_000),
        ("keyed-10m", 3, 10_000_000, 20_000_000),
    ] {
        let create_events = || generate_events(machine_count, event_count);
        harness.race(
            case,
            rounds,
            event_count,
            &mut [
                ("sprag", &mut || timed(|| run_sprag(create_events()))),
                ("crossbeam", &mut || {
                    timed(|| run_crossbeam(create_events(), crossbeam_channel::unbounded()))
                }),
                ("crossbeam-ring", &mut || {
                    timed(|| {
                        run_crossbeam(create_events(), ring::create_crossbeam_ring(event_count))
                    })
                }),
                ("disruptor-single", &mut || {
                    timed(|| run_disruptor_single(create_events(), event_count))
                }),
            ],
        );
    }
    measure_snapshots(harness, "snapshot-100k", 100_000);
    measure_snapshots(harness, "snapshot-1m", 1_000_000);
}

/// Visits every key before it repeats one, in a scattered order.
fn generate_events(machine_count: u64, event_count: u64) -> impl Iterator<Item = KeyedEvent> {
    const STRIDE: u64 = 7_368_787; // A prime.
    let mut key = 0;
    let stride = STRIDE % machine_count;
    (0..event_count as u32).map(move |index| {
        key += stride;
        key -= if key >= machine_count { machine_count } else { 0 };
        (key, if index % 7 == 0 { Input::Skip } else { Input::Add(index) })
    })
}

fn summarize_machines(machines: impl Iterator<Item = (Parity, u64)>) -> Summary {
    machines.fold((0, 0, 0), |(count, odd_count, total), (parity, sum)| {
        (count + 1, odd_count + usize::from(parity == Parity::Odd), total + sum)
    })
}

fn summarize_keyed(keyed: &Keyed<u64, Sum>) -> Summary {
    summarize_machines(keyed.iter().map(|(_, parity, sum)| (parity, sum.0)))
}

fn run_sprag(events: impl Iterator<Item = KeyedEvent>) -> Summary {
    let dispatcher = AsyncDispatcher::spawn(Keyed::new(&SUMS)).unwrap();
    let sender = dispatcher.sender();
    events.for_each(|event| sender.send(event).unwrap());
    summarize_keyed(&dispatcher.drain(TIMEOUT).unwrap().handler)
}

fn run_crossbeam(
    events: impl Iterator<Item = KeyedEvent>,
    (sender, receiver): (Sender<KeyedEvent>, Receiver<KeyedEvent>),
) -> Summary {
    let consumer = thread::spawn(move || {
        let mut machines = MachineMap::default();
        receiver.into_iter().for_each(|event| machines.handle_event(event));
        summarize_machines(machines.0.into_values())
    });
    events.for_each(|event| sender.send(event).unwrap());
    drop(sender);
    consumer.join().unwrap()
}

fn run_disruptor_single(events: impl Iterator<Item = KeyedEvent>, event_count: u64) -> Summary {
    let (mut producer, poller) = ring::create_disruptor(event_count);
    let consumer = thread::spawn(move || {
        let mut machines = MachineMap::default();
        ring::consume_all(poller, |&event| machines.handle_event(event));
        summarize_machines(machines.0.into_values())
    });
    events.for_each(|event| ring::publish_event(&mut producer, event));
    drop(producer);
    consumer.join().unwrap()
}

fn measure_snapshots(harness: &Harness, case: &str, machine_count: u64) {
    if !harness.wants(case) {
        return;
    }
    let mut simulator = Simulator::new(Keyed::new(&SUMS));
    generate_events(machine_count, machine_count)
        .for_each(|event| simulator.deliver(event).unwrap());
    let snapshot = simulator.into_snapshot();
    let bytes = snapshot.to_bytes().unwrap();
    let decode_snapshot = || Snapshot::from_bytes(&bytes, Keyed::new(&SUMS)).unwrap();
    assert_eq!(summarize_keyed(&decode_snapshot().handler), summarize_keyed(&snapshot.handler));

    let mut time_write = || timed(|| snapshot.to_bytes().unwrap().len());
    let mut time_read = || timed(|| decode_snapshot().handler.len());
    harness.race(case, 7, machine_count, &mut [("sprag: write", &mut time_write)]);
    harness.race(case, 7, machine_count, &mut [("sprag: read", &mut time_read)]);
    harness.figure(case, bytes.len() as f64 / machine_count as f64, "bytes/machine");
}
