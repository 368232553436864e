//! The plain machine in smlang.

use smlang::statemachine;

use super::arcs::with_arcs;
use super::with_sprag::Input;
use crate::instance::Instance;
use crate::tally::Tally;

pub type Machine = StateMachine<Tally>;

macro_rules! write_smlang {
    // The first arc is written out, because smlang marks the initial state on one arc only.
    ([$($kind:ident)*] New { Init => Inited: open, $($first:ident => $next:ident: $act:ident,)* }
     $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*) => {
        statemachine! {
            derive_events: [Clone, Copy],
            transitions: {
                *New + Init / open = Inited,
                $(New + $first / $act = $next,)*
                $($($from + $event / $hook = $to,)*)*
            }
        }

        pub fn convert(event: Input) -> Events {
            match event { $(Input::$kind => Events::$kind,)* }
        }
    };
}
with_arcs!(write_smlang);

macro_rules! write_actions {
    ($($hook:ident)*) => {
        impl StateMachineContext for Tally {
            $(fn $hook(&mut self) -> Result<(), ()> {
                Tally::$hook(self);
                Ok(())
            })*
        }
    };
}
write_actions!(open close add mix note flag);

impl Instance for Machine {
    type Event = Events;

    fn create() -> Self {
        Self::new(Tally::default())
    }

    #[inline(always)]
    fn feed(&mut self, event: Events) {
        self.process_event(event).unwrap();
    }

    fn tally(&self) -> Tally {
        *self.context()
    }
}
