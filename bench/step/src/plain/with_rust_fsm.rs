//! The plain machine in rust-fsm, which has no hooks: an arc gives an output to act on.

#![allow(non_camel_case_types, reason = "each output is named after its hook")]

use rust_fsm::state_machine;

use super::arcs::with_arcs;
use super::with_sprag::Input;
use crate::instance::Instance;
use crate::tally::Tally;

macro_rules! write_rust_fsm {
    ([$($kind:ident)*] $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*) => {
        state_machine! {
            #[derive(Clone, Copy)]
            pub job(New)
            $($from => { $($event => $to [$hook]),* },)*
        }

        pub fn convert(event: Input) -> job::Input {
            match event { $(Input::$kind => job::Input::$kind,)* }
        }
    };
}
with_arcs!(write_rust_fsm);

pub struct Job {
    machine: job::StateMachine,
    tally: Tally,
}

impl Instance for Job {
    type Event = job::Input;

    fn create() -> Self {
        Self { machine: job::StateMachine::new(), tally: Tally::default() }
    }

    #[inline(always)]
    fn feed(&mut self, event: job::Input) {
        match self.machine.consume(&event).unwrap() {
            Some(job::Output::open) => self.tally.open(),
            Some(job::Output::close) => self.tally.close(),
            Some(job::Output::add) => self.tally.add(),
            Some(job::Output::mix) => self.tally.mix(),
            Some(job::Output::note) => self.tally.note(),
            Some(job::Output::flag) => self.tally.flag(),
            None => {}
        }
    }

    fn tally(&self) -> Tally {
        self.tally
    }
}
