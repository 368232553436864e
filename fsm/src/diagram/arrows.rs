//! Folds a table's rows into as few arrows as tell the truth.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::Diagram;
use super::hierarchy::Hierarchy;
use crate::{Action, EventKind, Lifecycle, Row, Scope, Source, State};

pub struct Arrow<S> {
    pub from: Source<S>,
    pub to: S,
    pub captions: Vec<Caption<S>>,
}

/// One event on an arrow.
#[derive(Clone, PartialEq)]
pub struct Caption<S> {
    event: &'static str,
    guard: Option<&'static str>,
    effect: Option<&'static str>,
    /// The states to which an arrow from any state does not apply.
    exceptions: Vec<S>,
    /// Whether the row has other targets too.
    pub is_choice: bool,
}

impl<S: State> Arrow<S> {
    /// The lines of the label, with each name passed through `escape`.
    pub fn label(&self, escape: fn(&str) -> String) -> Vec<String> {
        let mut lines = Vec::new();
        for Caption { event, guard, effect, exceptions, .. } in &self.captions {
            let mut line = escape(event);
            line.extend(guard.iter().flat_map(|guard| [" if ".into(), escape(guard)]));
            line.extend(effect.iter().flat_map(|effect| [" / ".into(), escape(effect)]));
            lines.push(line);
            if !exceptions.is_empty() {
                let names = Vec::from_iter(exceptions.iter().map(|state| escape(state.name())));
                lines.push(format!("(except in {})", names.join(", ")));
            }
        }
        lines
    }
}

/// The rows that have one caption and one target.
struct Bundle<S> {
    caption: Caption<S>,
    to: S,
    from: Vec<S>,
    is_wildcard: bool,
}

impl<L: Lifecycle> Diagram<'_, L> {
    pub(super) fn arrows(self, hierarchy: &Hierarchy<'_, L::State>) -> Vec<Arrow<L::State>> {
        let mut arrows = BTreeMap::new();
        for Arrow { from, to, captions } in
            self.bundles().flat_map(|bundle| self.split(bundle, hierarchy))
        {
            let order = match from {
                Source::State(state) => (0, state.index()),
                Source::Group(name) => (1, hierarchy.get_group_index(name)),
                Source::Any => (2, 0),
            };
            let bare = Arrow { from, to, captions: Vec::new() };
            arrows.entry((order, to.index())).or_insert(bare).captions.extend(captions);
        }
        arrows.into_values().collect()
    }

    fn bundles(self) -> impl Iterator<Item = Bundle<L::State>> {
        let mut bundles = BTreeMap::new();
        for row in self.table.rows() {
            let drawn =
                row.targets().iter().filter(|&&to| self.shows_self_loops || to != row.from());
            for &to in drawn {
                let caption = self.caption(row);
                let Caption { guard, effect, is_choice, .. } = caption;
                let key = (row.event().index(), to.index(), guard, effect, is_choice);
                let empty = Bundle { caption, to, from: Vec::new(), is_wildcard: false };
                let bundle = bundles.entry(key).or_insert(empty);
                bundle.from.push(row.from());
                bundle.is_wildcard |= row.source() == Source::Any;
            }
        }
        bundles.into_values()
    }

    fn caption(self, row: &Row<L>) -> Caption<L::State> {
        Caption {
            event: row.event().name(),
            guard: row.guard(),
            effect: match row.action() {
                Action::Transition => row.hook().filter(|_| self.shows_hooks),
                Action::Ignore => Some("ignore"),
                Action::Defer => Some("defer"),
            },
            exceptions: Vec::new(),
            is_choice: row.targets().len() > 1,
        }
    }

    /// The arrows of a bundle, each with one caption.
    fn split(
        self,
        bundle: Bundle<L::State>,
        hierarchy: &Hierarchy<'_, L::State>,
    ) -> Vec<Arrow<L::State>> {
        let Bundle { ref caption, to, ref from, is_wildcard } = bundle;
        let arrow = |from, caption| Arrow { from, to, captions: vec![caption] };
        let is_folded = |state: &L::State| *state == to && !self.shows_self_loops;
        let mut is_source = vec![false; L::State::ALL.len()];
        from.iter().for_each(|state| is_source[state.index()] = true);
        let states = self.table.states().iter().copied();
        let exceptions = Vec::from_iter(states.filter(|s| !is_source[s.index()] && !is_folded(s)));
        if is_wildcard && from.len() > exceptions.len().max(1) {
            return vec![arrow(Source::Any, Caption { exceptions, ..caption.clone() })];
        }
        let mut scopes = Vec::new();
        for &root in &hierarchy.roots {
            collect_sources(hierarchy, root, &is_source, to, &mut scopes);
        }
        scopes.into_iter().map(|scope| arrow(scope.into(), caption.clone())).collect()
    }
}

/// Appends to `sources` the source states in `scope`, merged into the largest groups that hold only
/// source states and do not hold `target`. Returns whether all of `scope` can be merged.
fn collect_sources<S: State>(
    hierarchy: &Hierarchy<'_, S>,
    scope: Scope<S>,
    is_source: &[bool],
    target: S,
    sources: &mut Vec<Scope<S>>,
) -> bool {
    match scope {
        Scope::State(state) => {
            sources.extend(is_source[state.index()].then_some(scope));
            is_source[state.index()] && state != target
        }
        Scope::Group(name) => {
            let (members, initial_length) = (hierarchy.get_members(name), sources.len());
            let mut can_merge = !members.is_empty();
            for &member in members {
                can_merge &= collect_sources(hierarchy, member, is_source, target, sources);
            }
            if can_merge {
                sources.truncate(initial_length);
                sources.push(scope);
            }
            can_merge
        }
    }
}
