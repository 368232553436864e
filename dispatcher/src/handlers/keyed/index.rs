//! A hash index into a dense list, whose slots can be prefetched.
//!
//! With a large collection, nearly all of an event's time is two cache misses. `indexmap` and
//! `hashbrown` do not expose the address of a slot, so they cannot overlap those of several events.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

/// An index with at most this many slots stays in the cache, so it is kept sparser.
const MAX_CACHED_SLOT_COUNT: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Its high bits select the first slot to probe, so growing reads no key.
    hash: u32,
    /// The entry's index plus one, or zero if the slot is vacant.
    position: u32,
}

/// Open addressing with linear probing. The number of slots is zero or a power of two.
#[derive(Clone, Default)]
pub(super) struct HashIndex {
    slots: Vec<Slot>,
}

impl HashIndex {
    /// Returns the index of the first entry with `hash` for which `is_match` is true.
    #[inline(always)]
    pub fn find_entry(&self, hash: u32, is_match: impl Fn(usize) -> bool) -> Option<usize> {
        self.find_slot(hash, is_match).map(|(_, entry_index)| entry_index)
    }

    /// Returns the index of an entry that probably has `hash`. The first two slots are compared
    /// without a branch, because which of them matches is unpredictable.
    #[inline]
    pub fn guess_entry(&self, hash: u32) -> Option<u32> {
        if let Some(&[first, second, ..]) = self.slots.get(self.get_first_slot(hash)..)
            && let slot = select_unpredictable(first.hash == hash, first, second)
            && slot.hash == hash
        {
            return slot.position.checked_sub(1);
        }
        self.find_entry(hash, |_| true).map(|entry_index| entry_index as u32)
    }

    #[inline]
    pub fn prefetch_slot(&self, hash: u32) {
        prefetch_index(&self.slots, self.get_first_slot(hash));
    }

    /// Adds the entry that has been appended to the list at `entry_index`.
    #[inline]
    pub fn push_entry(&mut self, hash: u32, entry_index: usize) {
        let slot_count = self.slots.len();
        let max_length =
            if slot_count <= MAX_CACHED_SLOT_COUNT { slot_count / 2 } else { slot_count / 4 * 3 };
        if entry_index >= max_length {
            self.resize_slots((2 * slot_count).max(4));
        }
        self.insert_slot(Slot { hash, position: entry_index as u32 + 1 });
    }

    pub fn remove_entry(&mut self, hash: u32, entry_index: usize) {
        let mask = self.slots.len() - 1;
        let mut vacant = self.get_slot_of(hash, entry_index);
        let mut current = (vacant + 1) & mask;
        // Moves back each later slot of the run whose probe sequence passes the vacant one.
        while self.slots[current].position != 0 {
            let probe_length =
                current.wrapping_sub(self.get_first_slot(self.slots[current].hash)) & mask;
            if probe_length >= current.wrapping_sub(vacant) & mask {
                self.slots[vacant] = self.slots[current];
                vacant = current;
            }
            current = (current + 1) & mask;
        }
        self.slots[vacant] = Slot::default();
    }

    /// Releases slots if `entry_count` entries leave most of them vacant.
    pub fn shrink_slots(&mut self, entry_count: usize) {
        if entry_count < self.slots.len() / 4 {
            self.resize_slots(self.slots.len() / 2);
        }
    }

    pub fn move_entry(&mut self, hash: u32, old_index: usize, new_index: usize) {
        let slot_index = self.get_slot_of(hash, old_index);
        self.slots[slot_index].position = new_index as u32 + 1;
    }

    /// Returns the indices of a matching slot and of its entry.
    #[inline(always)]
    fn find_slot(&self, hash: u32, is_match: impl Fn(usize) -> bool) -> Option<(usize, usize)> {
        let mut slot_index = self.get_first_slot(hash);
        loop {
            let slot = self.slots.get(slot_index)?;
            let entry_index = slot.position.checked_sub(1)? as usize;
            if slot.hash == hash && is_match(entry_index) {
                return Some((slot_index, entry_index));
            }
            slot_index = (slot_index + 1) & (self.slots.len() - 1);
        }
    }

    fn get_slot_of(&self, hash: u32, entry_index: usize) -> usize {
        self.find_slot(hash, |it| it == entry_index).expect("the hash of a key does not change").0
    }

    #[inline(always)]
    fn get_first_slot(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> u32::BITS) as usize
    }

    #[inline]
    fn insert_slot(&mut self, slot: Slot) {
        let mut slot_index = self.get_first_slot(slot.hash);
        while self.slots[slot_index].position != 0 {
            slot_index = (slot_index + 1) & (self.slots.len() - 1);
        }
        self.slots[slot_index] = slot;
    }

    /// Slots are nearly sorted by hash, so this reads and writes sequentially.
    #[cold]
    fn resize_slots(&mut self, slot_count: usize) {
        assert!(slot_count as u64 <= 1 << u32::BITS, "a `Keyed` holds at most 3 billion machines");
        let old_slots = std::mem::replace(&mut self.slots, vec![Slot::default(); slot_count]);
        old_slots
            .into_iter()
            .filter(|slot| slot.position != 0)
            .for_each(|slot| self.insert_slot(slot));
    }
}
