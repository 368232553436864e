//! The types and hooks that the faulty tables share.

use sprag_fsm::{Event, Lifecycle, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Position {
    Closed,
    Open,
    Locked,
}

#[derive(Event)]
pub enum Input {
    Push,
    Lock(u32),
}

pub struct Door;

impl Lifecycle for Door {
    type State = Position;
    type Event = Input;
    type Context<'a> = ();
    type Error = String;
}

pub fn set_code(_: &mut Door, _: &mut (), _: u32) {}

pub fn set_word(_: &mut Door, _: &mut (), _: String) {}

pub fn choose(_: &mut Door, _: &mut ()) -> Position {
    Position::Open
}
