//! Collects records as they are, and writes a run whenever memory is full.

use prefetch_index::prefetch_index;

use super::{RunWriter, Sortable};
use crate::error::Result;

const CACHE_LINE: usize = 64;

pub(crate) struct Sorter {
    records: Records,
    runs: RunWriter,
}

#[derive(Default)]
struct Records {
    /// Each record's header, key and value, side by side so that one fetch brings them all.
    bytes: Vec<u8>,
    /// Where each record starts, which is its handle.
    starts: Vec<u32>,
}

/// The partition, the key's length and the value's.
type Header = [u32; 3];

impl Sorter {
    pub(crate) fn new(runs: RunWriter) -> Self {
        Self { records: Records::default(), runs }
    }

    #[inline]
    pub(crate) fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        self.runs.check_length(key.len() + value.len())?;
        let Records { bytes, starts } = &mut self.records;
        let header: Header = [partition, key.len() as u32, value.len() as u32];
        starts.push(bytes.len() as u32);
        bytes.extend_from_slice(header.map(u32::to_ne_bytes).as_flattened());
        bytes.extend_from_slice(key);
        bytes.extend_from_slice(value);
        let used = bytes.len() + starts.len() * (size_of::<u32>() + Records::OVERHEAD);
        if used < self.runs.memory() { Ok(()) } else { self.spill() }
    }

    /// Completes the file, and returns how many records it holds.
    pub(crate) fn finish(mut self) -> Result<u64> {
        self.spill()?;
        self.runs.finish()
    }

    fn spill(&mut self) -> Result<()> {
        let written = self.records.write_run(&mut self.runs);
        self.records.bytes.clear();
        self.records.starts.clear();
        written
    }
}

impl Records {
    /// A record's header, and the bytes after it.
    #[inline]
    fn read(&self, start: u32) -> (Header, &[u8]) {
        let (header, rest) = self.bytes[start as usize..].split_at(size_of::<Header>());
        (std::array::from_fn(|field| u32::from_ne_bytes(header.as_chunks().0[field])), rest)
    }
}

impl Sortable for Records {
    fn handles(&self) -> impl ExactSizeIterator<Item = u32> {
        self.starts.iter().copied()
    }

    fn prefetch(&self, start: u32) {
        (0..3).for_each(|line| prefetch_index(&self.bytes, start as usize + line * CACHE_LINE));
    }

    fn partition(&self, start: u32, _: u32) -> Result<u32> {
        let ([partition, ..], _) = self.read(start);
        Ok(partition)
    }

    fn key(&self, start: u32) -> (&[u8], usize) {
        let ([_, key_length, _], rest) = self.read(start);
        (rest, key_length as usize)
    }

    fn value<'a>(&'a self, start: u32, _: &'a mut Vec<u8>) -> &'a [u8] {
        let ([_, key_length, value_length], rest) = self.read(start);
        &rest[key_length as usize..][..value_length as usize]
    }
}
