//! Saving and restoring.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use sprag_dispatcher::{AsyncDispatcher, Outbox, Simulator, Snapshot, SnapshotError};
use sprag_fsm::{Event, Machine, State, StateTimeout, table};

use crate::properties::create_seeded_config;
use crate::shop::OrderEvent::{Paid, Place, Wrap};
use crate::shop::{Command, ShipmentEvent, Shop, orders, shop, to};
use crate::support::{
    Action, HOUR, TIMEOUT, block_handler, create_builder, create_gate, list_queued_notes,
    list_unfinished, spawn_default,
};

/// [`busy_shop`], as the first release stored it. Every later one must read it.
const FORMAT_1: &[u8] = include_bytes!("format-1.snapshot");

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Machines of both types, a deferred event, both kinds of timer, a queue and commands.
pub fn busy_shop() -> Simulator<Shop> {
    let mut simulator = Simulator::new(shop());
    for event in [to(1, Place(250)), to(1, Wrap("gold".into())), to(2, Place(99)), to(2, Paid)] {
        simulator.send(event);
    }
    simulator.advance(seconds(10)).unwrap();
    simulator.send(to(1, Paid));
    simulator
}

fn read(bytes: &[u8]) -> Result<Snapshot<Shop>, SnapshotError> {
    Snapshot::from_bytes(bytes, shop())
}

#[test]
fn a_stored_snapshot_carries_on_where_it_was_with_nothing_run_twice() {
    for bytes in [FORMAT_1, &busy_shop().into_snapshot().to_bytes().unwrap()] {
        let mut simulator = Simulator::restore(read(bytes).unwrap());
        assert_eq!((&simulator, simulator.now()), (&busy_shop(), seconds(10)));
        simulator.take_commands();
        simulator.send(to(2, ShipmentEvent::Signed));
        simulator.advance(HOUR).unwrap();
        let commands = [Command::Wrap("gold".into()), Command::Collect, Command::Remind];
        assert_eq!(simulator.commands(), commands.map(|command| (1, command)));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Oven {
    Baking,
    Done,
}

#[derive(Clone, Debug, Event, Serialize, Deserialize)]
enum Bell {
    Ring,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Cake {
    rang_at: Vec<Duration>,
}

type Kitchen = Outbox<Bell, (), StateTimeout>;

table! {
    static CAKE: Table<Cake>;
    type State = Oven;
    type Event = Bell;
    type Context<'a> = Kitchen;

    initial Baking;
    timeout Baking after seconds(30) => Ring;

    _ + Ring => Done : ring;
}

fn ring(cake: &mut Cake, out: &mut Kitchen) {
    cake.rang_at.push(out.now());
}

fn bake(out: &mut Kitchen) -> Machine<Cake> {
    Machine::start(&CAKE, Cake::default(), out)
}

fn saved_at_ten_seconds() -> Snapshot<Machine<Cake>> {
    let mut simulator = Simulator::start(bake);
    simulator.advance(seconds(10)).unwrap();
    let bytes = simulator.into_snapshot().to_bytes().unwrap();
    Snapshot::from_bytes(&bytes, bake(&mut Kitchen::default())).unwrap()
}

#[test]
fn t7_a_timer_fires_once_at_its_deadline_or_at_once_if_that_has_passed() {
    for (restored_at, rings_at) in [(20, 30), (40, 40)] {
        let mut simulator = Simulator::restore(saved_at_ten_seconds());
        simulator.set_now(seconds(restored_at));
        simulator.advance(HOUR).unwrap();
        assert_eq!(simulator.handler().data().rang_at, [seconds(rings_at)]);
    }
}

#[test]
fn t7_on_the_real_clock_a_deadline_is_kept_and_an_overdue_timer_fires_once() {
    let first = AsyncDispatcher::start(bake).spawn().unwrap().stop().unwrap();
    let second = AsyncDispatcher::restore(first.clone()).spawn().unwrap().stop().unwrap();
    assert!(first.timers[0].due > first.now);
    assert_eq!(second.timers[0].due, first.timers[0].due);

    let overdue = AsyncDispatcher::restore(saved_at_ten_seconds()).spawn().unwrap();
    assert!(overdue.sender().wait_idle(TIMEOUT));
    let last = overdue.stop().unwrap();
    assert_eq!((last.handler.data().rang_at.len(), last.timers.len()), (1, 0));
}

#[test]
fn a_running_dispatcher_can_be_copied_and_goes_on() {
    let builder = AsyncDispatcher::builder(shop()).service("silent", |_| true, |_, _| {});
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send(to(1, Place(1))).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let copy = dispatcher.snapshot().wait().unwrap().unwrap();
    dispatcher.sender().send(to(2, Place(1))).unwrap();
    assert_eq!((orders(&copy.handler).len(), copy.timers.len()), (1, 1));
    assert_eq!(orders(&dispatcher.drain(TIMEOUT).unwrap().handler).len(), 2);
}

#[test]
fn a_copy_has_the_commands_that_a_service_has_started_or_queued() {
    let (gate, guard) = create_gate();
    let dispatcher = create_builder()
        .service("slow", |_| true, move |_, _| gate.wait_until_open())
        .spawn()
        .unwrap();
    dispatcher.sender().send_batch([Action::Command(1), Action::Command(2)]).unwrap();
    guard.wait_for_arrival();
    let copy = dispatcher.snapshot().wait().unwrap().unwrap();
    assert_eq!(list_unfinished(&copy), [("slow", 1, true), ("slow", 2, false)]);
    drop(guard);
}

/// Sends a request without waiting for its answer.
fn post(request: &mut (impl Future + Unpin)) {
    assert!(Pin::new(request).poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[test]
fn a_copy_has_the_events_that_wait_behind_it_in_its_batch_and_in_the_next() {
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    let first_hold = block_handler(&client);
    let (gate, second_hold) = create_gate();
    client.send(Action::Wait(gate)).unwrap();
    let mut copy = dispatcher.snapshot();
    post(&mut copy);
    let send_three = |first| {
        client.send(Action::Note(first)).unwrap();
        post(&mut client.ask(Action::Note(first + 1), |_| ()));
        client.send(Action::Note(first + 2)).unwrap();
    };
    send_three(1);
    drop(first_hold);
    second_hold.wait_for_arrival();
    send_three(4);
    drop(second_hold);
    assert_eq!(list_queued_notes(&copy.wait().unwrap().unwrap()), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_coalesced_event_is_both_copied_and_delivered() {
    let dispatcher = spawn_default();
    let held = block_handler(&dispatcher.sender());
    let mut copy = dispatcher.snapshot();
    post(&mut copy);
    dispatcher.sender().coalescer().send("key", Action::Note(1)).unwrap();
    drop(held);
    assert_eq!(list_queued_notes(&copy.wait().unwrap().unwrap()), [1]);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1]);
}

#[test]
fn a_damaged_or_newer_snapshot_is_refused_with_the_cause() {
    let changed = |at: usize, byte| {
        let mut bytes = FORMAT_1.to_vec();
        bytes[at] = byte;
        read(&bytes).unwrap_err()
    };
    assert!(matches!(changed(0, b'{'), SnapshotError::NotASnapshot));
    assert!(matches!(changed(8, 3), SnapshotError::Newer { found: 3, newest: 2 }));
    assert!(matches!(changed(100, 0xc1), SnapshotError::WrongChecksum));
    assert!(matches!(read(&FORMAT_1[..99]), Err(SnapshotError::WrongLength { found: 99, .. })));
    let other_types = Snapshot::from_bytes(FORMAT_1, bake(&mut Kitchen::default()));
    assert!(matches!(other_types, Err(SnapshotError::Mismatch(_))));
}

#[test]
fn every_flipped_bit_and_every_cut_is_refused() {
    for at in 0..FORMAT_1.len() {
        assert!(read(&FORMAT_1[..at]).is_err());
        for bit in 0..8 {
            let mut bytes = FORMAT_1.to_vec();
            bytes[at] ^= 1 << bit;
            assert!(read(&bytes).is_err());
        }
    }
}

/// Gives `body` a header that is right for it.
fn add_header(body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u64 + 24).to_le_bytes();
    [&FORMAT_1[..12], &length, &crc32fast::hash(body).to_le_bytes(), body].concat()
}

#[test]
fn a_renamed_state_is_named_in_the_refusal() {
    let mut body = FORMAT_1[24..].to_vec();
    let at = body.windows(6).position(|bytes| bytes == b"Paying").unwrap();
    body[at] = b'S';
    let message = read(&add_header(&body)).unwrap_err().to_string();
    assert!(message.contains("unknown state `Saying`, expected one of New, Paying"), "{message}");
}

proptest! {
    #![proptest_config(create_seeded_config(500))]

    #[test]
    fn a_wrong_body_under_a_right_checksum_never_panics(
        changes in prop::collection::vec((24..FORMAT_1.len(), any::<u8>()), 1..4),
    ) {
        let mut bytes = FORMAT_1.to_vec();
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        match read(&add_header(&bytes[24..])) {
            Ok(snapshot) => prop_assert!(Simulator::restore(snapshot).into_snapshot().to_bytes().is_ok()),
            Err(error) => prop_assert!(matches!(error, SnapshotError::Mismatch(_) | SnapshotError::UnknownField { .. }), "{error}"),
        }
    }
}
