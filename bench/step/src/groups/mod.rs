//! Cases `groups-cyclic` and `groups-random`: nested groups with shared rows, entries and exits.

mod with_statig;

use harness::Harness;
use sprag_fsm::{Event, Machine, State, table};

use crate::instance::sprag_instance;
use crate::tally::Tally;
use crate::workload::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Stage {
    Closed,
    Dialing,
    Greeting,
    Idle,
    Sending,
    Waiting,
}

#[derive(Clone, Copy, Event)]
pub enum Input {
    Dial,
    Reply,
    Send,
    Ping,
    Reset,
    Hangup,
}

sprag_instance!(Link, LINK);

table! {
    static LINK: Table<Link>;
    type State = Stage;
    type Event = Input;
    initial Closed;

    group Busy = Sending | Waiting;
    group Session = Idle | Busy;
    group Online = Dialing | Greeting | Session;

    enter Online : Link::open;
    exit Online : Link::close;
    enter Session : Link::mix;
    exit Session : Link::flag;
    enter Busy : Link::add;
    exit Busy : Link::note;
    enter Waiting : Link::open;
    exit Waiting : Link::mix;

    Closed   + Dial   => Dialing  : Link::note;
    Dialing  + Reply  => Greeting : Link::add;
    Greeting + Reply  => Idle     : Link::open;
    Idle     + Send   => Sending  : Link::add;
    Sending  + Send   => stay     : Link::mix;
    Sending  + Reply  => Waiting  : Link::flag;
    Waiting  + Reply  => Idle     : Link::close;
    Busy     + Reset  => Idle     : Link::note;
    Session  + Dial   => Greeting : Link::mix;
    Online   + Ping   => stay     : Link::open;
    Online   + Hangup => Closed   : Link::flag;
}

pub fn run(harness: &Harness) {
    let events = [Input::Dial, Input::Reply, Input::Send, Input::Ping, Input::Reset];
    // A hangup is valid almost everywhere, so it is made rare enough for walks to get deep.
    let events = [&events.repeat(4)[..], &[Input::Hangup]].concat();
    for workload in Workload::both(&LINK, &events) {
        let ours = ("sprag", workload.contender::<Machine<Link>>());
        let statig = ("statig", workload.contender::<with_statig::Machine>());
        workload.race(harness, "groups-", [ours, statig]);
    }
}
