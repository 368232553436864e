//! A `Keyed` collection, saved at 100 s.
//!
//! | Key | State when saved |
//! |---|---|
//! | 1 | `Shipping`, whose timeout has already fired in a `stay` row; a hand-started timer |
//! | 2 | `Shipping`, with its timeout pending; a hand-started timer |
//! | 3 | `Paying`, with two deferred events |
//! | 4 | `Closed`, and kept |
//! | 5 | Set aside after a panic in `Paying`, with its state and group timeouts still pending |
//! | 6 | No machine yet: its first event is queued |

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{Keyed, KeyedError, KeyedOutbox, Simulator, Snapshot};
use sprag_fsm::{Deferred, Event, State, StateTimeout, table};

const FIXTURE: &[u8] = include_bytes!("keyed.snapshot");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum OrderState {
    New,
    Paying,
    Shipping,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Event, Serialize, Deserialize)]
enum OrderEvent {
    Place(u32),
    Paid,
    AddNote(String),
    Delivered,
    PaymentTimeout,
    ShippingTimeout,
    OrderTimeout,
    ReminderDue,
    Panic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Command {
    Charge(u32),
    PrintNote(String),
    Escalate,
    Remind,
    Cancel,
    Refund,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Timer {
    State(StateTimeout),
    Reminder,
}

impl From<StateTimeout> for Timer {
    fn from(timeout: StateTimeout) -> Self {
        Self::State(timeout)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Order {
    cents: u32,
    deferred: Deferred<OrderEvent>,
}

type OrderOutbox<'a> = KeyedOutbox<'a, u32, OrderEvent, Command, Timer>;
type Orders = Keyed<u32, Order, Timer>;

table! {
    static ORDER: Table<Order>;
    name "order";
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = OrderOutbox<'a>;

    initial New;
    final Closed;
    group Open = Paying | Shipping;
    defer into deferred limit 8;
    timeout Paying after Duration::from_secs(30) => PaymentTimeout;
    timeout Shipping after Duration::from_secs(60) => ShippingTimeout;
    timeout Open after Duration::from_secs(1000) => OrderTimeout;

    New      + Place(cents)    => Paying   : request_charge;
    Paying   + AddNote         => defer;
    Paying   + Paid            => Shipping : start_reminder;
    Paying   + PaymentTimeout  => Closed   : cx.command(Command::Cancel);
    Paying   + Panic           => stay     : write_and_panic;
    Shipping + AddNote(note)   => stay     : cx.command(Command::PrintNote(note));
    Shipping + ShippingTimeout => stay     : cx.command(Command::Escalate);
    Shipping + ReminderDue     => stay     : cx.command(Command::Remind);
    Shipping + Delivered       => Closed;
    Open     + OrderTimeout    => Closed   : cx.command(Command::Refund);
    Closed   + Place           => ignore;
    Closed   + AddNote         => ignore;
    Closed   + ReminderDue     => ignore;
}

fn request_charge(order: &mut Order, out: &mut OrderOutbox, cents: u32) {
    order.cents = cents;
    out.command(Command::Charge(cents));
}

fn start_reminder(_: &mut Order, out: &mut OrderOutbox) {
    out.start_timer(Timer::Reminder, Duration::from_secs(500), OrderEvent::ReminderDue);
}

fn write_and_panic(order: &mut Order, _: &mut OrderOutbox) {
    order.cents += 1;
    panic!("injected panic");
}

fn create_orders() -> Orders {
    Keyed::new(&ORDER).keep_finished().set_aside_on_panic()
}

fn load_fixture(fresh: Orders) -> Snapshot<Orders> {
    Snapshot::from_bytes(FIXTURE, fresh).unwrap()
}

/// Restores the fixture without its saved commands, so that a test sees only new ones.
fn restore_simulator(fresh: Orders) -> Simulator<Orders> {
    let mut simulator = Simulator::restore(load_fixture(fresh));
    simulator.take_commands();
    simulator
}

/// Returns the key, state, `cents` and deferred events of each machine, sorted by key.
fn list_machines<'a>(
    machines: impl Iterator<Item = (&'a u32, OrderState, &'a Order)>,
) -> Vec<(u32, OrderState, u32, Vec<OrderEvent>)> {
    let mut rows = Vec::from_iter(machines.map(|(key, state, order)| {
        (*key, state, order.cents, order.deferred.iter().cloned().collect())
    }));
    rows.sort_by_key(|row| row.0);
    rows
}

/// Returns the deadline in seconds and the event of each pending timer of `key`.
fn list_timers(simulator: &Simulator<Orders>, key: u32) -> Vec<(u64, OrderEvent)> {
    let timers = simulator.timers().filter(|timer| timer.key.0 == key);
    timers.map(|timer| (timer.due.as_secs(), timer.event.1.clone())).collect()
}

#[test]
fn fixture_has_the_saved_content() {
    use OrderEvent::*;

    let snapshot = load_fixture(create_orders());
    assert_eq!(snapshot.now, Duration::from_secs(100));
    let expected_machines = [
        (1, OrderState::Shipping, 100, vec![]),
        (2, OrderState::Shipping, 200, vec![]),
        (3, OrderState::Paying, 300, vec![AddNote("first".into()), AddNote("second".into())]),
        (4, OrderState::Closed, 400, vec![]),
    ];
    assert_eq!(list_machines(snapshot.handler.iter()), expected_machines);
    assert_eq!(list_machines(snapshot.handler.set_aside()), [(5, OrderState::Paying, 501, vec![])]);
    assert_eq!(snapshot.queue, [(6, Place(600))]);
    assert_eq!(snapshot.commands, [(3, Command::Charge(300)), (5, Command::Charge(500))]);
    assert_eq!(snapshot.inboxes.len(), 0);

    // The two timeouts of the quarantined machine 5 are cancelled, as they are by a new panic.
    let expected_timers = [
        (120, 3, PaymentTimeout),
        (140, 2, ShippingTimeout),
        (500, 1, ReminderDue),
        (580, 2, ReminderDue),
        (1000, 1, OrderTimeout),
        (1080, 2, OrderTimeout),
        (1090, 3, OrderTimeout),
    ];
    assert_eq!(snapshot.timers.len(), expected_timers.len());
    for (timer, (seconds, key, event)) in snapshot.timers.iter().zip(expected_timers) {
        assert_eq!((timer.key.0, timer.key.1 == Timer::Reminder), (key, event == ReminderDue));
        assert_eq!((timer.due, &timer.event), (Duration::from_secs(seconds), &(key, event)));
    }
}

#[test]
fn each_pending_timer_fires_once_and_the_fired_timeout_does_not_fire_again() {
    let mut simulator = restore_simulator(create_orders());
    let mut commands = Vec::new();
    for second in 101..=2000 {
        simulator.advance(Duration::from_secs(second) - simulator.now()).unwrap();
        let issued = simulator.take_commands().into_iter();
        commands.extend(issued.map(|(key, command)| (second, key, command)));
    }
    let expected_commands = [
        (101, 6, Command::Charge(600)),
        (120, 3, Command::Cancel),
        (130, 6, Command::Cancel),
        (140, 2, Command::Escalate),
        (500, 1, Command::Remind),
        (580, 2, Command::Remind),
        (1000, 1, Command::Refund),
        (1080, 2, Command::Refund),
    ];
    assert_eq!(commands, expected_commands);
    assert_eq!(simulator.timers().len(), 0);
}

#[test]
fn transition_within_the_group_replaces_only_the_state_timeout() {
    let mut simulator = restore_simulator(create_orders());
    simulator.deliver((3, OrderEvent::Paid)).unwrap();
    let expected = [
        (160, OrderEvent::ShippingTimeout),
        (600, OrderEvent::ReminderDue),
        (1090, OrderEvent::OrderTimeout),
    ];
    assert_eq!(list_timers(&simulator, 3), expected);
}

#[test]
fn deferred_events_are_replayed_in_order() {
    let mut simulator = restore_simulator(create_orders());
    simulator.deliver((3, OrderEvent::Paid)).unwrap();
    let expected = ["first", "second"].map(|note| (3, Command::PrintNote(note.into())));
    assert_eq!(simulator.commands(), expected);
}

#[test]
fn retiring_a_machine_cancels_its_timeouts_and_its_hand_started_timer() {
    // Without `keep_finished`, a machine retires in its final state.
    let mut simulator = restore_simulator(Keyed::new(&ORDER));
    assert_eq!(list_timers(&simulator, 2).len(), 3);
    simulator.deliver((2, OrderEvent::Delivered)).unwrap();
    assert_eq!(list_timers(&simulator, 2), []);
}

#[test]
fn finished_machine_ignores_a_duplicate_event() {
    let mut simulator = restore_simulator(create_orders());
    simulator.deliver((4, OrderEvent::Place(400))).unwrap();
    assert_eq!(simulator.handler().state(&4), Some(OrderState::Closed));
    assert_eq!(simulator.commands(), []);
}

#[test]
fn set_aside_machine_refuses_events_until_it_is_reinserted() {
    let mut simulator = restore_simulator(create_orders());
    let error = simulator.deliver((5, OrderEvent::Paid)).unwrap_err();
    assert!(matches!(error, KeyedError::SetAside { key: 5, event: OrderEvent::Paid }), "{error}");

    let (state, order) = simulator.handler_mut().take_set_aside(&5).unwrap();
    simulator.handler_mut().insert(5, state, order);
    simulator.deliver((5, OrderEvent::Paid)).unwrap();
    assert_eq!(simulator.handler().state(&5), Some(OrderState::Shipping));
}
