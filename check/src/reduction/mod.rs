//! Which states a search merges, and the audit of that decision.

mod audit;

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;
use parking_lot::Mutex;
use sprag_dispatcher::compute_fingerprint;

pub(crate) use self::audit::{Audit, SMALL_STATE_COUNT};
use crate::checker::Equality;
use crate::{Checker, Model};

const SHARD_COUNT: usize = 256;
/// 2⁶⁴ divided by the golden ratio. It is odd, so multiplying by it is a bijection.
const ID_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Symmetry<S> {
    pub normalize: Box<dyn Fn(&mut S) + Send + Sync>,
    /// Whether all symmetric states are known to have the same normal form.
    pub is_canonical: bool,
}

/// Maps the states that a search merges to one 64-bit id.
pub(crate) struct StateIdentifier<'a, S> {
    symmetry: Option<&'a Symmetry<S>>,
    interner: Option<Interner<S>>,
}

impl<'a, S: Clone + Hash> StateIdentifier<'a, S> {
    pub fn new<M: Model<State = S>>(checker: &'a Checker<M>) -> Self {
        Self { symmetry: checker.get_symmetry(), interner: checker.equality.map(Interner::new) }
    }

    /// Whether the id of a state is just its fingerprint.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.symmetry.is_none() && self.interner.is_none()
    }

    pub fn identify_state(&self, state: &S) -> u64 {
        if self.is_plain() {
            compute_fingerprint(state)
        } else {
            self.identify_owned(state.clone())
        }
    }

    #[inline(never)]
    pub fn identify_owned(&self, state: S) -> u64 {
        self.identify_normal_form(self.normalize_state(state))
    }

    fn normalize_state(&self, mut state: S) -> S {
        self.symmetry.inspect(|symmetry| (symmetry.normalize)(&mut state));
        state
    }

    fn identify_normal_form(&self, state: S) -> u64 {
        let fingerprint = compute_fingerprint(&state);
        self.interner.as_ref().map_or(fingerprint, |it| it.intern_state(fingerprint, state))
    }
}

/// Keeps every distinct state, and gives each an id that no other has.
struct Interner<S> {
    equality: Equality<S>,
    shards: Vec<Mutex<HashTable<InternedState<S>>>>,
    next_number: AtomicU64,
}

struct InternedState<S> {
    fingerprint: u64,
    id: u64,
    state: S,
}

impl<S> Interner<S> {
    fn new(equality: Equality<S>) -> Self {
        let shards = (0..SHARD_COUNT).map(|_| Mutex::default()).collect();
        Self { equality, shards, next_number: 1.into() }
    }

    fn intern_state(&self, fingerprint: u64, state: S) -> u64 {
        // The table uses the lowest and the highest bits.
        let mut shard = self.shards[(fingerprint >> 40) as usize % SHARD_COUNT].lock();
        let is_equal = |it: &InternedState<S>| (self.equality)(&it.state, &state);
        let entry = shard.entry(fingerprint, is_equal, |it| it.fingerprint).or_insert_with(|| {
            let id = self.next_number.fetch_add(1, Ordering::Relaxed).wrapping_mul(ID_MULTIPLIER);
            InternedState { fingerprint, id, state }
        });
        entry.get().id
    }
}
