//! Runs a Rust reducer over a partition.

use std::marker::PhantomData;

use sprag_job::{Counter, Counters, Phase};
use tempfile::TempPath;

use super::combiner::Combining;
use super::{MapReduce, Value, failure};
use crate::error::{Result, excerpt};
use crate::part_file::PartFile;
use crate::shuffle::{Group, Merge, RunWriter, Segment, Shuffle, for_each_group};
use crate::tracker::{Pace, Tracker};
use crate::{Attempt, AttemptError, MapOutput};

/// Where a reducer sends its records and counts.
pub struct ReduceContext<'a> {
    file: PartFile,
    tracker: &'a Tracker<'a>,
    failure: Option<AttemptError>,
}

impl ReduceContext<'_> {
    /// Writes a line of output. If that fails, so does the attempt when the reducer returns.
    #[inline]
    pub fn emit(&mut self, key: impl AsRef<[u8]>, value: impl Value) {
        if let Err(error) = self.file.write_value(key.as_ref(), &value) {
            self.failure.get_or_insert(error);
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

/// The values of one key. They are read from disk as they are asked for, so they may exceed memory.
///
/// If one cannot be read, this ends early, and the attempt fails when the reducer returns.
pub struct Values<'a, 'g, V> {
    group: &'a mut Group<'g>,
    failure: &'a mut Option<AttemptError>,
    value: PhantomData<V>,
}

impl<V: Value> Iterator for Values<'_, '_, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        if self.failure.is_some() {
            return None;
        }
        let key = self.group.key;
        self.group.next(|bytes| decode(key, bytes)).unwrap_or_else(|error| {
            *self.failure = Some(error);
            None
        })
    }
}

#[inline]
fn decode<V: Value>(key: &[u8], bytes: &[u8]) -> Result<V> {
    V::decode(bytes).ok_or_else(|| AttemptError::User {
        who: format!("{}::decode", std::any::type_name::<V>()),
        input: format!("a value of the key {}", excerpt(key)),
        cause: "it refused what encode wrote".into(),
    })
}

pub(super) fn run<J: MapReduce>(
    mut job: J,
    attempt: &Attempt<'_>,
    inputs: &[MapOutput],
) -> Result<Counters> {
    let tracker = &Tracker::new(attempt);
    let shuffle = Shuffle::new(attempt.settings)?;
    let failed =
        |cause| failure::<J>("reducer", format!("partition {}", attempt.id.task.index), cause);

    tracker.advance(Phase::Sort, 0.0)?;
    let mut segments = Segment::of_maps(inputs, shuffle, tracker)?;
    let _combined = combine_small::<J>(&mut segments, shuffle, tracker)?;
    let merge = Merge::new(segments, shuffle, tracker)?;

    job.setup(attempt, None).map_err(failed)?;
    let mut cx =
        ReduceContext { file: PartFile::create(attempt, "part-r-")?, tracker, failure: None };
    let mut unreadable = None;
    let totals = for_each_group(merge, tracker, |group| {
        let key = group.key;
        let values = Values { group, failure: &mut unreadable, value: PhantomData };
        let reduced = job.reduce(key, values, &mut cx);
        if unreadable.is_some() || cx.failure.is_some() {
            return unreadable.take().or(cx.failure.take()).map_or(Ok(()), Err);
        }
        reduced.map_err(|cause| failure::<J>("reducer", format!("the key {}", excerpt(key)), cause))
    })?;
    let finished = job.finish_reduce(&mut cx);
    cx.failure.map_or_else(|| finished.map_err(failed), Err)?;
    totals.finish_reduce(cx.file, tracker)
}

/// Replaces many small segments by a few combined ones, which is much faster than merging them.
/// Returns the file that holds those.
fn combine_small<J: MapReduce>(
    segments: &mut Vec<Segment>,
    shuffle: Shuffle,
    tracker: &Tracker<'_>,
) -> Result<Option<TempPath>> {
    let is_small = |segment: &Segment| segment.size() < shuffle.memory as u64 / 100;
    if J::COMBINER.is_none() || segments.iter().filter(|it| is_small(it)).count() <= shuffle.fan_in
    {
        return Ok(None);
    }
    let shuffle = shuffle.for_one_reduce();
    let (file, runs) = RunWriter::temporary(shuffle, tracker)?;
    let mut table = Combining::<J>::new(runs, segments.iter().map(Segment::size).sum());
    let (mut records, mut pace) = (0, Pace::new());
    for segment in segments.extract_if(.., |it| is_small(it)) {
        let mut cursor = segment.open()?;
        while cursor.advance()? {
            let (text, length) = cursor.key_in_place();
            table.add(text, length, decode(&text[..length], cursor.value())?)?;
            records += 1;
        }
        if pace.is_due() {
            tracker.report()?;
        }
    }
    let combined = table.finish()?;
    tracker.add(Counter::SpilledRecords, combined);
    // The counter is what the maps sent, as in Hadoop. The merge will count only what is left.
    tracker.add(Counter::ReduceInputRecords, records - combined);
    segments.extend(Segment::of_own(file.to_path_buf(), 0, shuffle)?);
    Ok(Some(file))
}
