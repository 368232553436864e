//! Which timers each machine has started by hand, so that they can be cancelled when it retires.

use std::hash::Hash;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::handlers::copy_entry;
use crate::outbox::IssuedEffect;
use crate::{Effect, Outbox};

/// It may list a timer that is no longer pending, which costs only a cancel that does nothing.
/// State timeouts need not be listed: the table cancels them.
#[derive(Clone)]
pub(super) struct OwnTimers<K, T>(IndexMap<K, IndexSet<T, RandomState>, RandomState>);

impl<K: Clone + Eq + Hash, T: Clone + Eq + Hash> OwnTimers<K, T> {
    pub fn new() -> Self {
        Self(IndexMap::default())
    }

    pub fn insert(&mut self, key: K, timer: T) {
        self.0.entry(key).or_default().insert(timer);
    }

    pub fn remove(&mut self, (key, timer): &(K, T)) {
        if let Some(timers) = self.0.get_mut(key)
            && timers.swap_remove(timer)
            && timers.is_empty()
        {
            self.0.swap_remove(key);
        }
    }

    pub fn track_effects<E, C>(&mut self, effects: &[IssuedEffect<E, C, (K, T)>]) {
        for (effect, _) in effects {
            match effect {
                Effect::StartTimer { key: (key, timer), .. }
                | Effect::StartPeriodicTimer { key: (key, timer), .. } => {
                    self.insert(key.clone(), timer.clone());
                }
                Effect::CancelTimer(timer) => self.remove(timer),
                _ => {}
            }
        }
    }

    #[inline]
    pub fn cancel_all<E, C>(&mut self, key: &K, out: &mut Outbox<E, C, (K, T)>) {
        if self.0.is_empty() {
            return;
        }
        for timer in self.0.swap_remove(key).into_iter().flatten() {
            out.cancel_timer((key.clone(), timer));
        }
    }

    pub fn copy_key(&mut self, source: &Self, key: &K) {
        copy_entry(&mut self.0, &source.0, key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &T)> {
        self.0.iter().flat_map(|(key, timers)| timers.iter().map(move |timer| (key, timer)))
    }
}
