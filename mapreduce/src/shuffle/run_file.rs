//! A file of runs: their blocks, an index, and the number of runs.
//!
//! The index has a row for each partition, so that a reduce reads only its own. A row is the start
//! and end of that partition's segment in each run, and a CRC-32.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::Shuffle;
use super::block::{self, damaged};
use crate::AttemptError;
use crate::codec::invalid;
use crate::error::Result;
use crate::input::MAX_RECORD;
use crate::tracker::Tracker;

const RANGE: u64 = 16;
const CHECKSUM: u64 = 4;
const TRAILER: u64 = 4;

pub(crate) struct RunWriter {
    path: PathBuf,
    file: File,
    shuffle: Shuffle,
    block: Vec<u8>,
    written: u64,
    segment_start: u64,
    /// By run, then by partition.
    segments: Vec<Vec<Range<u64>>>,
    records: u64,
}

impl RunWriter {
    pub(crate) fn create(path: PathBuf, shuffle: Shuffle) -> Result<Self> {
        let file = File::create(&path).map_err(AttemptError::writing(&path))?;
        let (block, segments) = (Vec::new(), Vec::new());
        Ok(Self { path, file, shuffle, block, written: 0, segment_start: 0, segments, records: 0 })
    }

    /// A file in the attempt's scratch folder, which lasts as long as the path does.
    pub(crate) fn temporary(shuffle: Shuffle, tracker: &Tracker<'_>) -> Result<(TempPath, Self)> {
        let scratch = tracker.attempt.scratch;
        let file = NamedTempFile::with_prefix_in("runs-", scratch);
        let path = file.map_err(AttemptError::writing(scratch))?.into_temp_path();
        Self::create(path.to_path_buf(), shuffle).map(|runs| (path, runs))
    }

    pub(crate) fn partitions(&self) -> u32 {
        self.shuffle.partitions
    }

    pub(crate) fn memory(&self) -> usize {
        self.shuffle.memory
    }

    #[inline]
    pub(crate) fn check_length(&self, record: usize) -> Result<()> {
        if record <= MAX_RECORD {
            return Ok(());
        }
        Err(AttemptError::writing(&self.path)(invalid("a record is longer than 1 GiB")))
    }

    pub(super) fn start_run(&mut self) {
        self.segments.push(vec![0..0; self.shuffle.partitions as usize]);
    }

    #[inline]
    pub(crate) fn write(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.check_length(key.len() + value.len())?;
        block::push_record(&mut self.block, key, value);
        self.records += 1;
        if self.block.len() < block::TARGET_SIZE { Ok(()) } else { self.end_block() }
    }

    /// Makes what was written since the last call the current run's segment for `partition`.
    pub(super) fn end_segment(&mut self, partition: u32) -> Result<()> {
        self.end_block()?;
        let run = self.segments.last_mut().expect("a run was started");
        run[partition as usize] = self.segment_start..self.written;
        self.segment_start = self.written;
        Ok(())
    }

    /// Writes the index, and returns how many records the file holds.
    pub(crate) fn finish(mut self) -> Result<u64> {
        let mut index = Vec::new();
        for partition in 0..self.shuffle.partitions as usize {
            let row_start = index.len();
            for Range { start, end } in self.segments.iter().map(|run| &run[partition]) {
                index.extend([start.to_le_bytes(), end.to_le_bytes()].as_flattened());
            }
            index.extend(checksum(&index[row_start..], self.written + row_start as u64));
        }
        index.extend((self.segments.len() as u32).to_le_bytes());
        self.file.write_all(&index).map_err(AttemptError::writing(&self.path))?;
        Ok(self.records)
    }

    fn end_block(&mut self) -> Result<()> {
        if !self.block.is_empty() {
            self.store_block().map_err(AttemptError::writing(&self.path))?;
            self.block.clear();
        }
        Ok(())
    }

    fn store_block(&mut self) -> io::Result<()> {
        let compressed = self.shuffle.compression.map(|it| it.compress(&self.block)).transpose()?;
        let stored = compressed.as_ref().unwrap_or(&self.block);
        self.file.write_all(&block::header(stored))?;
        self.file.write_all(stored)?;
        self.written += (block::HEADER + stored.len()) as u64;
        Ok(())
    }
}

/// Where a file's segments for `partition` are, leaving out the empty ones.
pub(super) fn read_index(
    path: &Path,
    partition: u32,
    partitions: u32,
) -> io::Result<Vec<Range<u64>>> {
    let file = File::open(path)?;
    let index_end = file.metadata()?.len().checked_sub(TRAILER).ok_or_else(damaged)?;
    let mut runs = [0; TRAILER as usize];
    file.read_exact_at(&mut runs, index_end)?;
    let row_size = u64::from(u32::from_le_bytes(runs)) * RANGE + CHECKSUM;
    let rows_after = row_size.saturating_mul(u64::from(partitions - partition));
    let row_start = index_end.checked_sub(rows_after).ok_or_else(damaged)?;
    let mut row = vec![0; row_size as usize];
    file.read_exact_at(&mut row, row_start)?;
    let (ranges, sum) = row.split_at(row.len() - CHECKSUM as usize);
    if sum != checksum(ranges, row_start) {
        return Err(damaged());
    }
    let (pairs, _) = ranges.as_chunks().0.as_chunks();
    let ranges =
        pairs.iter().map(|&[start, end]| u64::from_le_bytes(start)..u64::from_le_bytes(end));
    Ok(ranges.filter(|range| !range.is_empty()).collect())
}

/// It covers the row's place too, so that a file of zeros or of another length does not pass.
fn checksum(ranges: &[u8], row_start: u64) -> [u8; CHECKSUM as usize] {
    crc32fast::hash(&[ranges, &row_start.to_le_bytes()].concat()).to_le_bytes()
}
