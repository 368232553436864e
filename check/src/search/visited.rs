//! The set of fingerprints that a search has visited.

use std::num::NonZeroU64;

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use prefetch_index::prefetch_index;

const SLOT_COUNT: usize = 8;
const EMPTY: u64 = 0;
const INITIAL_BUCKET_COUNT: usize = 64;

/// One cache line of fingerprints, filled from the front.
type Bucket = [u64; SLOT_COUNT];

/// It has no early exit, so that the comparisons need no branches.
#[inline(always)]
fn contains_key(bucket: &Bucket, key: Key) -> bool {
    bucket.iter().fold(false, |found, &slot| found | (slot == key.get_hash()))
}

/// Returns zeroed memory, in huge pages where the system has them: with small ones nearly every
/// lookup in a large table also misses the TLB.
fn allocate_table(bytes: usize) -> MmapMut {
    let table = MmapMut::map_anon(bytes).expect("the memory monitor has reserved the table");
    #[cfg(target_os = "linux")]
    table.advise(memmap2::Advice::HugePage).ok();
    table
}

/// A fingerprint that cannot be mistaken for an empty slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(NonZeroU64);

impl Key {
    #[inline]
    pub fn new(fingerprint: u64) -> Self {
        Self(NonZeroU64::new(fingerprint).unwrap_or(NonZeroU64::MIN))
    }

    #[inline]
    pub fn get_hash(self) -> u64 {
        self.0.get()
    }
}

/// An open-addressed table in which a lookup reads one cache line, whose address is known early.
///
/// A search waits for memory more than for anything else. With the address it can prefetch the
/// lines of many lookups at once, which a general hash set does not allow.
pub(super) struct VisitedSet {
    buckets: MmapMut,
    /// The index of the state in each slot, kept only for a search that builds the graph.
    indices: Option<MmapMut>,
    len: usize,
}

impl VisitedSet {
    pub fn new(keeps_indices: bool) -> Self {
        Self::with_buckets(INITIAL_BUCKET_COUNT, keeps_indices)
    }

    fn with_buckets(count: usize, keeps_indices: bool) -> Self {
        let indices = keeps_indices.then(|| allocate_table(count * SLOT_COUNT * size_of::<u32>()));
        Self { buckets: allocate_table(count * size_of::<Bucket>()), indices, len: 0 }
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        let index = self.get_start_index(key);
        prefetch_index(self.get_buckets(), index);
        if let Some(indices) = &self.indices {
            prefetch_index(cast_slice::<u8, u32>(indices), index * SLOT_COUNT);
        }
    }

    /// A test without branches, which finds nearly every key that is present.
    #[inline(always)]
    pub fn is_in_first_bucket(&self, key: Key) -> bool {
        contains_key(&self.get_buckets()[self.get_start_index(key)], key)
    }

    /// Returns the index of the state, which is 0 if indices are not kept.
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<u32> {
        let (buckets, mut index) = (self.get_buckets(), self.get_start_index(key));
        while !contains_key(&buckets[index], key) {
            if buckets[index][SLOT_COUNT - 1] == EMPTY {
                return None;
            }
            index = (index + 1) & (buckets.len() - 1);
        }
        let Some(indices) = &self.indices else { return Some(0) };
        let slot = buckets[index].iter().take_while(|&&slot| slot != key.get_hash()).count();
        Some(cast_slice(indices)[index * SLOT_COUNT + slot])
    }

    /// Adds a key that is absent, to a table that has capacity for it.
    #[inline]
    pub fn insert(&mut self, key: Key, state_index: u32) {
        let mut index = self.get_start_index(key);
        let buckets: &mut [Bucket] = cast_slice_mut(&mut self.buckets);
        while buckets[index][SLOT_COUNT - 1] != EMPTY {
            index = (index + 1) & (buckets.len() - 1);
        }
        let slot = buckets[index].iter().filter(|&&slot| slot != EMPTY).count();
        buckets[index][slot] = key.get_hash();
        if let Some(indices) = &mut self.indices {
            cast_slice_mut(indices)[index * SLOT_COUNT + slot] = state_index;
        }
        self.len += 1;
    }

    pub fn has_capacity_for(&self, key_count: usize) -> bool {
        (self.len + key_count) * 4 <= self.get_buckets().len() * SLOT_COUNT * 3
    }

    /// Returns the size in bytes of the table that `grow` allocates.
    pub fn get_grown_size(&self) -> usize {
        2 * (self.buckets.len() + self.indices.as_ref().map_or(0, |indices| indices.len()))
    }

    pub fn grow(&mut self) {
        let mut larger = Self::with_buckets(2 * self.get_buckets().len(), self.indices.is_some());
        let old_indices: &[u32] = self.indices.as_ref().map_or(&[], |indices| cast_slice(indices));
        for (slot, &key) in self.get_buckets().as_flattened().iter().enumerate() {
            if key != EMPTY {
                larger.insert(Key::new(key), old_indices.get(slot).copied().unwrap_or(0));
            }
        }
        *self = larger;
    }

    #[inline(always)]
    fn get_buckets(&self) -> &[Bucket] {
        cast_slice(&self.buckets)
    }

    /// Taken from the top bits, so that growing reads and writes both tables in order.
    #[inline(always)]
    fn get_start_index(&self, key: Key) -> usize {
        ((u128::from(key.get_hash()) * self.get_buckets().len() as u128) >> 64) as usize
    }
}
