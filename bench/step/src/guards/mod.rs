//! Cases `guards-cyclic` and `guards-random`: most pairs have several rows, chosen by a payload.

mod with_statig;

use harness::Harness;
use sprag_fsm::{Event, Machine, State, table};

use crate::instance::sprag_instance;
use crate::tally::Tally;
use crate::workload::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Stage {
    Cart,
    Review,
    Paying,
    Packing,
    Shipped,
}

#[derive(Clone, Copy, Event)]
pub enum Input {
    Add(u32),
    Submit(u32),
    Answer(u32),
    Cancel,
}

sprag_instance!(Order, ORDER);

table! {
    static ORDER: Table<Order>;
    type State = Stage;
    type Event = Input;
    initial Cart;

    Cart    + Add(n) if is_large    => stay    : Order::flag();
    Cart    + Add(n)                => stay    : take;
    Cart    + Submit(n) if is_large => Review  : take;
    Cart    + Submit(n) if is_small => Packing : Order::mix();
    Cart    + Submit                => Paying  : Order::open;
    Review  + Answer(n) if is_small => Cart    : Order::close();
    Review  + Answer(n)             => Paying  : take;
    Review  + Cancel                => Cart    : Order::note;
    Paying  + Answer(n) if is_large => Packing : take;
    Paying  + Answer(n) if is_small => Review  : Order::flag();
    Paying  + Answer                => stay    : Order::add;
    Paying  + Cancel                => Cart    : Order::close;
    Packing + Add(n) if is_small    => stay    : take;
    Packing + Add                   => Review  : Order::note;
    Packing + Answer(n) if is_large => Shipped : Order::mix();
    Packing + Answer                => stay    : Order::open;
    Shipped + Answer(n) if is_small => Packing : Order::flag();
    Shipped + Answer                => Cart    : Order::add;
}

const SMALL: u32 = 10;
const LARGE: u32 = 100;

fn is_small(_: &Order, _: &(), amount: &u32) -> bool {
    *amount < SMALL
}

fn is_large(_: &Order, _: &(), amount: &u32) -> bool {
    *amount > LARGE
}

fn take(order: &mut Order, _: &mut (), amount: u32) {
    order.0.take(amount);
}

pub fn run(harness: &Harness) {
    let with_amount = |n| [Input::Add(n), Input::Submit(n), Input::Answer(n), Input::Cancel];
    let events = [3, 50, 700].map(with_amount).concat();
    for workload in Workload::both(&ORDER, &events) {
        let ours = ("sprag", workload.contender::<Machine<Order>>());
        let statig = ("statig", workload.contender::<with_statig::Machine>());
        workload.race(harness, "guards-", [ours, statig]);
    }
}
