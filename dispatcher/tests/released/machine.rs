//! A single `Machine`, saved at 10 s with its state timeout due at 34 s.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{AsyncDispatcher, Outbox, Simulator, Snapshot};
use sprag_fsm::{Event, Machine, State, StateTimeout, table};

const FIXTURE: &[u8] = include_bytes!("machine.snapshot");
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum LeaseState {
    Free,
    Held,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Event, Serialize, Deserialize)]
enum LeaseEvent {
    Acquire(String),
    Renew,
    Release,
    Expire,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Lease {
    owner: String,
    expiry_count: u32,
}

type LeaseOutbox = Outbox<LeaseEvent, (), StateTimeout>;

table! {
    static LEASE: Table<Lease>;
    name "lease";
    type State = LeaseState;
    type Event = LeaseEvent;
    type Context<'a> = LeaseOutbox;

    initial Free;
    timeout Held after Duration::from_secs(30) => Expire;

    Free + Acquire(owner) => Held    : set_owner;
    Held + Renew          => Held;
    Held + Release        => Free;
    Held + Expire         => Expired : count_expiry;
}

fn set_owner(lease: &mut Lease, _: &mut LeaseOutbox, owner: String) {
    lease.owner = owner;
}

fn count_expiry(lease: &mut Lease, _: &mut LeaseOutbox) {
    lease.expiry_count += 1;
}

fn load_fixture() -> Snapshot<Machine<Lease>> {
    let fresh = Machine::start(&LEASE, Lease::default(), &mut LeaseOutbox::default());
    Snapshot::from_bytes(FIXTURE, fresh).unwrap()
}

#[test]
fn fixture_has_the_saved_content() {
    let snapshot = load_fixture();
    assert_eq!(snapshot.now, Duration::from_secs(10));
    assert_eq!(snapshot.handler.state(), LeaseState::Held);
    assert_eq!(*snapshot.handler.data(), Lease { owner: "node-1".into(), expiry_count: 0 });
    let timers = Vec::from_iter(snapshot.timers.iter().map(|timer| (timer.due, &timer.event)));
    assert_eq!(timers, [(Duration::from_secs(34), &LeaseEvent::Expire)]);
    assert_eq!((snapshot.queue.len(), snapshot.commands.len(), snapshot.inboxes.len()), (0, 0, 0));
}

#[test]
fn restored_timeout_fires_at_its_saved_deadline() {
    let mut simulator = Simulator::restore(load_fixture());
    simulator.advance(Duration::from_secs(23)).unwrap();
    assert_eq!(simulator.handler().state(), LeaseState::Held);
    simulator.advance(Duration::from_secs(1)).unwrap();
    assert_eq!(simulator.handler().state(), LeaseState::Expired);
    assert_eq!((simulator.handler().data().expiry_count, simulator.timers().len()), (1, 0));
}

#[test]
fn leaving_the_state_cancels_the_restored_timeout() {
    let mut simulator = Simulator::restore(load_fixture());
    simulator.deliver(LeaseEvent::Release).unwrap();
    assert_eq!((simulator.handler().state(), simulator.timers().len()), (LeaseState::Free, 0));
}

#[test]
fn reentering_the_state_replaces_the_restored_timeout() {
    let mut simulator = Simulator::restore(load_fixture());
    simulator.deliver(LeaseEvent::Renew).unwrap();
    let deadlines = Vec::from_iter(simulator.timers().map(|timer| timer.due));
    assert_eq!(deadlines, [Duration::from_secs(40)]);
}

#[test]
fn overdue_timeout_fires_once_on_a_thread() {
    // The thread driver counts from the Unix epoch, so the deadline of 34 s has passed.
    let dispatcher = AsyncDispatcher::restore(load_fixture()).spawn().unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let stopped = dispatcher.stop().unwrap();
    assert_eq!(stopped.handler.state(), LeaseState::Expired);
    assert_eq!((stopped.handler.data().expiry_count, stopped.timers.len()), (1, 0));
}
