//! One machine's record of its children.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use derive_where::derive_where;

use super::address::{ParentAddress, Segment};
use crate::{Address, ChildCounts, ChildStatus};

/// A child's status, and the index of its table in [`Node::Children`](crate::Node::Children).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Slot(pub ChildStatus, pub u8);

/// It outlives its machine until every child has reported, so that no address is used twice at
/// once. Equal records do not depend on the order in which children finished.
#[derive(Clone)]
#[derive_where(Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub(super) struct ChildRecord<R> {
    /// By the child's index.
    slots: Vec<Slot>,
    /// By the child's index. A count of zero is absent.
    restart_counts: BTreeMap<u32, u32>,
    /// The generation of a new child. Lower ones belong to earlier machines at this address.
    first_generation: u32,
    /// The children without an unfinished slot whose subtree has not ended.
    pub orphan_count: usize,
    pub limit: Option<usize>,
    /// Whether the machine has sent `FinishedEarly`, and not yet `Released`.
    pub owes_release: bool,
    #[derive_where(skip)]
    #[cfg_attr(feature = "serde", serde(skip))]
    cache: Cache<R>,
}

/// Derived from the other fields and the machine's address.
#[derive(Clone)]
#[derive_where(Default)]
struct Cache<R> {
    counts: ChildCounts,
    /// For the tables after the first, whose counts are the remainder.
    later_counts: Vec<ChildCounts>,
    /// No slot before this one is waiting.
    waiting_start: usize,
    /// Every slot before this one is finished.
    unfinished_start: usize,
    address: Option<Arc<ParentAddress<R>>>,
}

impl<R> ChildRecord<R> {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn get_slot(&self, index: usize) -> Option<Slot> {
        self.slots.get(index).copied()
    }

    #[inline]
    pub fn get_counts(&self) -> &ChildCounts {
        &self.cache.counts
    }

    pub fn get_table_counts(&self, table: u8) -> ChildCounts {
        let later_counts = &self.cache.later_counts;
        match usize::from(table).checked_sub(1) {
            Some(index) => later_counts.get(index).copied().unwrap_or_default(),
            None => later_counts.iter().fold(self.cache.counts, ChildCounts::subtract_counts),
        }
    }

    /// Whether a child has yet to report the end of its subtree.
    #[inline]
    pub fn has_descendants(&self) -> bool {
        self.count_unreported() + self.orphan_count > 0
    }

    /// Whether the record can be dropped.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.orphan_count == 0 && self.limit.is_none()
    }

    /// Returns the status of a child that is spawned now. It does not overtake those that wait.
    #[inline]
    pub fn get_spawn_status(&self) -> ChildStatus {
        let can_start = self.cache.counts.waiting == 0 && self.is_below_limit();
        if can_start { ChildStatus::Running } else { ChildStatus::Waiting }
    }

    #[inline]
    pub fn get_generation(&self, index: u32) -> u32 {
        if self.restart_counts.is_empty() {
            return self.first_generation;
        }
        self.first_generation.wrapping_add(self.restart_counts.get(&index).copied().unwrap_or(0))
    }

    /// Returns the slot of the child `segment`, unless that has finished or been replaced.
    #[inline]
    pub fn find_unfinished(&self, Segment { index, generation }: Segment) -> Option<Slot> {
        let slot = self.get_slot(index as usize).filter(|slot| !slot.0.is_finished());
        slot.filter(|_| generation == self.get_generation(index))
    }

    /// `own_address` is that of the record's machine.
    #[inline]
    pub fn create_address(&mut self, own_address: &Address<R>, index: usize) -> Address<R>
    where
        R: Clone + Hash,
    {
        let index = index as u32;
        let generation = self.get_generation(index);
        let parent =
            self.cache.address.get_or_insert_with(|| ParentAddress::new(own_address.clone()));
        Address::new_child(Arc::clone(parent), Segment { index, generation })
    }

    /// Calls `visit` with the address and the table of each child that is waiting or running.
    pub fn visit_attached(
        &mut self,
        own_address: &Address<R>,
        mut visit: impl FnMut(Address<R>, u8),
    ) where
        R: Clone + Hash,
    {
        let start = &mut self.cache.unfinished_start;
        *start += self.slots[*start..].iter().take_while(|slot| slot.0.is_finished()).count();
        for index in *start..self.len() {
            if let Slot(ChildStatus::Waiting | ChildStatus::Running, table) = self.slots[index] {
                visit(self.create_address(own_address, index), table);
            }
        }
    }

    pub fn reserve_slots(&mut self, count: usize) {
        // Without the memory, the pushes fail in the usual way, if there really are that many.
        self.slots.try_reserve(count).ok();
    }

    #[inline]
    pub fn push_slot(&mut self, slot: Slot) {
        self.slots.push(slot);
        self.update_counts(slot, |count| *count += 1);
    }

    pub fn truncate_slots(&mut self, length: usize) {
        while self.len() > length
            && let Some(slot) = self.slots.pop()
        {
            self.update_counts(slot, |count| *count -= 1);
        }
        self.rewind_cursors(length);
    }

    #[inline(always)]
    pub fn set_slot(&mut self, index: usize, slot: Slot) {
        let old_slot = std::mem::replace(&mut self.slots[index], slot);
        self.update_counts(old_slot, |count| *count -= 1);
        self.update_counts(slot, |count| *count += 1);
    }

    /// Puts `slot` at `index`, in a generation that differs by `generation_step`.
    pub fn replace_slot(&mut self, index: usize, slot: Slot, generation_step: i32) {
        self.set_slot(index, slot);
        self.rewind_cursors(index);
        let restart_count = self.restart_counts.entry(index as u32).or_default();
        *restart_count = restart_count.wrapping_add_signed(generation_step);
        if *restart_count == 0 {
            self.restart_counts.remove(&(index as u32));
        }
    }

    /// Marks the first waiting child as running, if the limit allows. Returns its index and table.
    #[inline]
    pub fn start_next_waiting(&mut self) -> Option<(usize, u8)> {
        if self.cache.counts.waiting == 0 || !self.is_below_limit() {
            return None;
        }
        let start = &mut self.cache.waiting_start;
        *start += self.slots[*start..].iter().position(|slot| slot.0 == ChildStatus::Waiting)?;
        let (index, table) = (*start, self.slots[*start].1);
        self.set_slot(index, Slot(ChildStatus::Running, table));
        Some((index, table))
    }

    /// Drops the slots of a machine that is gone. A later one at its address has later generations.
    pub fn close(&mut self) {
        let max_restart_count = self.restart_counts.values().copied().max().unwrap_or(0);
        let generation_count = max_restart_count.wrapping_add(u32::from(!self.slots.is_empty()));
        *self = Self {
            first_generation: self.first_generation.wrapping_add(generation_count),
            orphan_count: self.orphan_count + self.count_unreported(),
            owes_release: self.owes_release,
            ..Self::default()
        };
    }

    /// Recomputes the cache of a stored record. `map_table` converts a stored table's index.
    #[cfg(feature = "serde")]
    pub fn rebuild_cache(&mut self, map_table: impl Fn(u8) -> u8) {
        let slots = std::mem::take(&mut self.slots);
        self.reserve_slots(slots.len());
        slots.into_iter().for_each(|it| self.push_slot(Slot(it.0, map_table(it.1))));
    }

    #[inline]
    fn is_below_limit(&self) -> bool {
        self.limit.is_none_or(|limit| self.cache.counts.running < limit)
    }

    #[inline]
    fn count_unreported(&self) -> usize {
        self.cache.counts.count_unfinished() + self.cache.counts.detached
    }

    fn rewind_cursors(&mut self, index: usize) {
        self.cache.waiting_start = self.cache.waiting_start.min(index);
        self.cache.unfinished_start = self.cache.unfinished_start.min(index);
    }

    #[inline(always)]
    fn update_counts(&mut self, Slot(status, table): Slot, update: impl Fn(&mut usize)) {
        let Cache { counts, later_counts, .. } = &mut self.cache;
        update(counts.get_count_mut(status));
        if let Some(index) = usize::from(table).checked_sub(1) {
            update(get_or_extend(later_counts, index).get_count_mut(status));
        }
    }
}

#[inline(never)]
fn get_or_extend(counts: &mut Vec<ChildCounts>, index: usize) -> &mut ChildCounts {
    counts.resize(counts.len().max(index + 1), ChildCounts::default());
    &mut counts[index]
}
