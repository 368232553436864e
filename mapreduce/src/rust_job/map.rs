//! Runs a Rust mapper over a split.

use sprag_job::{Counter, Counters, Phase};

use super::combiner::Combining;
use super::{MapReduce, Value, failure, partition_of};
use crate::error::{Result, excerpt};
use crate::input::SplitReader;
use crate::part_file::PartFile;
use crate::shuffle::{RunWriter, Shuffle, Sorter, text_size};
use crate::tracker::{Pace, Tracker};
use crate::{Attempt, AttemptError, MapOutput, Split};

/// Where a mapper sends its records and counts.
pub struct MapContext<'a, J: MapReduce> {
    output: &'a mut Output<J>,
    tracker: &'a Tracker<'a>,
    /// The stretch of input that the current line is in.
    input: &'a [u8],
}

struct Output<J: MapReduce> {
    sink: Sink<J>,
    records: u64,
    bytes: u64,
    /// The first thing that went wrong while the mapper had control.
    failure: Option<AttemptError>,
}

enum Sink<J: MapReduce> {
    Combining(Combining<J>),
    Sorting(Sorting),
    /// The job has no reduces.
    Final(PartFile),
}

struct Sorting {
    sorter: Sorter,
    partitions: u32,
    value: Vec<u8>,
}

impl<J: MapReduce> MapContext<'_, J> {
    /// Emits a record. If it cannot be stored, the attempt fails when the mapper returns.
    #[inline]
    pub fn emit(&mut self, key: impl AsRef<[u8]>, value: J::Value) {
        let key = key.as_ref();
        let output = &mut *self.output;
        output.records += 1;
        output.bytes += (text_size(key.len()) + value.size()) as u64;
        let stored = match &mut output.sink {
            Sink::Combining(table) => table.add(with_rest(key, self.input), key.len(), value),
            Sink::Sorting(sorting) => sorting.add::<J>(key, &value),
            Sink::Final(file) => file.write_value(key, &value),
        };
        if let Err(error) = stored {
            output.failure.get_or_insert(error);
        }
    }

    /// Adds to one of the job's own counters.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) {
        self.tracker.add_user(group, name, amount);
    }

    /// Shows that a slow call is not stuck. The error says that the attempt was cancelled.
    pub fn keep_alive(&mut self) -> Result<(), AttemptError> {
        self.tracker.report()
    }
}

/// `key` and the bytes after it, if it lies in `input` as most keys do.
#[inline]
fn with_rest<'a>(key: &'a [u8], input: &'a [u8]) -> &'a [u8] {
    let offset = key.as_ptr().addr().wrapping_sub(input.as_ptr().addr());
    input.get(offset..).filter(|rest| rest.len() >= key.len()).unwrap_or(key)
}

pub(super) fn run<J: MapReduce>(
    mut job: J,
    attempt: &Attempt<'_>,
    split: &Split,
) -> Result<Counters> {
    let tracker = &Tracker::new(attempt);
    let failed = |cause| failure::<J>("mapper", split.to_string(), cause);
    let mut reader = SplitReader::open(attempt, split)?;
    let mut output = Output::<J>::create(attempt, split)?;
    job.setup(attempt, Some(split)).map_err(failed)?;

    let mut pace = Pace::new();
    tracker.add(Counter::MapInputRecords, 0);
    while let Some(chunk) = reader.next_chunk()? {
        let mut cx = MapContext { output: &mut output, tracker, input: chunk.bytes };
        let (mut lines, mut bytes) = (0, 0);
        for line in chunk.records() {
            let mapped = job.map(line, &mut cx);
            cx.output.check()?;
            mapped.map_err(|cause| {
                failure::<J>("mapper", format!("the line {} of {split}", excerpt(line)), cause)
            })?;
            (lines, bytes) = (lines + 1, bytes + line.len());
            if pace.is_due() {
                tracker.advance(Phase::Map, chunk.progress_after(bytes))?;
            }
        }
        tracker.add(Counter::MapInputRecords, lines);
    }
    let finished = job.finish_map(&mut MapContext { output: &mut output, tracker, input: &[] });
    output.check()?;
    finished.map_err(failed)?;

    tracker.advance(Phase::Sort, 0.0)?;
    output.finish(tracker)?;
    tracker.finish()
}

impl<J: MapReduce> Output<J> {
    fn create(attempt: &Attempt<'_>, split: &Split) -> Result<Self> {
        let shuffle = Shuffle::new(attempt.settings)?;
        let runs = || RunWriter::create(MapOutput::file_in(attempt.scratch), shuffle);
        let sink = match shuffle.partitions {
            0 => Sink::Final(PartFile::create(attempt, "part-m-")?),
            _ if J::COMBINER.is_some() => Sink::Combining(Combining::new(runs()?, split.length)),
            partitions => Sink::Sorting(Sorting {
                sorter: Sorter::new(runs()?),
                partitions,
                value: Vec::new(),
            }),
        };
        Ok(Self { sink, records: 0, bytes: 0, failure: None })
    }

    #[inline]
    fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn finish(self, tracker: &Tracker<'_>) -> Result<()> {
        tracker.add(Counter::MapOutputRecords, self.records);
        let (spilled, combined) = match self.sink {
            Sink::Final(file) => return file.finish().map(drop),
            Sink::Sorting(Sorting { sorter, .. }) => (sorter.finish()?, false),
            Sink::Combining(table) => (table.finish()?, true),
        };
        tracker.add(Counter::MapOutputBytes, self.bytes);
        tracker.add(Counter::SpilledRecords, spilled);
        tracker.add(Counter::CombineInputRecords, if combined { self.records } else { 0 });
        tracker.add(Counter::CombineOutputRecords, if combined { spilled } else { 0 });
        Ok(())
    }
}

impl Sorting {
    fn add<J: MapReduce>(&mut self, key: &[u8], value: &J::Value) -> Result<()> {
        self.value.clear();
        value.encode(&mut self.value);
        self.sorter.push(partition_of::<J>(key, self.partitions)?, key, &self.value)
    }
}
