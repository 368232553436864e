//! The same machine in statig.

use statig::prelude::*;

use super::{Input, Tally};

#[derive(Default)]
pub struct Link {
    tally: Tally,
}

crate::instance::statig_instance!(Link);

#[state_machine(initial = "State::closed()")]
impl Link {
    #[state]
    fn closed(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Dial => {
                self.tally.note();
                Transition(State::dialing())
            }
            _ => Super,
        }
    }

    #[state(superstate = "online")]
    fn dialing(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Reply => {
                self.tally.add();
                Transition(State::greeting())
            }
            _ => Super,
        }
    }

    #[state(superstate = "online")]
    fn greeting(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Reply => {
                self.tally.open();
                Transition(State::idle())
            }
            _ => Super,
        }
    }

    #[state(superstate = "session")]
    fn idle(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Send => {
                self.tally.add();
                Transition(State::sending())
            }
            _ => Super,
        }
    }

    #[state(superstate = "busy")]
    fn sending(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Send => {
                self.tally.mix();
                Handled
            }
            Input::Reply => {
                self.tally.flag();
                Transition(State::waiting())
            }
            _ => Super,
        }
    }

    #[state(superstate = "busy", entry_action = "open", exit_action = "mix")]
    fn waiting(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Reply => {
                self.tally.close();
                Transition(State::idle())
            }
            _ => Super,
        }
    }

    #[superstate(superstate = "session", entry_action = "add", exit_action = "note")]
    fn busy(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Reset => {
                self.tally.note();
                Transition(State::idle())
            }
            _ => Super,
        }
    }

    #[superstate(superstate = "online", entry_action = "mix", exit_action = "flag")]
    fn session(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Dial => {
                self.tally.mix();
                Transition(State::greeting())
            }
            _ => Super,
        }
    }

    #[superstate(entry_action = "open", exit_action = "close")]
    fn online(&mut self, event: &Input) -> Outcome<State> {
        match event {
            Input::Ping => {
                self.tally.open();
                Handled
            }
            Input::Hangup => {
                self.tally.flag();
                Transition(State::closed())
            }
            _ => Super,
        }
    }

    #[action]
    fn open(&mut self) {
        self.tally.open();
    }

    #[action]
    fn close(&mut self) {
        self.tally.close();
    }

    #[action]
    fn add(&mut self) {
        self.tally.add();
    }

    #[action]
    fn mix(&mut self) {
        self.tally.mix();
    }

    #[action]
    fn note(&mut self) {
        self.tally.note();
    }

    #[action]
    fn flag(&mut self) {
        self.tally.flag();
    }
}
