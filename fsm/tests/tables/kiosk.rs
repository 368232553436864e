//! A ticket kiosk that uses most features. Its hooks write what they do to a log.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_fsm::{Context, Event, Machine, Observation, State, StateTimeout, Timeouts, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Screen {
    Idle,
    Choosing,
    Paying,
    Printing,
    Jammed,
}

#[derive(Clone, Debug, PartialEq, Event)]
pub enum Input {
    Touch,
    Refresh,
    Choose(u32),
    Pay(u32),
    Printed { jammed: bool },
    Lost,
    Expired,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kiosk {
    pub price: u32,
    pub charges: u32,
}

#[derive(Default)]
pub struct Outside {
    pub log: Vec<String>,
    pub timers: Vec<(StateTimeout, u64)>,
    pub observed: Vec<Observation>,
}

table! {
    pub static KIOSK: Table<Kiosk>;
    type State = Screen;
    type Event = Input;
    type Context<'a> = Outside;
    type Error = &'static str;

    initial Idle;
    final Jammed;
    group Order = Choosing | Paying;
    group Session = Order | Printing | Jammed;

    enter Idle : say("enter Idle");
    exit Idle : say("exit Idle");
    enter Session : say("enter Session");
    exit Session : say("exit Session");
    enter Order : say("enter Order");
    exit Order : say("exit Order");
    enter Choosing : say("enter Choosing");
    exit Choosing : say("exit Choosing");
    exit Paying : say("exit Paying");
    enter Printing : charge;
    timeout Session after Duration::from_secs(300) => Expired;
    timeout Paying after |kiosk, _| Duration::from_secs(kiosk.price.into()) => Expired;

    Idle     + Touch                     => Choosing          : say("wake");
    Choosing + Touch                     => stay              : say("highlight");
    Choosing + Refresh                   => Choosing          : say("reload");
    Choosing + Choose(price) if !is_free => Paying            : set_price;
    Paying   + Pay(sum) if is_enough     => Printing          : authorise;
    Printing + Printed { jammed }        => Idle | Jammed     : hand_over;
    Printing + Lost                      => Idle | Jammed     : wander_off;
    Jammed   + Refresh                   => Printing;
    Session  + Expired                   => Idle;
}

fn say(_: &mut Kiosk, cx: &mut Outside, what: &str) {
    cx.log.push(what.to_owned());
}

fn charge(kiosk: &mut Kiosk, _: &mut Outside) {
    kiosk.charges += 1;
}

fn is_free(_: &Kiosk, _: &Outside, price: &u32) -> bool {
    *price == 0
}

fn is_enough(kiosk: &Kiosk, _: &Outside, sum: &u32) -> bool {
    *sum >= kiosk.price
}

fn set_price(kiosk: &mut Kiosk, _: &mut Outside, price: u32) {
    kiosk.price = price;
}

fn authorise(kiosk: &mut Kiosk, cx: &mut Outside, sum: u32) -> Result<(), &'static str> {
    say(kiosk, cx, "receipt");
    if sum > 100 { Err("over the card's limit") } else { Ok(()) }
}

fn hand_over(_: &mut Kiosk, _: &mut Outside, jammed: bool) -> Screen {
    if jammed { Screen::Jammed } else { Screen::Idle }
}

fn wander_off(kiosk: &mut Kiosk, cx: &mut Outside) -> Screen {
    say(kiosk, cx, "wandering");
    Screen::Choosing
}

impl Context for Outside {
    type Mark = usize;

    fn mark(&self) -> usize {
        self.log.mark()
    }

    fn roll_back(&mut self, mark: usize) {
        self.log.roll_back(mark);
    }

    fn observe(&mut self, describe: impl FnOnce() -> Observation) {
        self.observed.push(describe());
    }
}

impl Timeouts<Input> for Outside {
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: Input) {
        assert_eq!(event, Input::Expired);
        self.timers.push((key, after.as_secs()));
    }

    fn cancel_timeout(&mut self, key: StateTimeout) {
        let running = self.timers.iter().position(|&(other, _)| other == key);
        self.timers.remove(running.expect("only a running timer is cancelled"));
    }
}

impl Outside {
    /// The length in seconds of each running timer.
    pub fn running(&self) -> Vec<u64> {
        self.timers.iter().map(|&(_, seconds)| seconds).collect()
    }
}

/// A kiosk brought to `screen` for a ticket that costs 20, with an empty log.
pub fn kiosk_at(screen: Screen) -> (Machine<Kiosk>, Outside) {
    let mut cx = Outside::default();
    let mut kiosk = Machine::start(&KIOSK, Kiosk::default(), &mut cx);
    let life = [Input::Touch, Input::Choose(20), Input::Pay(20), Input::Printed { jammed: true }];
    for event in life.into_iter().take(screen.index()) {
        kiosk.step(event, &mut cx).unwrap();
    }
    let timers = cx.timers;
    (kiosk, Outside { timers, ..Outside::default() })
}
