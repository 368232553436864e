//! An order, and the shipment that it starts once it is paid.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{Keyed, KeyedOutbox, Router, event_union};
use sprag_fsm::{Event, State, Table, table};

const PAYMENT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_TRIES: u8 = 3;

pub type OrderId = u64;
type Out<'a> = KeyedOutbox<'a, OrderId, ShopEvent, Command>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum OrderState {
    New,
    Paying,
    Shipping,
    Shipped,
    Cancelled,
}

#[derive(Clone, Debug, Hash, Event, Serialize, Deserialize)]
pub enum OrderEvent {
    Place { cents: u32 },
    Cancel,
    Paid,
    Declined,
    TimedOut,
    Sent,
    Recalled,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub enum Command {
    /// The bank decides each `payment` of an order once, however often it is asked.
    Charge {
        payment: u8,
        cents: u32,
    },
    /// The bank returns what it took for the order, and takes no more.
    Refund,
    Pack,
    Ship,
}

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Order {
    cents: u32,
    payment: u8,
    tries: u8,
}

table! {
    pub static FIRST: Table<Order>;
    name "order";
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = Out<'a>;

    initial New;
    final Shipped | Cancelled;
    timeout Paying after PAYMENT_TIMEOUT => TimedOut;

    New       + Place { cents }       => Paying    : place;
    Paying    + TimedOut if may_retry => Paying    : start_payment;
    Paying    + TimedOut | Cancel     => Cancelled : cx.command(Command::Refund);
    Paying    + Declined              => Cancelled;
    Paying    + Paid                  => Shipping  : cx.send(ShipmentEvent::Prepare);
    Shipping  + Sent                  => Shipped;
    Shipping  + Cancel                => Cancelled : refund_and_recall;
    Cancelled + Sent | Recalled       => ignore;
    _         + Place | Cancel        => ignore;
    _         + Paid | Declined       => ignore;
}

table! {
    pub static MENDED: Table<Order> = FIRST;

    // A retry asks for the same payment again.
    replace Paying + TimedOut if may_retry => Paying    : charge;
    Paying         + TimedOut              => Cancelled : cx.command(Command::Refund);

    // The shipment decides the race, and the order waits to hear.
    replace Shipping + Cancel   => stay      : cx.send(ShipmentEvent::Recall);
    Shipping         + Recalled => Cancelled : cx.command(Command::Refund);
    remove Cancelled + Sent | Recalled;
}

fn place(order: &mut Order, out: &mut Out, cents: u32) {
    order.cents = cents;
    start_payment(order, out);
}

fn start_payment(order: &mut Order, out: &mut Out) {
    order.payment += 1;
    charge(order, out);
}

fn charge(order: &mut Order, out: &mut Out) {
    order.tries += 1;
    out.command(Command::Charge { payment: order.payment, cents: order.cents });
}

fn may_retry(order: &Order, _: &Out) -> bool {
    order.tries < MAX_TRIES
}

fn refund_and_recall(_: &mut Order, out: &mut Out) {
    out.command(Command::Refund);
    out.send(ShipmentEvent::Recall);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum ShipmentState {
    New,
    Packing,
    Gone,
}

#[derive(Clone, Debug, Hash, Event, Serialize, Deserialize)]
pub enum ShipmentEvent {
    Prepare,
    Packed,
    Recall,
}

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Shipment;

table! {
    pub static SHIPMENT: Table<Shipment>;
    type State = ShipmentState;
    type Event = ShipmentEvent;
    type Context<'a> = Out<'a>;

    initial New;
    final Gone;

    New     + Prepare         => Packing : cx.command(Command::Pack);
    Packing + Packed          => Gone    : ship;
    Packing + Recall          => Gone    : cx.send(OrderEvent::Recalled);
    New     + Packed | Recall => ignore;
}

fn ship(_: &mut Shipment, out: &mut Out) {
    out.command(Command::Ship);
    out.send(OrderEvent::Sent);
}

event_union! {
    #[derive(Clone, Debug, Hash, Serialize, Deserialize)]
    pub enum ShopEvent { Order(OrderEvent), Shipment(ShipmentEvent) }
}

pub type Shop = Router<(Keyed<OrderId, Order>, Keyed<OrderId, Shipment>)>;

pub fn shop(orders: &'static Table<Order>) -> Shop {
    Router((Keyed::new(orders).retain_finished(Duration::from_hours(24)), Keyed::new(&SHIPMENT)))
}
