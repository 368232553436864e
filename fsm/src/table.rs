//! The immutable table that all machines of one kind share.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use spin::Once;

use crate::cell::Cells;
use crate::scope::{ExitEntryHooks, Nesting, around};
use crate::timeout::TimeoutsByState;
use crate::{
    BuildError, EventKind, Group, KindOf, Lifecycle, Mistake, Row, Scope, State,
    StateMachineFactory, resolve,
};

/// What each event does in each state. It prints as its rows, one on a line.
///
/// Write one with [`table!`](crate::table), or build one with a [`StateMachineFactory`].
/// A [`Machine`](crate::Machine) follows it, or you can keep states and data yourself and call
/// [`step`](Self::step).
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
/// let mut states = vec![LAMP.initial(); 100_000];
/// LAMP.step(&mut states[7], &mut Lamp, Input::Press, &mut ()).unwrap();
/// assert_eq!(states[7], Light::On);
/// assert_eq!(LAMP.to_string(), "Off + Press => On;\nOn + Press => Off;\n");
/// ```
pub struct Table<L: Lifecycle> {
    built: Once<Built<L>>,
    /// What a `static` table is built from, on its first use.
    define: Option<fn() -> StateMachineFactory<L>>,
}

pub(crate) struct Built<L: Lifecycle> {
    pub definition: StateMachineFactory<L>,
    pub rows: Vec<Row<L>>,
    pub cells: Cells<L>,
    pub timeouts: TimeoutsByState<L>,
    /// The entries that lead into the initial state.
    start: ExitEntryHooks<L>,
}

impl<L: Lifecycle> Built<L> {
    fn new(definition: StateMachineFactory<L>, mistakes: &mut Vec<Mistake<L>>) -> Self {
        let nesting = Nesting::new(&definition, mistakes);
        let rows = resolve::rows(&definition, &nesting, mistakes);
        let start = nesting.collect_hooks(None, definition.initial);
        let cells = Cells::new(&rows, definition.deferral.is_some());
        let timeouts = nesting.collect_timeouts();
        Self { definition, rows, cells, timeouts, start }
    }
}

impl<L: Lifecycle> Table<L> {
    /// A table for a `static`, built on its first use. That use panics if the table has mistakes.
    pub const fn lazy(define: fn() -> StateMachineFactory<L>) -> Self {
        Self { built: Once::new(), define: Some(define) }
    }

    pub(crate) fn build(definition: StateMachineFactory<L>) -> Result<Self, BuildError<L>> {
        let mut mistakes = Vec::new();
        let built = Built::new(definition, &mut mistakes);
        let table = Self { built: Once::initialized(built), define: None };
        if !table.definition().allows_unreachable {
            mistakes.extend(table.unreachable_states().into_iter().map(Mistake::Unreachable));
        }
        if table.definition().is_complete {
            let undecided = table.undecided_pairs().into_iter();
            mistakes.extend(undecided.map(|(state, event)| Mistake::Undecided(state, event)));
        }
        if mistakes.is_empty() { Ok(table) } else { Err(BuildError::new(table.name(), mistakes)) }
    }

    #[inline]
    pub(crate) fn built(&self) -> &Built<L> {
        self.built.call_once(|| {
            let define = self.define.expect("a table is either built or lazy");
            let table = define().build().unwrap_or_else(|mistakes| panic!("{mistakes}"));
            table.built.try_into_inner().expect("`build` gives a built table")
        })
    }

    fn definition(&self) -> &StateMachineFactory<L> {
        &self.built().definition
    }

    /// Runs the entry hooks of the initial state, starts its timeouts, and returns it.
    pub fn start(&self, data: &mut L, cx: &mut L::Context<'_>) -> L::State {
        for enter in &self.built().start {
            enter(data, cx);
        }
        self.initial()
    }

    /// A factory that holds all of this table, from which to derive another.
    pub fn to_factory(&self) -> StateMachineFactory<L> {
        // A `static` that serves only as a base is never built.
        self.define.map_or_else(|| self.definition().clone(), |define| define())
    }

    /// The table's name, as errors and diagrams show it.
    pub fn name(&self) -> &'static str {
        self.definition().name
    }

    /// The version of the machine's stored data. It is 0 unless the table or its base sets it.
    pub fn version(&self) -> u32 {
        self.definition().version
    }

    /// Every state, in the order declared.
    pub fn states(&self) -> &'static [L::State] {
        L::State::ALL
    }

    /// Every kind of event, in the order declared.
    pub fn events(&self) -> &'static [KindOf<L>] {
        KindOf::<L>::ALL
    }

    /// The state in which machines start.
    pub fn initial(&self) -> L::State {
        self.definition().initial
    }

    /// Whether `state` was declared a proper end.
    pub fn is_final(&self, state: L::State) -> bool {
        self.definition().finals.contains(&state)
    }

    /// Whether the table names a queue for deferred events.
    pub fn can_defer(&self) -> bool {
        self.definition().deferral.is_some()
    }

    /// Returns `data` in printable form, if the table was built with
    /// [`debug_data`](StateMachineFactory::debug_data).
    pub fn get_debug_data<'a>(&self, data: &'a L) -> Option<&'a dyn fmt::Debug> {
        self.built().definition.debug_data.map(|convert| convert(data))
    }

    /// Removes the deferred events from `data` and returns them, oldest first. If the table has no
    /// queue, the result is empty and nothing is allocated.
    pub fn take_deferred(&self, data: &mut L) -> Vec<L::Event> {
        let deferral = self.definition().deferral;
        deferral.map_or_else(Vec::new, |deferral| (deferral.queue)(data).drain().collect())
    }

    /// The groups, in the order declared.
    pub fn groups(&self) -> &[Group<L::State>] {
        &self.definition().groups
    }

    /// Whether `state` lies in the group of this name, at any depth.
    pub fn is_in(&self, state: L::State, group: &str) -> bool {
        around(self.groups(), state.into())
            .any(|outer| matches!(outer, Scope::Group(name) if name == group))
    }

    /// Every row, with sets, groups and wildcards expanded, ordered by state and then by event.
    pub fn rows(&self) -> &[Row<L>] {
        &self.built().rows
    }

    /// The rows of one pair, in the order that they are tried. All but the last have a guard.
    pub fn rows_for(&self, state: L::State, event: KindOf<L>) -> &[Row<L>] {
        &self.rows()[positions(self.rows(), state, event)]
    }

    /// The kinds of event for which `state` has a row, whatever its guards may say.
    pub fn accepted(&self, state: L::State) -> impl Iterator<Item = KindOf<L>> {
        self.events().iter().copied().filter(move |&event| !self.rows_for(state, event).is_empty())
    }
}

impl<L: Lifecycle> fmt::Display for Table<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rows().iter().try_for_each(|row| writeln!(f, "{row};"))
    }
}

impl<L: Lifecycle> fmt::Debug for Table<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// Where the rows of a pair are.
pub(crate) fn positions<L: Lifecycle>(
    rows: &[Row<L>],
    state: L::State,
    event: KindOf<L>,
) -> Range<usize> {
    let pair = pair_index::<L>(state, event);
    let first = |pair| rows.partition_point(|row| pair_index::<L>(row.from(), row.event()) < pair);
    first(pair)..first(pair + 1)
}

/// Every pair of state and event, in the order of [`pair_index`].
pub(crate) fn pairs<L: Lifecycle>() -> impl Iterator<Item = (L::State, KindOf<L>)> {
    let events = KindOf::<L>::ALL;
    L::State::ALL.iter().flat_map(|&state| events.iter().map(move |&event| (state, event)))
}

pub(crate) fn pair_index<L: Lifecycle>(state: L::State, event: KindOf<L>) -> usize {
    state.index() * KindOf::<L>::ALL.len() + event.index()
}
