//! Questions about a table as a graph. Every guard is taken to hold at some time.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use derive_where::derive_where;

use crate::table::pairs;
use crate::{KindOf, Lifecycle, Row, State, Table};

/// A pair of state and event that two tables treat differently. It prints as lines of a diff.
#[derive_where(Clone, Copy, Debug)]
pub struct Difference<'a, L: Lifecycle> {
    /// The pair's state.
    pub state: L::State,
    /// The pair's event.
    pub event: KindOf<L>,
    /// Its rows in the first table: none if the second added it.
    pub before: &'a [Row<L>],
    /// Its rows in the second table: none if that removed it.
    pub after: &'a [Row<L>],
}

impl<L: Lifecycle> fmt::Display for Difference<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.before.iter().try_for_each(|row| writeln!(f, "- {row}"))?;
        self.after.iter().try_for_each(|row| writeln!(f, "+ {row}"))
    }
}

impl<L: Lifecycle> Table<L> {
    /// The states to which no rows lead from the initial state.
    pub fn unreachable_states(&self) -> Vec<L::State> {
        not_reached([self.initial()], self.moves())
    }

    /// The states that are not final and have no row to another state.
    pub fn dead_ends(&self) -> Vec<L::State> {
        not_reached(self.finals().chain(self.moves().map(|(from, _)| from)), [])
    }

    /// The states from which no rows lead to a final state.
    pub fn states_that_cannot_finish(&self) -> Vec<L::State> {
        not_reached(self.finals(), self.moves().map(|(from, to)| (to, from)))
    }

    /// The pairs that have no row, or only rows with guards.
    pub fn undecided_pairs(&self) -> Vec<(L::State, KindOf<L>)> {
        let is_guarded = |row: &Row<L>| row.guard().is_some();
        pairs::<L>()
            .filter(|&(state, event)| self.rows_for(state, event).iter().all(is_guarded))
            .collect()
    }

    /// The pairs whose rows differ between this table and `other`.
    pub fn diff<'a>(&'a self, other: &'a Self) -> Vec<Difference<'a, L>> {
        let compare = |(state, event)| {
            let (before, after) = (self.rows_for(state, event), other.rows_for(state, event));
            (before != after).then_some(Difference { state, event, before, after })
        };
        pairs::<L>().filter_map(compare).collect()
    }

    fn finals(&self) -> impl Iterator<Item = L::State> {
        self.states().iter().copied().filter(|&state| self.is_final(state))
    }

    /// Each way from one state to another.
    fn moves(&self) -> impl Iterator<Item = (L::State, L::State)> {
        let arcs =
            self.rows().iter().flat_map(|row| row.targets().iter().map(|&to| (row.from(), to)));
        arcs.filter(|(from, to)| from != to)
    }
}

/// The states that following `arcs` from `roots` never visits.
fn not_reached<S: State>(
    roots: impl IntoIterator<Item = S>,
    arcs: impl IntoIterator<Item = (S, S)>,
) -> Vec<S> {
    // A state's successors are taken when it is visited.
    let mut unvisited = vec![Some(Vec::new()); S::ALL.len()];
    for (from, to) in arcs {
        unvisited[from.index()].get_or_insert_default().push(to);
    }
    let mut pending = Vec::from_iter(roots);
    while let Some(state) = pending.pop() {
        pending.extend(unvisited[state.index()].take().unwrap_or_default());
    }
    S::ALL.iter().copied().filter(|state| unvisited[state.index()].is_some()).collect()
}
