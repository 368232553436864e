//! The system that the saved traces are runs of. Its table lacks a row for a late timeout.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_check::{Fault, System};
use sprag_dispatcher::{Keyed, KeyedOutbox};
use sprag_fsm::{Event, State, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum OrderState {
    New,
    Paying,
    Shipping,
    Closed,
}

#[derive(Clone, Debug, Hash, Event, Serialize, Deserialize)]
pub enum OrderEvent {
    Place,
    Ping(u8),
    Paid,
    PaymentTimeout,
    Delivered,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub enum Command {
    Charge,
    Transport,
}

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Order {
    pub pings: Vec<u8>,
}

type OrderOutbox<'a> = KeyedOutbox<'a, u32, OrderEvent, Command>;

/// The world is the number of charges that the bank has performed.
pub type OrderSystem = System<Keyed<u32, Order>, u32>;

table! {
    static ORDER: Table<Order>;
    name "order";
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = OrderOutbox<'a>;

    initial New;
    final Closed;
    timeout Paying after Duration::from_secs(30) => PaymentTimeout;

    New      + Place          => Paying   : cx.command(Command::Charge);
    Paying   + PaymentTimeout => Paying   : cx.command(Command::Charge);
    Paying   + Paid           => Shipping : cx.command(Command::Transport);
    Shipping + Delivered      => Closed;
    _        + Paid           => ignore;
    _        + Ping(id)       => stay     : record_ping;
}

fn record_ping(order: &mut Order, _: &mut OrderOutbox, id: u8) {
    order.pings.push(id);
}

pub fn create_system(fault_budget: u32, faults: impl IntoIterator<Item = Fault>) -> OrderSystem {
    System::new(Keyed::new(&ORDER).keep_finished(), 0)
        .must_send("customer", [(7, OrderEvent::Place)])
        .may_send("monitor", (1..=4).map(|id| (7, OrderEvent::Ping(id))))
        .service(
            "bank",
            |(_, command)| matches!(command, Command::Charge),
            |charge_count, (key, _), context| {
                *charge_count += 1;
                context.send((key, OrderEvent::Paid));
            },
        )
        .service(
            "carrier",
            |(_, command)| matches!(command, Command::Transport),
            |_, (key, _), context| context.send((key, OrderEvent::Delivered)),
        )
        .strays([(7, OrderEvent::Ping(9))])
        .restore_from_bytes()
        .faults(fault_budget, faults)
}
