//! Many machines, of two types.

use std::hash::{BuildHasher, RandomState};

use sprag_dispatcher::{
    AsyncDispatcher, Failure, Handler, Keyed, KeyedError, RouteError, Router, Simulator,
};
use sprag_fsm::table;

use crate::shop::OrderEvent::{Delivered, Explode, Paid, Place};
use crate::shop::{
    Command, ORDER, Order, OrderState, Orders, PAYMENT_TIMEOUT, REMINDER, SHIPMENT, Shipment,
    ShipmentEvent, Shop, ShopEvent, orders, serve, shop, to,
};
use crate::support::{HOUR, TIMEOUT};

table! { static SECOND: Table<Order> = ORDER; name "second"; }
table! { static THIRD: Table<Order> = ORDER; name "third"; }

fn run(shop: Shop, events: impl IntoIterator<Item = (u32, ShopEvent)>) -> Simulator<Shop> {
    let mut simulator = Simulator::new(shop);
    for event in events {
        simulator.send(event);
        simulator.drain().unwrap();
    }
    simulator
}

#[test]
fn machines_are_created_talk_to_each_other_and_retire_with_their_timers() {
    let mut simulator = run(shop(), [to(1, Place(250)), to(1, Paid)]);
    assert_eq!(simulator.take_commands(), [(1, Command::Charge(250)), (1, Command::Collect)]);
    assert_eq!(orders(simulator.handler()).data(&1).unwrap().cents, 250);
    assert!(!simulator.handler().is_finished());
    assert_eq!(simulator.timers().len(), 1);

    simulator.send(to(1, ShipmentEvent::Signed));
    assert_eq!(simulator.drain().unwrap(), 2);
    let Router((orders, shipments)) = simulator.handler();
    assert_eq!((orders.len(), shipments.len(), simulator.timers().len()), (0, 0, 0));
    assert!(simulator.handler().is_finished());
}

#[test]
fn only_a_state_that_was_not_left_times_out() {
    let mut simulator = run(shop(), [to(1, Place(1)), to(2, Place(2)), to(1, Paid)]);
    simulator.take_commands();
    simulator.advance(PAYMENT_TIMEOUT).unwrap();
    assert_eq!(simulator.take_commands(), [(2, Command::Apologise)]);
    simulator.advance(REMINDER).unwrap();
    assert_eq!(simulator.take_commands(), [(1, Command::Remind)]);
}

#[test]
fn a_stray_event_leaves_no_machine_behind() {
    let mut simulator = run(shop(), [to(1, Paid)]);
    let error = simulator.deliver(to(2, Delivered)).unwrap_err();
    assert_eq!(error.to_string(), "Invalid event: Delivered at New (key 2)");
    assert!(orders(simulator.handler()).is_empty());
}

#[test]
fn finished_machines_can_be_kept() {
    let keeping = Router((Keyed::new(&ORDER).keep_finished(), Keyed::new(&SHIPMENT)));
    let mut simulator = run(keeping, [to(1, Place(1))]);
    simulator.advance(HOUR).unwrap();
    assert_eq!(orders(simulator.handler()).state(&1), Some(OrderState::Closed));
    assert!(simulator.handler().is_finished());
}

#[test]
fn an_event_for_another_type_of_machine_is_handed_back() {
    let mut simulator = Simulator::new(Keyed::new(&ORDER));
    let error = simulator.deliver(to(1, ShipmentEvent::Ship)).unwrap_err();
    assert!(matches!(error, KeyedError::Foreign { key: 1, event: ShopEvent::Shipment(_) }));
}

#[test]
fn an_event_with_no_handler_is_an_error_for_the_owner() {
    let dispatcher =
        AsyncDispatcher::spawn(Router((Keyed::new(&ORDER), Keyed::new(&SECOND)))).unwrap();
    dispatcher.sender().send(to(1, ShipmentEvent::Ship)).unwrap();
    let cause = dispatcher.join().unwrap_err().cause;
    assert!(matches!(cause, Failure::Handler(RouteError::NoHandler((1, _)))));
}

#[test]
fn of_several_handlers_for_one_type_each_commits_alone() {
    let mut ahead = Keyed::new(&SECOND);
    ahead.insert(1, OrderState::Shipping, Order::default());
    let mut simulator = Simulator::new(Router((Keyed::new(&ORDER), ahead, Keyed::new(&THIRD))));
    let Err(RouteError::Failed { errors, .. }) = simulator.deliver(to(1, Place(5))) else {
        panic!("the second handler refuses");
    };
    assert!(matches!(&errors[..], [error] if error.is::<<Orders as Handler>::Error>()));
    assert_eq!(simulator.commands(), [(1, Command::Charge(5)), (1, Command::Charge(5))]);
}

#[test]
fn collections_compare_alike_in_any_order_of_creation() {
    let of = |keys: [u32; 2]| run(shop(), keys.map(|key| to(key, Place(7)))).into_handler().0.0;
    let hasher = RandomState::new();
    assert_eq!(of([1, 2]), of([2, 1]));
    assert_eq!(hasher.hash_one(of([1, 2])), hasher.hash_one(of([2, 1])));
    assert_ne!(of([1, 2]), of([2, 3]));
    assert_eq!(of([1, 2]).rename_keys(|key| key + 1), of([2, 3]));
}

#[test]
fn by_default_a_panic_in_one_machine_stops_dispatch() {
    let dispatcher = AsyncDispatcher::spawn(shop()).unwrap();
    dispatcher.sender().send_batch([to(1, Explode), to(2, Place(1))]).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert!(matches!(failed.cause, Failure::Panicked(message) if message == "bang"));
    assert_eq!(failed.remains.queue, [to(2, Place(1))]);
}

fn create_quarantining_shop() -> Shop {
    Router((Keyed::new(&ORDER).set_aside_on_panic(), Keyed::new(&SHIPMENT)))
}

#[test]
fn the_other_machines_go_on_when_one_is_set_aside() {
    let dispatcher =
        AsyncDispatcher::builder(create_quarantining_shop()).service("all", |_| true, serve);
    let dispatcher = dispatcher.spawn().unwrap();
    dispatcher.sender().send_batch([to(1, Place(9)), to(1, Explode), to(2, Place(1))]).unwrap();
    let Router((mut orders, _)) = dispatcher.drain(TIMEOUT).unwrap().handler;
    assert!(orders.is_empty());
    assert_eq!(orders.set_aside().len(), 1);
    let (state, order) = orders.take_set_aside(&1).unwrap();
    assert_eq!((state, order.cents), (OrderState::Paying, 9));
}

#[test]
fn a_machine_that_is_set_aside_emits_nothing_and_hands_its_events_back() {
    let mut simulator = run(create_quarantining_shop(), [to(1, Place(9)), to(1, Paid)]);
    simulator.take_commands();
    let error = simulator.deliver(to(1, Explode)).unwrap_err();
    assert_eq!(error.to_string(), "the machine 1 is set aside, because a hook panicked: bang");
    assert_eq!((simulator.commands().len(), simulator.timers().len()), (0, 0));

    let mut simulator = Simulator::new(simulator.into_handler().0.0);
    let refused = simulator.deliver(to(1, Delivered)).unwrap_err();
    assert!(matches!(refused, KeyedError::SetAside { key: 1, event: ShopEvent::Order(Delivered) }));
}

#[test]
#[should_panic = "two tables with timeouts are called `order`"]
fn tables_that_would_cancel_each_others_timeouts_are_refused() {
    table! {
        static NAMESAKE: Table<Shipment> = SHIPMENT;
        name "order";
        timeout Moving after HOUR => Signed;
    }
    Simulator::new(Router((Keyed::new(&ORDER), Keyed::new(&NAMESAKE))));
}
