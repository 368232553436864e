//! Sorts records that are in memory, and writes them as a run.
//!
//! Each record is stood for by a number: a rank of its key's next bytes above its handle. Sorting
//! those needs no pointer and no unpredictable branch. Ties are ranked again by the bytes after.

use super::RunWriter;
use super::key::{is_whole, rank};
use crate::error::Result;

/// The bytes of a key that fit in 128 bits beside their length and a 32-bit handle.
const DIGIT: usize = 11;

/// How many records ahead of their use are fetched from memory.
const LOOK_AHEAD: usize = 32;

/// Records that can be read by handle.
pub(crate) trait Sortable {
    /// The memory that sorting takes for each record.
    const OVERHEAD: usize = size_of::<u128>();

    /// A number for each record. Later records have higher ones.
    fn handles(&self) -> impl ExactSizeIterator<Item = u32>;

    /// Starts loading a record into the cache.
    fn prefetch(&self, handle: u32);

    /// Starts loading a key that is kept apart from its record, which should be in the cache.
    fn prefetch_key(&self, _handle: u32) {}

    fn partition(&self, handle: u32, partitions: u32) -> Result<u32>;

    /// Bytes that start with the record's key, and the key's length.
    fn key(&self, handle: u32) -> (&[u8], usize);

    /// The record's value, which may be put together in `scratch`.
    fn value<'a>(&'a self, handle: u32, scratch: &'a mut Vec<u8>) -> &'a [u8];

    /// Writes every record, by partition and then key. Equal keys come last first, which is what
    /// Hadoop does with a few records.
    fn write_run(&self, runs: &mut RunWriter) -> Result<()> {
        let mut items: Vec<u128> = self.handles().map(|handle| u128::from(!handle)).collect();
        if items.is_empty() {
            return Ok(());
        }
        if runs.partitions() > 1 {
            for item in &mut items {
                *item |= u128::from(self.partition(handle_of(*item), runs.partitions())?) << 32;
            }
            items.sort_unstable();
        }
        let mut scratch = Vec::new();
        runs.start_run();
        for items in items.chunk_by_mut(same_rank) {
            let partition = (items[0] >> 32) as u32;
            sort(items, self);
            for at in 0..items.len() {
                let handle = fetch(items, at, self);
                let (text, length) = self.key(handle);
                runs.write(&text[..length], self.value(handle, &mut scratch))?;
            }
            runs.end_segment(partition)?;
        }
        Ok(())
    }
}

fn sort(items: &mut [u128], records: &(impl Sortable + ?Sized)) {
    // Not recursion: keys may share their first megabyte.
    let mut unsorted = vec![(items, 0)];
    while let Some((items, depth)) = unsorted.pop() {
        items.iter().take(LOOK_AHEAD).for_each(|&item| records.prefetch(handle_of(item)));
        for at in 0..items.len() {
            let handle = fetch(items, at, records);
            let (text, length) = records.key(handle);
            items[at] = rank::<DIGIT>(&text[depth..], length - depth) | u128::from(!handle);
        }
        items.sort_unstable();
        let ties = items.chunk_by_mut(same_rank);
        let undecided = ties.filter(|tied| tied.len() > 1 && !is_whole::<DIGIT>(tied[0]));
        unsorted.extend(undecided.map(|tied| (tied, depth + DIGIT)));
    }
}

/// The handle at `at`. A later one's record starts to load meanwhile.
#[inline]
fn fetch(items: &[u128], at: usize, records: &(impl Sortable + ?Sized)) -> u32 {
    if let Some(&later) = items.get(at + LOOK_AHEAD) {
        records.prefetch(handle_of(later));
    }
    if let Some(&soon) = items.get(at + LOOK_AHEAD / 2) {
        records.prefetch_key(handle_of(soon));
    }
    handle_of(items[at])
}

fn same_rank(a: &u128, b: &u128) -> bool {
    a >> 32 == b >> 32
}

fn handle_of(item: u128) -> u32 {
    !(item as u32)
}
