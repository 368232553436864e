//! The map from keys to machines.

use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash};
use std::ops::{Index, IndexMut};

use derive_where::derive_where;
use foldhash::quality::RandomState;
use prefetch_index::prefetch_index;
use sprag_fsm::Lifecycle;

use super::index::HashIndex;

const NO_HINT: u32 = u32::MAX;

/// A map with a smaller capacity is not worth fitting.
const MIN_FITTED_CAPACITY: usize = 1 << 12;

/// One machine of a collection.
#[derive(Clone)]
#[derive_where(Debug, PartialEq, Hash; L)]
pub(crate) struct Instance<L: Lifecycle> {
    pub state: L::State,
    /// Distinguishes it from other machines that have had its key.
    #[derive_where(skip)]
    pub serial: u32,
    pub data: L,
}

impl<L: Lifecycle> Instance<L> {
    pub fn into_parts(self) -> (L::State, L) {
        (self.state, self.data)
    }
}

/// Iteration order depends only on the order of insertions and removals, so runs are repeatable.
#[derive(Clone)]
#[derive_where(Default)]
pub(crate) struct MachineMap<K, L: Lifecycle> {
    entries: Vec<(K, Instance<L>)>,
    index: HashIndex,
    hasher: RandomState,
    /// The probable indices of the next keys to be looked up, last first.
    hints: Vec<u32>,
}

impl<K, L: Lifecycle> MachineMap<K, L> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &Instance<L>)> {
        self.entries.iter().map(|(key, machine)| (key, machine))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut Instance<L>)> {
        self.entries.iter_mut().map(|(key, machine)| (&*key, machine))
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, Instance<L>)> {
        self.entries.into_iter()
    }
}

impl<K: Eq + Hash, L: Lifecycle> MachineMap<K, L> {
    pub fn find_index(&self, key: &K) -> Option<usize> {
        self.index.find_entry(self.hash_key(key), |index| self.entries[index].0 == *key)
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&Instance<L>> {
        self.find_index(key).map(|index| &self[index])
    }

    pub fn insert(&mut self, key: K, machine: Instance<L>) -> Option<Instance<L>> {
        let Some(index) = self.find_index(&key) else {
            self.push(key, machine);
            return None;
        };
        Some(std::mem::replace(&mut self[index], machine))
    }

    /// Inserts a machine whose `key` is absent, and returns its index.
    #[inline(always)]
    pub fn push(&mut self, key: K, machine: Instance<L>) -> usize {
        let index = self.len();
        self.index.push_entry(self.hash_key(&key), index);
        self.entries.push((key, machine));
        index
    }

    pub fn remove(&mut self, key: &K) -> Option<Instance<L>> {
        self.find_index(key).map(|index| self.remove_index(index).1)
    }

    pub fn copy_key(&mut self, source: &Self, key: &K)
    where
        K: Clone,
        L: Clone,
    {
        match source.get(key) {
            Some(machine) => self.insert(key.clone(), machine.clone()),
            None => self.remove(key),
        };
    }

    /// Moves the last machine to `index`.
    pub fn remove_index(&mut self, index: usize) -> (K, Instance<L>) {
        let removed = self.entries.swap_remove(index);
        self.index.remove_entry(self.hash_key(&removed.0), index);
        if let Some((moved_key, _)) = self.entries.get(index) {
            self.index.move_entry(self.hash_key(moved_key), self.entries.len(), index);
        }
        removed
    }

    /// Keeps a large map's capacity near its length, if it is called between changes.
    #[inline]
    pub fn fit_capacity(&mut self) {
        let (length, capacity) = (self.len(), self.entries.capacity());
        if capacity < MIN_FITTED_CAPACITY {
            return;
        }
        if length == capacity {
            self.entries.reserve_exact(length / 8);
        } else if length < capacity / 4 * 3 {
            self.entries.shrink_to(length + length / 16);
            self.index.shrink_slots(length);
        }
    }

    /// Looks up all `keys` at once, so that their cache misses overlap, and so that no lookup waits
    /// for a mispredicted step. [`find_next_index`](Self::find_next_index) uses the results.
    #[inline]
    pub fn prefetch_keys<'a>(&mut self, keys: impl DoubleEndedIterator<Item = &'a K>)
    where
        K: 'a,
    {
        let Self { entries, index, hasher, hints } = self;
        hints.clear();
        let hashes = keys.rev().map(|key| hasher.hash_one(key) as u32);
        hints.extend(hashes.inspect(|&hash| index.prefetch_slot(hash)));
        for hint in hints {
            *hint = index.guess_entry(*hint).unwrap_or(NO_HINT);
            // Prefetching an unmapped address would cost a page walk.
            prefetch_index(entries.as_slice(), entries.len().min(*hint as usize));
        }
    }

    /// As [`find_index`](Self::find_index), and faster if `key` is at the index `hint`.
    #[inline(always)]
    pub fn find_hinted_index(&self, key: &K, hint: usize) -> Option<usize> {
        match self.entries.get(hint) {
            Some((hinted_key, _)) if hinted_key == key => Some(hint),
            _ => self.find_index(key),
        }
    }

    /// As [`find_index`](Self::find_index), and faster if `key` is the next that was prefetched.
    #[inline(always)]
    pub fn find_next_index(&mut self, key: &K) -> Option<usize> {
        let hint = self.hints.pop().unwrap_or(NO_HINT);
        self.find_hinted_index(key, hint as usize)
    }

    #[inline(always)]
    fn hash_key(&self, key: &K) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

impl<K, L: Lifecycle> Index<usize> for MachineMap<K, L> {
    type Output = Instance<L>;

    #[inline]
    fn index(&self, index: usize) -> &Instance<L> {
        &self.entries[index].1
    }
}

impl<K, L: Lifecycle> IndexMut<usize> for MachineMap<K, L> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Instance<L> {
        &mut self.entries[index].1
    }
}

impl<K: Eq + Hash, L: Lifecycle + PartialEq> PartialEq for MachineMap<K, L> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self.iter().all(|(key, machine)| other.get(key) == Some(machine))
    }
}

impl<K: Debug, L: Lifecycle + Debug> Debug for MachineMap<K, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, it)| (key, (it.state, &it.data)))).finish()
    }
}
