//! What the timed loops need of a state machine, and how sprag's and statig's provide it.

use crate::tally::Tally;

/// One state machine, written with one library.
pub trait Instance: 'static {
    type Event: Copy;

    fn create() -> Self;

    /// Handles a valid event. Implementations are always inlined into the timed loop.
    fn feed(&mut self, event: Self::Event);

    fn tally(&self) -> Tally;
}

/// Defines `$data`, a [`Tally`] with `$hook`s in sprag's form, and makes its machine an instance.
macro_rules! sprag_instance {
    ($data:ident, $table:ident) => {
        sprag_instance!($data, $table, open close add mix note flag);
    };
    ($data:ident, $table:ident, $($hook:ident)*) => {
        #[derive(Default)]
        pub struct $data(pub Tally);

        impl $data {
            $(fn $hook(&mut self, _: &mut ()) { self.0.$hook() })*
        }

        impl crate::instance::Instance for Machine<$data> {
            type Event = Input;

            fn create() -> Self {
                Machine::new(&$table, $data::default())
            }

            #[inline(always)]
            fn feed(&mut self, event: Input) {
                self.handle(event).unwrap();
            }

            fn tally(&self) -> Tally {
                self.data().0
            }
        }
    };
}
pub(crate) use sprag_instance;

/// Makes an instance, `Machine`, of statig's machine for `$data`, which has a field `tally`.
macro_rules! statig_instance {
    ($data:ident) => {
        crate::instance::statig_instance!($data, |data| data.tally);
    };
    ($data:ident, $tally:expr) => {
        // Unlike statig's plain `StateMachine`, this one does not check on each event that it began.
        pub type Machine = statig::blocking::InitializedStateMachine<$data>;

        impl crate::instance::Instance for Machine {
            type Event = Input;

            fn create() -> Self {
                $data::default().uninitialized_state_machine().init()
            }

            #[inline(always)]
            fn feed(&mut self, event: Input) {
                self.handle(&event);
            }

            fn tally(&self) -> Tally {
                let tally: fn(&$data) -> Tally = $tally;
                tally(self)
            }
        }
    };
}
pub(crate) use statig_instance;
