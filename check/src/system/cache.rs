//! Remembers the core's reactions, so that a search need not copy and run it again.
//!
//! Most states differ only outside the dispatcher, as in the commands that services have. So the
//! same dispatcher receives the same input many times.

use std::sync::Arc;

use hashbrown::HashMap;
use sprag_dispatcher::Handler;

use super::Checkable;
use super::dispatcher::DispatcherState;
use super::reaction::Reaction;

/// A full cache is cleared. A breadth-first search seldom needs an old entry again.
const CAPACITY: usize = 1 << 15;

pub(super) struct ReactionCache<H: Handler> {
    /// By the fingerprint of the dispatcher and the request.
    reactions: HashMap<u64, Reaction<H>>,
    /// One copy of each dispatcher, by its fingerprint.
    dispatchers: HashMap<u64, Arc<DispatcherState<H>>>,
}

impl<H: Checkable> ReactionCache<H> {
    pub fn new() -> Self {
        Self { reactions: HashMap::new(), dispatchers: HashMap::new() }
    }

    #[inline]
    pub fn get_reaction(&self, key: u64) -> Option<&Reaction<H>> {
        self.reactions.get(&key)
    }

    pub fn insert_reaction(&mut self, key: u64, mut reaction: Reaction<H>) -> &Reaction<H> {
        if self.reactions.len() == CAPACITY {
            self.reactions.clear();
            self.dispatchers.clear();
        }
        let known = self.dispatchers.entry(reaction.dispatcher.get_fingerprints().whole);
        reaction.dispatcher = Arc::clone(known.or_insert(reaction.dispatcher));
        self.reactions.entry(key).or_insert(reaction)
    }
}
