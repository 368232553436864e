//! The tree of a table's groups, indexed once for each diagram.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use crate::{Group, Scope, State};

pub struct Hierarchy<'a, S> {
    groups: &'a [Group<S>],
    group_indexes: BTreeMap<&'static str, usize>,
    /// The states and groups that are in no group.
    pub roots: Vec<Scope<S>>,
}

impl<'a, S: State> Hierarchy<'a, S> {
    pub fn new(groups: &'a [Group<S>]) -> Self {
        let names = || groups.iter().map(|group| group.name);
        let group_indexes: BTreeMap<_, _> = names().zip(0..).collect();
        let mut is_nested = vec![false; S::ALL.len() + groups.len()];
        for member in groups.iter().flat_map(|group| &group.members) {
            let index = match *member {
                Scope::State(state) => state.index(),
                Scope::Group(name) => S::ALL.len() + group_indexes[name],
            };
            is_nested[index] = true;
        }
        let scopes = S::ALL.iter().copied().map(Scope::State).chain(names().map(Scope::Group));
        let roots = scopes.zip(is_nested).filter_map(|(scope, nested)| (!nested).then_some(scope));
        Self { groups, group_indexes, roots: roots.collect() }
    }

    /// The index of the group `name`, which identifies it in the diagram's text.
    pub fn get_group_index(&self, name: &str) -> usize {
        self.group_indexes[name]
    }

    /// The direct members of the group `name`.
    pub fn get_members(&self, name: &str) -> &'a [Scope<S>] {
        &self.groups[self.get_group_index(name)].members
    }

    /// The highest index of a state in `scope`, at any depth.
    pub fn find_last_state_index(&self, scope: Scope<S>) -> Option<usize> {
        match scope {
            Scope::State(state) => Some(state.index()),
            Scope::Group(name) => {
                let members = self.get_members(name).iter();
                members.filter_map(|&member| self.find_last_state_index(member)).max()
            }
        }
    }
}
