//! Finished machines, incarnations of a key, and errors that concern one key.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use sprag_dispatcher::{AsyncDispatcher, Keyed, KeyedOutbox, Router, Simulator, Snapshot};
use sprag_fsm::{Event, State, table};

use self::OrderEvent::{Abandon, Cancel, Paid, Place, Withdraw};
use crate::properties::create_seeded_config;
use crate::support::{TIMEOUT, add_manual_service};

const MINUTE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum OrderState {
    New,
    Paying,
    Done,
    Abandoned,
}

#[derive(Clone, Copy, Debug, Event, Serialize, Deserialize)]
enum OrderEvent {
    Place,
    Paid,
    Abandon,
    Withdraw,
    Cancel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Charge;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Order;

type Orders = Keyed<u32, Order>;

table! {
    static ORDER: Table<Order>;
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = KeyedOutbox<'a, u32, OrderEvent, Charge>;
    initial New;
    final Done | Abandoned;

    New    + Place    => Paying : cx.command(Charge);
    New    + Cancel   => Abandoned;
    Paying + Paid     => Done;
    Paying + Abandon  => Abandoned;
    Paying + Withdraw => stay : cx.cancel_commands(|_| true);
    Done   + Place    => ignore;
}

fn complete_order(simulator: &mut Simulator<Orders>, key: u32) {
    [Place, Paid].into_iter().for_each(|event| simulator.deliver((key, event)).unwrap());
}

fn save_and_load(snapshot: &Snapshot<Orders>) -> Snapshot<Orders> {
    Snapshot::from_bytes(&snapshot.to_bytes().unwrap(), Keyed::new(&ORDER)).unwrap()
}

#[test]
fn a_duplicate_event_is_handled_by_the_final_state_until_the_machine_expires() {
    let mut simulator = Simulator::new(Keyed::new(&ORDER));
    complete_order(&mut simulator, 1);
    assert_eq!((simulator.take_commands().len(), simulator.handler().state(&1)), (1, None));
    simulator.advance(9 * MINUTE).unwrap();

    let mut simulator = Simulator::restore(save_and_load(&simulator.into_snapshot()));
    simulator.deliver((1, Place)).unwrap();
    assert_eq!(simulator.commands(), []);
    simulator.advance(MINUTE).unwrap();
    simulator.deliver((1, Place)).unwrap();
    assert_eq!(simulator.commands(), [(1, Charge)]);
}

#[test]
fn an_event_without_a_row_in_the_final_state_meets_a_new_machine() {
    let mut simulator = Simulator::new(Keyed::new(&ORDER));
    complete_order(&mut simulator, 1);
    simulator.deliver((1, Paid)).unwrap_err();
    assert_eq!(simulator.handler().count_finished(), 1);
    simulator.deliver((1, Cancel)).unwrap();
    assert_eq!(simulator.handler().count_finished(), 0);
}

#[test]
fn the_number_of_retained_machines_stays_flat() {
    let mut simulator = Simulator::new(Keyed::new(&ORDER).retain_finished(30 * MINUTE));
    for key in 0..1000 {
        complete_order(&mut simulator, key);
        assert_eq!(simulator.handler().count_finished(), 30.min(key as usize + 1));
        simulator.advance(MINUTE).unwrap();
    }
}

#[test]
fn by_default_an_invalid_event_stops_no_other_key() {
    let dispatcher = AsyncDispatcher::spawn(Keyed::new(&ORDER).keep_finished()).unwrap();
    dispatcher.sender().send_batch([(1, Paid), (2, Cancel)]).unwrap();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.state(&2), Some(OrderState::Abandoned));
}

#[test]
fn a_response_reaches_neither_a_new_machine_nor_a_later_one_but_does_reach_other_keys() {
    for shard_count in 1..=3 {
        let (builder, jobs) =
            add_manual_service(AsyncDispatcher::builder(Keyed::new(&ORDER)), "bank");
        let dispatcher = builder.spawn_sharded(shard_count).unwrap();
        let sender = dispatcher.sender();
        let get_state =
            |key| dispatcher.client(&key).query(move |it| it.state(&key)).wait().unwrap();
        sender.send_batch([(1, Place), (1, Abandon)]).unwrap();
        let (_, stale) = jobs.recv_timeout(TIMEOUT).unwrap();
        stale.send((1, Place)).unwrap();
        assert_eq!(get_state(1), None);

        sender.send((1, Place)).unwrap();
        stale.send((1, Paid)).unwrap();
        stale.send_batch((2..9).map(|key| (key, Place))).unwrap();
        assert!((1..9).all(|key| get_state(key) == Some(OrderState::Paying)));
        assert_eq!(sender.stats().dropped_responses, 2);
        drop((stale, dispatcher.stop()));
    }
}

#[test]
fn a_restored_command_is_still_bound_to_the_machine_that_issued_it() {
    let (builder, _jobs) = add_manual_service(AsyncDispatcher::builder(Keyed::new(&ORDER)), "bank");
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send_batch([(1, Place), (1, Abandon), (1, Place)]).unwrap();
    let mut snapshot = save_and_load(&dispatcher.snapshot().wait().unwrap().unwrap());
    drop(dispatcher.stop());
    snapshot.inboxes.get_commands_mut().truncate(1);

    let dispatcher = AsyncDispatcher::restore(snapshot)
        .idempotent_service("bank", |_| true, |(key, _), it| _ = it.answer((key, Paid)))
        .spawn()
        .unwrap();
    let sender = dispatcher.sender();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.state(&1), Some(OrderState::Paying));
    assert_eq!(sender.stats().dropped_responses, 1);
}

#[test]
fn a_machine_cancels_only_its_own_commands() {
    let (builder, jobs) = add_manual_service(AsyncDispatcher::builder(Keyed::new(&ORDER)), "bank");
    let dispatcher = builder.spawn().unwrap();
    let client = dispatcher.client();
    client.send_batch([(1, Place), (1, Abandon), (1, Place), (2, Place)]).unwrap();
    let responders = Vec::from_iter(jobs.iter().take(3).map(|(_, responder)| responder));
    client.ask((1, Withdraw), |_| ()).wait().unwrap();
    assert!(responders.iter().map(|it| it.is_cancelled()).eq([false, true, false]));
}

#[test]
fn a_router_gives_a_stale_response_to_its_other_handlers() {
    #[derive(Default)]
    struct Ledger(u32);
    table! {
        static LEDGER: Table<Ledger>;
        type State = OrderState;
        type Event = OrderEvent;
        type Context<'a> = KeyedOutbox<'a, u32, OrderEvent, Charge>;
        allow unreachable;
        initial New;
        New + Paid  => stay : count_payment;
        New + _     => ignore;
    }
    fn count_payment(ledger: &mut Ledger, _: &mut KeyedOutbox<u32, OrderEvent, Charge>) {
        ledger.0 += 1;
    }
    let builder = AsyncDispatcher::builder(Router((Keyed::new(&ORDER), Keyed::new(&LEDGER))));
    let (builder, jobs) = add_manual_service(builder.on_error(Err), "bank");
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send_batch([(1, Place), (1, Abandon)]).unwrap();
    jobs.recv_timeout(TIMEOUT).unwrap().1.answer((1, Paid));
    let Router((orders, ledgers)) = dispatcher.drain(TIMEOUT).unwrap().handler;
    assert_eq!((orders.len(), ledgers.data(&1).unwrap().0), (0, 1));
}

proptest! {
    #![proptest_config(create_seeded_config(50))]

    #[test]
    fn a_collection_agrees_with_a_set_under_random_creation_and_retirement(
        keys in prop::collection::vec(0..300_u32, 0..2000),
    ) {
        let mut simulator = Simulator::new(Keyed::new(&ORDER));
        let mut expected = BTreeSet::new();
        for key in keys {
            let is_new = !expected.remove(&key) && expected.insert(key);
            simulator.send((key, if is_new { Place } else { Abandon }));
        }
        simulator.advance(Duration::ZERO).unwrap();
        let orders = simulator.handler();
        prop_assert_eq!(orders.len(), expected.len());
        prop_assert!((0..300).filter(|key| orders.state(key).is_some()).eq(expected));
    }
}
