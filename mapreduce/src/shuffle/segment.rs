//! Reads one partition of one run.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use prefetch_index::prefetch_index;
use sprag_job::AttemptId;

use super::block::{self, Compression, damaged};
use super::{Shuffle, run_file};
use crate::error::Result;
use crate::tracker::Tracker;
use crate::{AttemptError, MapOutput};

/// Sorted records somewhere in a file.
pub(crate) struct Segment {
    file: PathBuf,
    /// The blocks that were not read yet.
    unread: Range<u64>,
    /// Who is to run again if the file cannot be read. `None` for the attempt's own file.
    map: Option<AttemptId>,
    compression: Option<Compression>,
}

impl Segment {
    /// The segments that the maps wrote for this reduce.
    pub(crate) fn of_maps(
        inputs: &[MapOutput],
        shuffle: Shuffle,
        tracker: &Tracker<'_>,
    ) -> Result<Vec<Self>> {
        let partition = tracker.attempt.id.task.index;
        let mut segments = Vec::new();
        for input in inputs {
            segments.extend(Self::list(input.file(), Some(input.attempt), partition, shuffle)?);
            tracker.report()?;
        }
        Ok(segments)
    }

    /// The segments for `partition` in a file that this attempt wrote.
    pub(crate) fn of_own(file: PathBuf, partition: u32, shuffle: Shuffle) -> Result<Vec<Self>> {
        Self::list(file, None, partition, shuffle)
    }

    fn list(
        file: PathBuf,
        map: Option<AttemptId>,
        partition: u32,
        Shuffle { partitions, compression, .. }: Shuffle,
    ) -> Result<Vec<Self>> {
        let segment = |unread| Self { file: file.clone(), unread, map, compression };
        let ranges = run_file::read_index(&file, partition, partitions);
        Ok(ranges.map_err(|cause| segment(0..0).error(cause))?.into_iter().map(segment).collect())
    }

    /// The stored bytes that are left to read.
    pub(crate) fn size(&self) -> u64 {
        self.unread.end - self.unread.start
    }

    pub(crate) fn open(self) -> Result<Cursor> {
        let file = File::open(&self.file).map_err(|cause| self.error(cause))?;
        Ok(Cursor { segment: self, file, records: Vec::new(), key: 0..0, value: 0..0 })
    }

    fn error(&self, cause: io::Error) -> AttemptError {
        match self.map {
            Some(map) => AttemptError::LostMapOutput { map, cause },
            None => AttemptError::reading(&self.file)(cause),
        }
    }
}

/// An open segment. It starts before the first record.
pub(crate) struct Cursor {
    pub(super) segment: Segment,
    file: File,
    records: Vec<u8>,
    key: Range<usize>,
    value: Range<usize>,
}

impl Cursor {
    /// Moves to the next record, if there is one.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<bool> {
        if self.value.end == self.records.len() {
            if self.segment.unread.is_empty() {
                return Ok(false);
            }
            self.read_block().map_err(|cause| self.segment.error(cause))?;
        }
        let record = block::find_record(&self.records, self.value.end);
        (self.key, self.value) = record.ok_or_else(|| self.segment.error(damaged()))?;
        // The processor follows a few streams by itself, but not the hundred of a wide merge.
        prefetch_index(&self.records, self.value.end + 64);
        prefetch_index(&self.records, self.value.end + 128);
        Ok(true)
    }

    #[inline]
    pub(crate) fn key(&self) -> &[u8] {
        &self.records[self.key.clone()]
    }

    /// Bytes that start with the key, and the key's length.
    #[inline]
    pub(crate) fn key_in_place(&self) -> (&[u8], usize) {
        (&self.records[self.key.start..], self.key.len())
    }

    #[inline]
    pub(crate) fn value(&self) -> &[u8] {
        &self.records[self.value.clone()]
    }

    fn read_block(&mut self) -> io::Result<()> {
        let Segment { unread, compression, .. } = &mut self.segment;
        let mut header = [0; block::HEADER];
        self.file.read_exact_at(&mut header, unread.start)?;
        let start = unread.start + block::HEADER as u64;
        let end = start + block::stored_length(header);
        if end > unread.end {
            return Err(damaged());
        }
        self.records.resize((end - start) as usize, 0);
        self.file.read_exact_at(&mut self.records, start)?;
        if block::header(&self.records) != header {
            return Err(damaged());
        }
        if let Some(compression) = compression {
            self.records = compression.decompress(&self.records)?;
        }
        (unread.start, self.value) = (end, 0..0);
        Ok(())
    }
}
