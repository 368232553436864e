//! What can be wrong with a table.

use alloc::collections::BTreeSet;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt;

use derive_where::derive_where;

use crate::resolve::MAX_ROWS_PER_PAIR;
use crate::{KindOf, Lifecycle, Scope, Source};

/// All that is wrong with a table.
#[derive(thiserror::Error)]
#[derive_where(Clone, PartialEq, Eq)]
pub struct BuildError<L: Lifecycle> {
    /// The table's name.
    pub table: &'static str,
    /// Each mistake, once.
    pub mistakes: Vec<Mistake<L>>,
}

impl<L: Lifecycle> BuildError<L> {
    pub(crate) fn new(table: &'static str, mut mistakes: Vec<Mistake<L>>) -> Self {
        let mut messages = BTreeSet::new();
        mistakes.retain(|mistake| messages.insert(mistake.to_string()));
        Self { table, mistakes }
    }
}

impl<L: Lifecycle> fmt::Display for BuildError<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot build table {}:", self.table)?;
        self.mistakes.iter().try_for_each(|mistake| write!(f, "\n  {mistake}"))
    }
}

impl<L: Lifecycle> fmt::Debug for BuildError<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One thing that is wrong with a table.
#[derive(thiserror::Error)]
#[derive_where(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mistake<L: Lifecycle> {
    /// A row follows one that has the same source and event, and no guard.
    #[error("{0} + {1} already has a row; remove one, or give the first a guard")]
    Duplicate(Source<L::State>, KindOf<L>),
    /// A row to replace or remove is not there.
    #[error("{0} + {1} has no row to replace or remove")]
    NoSuchRow(Source<L::State>, KindOf<L>),
    /// A rule does not say what to do.
    #[error("{0} + {1} has no target; give it one, or stay, ignore or defer")]
    NoTarget(Source<L::State>, KindOf<L>),
    /// A rule has several targets and nothing to choose among them.
    #[error("{0} + {1} has several targets, so it needs a hook to choose")]
    NoChooser(Source<L::State>, KindOf<L>),
    /// A rule ignores or defers its event, and also has a target or a hook.
    #[error("{0} + {1} ignores or defers its event, so it can have no target or hook")]
    Contradictory(Source<L::State>, KindOf<L>),
    /// A rule defers its event, and the table has nowhere to keep it.
    #[error("{0} + {1} defers its event, but the table names no queue; call `defer_into`")]
    NoDeferredQueue(Source<L::State>, KindOf<L>),
    /// One pair has more guarded rows than a step can try without risk to its stack.
    #[error("{0} + {1} has over {MAX_ROWS_PER_PAIR} rows; let one hook choose the target")]
    TooManyRows(L::State, KindOf<L>),
    /// A group is used and never declared.
    #[error("there is no group {0}; declare it")]
    UnknownGroup(&'static str),
    /// Two groups have one name.
    #[error("group {0} is declared twice; rename one")]
    DuplicateGroup(&'static str),
    /// A group is among its own members, at some depth.
    #[error("group {0} contains itself")]
    CircularGroup(&'static str),
    /// A state or group is a direct member of two groups.
    #[error("{0} is in two groups; groups may nest but not overlap")]
    TwoParents(Scope<L::State>),
    /// A state or group has two timeouts.
    #[error("{0} has two timeouts; keep one")]
    DuplicateTimeout(Scope<L::State>),
    /// A final state has a timeout.
    #[error("{0} is final, so it can have no timeout")]
    FinalTimeout(L::State),
    /// No rows lead from the initial state to this one.
    #[error("state {0} is unreachable; add a row that leads to it, or allow unreachable states")]
    Unreachable(L::State),
    /// The table is to be complete, and this pair has no row without a guard.
    #[error("{0} + {1} is undecided in a complete table; add a row without a guard")]
    Undecided(L::State, KindOf<L>),
}
