//! The plain machine in sprag. Its states and events serve the peers that can take any type.

use sprag_fsm::{Event, Machine, State, table};

use super::arcs::with_arcs;
use crate::instance::sprag_instance;
use crate::tally::Tally;

sprag_instance!(Job, JOB);

macro_rules! write_table {
    ([$($kind:ident)*] $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
        pub enum Stage { $($from,)* }

        #[derive(Clone, Copy, Event)]
        pub enum Input { $($kind,)* }

        pub const EVENTS: &[Input] = &[$(Input::$kind,)*];

        table! {
            pub static JOB: Table<Job>;
            type State = Stage;
            type Event = Input;
            initial New;
            $($($from + $event => $to : Job::$hook;)*)*
        }
    };
}
with_arcs!(write_table);
