//! The plain machine in statig.

#![allow(non_snake_case, reason = "each handler is named after its state")]

use statig::prelude::*;

use super::arcs::with_arcs;
use super::with_sprag::{Input, Stage};
use crate::instance::statig_instance;
use crate::tally::Tally;

/// Writes the machine for a `Job` that has a field `tally`, with further `$options` for statig.
macro_rules! write_statig {
    (
        $(($($options:tt)*))?
        [$($kind:ident)*] $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*
    ) => {
        #[state_machine(initial = "State::New {}", $($($options)*)?)]
        impl Job {
            $(#[state]
            fn $from(&mut self, event: &Input) -> Outcome<State> {
                match event {
                    $(Input::$event => {
                        self.tally.$hook();
                        match Stage::$to {
                            Stage::$from => Handled,
                            _ => Transition(State::$to {}),
                        }
                    })*
                    _ => Super,
                }
            })*
        }
    };
}
pub(crate) use write_statig;

#[derive(Default)]
pub struct Job {
    tally: Tally,
}

with_arcs!(write_statig);
statig_instance!(Job);
