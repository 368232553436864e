//! A line of a table, before its sets and wildcards are expanded into rows.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use derive_where::derive_where;

use crate::hook::Behaviour;
use crate::{Action, EventKind, HookResult, KindOf, Lifecycle, State};

/// The states in which a rule applies. For one event, the most specific source wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source<S> {
    /// One state.
    State(S),
    /// Each state in the group of this name.
    Group(&'static str),
    /// Every state: `_` in the macro.
    Any,
}

impl<S: State> From<S> for Source<S> {
    fn from(state: S) -> Self {
        Self::State(state)
    }
}

impl<S: State> fmt::Display for Source<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::State(state) => state.name(),
            Self::Group(name) => name,
            Self::Any => "_",
        })
    }
}

/// What some events do in some states: one line of [`table!`](crate::table).
///
/// It becomes one [`Row`](crate::Row) for each state and event that it covers.
/// See [`StateMachineFactory`](crate::StateMachineFactory) for an example.
#[derive_where(Clone)]
#[must_use]
pub struct Rule<L: Lifecycle> {
    pub(crate) sources: Vec<Source<L::State>>,
    /// `None` stands for any event.
    pub(crate) events: Option<Vec<KindOf<L>>>,
    pub(crate) action: Action,
    pub(crate) targets: Vec<L::State>,
    pub(crate) stays: bool,
    pub(crate) behaviour: Behaviour<L>,
}

impl<L: Lifecycle> Rule<L> {
    /// A rule for each of `events` in each of `sources`.
    pub fn new(
        sources: impl IntoIterator<Item: Into<Source<L::State>>>,
        events: impl IntoIterator<Item = KindOf<L>>,
    ) -> Self {
        Self { events: Some(events.into_iter().collect()), ..Self::any_event(sources) }
    }

    /// A rule for the events that no other rule of the same source takes: `A + _` in the macro.
    pub fn any_event(sources: impl IntoIterator<Item: Into<Source<L::State>>>) -> Self {
        Self {
            sources: sources.into_iter().map(Into::into).collect(),
            events: None,
            action: Action::Transition,
            targets: Vec::new(),
            stays: false,
            behaviour: Behaviour::default(),
        }
    }

    /// Adds a target. With several, the hook chooses. Going to the current state re-enters it.
    pub fn to(mut self, target: L::State) -> Self {
        if !self.targets.contains(&target) {
            self.targets.push(target);
        }
        self
    }

    /// Adds the current state as a target, with no exit or entry.
    pub fn stay(self) -> Self {
        Self { stays: true, ..self }
    }

    /// Accepts the event and drops it.
    pub fn ignore(self) -> Self {
        Self { action: Action::Ignore, ..self }
    }

    /// Keeps the event until the state changes.
    /// See [`defer_into`](crate::StateMachineFactory::defer_into).
    pub fn defer(self) -> Self {
        Self { action: Action::Defer, ..self }
    }

    /// Applies the rule only when `guard` holds. Otherwise the next row for the pair is tried.
    pub fn guard(
        mut self,
        name: &'static str,
        guard: impl Fn(&L, &L::Context<'_>, &L::Event) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.behaviour.guard_name = Some(name);
        self.behaviour.guard = Some(Arc::new(guard));
        self
    }

    /// Runs `hook` when the rule is taken.
    pub fn hook<R: HookResult<L::State, L::Error>>(
        mut self,
        name: &'static str,
        hook: impl Fn(&mut L, &mut L::Context<'_>, L::Event) -> R + Send + Sync + 'static,
    ) -> Self {
        self.behaviour.hook_name = Some(name);
        self.behaviour.hook =
            Some(Arc::new(move |data, cx, event| hook(data, cx, event).into_choice()));
        self
    }

    /// Each source with each event.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (Source<L::State>, KindOf<L>)> {
        let events = self.events.as_deref().unwrap_or(KindOf::<L>::ALL);
        self.sources.iter().flat_map(|&source| events.iter().map(move |&event| (source, event)))
    }
}
