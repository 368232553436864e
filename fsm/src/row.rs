//! What one event does in one state.

use alloc::boxed::Box;
use core::fmt;

use crate::hook::Behaviour;
use crate::scope::{ExitEntryHooks, Nesting};
use crate::{KindOf, Lifecycle, Rule, Source};

/// What a row does with its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Runs the hook, if there is one, and goes to a target or stays.
    Transition,
    /// Drops the event.
    Ignore,
    /// Keeps the event until the state changes.
    Defer,
}

/// What one kind of event does in one state. It prints as a line of [`table!`](crate::table).
///
/// Rows are equal when they print alike: guards and hooks are compared by name.
pub struct Row<L: Lifecycle> {
    from: L::State,
    event: KindOf<L>,
    source: Source<L::State>,
    action: Action,
    targets: Box<[L::State]>,
    stays: bool,
    /// The exits and entries on the way to each target.
    exit_entry_hooks: Box<[ExitEntryHooks<L>]>,
    pub(crate) behaviour: Behaviour<L>,
}

impl<L: Lifecycle> Row<L> {
    pub(crate) fn new(
        (from, event): (L::State, KindOf<L>),
        source: Source<L::State>,
        rule: &Rule<L>,
        nesting: &Nesting<'_, L>,
    ) -> Self {
        let stays = rule.stays || rule.action != Action::Transition;
        let moves = rule.targets.iter().copied().filter(|&to| !(stays && to == from));
        let targets: Box<[_]> = stays.then_some(from).into_iter().chain(moves).collect();
        let collect_hooks = |&to| match stays && to == from {
            true => ExitEntryHooks::<L>::default(),
            false => nesting.collect_hooks(Some(from), to),
        };
        let exit_entry_hooks = targets.iter().map(collect_hooks).collect();
        Self {
            from,
            event,
            source,
            action: rule.action,
            targets,
            stays,
            exit_entry_hooks,
            behaviour: rule.behaviour.clone(),
        }
    }

    /// The state in which the row applies.
    pub fn from(&self) -> L::State {
        self.from
    }

    /// The kind of event that it takes.
    pub fn event(&self) -> KindOf<L> {
        self.event
    }

    /// How the row was declared: for this state, for a group, or for any state.
    pub fn source(&self) -> Source<L::State> {
        self.source
    }

    /// Whether it makes a transition, ignores or defers.
    pub fn action(&self) -> Action {
        self.action
    }

    /// Each state in which it may leave the machine: its own, if it can stay, ignores or defers.
    pub fn targets(&self) -> &[L::State] {
        &self.targets
    }

    /// Whether ending in its own state means staying there, with no exit or entry.
    pub fn stays(&self) -> bool {
        self.stays
    }

    /// The name of its guard, if it has one.
    pub fn guard(&self) -> Option<&'static str> {
        self.behaviour.guard_name
    }

    /// The name of its hook, if it has one.
    pub fn hook(&self) -> Option<&'static str> {
        self.behaviour.hook_name
    }

    /// The exits and entries on the way to `target`, if the row declares it.
    #[inline]
    pub(crate) fn find_hooks(&self, target: L::State) -> Option<&ExitEntryHooks<L>> {
        self.targets
            .iter()
            .zip(&self.exit_entry_hooks)
            .find_map(|(&to, hooks)| (to == target).then_some(hooks))
    }
}

impl<L: Lifecycle> PartialEq for Row<L> {
    fn eq(&self, other: &Self) -> bool {
        let key =
            |row: &Self| (row.from, row.event, row.action, row.stays, row.guard(), row.hook());
        key(self) == key(other)
            && self.targets.len() == other.targets.len()
            && self.targets.iter().all(|target| other.targets.contains(target))
    }
}

impl<L: Lifecycle> Eq for Row<L> {}

impl<L: Lifecycle> fmt::Display for Row<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} + {}", self.from, self.event)?;
        if let Some(guard) = self.guard() {
            write!(f, " if {guard}")?;
        }
        for (position, target) in self.targets.iter().enumerate() {
            f.write_str(if position == 0 { " => " } else { " | " })?;
            match self.action {
                Action::Ignore => f.write_str("ignore")?,
                Action::Defer => f.write_str("defer")?,
                Action::Transition if self.stays && *target == self.from => f.write_str("stay")?,
                Action::Transition => write!(f, "{target}")?,
            }
        }
        self.hook().map_or(Ok(()), |hook| write!(f, " : {hook}"))
    }
}

impl<L: Lifecycle> fmt::Debug for Row<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
