//! Watching a machine without changing it.

use crate::{Lifecycle, Step, StepError};

/// Watches the steps of a machine. Each method does nothing unless you write it.
///
/// Give one to [`Machine::with_listener`](crate::Machine::with_listener) or
/// [`Table::step_with`](crate::Table::step_with). A pair of listeners is a listener too.
/// Each `before` is followed by one `after` or one `refused`, for released deferred events as well.
///
/// ```
/// # use sprag_fsm::{Event, State, table};
/// # #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// # enum Light { Off, On }
/// # #[derive(Event)]
/// # enum Input { Press }
/// # struct Lamp;
/// # table! {
/// #     static LAMP: Table<Lamp>; type State = Light; type Event = Input;
/// #     initial Off; Off + Press => On; On + Press => Off;
/// # }
/// use sprag_fsm::{Listener, Machine, Step};
///
/// struct History(Vec<Light>);
///
/// impl Listener<Lamp> for History {
///     fn after(&mut self, _: &Lamp, step: Step<Lamp>) {
///         self.0.push(step.to);
///     }
/// }
///
/// let mut lamp = Machine::new(&LAMP, Lamp).with_listener(History(Vec::new()));
/// lamp.handle(Input::Press).unwrap();
/// assert_eq!(lamp.listener().0, [Light::On]);
/// ```
pub trait Listener<L: Lifecycle> {
    /// An event is about to be looked up, before any guard or hook.
    fn before(&mut self, _data: &L, _state: L::State, _event: &L::Event) {}

    /// A row was taken, and its exits and entries have run.
    fn after(&mut self, _data: &L, _step: Step<L>) {}

    /// The event was refused or its hook failed, and the state is unchanged.
    fn refused(&mut self, _data: &L, _error: &StepError<L>) {}
}

impl<L: Lifecycle> Listener<L> for () {}

impl<L: Lifecycle, A: Listener<L>, B: Listener<L>> Listener<L> for (A, B) {
    fn before(&mut self, data: &L, state: L::State, event: &L::Event) {
        self.0.before(data, state, event);
        self.1.before(data, state, event);
    }

    fn after(&mut self, data: &L, step: Step<L>) {
        self.0.after(data, step);
        self.1.after(data, step);
    }

    fn refused(&mut self, data: &L, error: &StepError<L>) {
        self.0.refused(data, error);
        self.1.refused(data, error);
    }
}
