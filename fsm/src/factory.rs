//! Building a table without the macro.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt::Debug;
use core::time::Duration;

use derive_where::derive_where;

use crate::deferred::Deferral;
use crate::scope::ScopeHooks;
use crate::timeout::Timeout;
use crate::{
    BuildError, Deferred, Group, KindOf, Lifecycle, PeriodicTimeouts, Rule, Scope, Source, Table,
    Timeouts,
};

/// Builds a [`Table`]. [`table!`](crate::table) expands to calls on one.
///
/// ```
/// use sprag_fsm::{Event, Lifecycle, Machine, Rule, State, StateMachineFactory};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Gate { Locked, Open }
///
/// #[derive(Event)]
/// enum Input { Coin, Push }
///
/// struct Till { cents: u32 }
///
/// impl Lifecycle for Till {
///     type State = Gate;
///     type Event = Input;
///     type Context<'a> = ();
///     type Error = std::convert::Infallible;
/// }
///
/// let fare = 250;
/// let pay = Rule::<Till>::new([Gate::Locked], [InputKind::Coin])
///     .to(Gate::Open)
///     .hook("pay", move |till, _, _| till.cents += fare);
/// let table = StateMachineFactory::new("turnstile", Gate::Locked)
///     .rule(pay)
///     .rule(Rule::new([Gate::Open], [InputKind::Push]).to(Gate::Locked))
///     .build()?;
///
/// let mut turnstile = Machine::new(&table, Till { cents: 0 });
/// turnstile.handle(Input::Coin)?;
/// assert_eq!((turnstile.state(), turnstile.data().cents), (Gate::Open, 250));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive_where(Clone)]
#[must_use]
pub struct StateMachineFactory<L: Lifecycle> {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
    pub(crate) initial: L::State,
    pub(crate) finals: Vec<L::State>,
    pub(crate) groups: Vec<Group<L::State>>,
    pub(crate) edits: Vec<(Edit, Rule<L>)>,
    pub(crate) entries: ScopeHooks<L>,
    pub(crate) exits: ScopeHooks<L>,
    pub(crate) timeouts: Vec<(Scope<L::State>, Timeout<L>)>,
    pub(crate) deferral: Option<Deferral<L>>,
    pub(crate) is_complete: bool,
    pub(crate) allows_unreachable: bool,
    pub(crate) debug_data: Option<fn(&L) -> &dyn Debug>,
}

/// What to do with a rule, given the rows made by the rules before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    /// Adds its rows to them.
    Add,
    /// Drops those of its pairs, and adds its own.
    Replace,
    /// Drops those of its pairs.
    Remove,
}

impl<L: Lifecycle> StateMachineFactory<L> {
    /// An empty table, whose machines start in `initial`.
    pub fn new(name: &'static str, initial: L::State) -> Self {
        Self {
            name,
            version: 0,
            initial,
            finals: Vec::new(),
            groups: Vec::new(),
            edits: Vec::new(),
            entries: Vec::new(),
            exits: Vec::new(),
            timeouts: Vec::new(),
            deferral: None,
            is_complete: false,
            allows_unreachable: false,
            debug_data: None,
        }
    }

    /// Lets a checker print the data of this table's machines. [`table!`](crate::table) calls it
    /// if the data implements `Debug` and the feature `debug-data` is on.
    pub fn debug_data(self) -> Self
    where
        L: Debug,
    {
        Self { debug_data: Some(|data| data), ..self }
    }

    /// Renames the table.
    pub fn name(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Sets the version of the machine's stored data, which snapshots record to select migrations.
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// Changes the state in which machines start.
    pub fn initial(self, initial: L::State) -> Self {
        Self { initial, ..self }
    }

    /// Marks states as proper ends. They may still have rows.
    pub fn final_states(mut self, states: impl IntoIterator<Item = L::State>) -> Self {
        self.finals.extend(states);
        self
    }

    /// Declares a group of states and inner groups. Each may be directly in one group only.
    pub fn group(
        mut self,
        name: &'static str,
        members: impl IntoIterator<Item: Into<Scope<L::State>>>,
    ) -> Self {
        self.groups.push(Group { name, members: members.into_iter().map(Into::into).collect() });
        self
    }

    /// Adds a rule. Rules for one source and event are tried in the order added.
    pub fn rule(mut self, rule: Rule<L>) -> Self {
        self.edits.push((Edit::Add, rule));
        self
    }

    /// Puts `rule` in the place of all the rows that its states have for its events.
    pub fn replace(mut self, rule: Rule<L>) -> Self {
        self.edits.push((Edit::Replace, rule));
        self
    }

    /// Makes `events` invalid in `sources`, even where a group or a wildcard gave the row.
    pub fn remove(
        mut self,
        sources: impl IntoIterator<Item: Into<Source<L::State>>>,
        events: impl IntoIterator<Item = KindOf<L>>,
    ) -> Self {
        self.edits.push((Edit::Remove, Rule::new(sources, events)));
        self
    }

    /// Runs `hook` whenever a machine enters `scope`, after any hook added for it before.
    pub fn on_entry(
        mut self,
        scope: impl Into<Scope<L::State>>,
        hook: impl Fn(&mut L, &mut L::Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.entries.push((scope.into(), Arc::new(hook)));
        self
    }

    /// Runs `hook` whenever a machine leaves `scope`, after any hook added for it before.
    pub fn on_exit(
        mut self,
        scope: impl Into<Scope<L::State>>,
        hook: impl Fn(&mut L, &mut L::Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.exits.push((scope.into(), Arc::new(hook)));
        self
    }

    /// Asks the context for a timer on entering `scope`, and cancels it on leaving.
    /// No timer runs while a machine is in a final state, not even that of a group around it.
    ///
    /// `after` returns a `Duration` or an `Option<Duration>`. `None` and [`Duration::MAX`] start no
    /// timer.
    pub fn timeout<D: Into<Option<Duration>>>(
        mut self,
        scope: impl Into<Scope<L::State>>,
        after: impl Fn(&L, &L::Context<'_>) -> D + Send + Sync + 'static,
        event: impl Fn() -> L::Event + Send + Sync + 'static,
    ) -> Self
    where
        for<'a> L::Context<'a>: Timeouts<L::Event>,
    {
        let timeout = Timeout::new(after, event, |cx, key, after, event| {
            cx.start_timeout(key, after, event);
        });
        self.timeouts.push((scope.into(), timeout));
        self
    }

    /// Like [`timeout`](Self::timeout), but the timer repeats at a fixed rate, once per `period`.
    /// A scope has at most one timeout of either kind.
    pub fn periodic_timeout<D: Into<Option<Duration>>>(
        mut self,
        scope: impl Into<Scope<L::State>>,
        period: impl Fn(&L, &L::Context<'_>) -> D + Send + Sync + 'static,
        event: impl Fn() -> L::Event + Send + Sync + 'static,
    ) -> Self
    where
        for<'a> L::Context<'a>: PeriodicTimeouts<L::Event>,
    {
        let timeout = Timeout::new(period, event, |cx, key, period, event| {
            cx.start_periodic_timeout(key, period, event);
        });
        self.timeouts.push((scope.into(), timeout));
        self
    }

    /// Names the field of the data that holds deferred events, and how many it may hold.
    pub fn defer_into(self, queue: fn(&mut L) -> &mut Deferred<L::Event>, limit: usize) -> Self {
        Self { deferral: Some(Deferral { queue, limit }), ..self }
    }

    /// Makes it a mistake to leave any pair of state and event undecided.
    pub fn complete(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// Lets the table have states to which no rows lead, which is otherwise a mistake.
    pub fn allow_unreachable(self) -> Self {
        Self { allows_unreachable: true, ..self }
    }

    /// Builds the table, or reports all of its mistakes.
    pub fn build(self) -> Result<Table<L>, BuildError<L>> {
        Table::build(self)
    }
}
