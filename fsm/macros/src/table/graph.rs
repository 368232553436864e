//! Which states a table's text can reach, and which pairs it leaves undecided.

use std::collections::{HashMap, HashSet};
use std::iter;

use syn::Ident;

use super::ast::{Body, Row, Selection};

/// What the rows of all levels come to in one state.
#[derive(Default)]
pub struct Resolved<'a> {
    /// The targets of the rows that no more specific row hides.
    targets: Vec<&'a Ident>,
    /// The events that have a row without a guard.
    decided: HashSet<&'a Ident>,
    /// Whether a row without a guard takes all other events.
    pub decides_all: bool,
}

pub struct Graph<'a> {
    body: &'a Body,
    /// The rows of each state and group, and those of `_` under `None`.
    rows: HashMap<Option<&'a Ident>, Vec<&'a Row>>,
}

impl<'a> Graph<'a> {
    pub fn new(body: &'a Body) -> Self {
        let mut rows: HashMap<_, Vec<_>> = HashMap::new();
        for row in &body.rows {
            for source in row.sources.alternatives() {
                rows.entry(source).or_default().push(row);
            }
        }
        for rows in rows.values_mut() {
            rows.sort_by_key(|row| matches!(row.events, Selection::Any));
        }
        Self { body, rows }
    }

    pub fn resolve(&self, state: &'a Ident) -> Resolved<'a> {
        let scopes = iter::successors(Some(state), |inner| self.body.parent(inner));
        let levels = scopes.map(Some).chain([None]);
        let mut resolved = Resolved::default();
        for row in levels.filter_map(|level| self.rows.get(&level)).flatten() {
            let takes_any = matches!(row.events, Selection::Any);
            if takes_any || row.events.names().iter().any(|event| !resolved.decided.contains(event))
            {
                resolved.targets.extend(&row.outcome.targets);
            }
            if row.guard.is_none() {
                resolved.decided.extend(row.events.names());
                if takes_any {
                    return Resolved { decides_all: true, ..resolved };
                }
            }
        }
        resolved
    }

    /// A state that cannot be reached: if there is one, one that no row leads to at all.
    pub fn unreachable(&self) -> Option<&'a Ident> {
        let mut reached = HashSet::new();
        let mut pending = Vec::from_iter(&self.body.initial);
        while let Some(state) = pending.pop() {
            if reached.insert(state) {
                pending.extend(self.resolve(state).targets);
            }
        }
        let lost: Vec<_> =
            self.body.states().into_iter().filter(|s| !reached.contains(s)).collect();
        let led_to: HashSet<_> =
            lost.iter().flat_map(|state| self.resolve(state).targets).collect();
        lost.iter().find(|state| !led_to.contains(**state)).or(lost.first()).copied()
    }

    /// The first state that leaves undecided an event that the table names elsewhere.
    pub fn undecided(&self) -> Option<(&'a Ident, &'a Ident)> {
        let events = self.body.events();
        self.body.states().into_iter().find_map(|state| {
            let Resolved { decided, decides_all, .. } = self.resolve(state);
            let event = events.iter().find(|event| !decides_all && !decided.contains(**event))?;
            Some((state, *event))
        })
    }
}
