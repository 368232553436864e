//! Finished machines that are retained until they expire.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;
use std::time::Duration;

use derive_where::derive_where;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use sprag_fsm::Lifecycle;

use super::machines::Instance;

/// The earliest is the greatest.
#[derive(Clone)]
#[derive_where(PartialEq, Eq, PartialOrd, Ord)]
struct Expiry<K> {
    time: Reverse<Duration>,
    #[derive_where(skip)]
    key: K,
}

#[derive(Clone)]
pub(super) struct FinishedMachines<K, L: Lifecycle> {
    /// Each with the time at which it expires.
    machines: IndexMap<K, (Instance<L>, Duration), RandomState>,
    /// It may list a machine that has since been removed or replaced.
    expiries: BinaryHeap<Expiry<K>>,
}

impl<K, L: Lifecycle> FinishedMachines<K, L> {
    pub fn new() -> Self {
        Self { machines: IndexMap::default(), expiries: BinaryHeap::new() }
    }

    pub fn len(&self) -> usize {
        self.machines.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &Instance<L>, Duration)> {
        self.machines.iter().map(|(key, (machine, expiry))| (key, machine, *expiry))
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, (Instance<L>, Duration))> {
        self.machines.into_iter()
    }
}

impl<K: Eq + Hash, L: Lifecycle> FinishedMachines<K, L> {
    pub fn get(&self, key: &K) -> Option<&(Instance<L>, Duration)> {
        self.machines.get(key)
    }

    pub fn remove(&mut self, key: &K) -> Option<(Instance<L>, Duration)> {
        self.machines.swap_remove(key)
    }

    pub fn insert(&mut self, key: K, machine: Instance<L>, expiry: Duration)
    where
        K: Clone,
    {
        self.expiries.push(Expiry { time: Reverse(expiry), key: key.clone() });
        self.reinsert(key, machine, expiry);
    }

    /// Puts back a machine that [`remove`](Self::remove) returned, with the same `expiry`.
    pub fn reinsert(&mut self, key: K, machine: Instance<L>, expiry: Duration) {
        self.machines.insert(key, (machine, expiry));
    }

    pub fn copy_key(&mut self, source: &Self, key: &K)
    where
        K: Clone,
        L: Clone,
    {
        let old_expiry = self.remove(key).map(|(_, expiry)| expiry);
        match source.get(key).cloned() {
            Some((it, expiry)) if Some(expiry) == old_expiry => {
                self.reinsert(key.clone(), it, expiry)
            }
            Some((it, expiry)) => self.insert(key.clone(), it, expiry),
            None => {}
        }
    }

    pub fn remove_expired(&mut self, now: Duration) {
        while self.expiries.peek().is_some_and(|first| first.time.0 <= now)
            && let Some(Expiry { key, .. }) = self.expiries.pop()
        {
            if self.get(&key).is_some_and(|(_, expiry)| *expiry <= now) {
                self.remove(&key);
            }
        }
    }
}
