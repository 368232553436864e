//! An order machine and a shipment machine for each order.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{Keyed, KeyedOutbox, Router, event_union};
use sprag_fsm::{Deferred, Event, State, StateTimeout, table};

pub const PAYMENT_TIMEOUT: Duration = Duration::from_secs(30);
pub const REMINDER: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum OrderState {
    New,
    Paying,
    Shipping,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum ShipmentState {
    Waiting,
    Moving,
    Arrived,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Event, Serialize, Deserialize)]
pub enum OrderEvent {
    Place(u32),
    Paid,
    Expired,
    Wrap(String),
    Remind,
    Delivered,
    Explode,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Event, Serialize, Deserialize)]
pub enum ShipmentEvent {
    Ship,
    Signed,
}

event_union! {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub enum ShopEvent { Order(OrderEvent), Shipment(ShipmentEvent) }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Command {
    Charge(u32),
    Wrap(String),
    Collect,
    Apologise,
    Remind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Timer {
    State(StateTimeout),
    Reminder,
}

impl From<StateTimeout> for Timer {
    fn from(timeout: StateTimeout) -> Self {
        Self::State(timeout)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Order {
    pub cents: u32,
    pub deferred: Deferred<OrderEvent>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shipment;

type Out<'a> = KeyedOutbox<'a, u32, ShopEvent, Command, Timer>;
pub type Orders = Keyed<u32, Order, Timer>;
pub type Shop = Router<(Orders, Keyed<u32, Shipment, Timer>)>;

table! {
    pub static ORDER: Table<Order>;
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = Out<'a>;

    initial New;
    final Closed;
    defer into deferred limit 8;
    timeout Paying after PAYMENT_TIMEOUT => Expired;

    New      + Place(cents) => Paying   : charge;
    New      + Paid         => ignore;
    Paying   + Paid         => Shipping : ship;
    Paying   + Expired      => Closed   : cx.command(Command::Apologise);
    Paying   + Wrap         => defer;
    Shipping + Wrap(paper)  => stay     : cx.command(Command::Wrap(paper));
    Shipping + Remind       => stay     : cx.command(Command::Remind);
    Shipping + Delivered    => Closed;
    _        + Explode      => stay     : explode;
}

table! {
    pub static SHIPMENT: Table<Shipment>;
    type State = ShipmentState;
    type Event = ShipmentEvent;
    type Context<'a> = Out<'a>;

    initial Waiting;
    final Arrived;

    Waiting + Ship   => Moving  : cx.command(Command::Collect);
    Moving  + Signed => Arrived : cx.send(OrderEvent::Delivered);
}

fn charge(order: &mut Order, out: &mut Out, cents: u32) {
    order.cents = cents;
    out.command(Command::Charge(cents));
}

fn ship(_: &mut Order, out: &mut Out) {
    out.send(ShipmentEvent::Ship);
    out.start_timer(Timer::Reminder, REMINDER, OrderEvent::Remind);
}

fn explode(_: &mut Order, out: &mut Out) {
    out.command(Command::Apologise);
    panic!("bang");
}

pub fn shop() -> Shop {
    Router((Keyed::new(&ORDER), Keyed::new(&SHIPMENT)))
}

pub fn orders(Router((orders, _)): &Shop) -> &Orders {
    orders
}

pub fn to(order: u32, event: impl Into<ShopEvent>) -> (u32, ShopEvent) {
    (order, event.into())
}

/// A bank that always pays, and a carrier that always delivers.
pub fn serve(
    (order, command): (u32, Command),
    reply: sprag_dispatcher::Responder<(u32, ShopEvent)>,
) {
    match command {
        Command::Charge(_) => reply.answer(to(order, OrderEvent::Paid)),
        Command::Collect => reply.answer(to(order, ShipmentEvent::Signed)),
        _ => None,
    };
}
