//! One instance: a state, its data and the table that it follows.

use core::ops::Deref;

use derive_where::derive_where;

use crate::{Lifecycle, Listener, Step, StepError, Table, TimeoutSpec};

/// A state and its data, with a pointer to the table that they follow.
///
/// `T` is that pointer: a reference, or an `Arc` for a table built at run time. `O` is the
/// [`Listener`]. Comparing, hashing and printing look at the state and the data alone.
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
/// use sprag_fsm::Machine;
///
/// let mut lamp = Machine::new(&LAMP, Lamp);
/// let step = lamp.handle(Input::Press).unwrap();
/// assert_eq!((step.from, lamp.state()), (Light::Off, Light::On));
///
/// let (state, data) = lamp.into_parts();
/// assert_eq!(Machine::restore(&LAMP, state, data).state(), Light::On);
/// ```
#[derive(Clone)]
#[derive_where(Debug, PartialEq, Eq, Hash; L)]
pub struct Machine<L: Lifecycle, T = &'static Table<L>, O = ()> {
    state: L::State,
    data: L,
    #[derive_where(skip)]
    table: T,
    #[derive_where(skip)]
    listener: O,
}

impl<L: Lifecycle, T: Deref<Target = Table<L>>> Machine<L, T> {
    /// [`start`](Self::start), for a lifecycle that has no context.
    pub fn new(table: T, data: L) -> Self
    where
        L: Lifecycle<Context<'static> = ()>,
    {
        Self::start(table, data, &mut ())
    }

    /// A machine in the initial state, whose entry hooks run and whose timeouts start.
    pub fn start(table: T, mut data: L, cx: &mut L::Context<'_>) -> Self {
        let state = table.start(&mut data, cx);
        Self::restore(table, state, data)
    }

    /// A machine that is already in `state`. No hook runs and no timeout starts.
    pub fn restore(table: T, state: L::State, data: L) -> Self {
        Self { state, data, table, listener: () }
    }

    /// The same machine, watched by `listener` from now on.
    pub fn with_listener<O: Listener<L>>(self, listener: O) -> Machine<L, T, O> {
        Machine { state: self.state, data: self.data, table: self.table, listener }
    }
}

impl<L: Lifecycle, T: Deref<Target = Table<L>>, O: Listener<L>> Machine<L, T, O> {
    /// [`step`](Self::step), for a lifecycle that has no context.
    #[inline(always)]
    pub fn handle(&mut self, event: L::Event) -> Result<Step<L>, StepError<L>>
    where
        L: Lifecycle<Context<'static> = ()>,
    {
        self.step(event, &mut ())
    }

    /// Handles one event, as [`Table::step`] describes.
    #[inline(always)]
    pub fn step(
        &mut self,
        event: L::Event,
        cx: &mut L::Context<'_>,
    ) -> Result<Step<L>, StepError<L>> {
        self.table.step_with(&mut self.state, &mut self.data, event, cx, &mut self.listener)
    }

    /// Requests the timer of `timeout`, as [`Table::start_timeout`] describes.
    pub fn start_timeout(&mut self, timeout: TimeoutSpec<L>, cx: &mut L::Context<'_>) {
        self.table.start_timeout(timeout, &mut self.data, cx);
    }

    /// Whether the machine is in a final state.
    pub fn is_final(&self) -> bool {
        self.table.is_final(self.state)
    }
}

impl<L: Lifecycle, T, O> Machine<L, T, O> {
    /// The state that the machine is in.
    pub fn state(&self) -> L::State {
        self.state
    }

    /// The machine's data.
    pub fn data(&self) -> &L {
        &self.data
    }

    /// The machine's data, to change outside any hook.
    pub fn data_mut(&mut self) -> &mut L {
        &mut self.data
    }

    /// The pointer to the table.
    pub fn table(&self) -> &T {
        &self.table
    }

    /// The listener.
    pub fn listener(&self) -> &O {
        &self.listener
    }

    /// The state and the data, which [`restore`](Machine::restore) puts together again.
    pub fn into_parts(self) -> (L::State, L) {
        (self.state, self.data)
    }
}
