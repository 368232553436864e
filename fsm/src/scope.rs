//! States inside groups inside groups, and what runs on entering and leaving them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{boxed::Box, vec};
use core::{fmt, iter};

use crate::hook::ScopeFn;
use crate::timeout::{ScopedTimeout, Timeout, TimeoutsByState, TimerFn};
use crate::{Lifecycle, Mistake, Source, State, StateMachineFactory, StateTimeout};

/// Something that a machine can be in: a state, or a group around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope<S> {
    /// One state.
    State(S),
    /// The group of this name.
    Group(&'static str),
}

impl<S: State> From<S> for Scope<S> {
    fn from(state: S) -> Self {
        Self::State(state)
    }
}

impl<S> From<Scope<S>> for Source<S> {
    fn from(scope: Scope<S>) -> Self {
        match scope {
            Scope::State(state) => Self::State(state),
            Scope::Group(name) => Self::Group(name),
        }
    }
}

impl<S: State> fmt::Display for Scope<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Source::<S>::from(*self).fmt(f)
    }
}

/// States and inner groups that share rows, and are entered and left as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group<S> {
    /// The group's name.
    pub name: &'static str,
    /// What lies directly inside it.
    pub members: Vec<Scope<S>>,
}

/// Entry hooks or exit hooks, each with what it belongs to.
pub(crate) type ScopeHooks<L> = Vec<(Scope<<L as Lifecycle>::State>, Arc<ScopeFn<L>>)>;

/// The hooks to run, in order, on the way from one state to another.
pub(crate) type ExitEntryHooks<L> = Box<[Arc<ScopeFn<L>>]>;

/// How a table's states and groups nest.
pub(crate) struct Nesting<'a, L: Lifecycle> {
    factory: &'a StateMachineFactory<L>,
    /// For each state: itself, then the groups around it from the inside out.
    chains: Vec<Vec<Scope<L::State>>>,
}

impl<'a, L: Lifecycle> Nesting<'a, L> {
    pub fn new(factory: &'a StateMachineFactory<L>, mistakes: &mut Vec<Mistake<L>>) -> Self {
        let groups = &factory.groups;
        let chain =
            |&state| iter::once(Scope::State(state)).chain(around(groups, Scope::State(state)));
        let chains = L::State::ALL.iter().map(|state| chain(state).collect()).collect();
        let nesting = Self { factory, chains };
        nesting.check(mistakes);
        nesting
    }

    fn check(&self, mistakes: &mut Vec<Mistake<L>>) {
        let StateMachineFactory { groups, entries, exits, timeouts, finals, .. } = self.factory;
        let members = || groups.iter().flat_map(|group| group.members.iter().copied());
        let timed = || timeouts.iter().map(|(scope, _)| *scope);
        let names = || groups.iter().map(|group| group.name);
        let is_circular =
            |&name: &_| around(groups, Scope::Group(name)).any(|outer| outer == Scope::Group(name));

        mistakes.extend(repeated(names()).map(Mistake::DuplicateGroup));
        mistakes.extend(names().filter(is_circular).map(Mistake::CircularGroup));
        mistakes.extend(repeated(members()).map(Mistake::TwoParents));
        mistakes.extend(repeated(timed()).map(Mistake::DuplicateTimeout));
        let is_timed = |state: &L::State| timed().any(|scope| scope == Scope::State(*state));
        mistakes.extend(finals.iter().copied().filter(is_timed).map(Mistake::FinalTimeout));
        let hooked = entries.iter().chain(exits).map(|(scope, _)| *scope);
        let used = members().chain(timed()).chain(hooked);
        mistakes.extend(used.filter_map(|scope| self.unknown(scope.into())));
    }

    /// The mistake, if `source` names a group that does not exist.
    pub fn unknown(&self, source: Source<L::State>) -> Option<Mistake<L>> {
        let Source::Group(name) = source else { return None };
        let is_known = self.factory.groups.iter().any(|group| group.name == name);
        (!is_known).then_some(Mistake::UnknownGroup(name))
    }

    /// The states that `source` covers, each with the number of levels between the two.
    pub fn covered(&self, source: Source<L::State>) -> Vec<(L::State, usize)> {
        let states = L::State::ALL.iter().copied();
        match source {
            Source::State(state) => vec![(state, 0)],
            Source::Any => states.map(|state| (state, usize::MAX)).collect(),
            Source::Group(name) => {
                let level = |chain: &[_]| chain.iter().position(|&s| s == Scope::Group(name));
                states.zip(&self.chains).filter_map(|(s, chain)| Some((s, level(chain)?))).collect()
            }
        }
    }

    /// The exits and entries between two states. A machine that is starting comes from `None`.
    pub fn collect_hooks(&self, from: Option<L::State>, to: L::State) -> ExitEntryHooks<L> {
        let left = from.map_or(&[][..], |from| &self.chains[from.index()]);
        let entered = &self.chains[to.index()];
        let crosses = |scope| {
            matches!(scope, Scope::State(_)) || !(left.contains(&scope) && entered.contains(&scope))
        };
        let StateMachineFactory { entries, exits, finals, .. } = self.factory;
        let was_timed = from.is_some_and(|from| !finals.contains(&from));
        let is_timed = !finals.contains(&to);
        let mut hooks = Vec::new();
        for &scope in left {
            if was_timed && (crosses(scope) || !is_timed) {
                hooks.extend(self.create_timer_hook(scope, |timeout| timeout.cancel));
            }
            if crosses(scope) {
                hooks.extend(attached(exits, scope).cloned());
            }
        }
        for &scope in entered.iter().rev() {
            if crosses(scope) {
                hooks.extend(attached(entries, scope).cloned());
            }
            if is_timed && (crosses(scope) || !was_timed) {
                hooks.extend(self.create_timer_hook(scope, |timeout| timeout.start));
            }
        }
        hooks.into()
    }

    /// The timeouts that run in each state.
    pub fn collect_timeouts(&self) -> TimeoutsByState<L> {
        if self.factory.timeouts.is_empty() {
            return Box::default();
        }
        let collect_for_state = |state: &L::State| {
            if self.factory.finals.contains(state) {
                return Box::default();
            }
            let scopes = self.chains[state.index()].iter().rev();
            scopes.filter_map(|&scope| self.find_timeout(scope)).collect()
        };
        L::State::ALL.iter().map(collect_for_state).collect()
    }

    fn find_timeout(&self, scope: Scope<L::State>) -> Option<ScopedTimeout<L>> {
        let timeout = attached(&self.factory.timeouts, scope).next()?.clone();
        let level = match scope {
            Scope::State(_) => 0,
            Scope::Group(_) => 1 + around(&self.factory.groups, scope).count() as u32,
        };
        Some(ScopedTimeout { scope, key: StateTimeout::new(self.factory.name, level), timeout })
    }

    /// The request that `select_request` takes from the timeout of `scope`, as a hook.
    fn create_timer_hook(
        &self,
        scope: Scope<L::State>,
        select_request: fn(Timeout<L>) -> Arc<TimerFn<L>>,
    ) -> Option<Arc<ScopeFn<L>>> {
        let ScopedTimeout { key, timeout, .. } = self.find_timeout(scope)?;
        let request = select_request(timeout);
        Some(Arc::new(move |data, cx| request(data, cx, key)))
    }
}

/// The groups around `scope`, from the inside out. It ends even if they form a circle.
pub(crate) fn around<S: State>(
    groups: &[Group<S>],
    scope: Scope<S>,
) -> impl Iterator<Item = Scope<S>> {
    let parent = |inner: &Scope<S>| {
        let group = groups.iter().find(|group| group.members.contains(inner))?;
        Some(Scope::Group(group.name))
    };
    iter::successors(parent(&scope), parent).take(groups.len())
}

fn attached<S: State, T>(items: &[(Scope<S>, T)], scope: Scope<S>) -> impl Iterator<Item = &T> {
    items.iter().filter(move |(owner, _)| *owner == scope).map(|(_, item)| item)
}

/// Each item that has occurred before.
fn repeated<T: Copy + Eq>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = Vec::new();
    items.filter(move |&item| {
        let is_repeat = seen.contains(&item);
        seen.push(item);
        is_repeat
    })
}
