//! Combines each record into a hash table as it is emitted, so that only distinct keys are sorted.
//!
//! The table is too large for the nearest caches. So records wait in a batch, and the memory that
//! the whole batch needs is fetched at once, instead of one miss after another.

use std::hash::BuildHasher;
use std::mem::needs_drop;

use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use super::hash_index::{HashIndex, Tag};
use super::{MapReduce, Value, partition_of};
use crate::error::Result;
use crate::shuffle::{HEAD, RunWriter, Sortable, head_of};

const BATCH: usize = 256;
/// The most keys that the index has room for from the start.
const USUAL_VOCABULARY: usize = 190_000;
const BATCH_BYTES: usize = 64 << 10;

pub(super) struct Combining<J: MapReduce> {
    batch: Vec<Entry<J::Value>>,
    batch_tags: Box<[Tag; BATCH]>,
    /// The batch's keys that are longer than a head.
    batch_keys: Vec<u8>,
    hasher: RandomState,
    table: Table<J>,
    runs: RunWriter,
}

struct Table<J: MapReduce> {
    index: HashIndex,
    /// In the order of first sight, which keeps frequent keys close together.
    entries: Vec<Entry<J::Value>>,
    long_keys: Vec<u8>,
    /// An upper bound on what the values hold on the heap.
    heap: usize,
}

/// Aligned, so that one with a small value lies in one cache line.
#[repr(align(32))]
struct Entry<V> {
    head: [u8; HEAD],
    length: u32,
    /// Where the whole key is, if the head is not all of it.
    start: u32,
    value: V,
}

impl<V> Entry<V> {
    /// Bytes that start with the key.
    #[inline]
    fn text<'a>(&'a self, long_keys: &'a [u8]) -> &'a [u8] {
        if self.is_long() { &long_keys[self.start as usize..] } else { &self.head }
    }

    #[inline]
    fn key<'a>(&'a self, long_keys: &'a [u8]) -> &'a [u8] {
        &self.text(long_keys)[..self.length as usize]
    }

    /// Each of the two entries comes with the place of its long keys.
    #[inline]
    fn has_key_of(&self, other: &Self, own_keys: &[u8], other_keys: &[u8]) -> bool {
        (self.head, self.length) == (other.head, other.length)
            && (!self.is_long() || self.key(own_keys) == other.key(other_keys))
    }

    #[inline]
    fn is_long(&self) -> bool {
        self.length as usize > HEAD
    }
}

impl<J: MapReduce> Combining<J> {
    /// A table for the keys of about `input_bytes` of input. The size is only a hint.
    pub(super) fn new(runs: RunWriter, input_bytes: u64) -> Self {
        let most_keys =
            (input_bytes as usize / 4).min(runs.memory() / size_of::<Entry<J::Value>>());
        // Reserved, because aligned memory is copied to grow. Only the part in use is resident.
        let entries = Vec::with_capacity(most_keys);
        let index = HashIndex::with_capacity((most_keys / 3).min(USUAL_VOCABULARY));
        let table = Table { index, entries, long_keys: Vec::new(), heap: 0 };
        let batch = Vec::with_capacity(BATCH);
        Self {
            batch,
            batch_tags: Box::new([Tag::new(0); BATCH]),
            batch_keys: Vec::new(),
            hasher: RandomState::default(),
            table,
            runs,
        }
    }

    /// Adds a record whose key is the first `length` bytes of `text`.
    #[inline]
    pub(super) fn add(&mut self, text: &[u8], length: usize, value: J::Value) -> Result<()> {
        let head = head_of(text, length);
        let (hash, start) = if length <= HEAD {
            (self.hasher.hash_one(u128::from_le_bytes(head)), 0)
        } else {
            self.hold_long_key(&text[..length])?
        };
        let tag = Tag::new(hash);
        self.table.index.prefetch(tag);
        self.batch_tags[self.batch.len()] = tag;
        self.batch.push(Entry { head, length: length as u32, start, value });
        if self.batch.len() < BATCH { Ok(()) } else { self.flush() }
    }

    /// Completes the file, and returns how many records it holds.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.flush()?;
        self.table.write_run(&mut self.runs)?;
        self.runs.finish()
    }

    /// Returns the key's hash and place.
    fn hold_long_key(&mut self, key: &[u8]) -> Result<(u64, u32)> {
        self.runs.check_length(key.len())?;
        if self.batch_keys.len() > BATCH_BYTES {
            self.flush()?;
        }
        let start = self.batch_keys.len() as u32;
        self.batch_keys.extend_from_slice(key);
        Ok((self.hasher.hash_one(key), start))
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<()> {
        let table = &mut self.table;
        table.combine_all(&mut self.batch, &self.batch_tags, &self.batch_keys);
        self.batch_keys.clear();
        if table.memory() < self.runs.memory() {
            return Ok(());
        }
        let written = table.write_run(&mut self.runs);
        table.clear();
        written
    }
}

impl<J: MapReduce> Table<J> {
    /// Empties `batch` into the table. Each loop starts the loads that the next one needs.
    #[inline(never)]
    fn combine_all(
        &mut self,
        batch: &mut Vec<Entry<J::Value>>,
        tags: &[Tag; BATCH],
        batch_keys: &[u8],
    ) {
        self.index.reserve(self.entries.len() + batch.len());
        if needs_drop::<J::Value>() {
            self.heap += batch.iter().map(|entry| entry.value.size()).sum::<usize>();
        }
        let mut guesses = [0; BATCH];
        for (guess, &tag) in guesses.iter_mut().zip(&tags[..batch.len()]) {
            *guess = self.index.guess(tag);
            self.prefetch(*guess);
        }
        if !batch_keys.is_empty() {
            guesses.iter().for_each(|&guess| self.prefetch_key(guess));
        }
        for (new, (&guess, &tag)) in batch.drain(..).zip(guesses.iter().zip(tags)) {
            match self.entries.get_mut(guess as usize) {
                Some(old) if old.has_key_of(&new, &self.long_keys, batch_keys) => {
                    Self::fold(old, new)
                }
                _ => self.combine(tag, new, batch_keys),
            }
        }
    }

    #[inline]
    fn fold(old: &mut Entry<J::Value>, new: Entry<J::Value>) {
        J::COMBINER.expect("only a job with a combiner has a table")(&mut old.value, new.value);
    }

    /// For a new key, or one that was not where it was guessed to be.
    #[inline(never)]
    fn combine(&mut self, tag: Tag, mut new: Entry<J::Value>, batch_keys: &[u8]) {
        let is_same =
            |old| self.entries[old as usize].has_key_of(&new, &self.long_keys, batch_keys);
        if let Some(old) = self.index.find_or_add(tag, is_same, self.entries.len() as u32) {
            return Self::fold(&mut self.entries[old as usize], new);
        }
        if new.is_long() {
            let start = self.long_keys.len() as u32;
            self.long_keys.extend_from_slice(new.key(batch_keys));
            new.start = start;
        }
        self.entries.push(new);
    }

    fn memory(&self) -> usize {
        let entries = self.entries.len() * (size_of::<Entry<J::Value>>() + Self::OVERHEAD);
        self.index.memory() + entries + self.long_keys.len() + self.heap
    }

    fn clear(&mut self) {
        self.index.clear();
        self.entries.clear();
        self.long_keys.clear();
        self.heap = 0;
    }
}

impl<J: MapReduce> Sortable for Table<J> {
    fn handles(&self) -> impl ExactSizeIterator<Item = u32> {
        0..self.entries.len() as u32
    }

    fn prefetch(&self, index: u32) {
        prefetch_index(&self.entries, index as usize);
    }

    #[inline]
    fn prefetch_key(&self, index: u32) {
        if !self.long_keys.is_empty()
            && let Some(entry) = self.entries.get(index as usize)
        {
            prefetch_index(&self.long_keys, entry.start as usize);
            prefetch_index(&self.long_keys, entry.start as usize + entry.length as usize);
        }
    }

    fn partition(&self, index: u32, partitions: u32) -> Result<u32> {
        partition_of::<J>(self.entries[index as usize].key(&self.long_keys), partitions)
    }

    fn key(&self, index: u32) -> (&[u8], usize) {
        let entry = &self.entries[index as usize];
        (entry.text(&self.long_keys), entry.length as usize)
    }

    fn value<'a>(&'a self, index: u32, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        self.entries[index as usize].value.encode(scratch);
        scratch
    }
}
