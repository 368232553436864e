//! The same machine in statig.

use statig::prelude::*;

use super::{Input, LARGE, SMALL, Tally};

#[derive(Default)]
pub struct Order {
    tally: Tally,
}

crate::instance::statig_instance!(Order);

#[state_machine(initial = "State::cart()")]
impl Order {
    #[state]
    fn cart(&mut self, event: &Input) -> Outcome<State> {
        match *event {
            Input::Add(n) if n > LARGE => {
                self.tally.flag();
                Handled
            }
            Input::Add(n) => {
                self.tally.take(n);
                Handled
            }
            Input::Submit(n) if n > LARGE => {
                self.tally.take(n);
                Transition(State::review())
            }
            Input::Submit(n) if n < SMALL => {
                self.tally.mix();
                Transition(State::packing())
            }
            Input::Submit(_) => {
                self.tally.open();
                Transition(State::paying())
            }
            _ => Super,
        }
    }

    #[state]
    fn review(&mut self, event: &Input) -> Outcome<State> {
        match *event {
            Input::Answer(n) if n < SMALL => {
                self.tally.close();
                Transition(State::cart())
            }
            Input::Answer(n) => {
                self.tally.take(n);
                Transition(State::paying())
            }
            Input::Cancel => {
                self.tally.note();
                Transition(State::cart())
            }
            _ => Super,
        }
    }

    #[state]
    fn paying(&mut self, event: &Input) -> Outcome<State> {
        match *event {
            Input::Answer(n) if n > LARGE => {
                self.tally.take(n);
                Transition(State::packing())
            }
            Input::Answer(n) if n < SMALL => {
                self.tally.flag();
                Transition(State::review())
            }
            Input::Answer(_) => {
                self.tally.add();
                Handled
            }
            Input::Cancel => {
                self.tally.close();
                Transition(State::cart())
            }
            _ => Super,
        }
    }

    #[state]
    fn packing(&mut self, event: &Input) -> Outcome<State> {
        match *event {
            Input::Add(n) if n < SMALL => {
                self.tally.take(n);
                Handled
            }
            Input::Add(_) => {
                self.tally.note();
                Transition(State::review())
            }
            Input::Answer(n) if n > LARGE => {
                self.tally.mix();
                Transition(State::shipped())
            }
            Input::Answer(_) => {
                self.tally.open();
                Handled
            }
            _ => Super,
        }
    }

    #[state]
    fn shipped(&mut self, event: &Input) -> Outcome<State> {
        match *event {
            Input::Answer(n) if n < SMALL => {
                self.tally.flag();
                Transition(State::packing())
            }
            Input::Answer(_) => {
                self.tally.add();
                Transition(State::cart())
            }
            _ => Super,
        }
    }
}
