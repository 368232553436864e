//! The queue in which a machine keeps its deferred events.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};

use derive_where::derive_where;

use crate::{Event, EventKind, Lifecycle, StepError};

/// How many slots a search reads before it uses the index. A short queue never builds one.
const SCAN_LENGTH: usize = 16;

/// The events that a machine has deferred, oldest first.
///
/// It is a field of the machine's data, so it is cloned, compared and saved with the rest, and a
/// machine that defers nothing does not carry one.
#[derive(Clone)]
#[derive_where(Default)]
pub struct Deferred<E> {
    /// A removed event leaves `None` until [`Self::compact`], so that no other event moves.
    slots: Vec<Option<E>>,
    event_count: usize,
    index: Option<Box<KindIndex>>,
}

impl<E> Deferred<E> {
    /// How many events wait.
    pub fn len(&self) -> usize {
        self.event_count
    }

    /// Whether no event waits.
    pub fn is_empty(&self) -> bool {
        self.event_count == 0
    }

    /// The events that wait, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &E> {
        self.slots.iter().flatten()
    }

    /// Takes the events out, oldest first.
    pub fn drain(&mut self) -> impl Iterator<Item = E> {
        (self.event_count, self.index) = (0, None);
        self.slots.drain(..).flatten()
    }

    /// Removes the event in `slot`, which [`Self::find_slot`] returned.
    pub(crate) fn take_event(&mut self, slot: usize) -> E {
        self.event_count -= 1;
        self.slots[slot].take().expect("`find_slot` returns an occupied slot")
    }

    /// Reverses [`Self::take_event`].
    pub(crate) fn restore_event(&mut self, slot: usize, event: E) {
        self.event_count += 1;
        self.slots[slot] = Some(event);
    }

    /// Drops the empty slots once they are the majority, which takes amortized constant time.
    pub(crate) fn compact(&mut self) {
        if self.slots.len() > 2 * self.event_count {
            self.slots.retain(Option::is_some);
            self.index = None;
        }
    }
}

impl<E: Event> Deferred<E> {
    /// The first slot at or after `start` whose event's kind satisfies `is_selected`.
    pub(crate) fn find_slot(
        &mut self,
        start: usize,
        is_selected: impl Fn(E::Kind) -> bool,
    ) -> Option<usize> {
        let slots = &self.slots;
        let scan_end = slots.len().min(start + SCAN_LENGTH);
        let is_match = |&slot: &usize| slots[slot].as_ref().is_some_and(|e| is_selected(e.kind()));
        let scanned_slot = (start..scan_end).find(is_match);
        if scanned_slot.is_some() || scan_end == slots.len() {
            return scanned_slot;
        }
        let index = self.index.get_or_insert_default();
        index.add_new_slots(slots);
        let kinds = E::Kind::ALL.iter().filter(|&&kind| is_selected(kind));
        kinds.filter_map(|&kind| index.find_slot(slots, kind, scan_end)).min()
    }
}

/// Finds the events of one kind without reading the others. It is updated only when searched.
#[derive(Clone, Default)]
struct KindIndex {
    /// `(kind index, slot)` pairs. Some of the slots may have been emptied since.
    entries: BTreeSet<(usize, usize)>,
    indexed_slot_count: usize,
}

impl KindIndex {
    fn add_new_slots<E: Event>(&mut self, slots: &[Option<E>]) {
        for (slot, event) in slots.iter().enumerate().skip(self.indexed_slot_count) {
            self.entries.extend(event.as_ref().map(|event| (event.kind().index(), slot)));
        }
        self.indexed_slot_count = slots.len();
    }

    fn find_slot<E: Event>(
        &mut self,
        slots: &[Option<E>],
        kind: E::Kind,
        start: usize,
    ) -> Option<usize> {
        let kind = kind.index();
        loop {
            let &(_, slot) = self.entries.range((kind, start)..(kind + 1, 0)).next()?;
            if slots[slot].is_some() {
                return Some(slot);
            }
            self.entries.remove(&(kind, slot));
        }
    }
}

// The remaining traits depend on the sequence of events alone, so that the checker recognizes equal
// states and the stored form is a plain list.

impl<E: PartialEq> PartialEq for Deferred<E> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}

impl<E: Eq> Eq for Deferred<E> {}

impl<E: Hash> Hash for Deferred<E> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.len().hash(hasher);
        self.iter().for_each(|event| event.hash(hasher));
    }
}

impl<E: fmt::Debug> fmt::Debug for Deferred<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Deferred").field(&Vec::from_iter(self.iter())).finish()
    }
}

#[cfg(feature = "serde")]
impl<E: serde::Serialize> serde::Serialize for Deferred<E> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeSeq;

        // `collect_seq` would omit the length, which some formats require.
        let mut sequence = serializer.serialize_seq(Some(self.len()))?;
        self.iter().try_for_each(|event| sequence.serialize_element(event))?;
        sequence.end()
    }
}

#[cfg(feature = "serde")]
impl<'de, E: serde::Deserialize<'de>> serde::Deserialize<'de> for Deferred<E> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let slots = Vec::from_iter(Vec::deserialize(deserializer)?.into_iter().map(Some));
        Ok(Self { event_count: slots.len(), slots, index: None })
    }
}

/// Where a table finds the queue in the data, and how long it lets it grow.
#[derive_where(Clone, Copy)]
pub(crate) struct Deferral<L: Lifecycle> {
    pub queue: fn(&mut L) -> &mut Deferred<L::Event>,
    pub limit: usize,
}

impl<L: Lifecycle> Deferral<L> {
    pub fn push(self, data: &mut L, state: L::State, event: L::Event) -> Result<(), StepError<L>> {
        let queue = (self.queue)(data);
        if queue.len() >= self.limit {
            return Err(StepError::DeferredFull { state, event, limit: self.limit });
        }
        queue.slots.push(Some(event));
        queue.event_count += 1;
        Ok(())
    }
}
