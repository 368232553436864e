//! Timer keys in the order of their deadlines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use derive_where::derive_where;

use super::timers::FiringOrder;

/// A heap of up to this many entries stays in the cache.
const MAX_CACHED_HEAP_LENGTH: usize = 1024;

/// The earliest is the greatest.
#[derive(Clone, Debug)]
#[derive_where(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<T> {
    order: Reverse<FiringOrder>,
    #[derive_where(skip)]
    key: T,
}

/// New entries go to a heap. Every pop from a large heap misses the cache many times, so when one
/// is about to be popped it is sorted instead, and read from the end.
#[derive(Clone, Debug)]
pub(super) struct Schedule<T> {
    recent: BinaryHeap<Entry<T>>,
    sorted: Vec<Entry<T>>,
}

impl<T> Schedule<T> {
    pub fn new() -> Self {
        Self { recent: BinaryHeap::new(), sorted: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.recent.len() + self.sorted.len()
    }

    pub fn push(&mut self, order: FiringOrder, key: T) {
        self.recent.push(Entry { order: Reverse(order), key });
    }

    pub fn replace(&mut self, entries: impl Iterator<Item = (FiringOrder, T)>) {
        self.sorted.clear();
        self.recent.clear();
        self.recent.extend(entries.map(|(order, key)| Entry { order: Reverse(order), key }));
    }

    pub fn peek(&self) -> Option<(FiringOrder, &T)> {
        self.recent.peek().max(self.sorted.last()).map(|entry| (entry.order.0, &entry.key))
    }

    pub fn pop(&mut self) -> Option<(FiringOrder, T)> {
        if self.recent.len() > MAX_CACHED_HEAP_LENGTH.max(self.sorted.len()) {
            self.sorted.extend(self.recent.drain());
            self.sorted.sort_unstable();
        }
        let is_recent = self.recent.peek() > self.sorted.last();
        let entry = if is_recent { self.recent.pop() } else { self.sorted.pop() };
        entry.map(|entry| (entry.order.0, entry.key))
    }
}
