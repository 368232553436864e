//! A `Router` of two tables, returned by `stop()` on a busy threaded dispatcher.
//!
//! Orders 1 to 3 were paid and orders 4 to 6 placed. The services `carrier` and `bank` had each
//! begun one command, whose response is queued, and had two more in their inboxes.

use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    AsyncDispatcher, Keyed, KeyedOutbox, Router, Simulator, Snapshot, SpawnError, event_union,
};
use sprag_fsm::{Event, State, table};

const FIXTURE: &[u8] = include_bytes!("router.snapshot");
const TIMEOUT: Duration = Duration::from_secs(60);
/// The saved deadlines are wall-clock times. With 100 years, none passes in a test on threads.
const STATE_TIMEOUT: Duration = Duration::from_hours(100 * 365 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum OrderState {
    New,
    Paying,
    Shipping,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum ShipmentState {
    Pending,
    InTransit,
    Arrived,
}

#[derive(Clone, Debug, PartialEq, Event, Serialize, Deserialize)]
enum OrderEvent {
    Place(u32),
    Paid,
    Delivered,
    PaymentTimeout,
}

#[derive(Clone, Debug, PartialEq, Event, Serialize, Deserialize)]
enum ShipmentEvent {
    Ship,
    Signed,
    TransitTimeout,
}

event_union! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum ShopEvent { Order(OrderEvent), Shipment(ShipmentEvent) }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Command {
    Charge(u32),
    Transport,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Order {
    cents: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Shipment {
    tracking_id: String,
}

type ShopOutbox<'a> = KeyedOutbox<'a, u32, ShopEvent, Command>;
type Shop = Router<(Keyed<u32, Order>, Keyed<u32, Shipment>)>;

table! {
    static ORDER: Table<Order>;
    name "order";
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = ShopOutbox<'a>;

    initial New;
    final Closed;
    timeout Paying after STATE_TIMEOUT => PaymentTimeout;

    New      + Place(cents)   => Paying   : request_charge;
    Paying   + Paid           => Shipping : cx.send(ShipmentEvent::Ship);
    Paying   + PaymentTimeout => Closed;
    Shipping + Delivered      => Closed;
}

table! {
    static SHIPMENT: Table<Shipment>;
    name "shipment";
    type State = ShipmentState;
    type Event = ShipmentEvent;
    type Context<'a> = ShopOutbox<'a>;

    initial Pending;
    final Arrived;
    timeout InTransit after STATE_TIMEOUT => TransitTimeout;

    Pending   + Ship           => InTransit : request_transport;
    InTransit + TransitTimeout => InTransit : request_transport;
    InTransit + Signed         => Arrived   : cx.send(OrderEvent::Delivered);
}

fn request_charge(order: &mut Order, out: &mut ShopOutbox, cents: u32) {
    order.cents = cents;
    out.command(Command::Charge(cents));
}

fn request_transport(shipment: &mut Shipment, out: &mut ShopOutbox) {
    shipment.tracking_id = format!("T-{}", out.key());
    out.command(Command::Transport);
}

fn create_shop() -> Shop {
    Router((Keyed::new(&ORDER).keep_finished(), Keyed::new(&SHIPMENT).keep_finished()))
}

fn load_fixture() -> Snapshot<Shop> {
    Snapshot::from_bytes(FIXTURE, create_shop()).unwrap()
}

fn is_charge((_, command): &(u32, Command)) -> bool {
    matches!(command, Command::Charge(_))
}

fn perform_command((key, command): &(u32, Command)) -> (u32, ShopEvent) {
    match command {
        Command::Charge(_) => (*key, OrderEvent::Paid.into()),
        Command::Transport => (*key, ShipmentEvent::Signed.into()),
    }
}

/// Asserts that all seven orders completed, and that `commands` has each remaining command once.
fn assert_completed(snapshot: &Snapshot<Shop>, commands: Vec<(u32, Command)>) {
    let (charges, transports): (Vec<_>, Vec<_>) = commands.into_iter().partition(is_charge);
    assert_eq!(charges, [5, 6, 7].map(|key| (key, Command::Charge(key * 100))));
    assert_eq!(transports, [2, 3, 4, 5, 6, 7].map(|key| (key, Command::Transport)));

    let Router((orders, shipments)) = &snapshot.handler;
    assert_eq!((orders.len(), shipments.len()), (7, 7));
    for key in 1..=7 {
        assert_eq!(orders.state(&key), Some(OrderState::Closed), "key {key}");
        assert_eq!(shipments.state(&key), Some(ShipmentState::Arrived), "key {key}");
    }
    assert_eq!((snapshot.queue.len(), snapshot.timers.len()), (0, 0));
    assert_eq!((snapshot.commands.len(), snapshot.inboxes.len()), (0, 0));
}

#[test]
fn fixture_has_the_saved_content() {
    let snapshot = load_fixture();
    assert_eq!(snapshot.now, Duration::new(1_799_278_579, 287_020_690));

    let Router((orders, shipments)) = &snapshot.handler;
    assert_eq!((orders.len(), shipments.len()), (6, 3));
    assert_eq!((orders.set_aside().len(), shipments.set_aside().len()), (0, 0));
    for key in 1..=6 {
        let expected = if key <= 3 { OrderState::Shipping } else { OrderState::Paying };
        assert_eq!(orders.state(&key), Some(expected), "key {key}");
        assert_eq!(orders.data(&key).unwrap().cents, key * 100);
    }
    for key in 1..=3 {
        assert_eq!(shipments.state(&key), Some(ShipmentState::InTransit), "key {key}");
        assert_eq!(shipments.data(&key).unwrap().tracking_id, format!("T-{key}"));
    }

    let expected_queue = [
        (7, OrderEvent::Place(700).into()),
        (4, OrderEvent::Paid.into()),
        (1, ShipmentEvent::Signed.into()),
    ];
    assert_eq!(snapshot.queue, expected_queue);
    assert_eq!(snapshot.commands, []);

    let inboxes = snapshot.inboxes.iter();
    let inboxes = inboxes.map(|(service, command)| (service.to_string(), command.clone()));
    let expected_inboxes = [
        ("bank".to_owned(), (5, Command::Charge(500))),
        ("bank".to_owned(), (6, Command::Charge(600))),
        ("carrier".to_owned(), (2, Command::Transport)),
        ("carrier".to_owned(), (3, Command::Transport)),
    ];
    assert_eq!(Vec::from_iter(inboxes), expected_inboxes);

    // The key and event of each timer, and how many nanoseconds before `now` it was started.
    let expected_timers: [(u32, ShopEvent, u64); 6] = [
        (1, ShipmentEvent::TransitTimeout.into(), 2_000_517_032),
        (2, ShipmentEvent::TransitTimeout.into(), 2_000_448_981),
        (3, ShipmentEvent::TransitTimeout.into(), 2_000_444_915),
        (4, OrderEvent::PaymentTimeout.into(), 1_906_506_649),
        (5, OrderEvent::PaymentTimeout.into(), 1_906_449_995),
        (6, OrderEvent::PaymentTimeout.into(), 1_906_447_471),
    ];
    assert_eq!(snapshot.timers.len(), expected_timers.len());
    for (timer, (key, event, age_nanos)) in snapshot.timers.iter().zip(expected_timers) {
        let due = snapshot.now - Duration::from_nanos(age_nanos) + STATE_TIMEOUT;
        assert_eq!((timer.key.0, timer.due, &timer.event), (key, due, &(key, event)));
    }
}

#[test]
fn simulator_completes_every_order() {
    let mut simulator = Simulator::restore(load_fixture());
    let mut performed = Vec::new();
    while simulator.drain().unwrap() > 0 {
        for command in simulator.take_commands() {
            simulator.send(perform_command(&command));
            performed.push(command);
        }
    }
    assert_completed(&simulator.into_snapshot(), performed);
}

#[test]
fn services_on_threads_perform_each_saved_command_once() {
    let (log_sender, log_receiver) = mpsc::channel();
    let mut builder = AsyncDispatcher::restore(load_fixture());
    // The reverse of the saved order: an inbox is matched by its service's name, not its index.
    for (name, takes_charges) in [("carrier", false), ("bank", true)] {
        let log_sender = log_sender.clone();
        let filter = move |command: &_| is_charge(command) == takes_charges;
        builder = builder.service(name, filter, move |command, responder| {
            assert!(filter(&command), "service `{name}` received {command:?}");
            log_sender.send(command.clone()).unwrap();
            responder.answer(perform_command(&command));
        });
    }
    let drained = builder.spawn().unwrap().drain(TIMEOUT).unwrap();
    assert_completed(&drained, log_receiver.try_iter().collect());
}

#[test]
fn spawn_fails_without_a_service_that_has_saved_commands() {
    let builder = AsyncDispatcher::restore(load_fixture()).service("bank", is_charge, |_, _| {});
    let error = builder.spawn().unwrap_err();
    assert!(matches!(&error, SpawnError::MissingService(name) if name == "carrier"), "{error}");
}
