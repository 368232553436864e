//! Runs a streaming job's mapper over a split, and then its combiner.

use sprag_job::{Counter, Counters, Phase};

use super::fields::Fields;
use super::launch::Launcher;
use super::order::Order;
use super::pipe::{Feed, Pipe};
use super::reduce::Reducer;
use super::{PART_PREFIX, Stage, StreamingJob};
use crate::error::Result;
use crate::input::SplitReader;
use crate::part_file::PartFile;
use crate::shuffle::{Merge, RunWriter, Segment, Shuffle, Sorter, text_size};
use crate::tracker::Tracker;
use crate::{Attempt, MapOutput, Split};

struct Map<'a> {
    job: StreamingJob,
    split: &'a Split,
    shuffle: Shuffle,
    order: Order,
    launcher: Launcher,
    tracker: &'a Tracker<'a>,
}

pub(super) fn run(attempt: &Attempt<'_>, split: &Split) -> Result<Counters> {
    let tracker = &Tracker::new(attempt);
    let job = StreamingJob::from_settings(attempt.settings)?;
    let map = Map {
        launcher: Launcher::new(&job, attempt, Some(split))?,
        shuffle: Shuffle::new(attempt.settings)?,
        order: Order::new(attempt.settings)?,
        job,
        split,
        tracker,
    };
    if map.shuffle.partitions == 0 {
        let mut file = PartFile::create(attempt, PART_PREFIX)?;
        map.run_mapper(|key, value| file.write(key, value))?;
        file.finish()?;
        return tracker.finish();
    }

    let output = RunWriter::create(MapOutput::file_in(attempt.scratch), map.shuffle)?;
    let (combined_from, combined_to) = match (&map.job.combiner, &map.job.reducer) {
        (Stage::Identity, Stage::Aggregate) => map.sort_and_combine(&Stage::Aggregate, output)?,
        (Stage::Identity, _) => map.sort(output).map(|_| (0, 0))?,
        (combiner, _) => map.sort_and_combine(combiner, output)?,
    };
    tracker.add(Counter::CombineInputRecords, combined_from);
    tracker.add(Counter::CombineOutputRecords, combined_to);
    tracker.finish()
}

impl Map<'_> {
    fn run_mapper(&self, mut emit: impl FnMut(&[u8], &[u8]) -> Result<()> + Send) -> Result<()> {
        let Self { job, split, launcher, tracker, .. } = self;
        let reader = SplitReader::open(tracker.attempt, split)?;
        let fields = Fields::of_mapper(tracker.attempt.settings)?;
        let input = &split.to_string();
        let mut records = 0;
        Pipe { role: "mapper", line: &job.mapper, input, launcher, tracker }.run(
            |feed| self.feed(reader, feed),
            |line| {
                records += 1;
                let (key, value) = fields.cut(line);
                emit(key, value)
            },
        )?;
        tracker.add(Counter::MapOutputRecords, records);
        Ok(())
    }

    fn feed(&self, mut reader: SplitReader<'_>, feed: &mut Feed<'_>) -> Result<()> {
        let mut rewritten = Vec::new();
        self.tracker.add(Counter::MapInputRecords, 0);
        while let Some(chunk) = reader.next_chunk()? {
            let (lines, records) = chunk.as_lines(&mut rewritten);
            feed.send(lines, |sent| self.tracker.advance(Phase::Map, chunk.progress_after(sent)))?;
            self.tracker.add(Counter::MapInputRecords, records as u64);
        }
        Ok(())
    }

    /// Sorts what the mapper prints into `runs`, and returns how many records that was.
    fn sort(&self, runs: RunWriter) -> Result<u64> {
        let (mut sorter, mut scratch, mut bytes) = (Sorter::new(runs), Vec::new(), 0);
        self.run_mapper(|key, value| {
            bytes += text_size(key.len()) + text_size(value.len());
            self.order.push(&mut sorter, self.order.partition(key), (key, value), &mut scratch)
        })?;
        self.tracker.add(Counter::MapOutputBytes, bytes as u64);
        self.tracker.advance(Phase::Sort, 0.0)?;
        self.finish(sorter)
    }

    /// Returns how many records went into the combiner and came out. Those are sorted again,
    /// because a command need not print them in order.
    fn sort_and_combine(&self, stage: &Stage, output: RunWriter) -> Result<(u64, u64)> {
        let Self { shuffle, order, launcher, tracker, .. } = self;
        let (uncombined, runs) = RunWriter::temporary(*shuffle, tracker)?;
        let records = self.sort(runs)?;

        let combiner = Reducer { stage, input: &self.split.to_string(), order, launcher, tracker };
        let (mut sorter, mut scratch) = (Sorter::new(output), Vec::new());
        for partition in 0..shuffle.partitions {
            let segments = Segment::of_own(uncombined.to_path_buf(), partition, *shuffle)?;
            if !segments.is_empty() {
                combiner.run(Merge::new(segments, *shuffle, tracker)?, |key, value| {
                    order.push(&mut sorter, partition, (key, value), &mut scratch)
                })?;
            }
        }
        Ok((records, self.finish(sorter)?))
    }

    fn finish(&self, sorter: Sorter) -> Result<u64> {
        sorter.finish().inspect(|&records| self.tracker.add(Counter::SpilledRecords, records))
    }
}
