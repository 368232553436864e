//! Hands merged records to a reducer or combiner, one key at a time.

use sprag_job::{Counter, Counters, Phase};

use super::Merge;
use crate::error::Result;
use crate::part_file::PartFile;
use crate::tracker::{Pace, Tracker};

/// How much a merge held.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) groups: u64,
    pub(crate) records: u64,
}

impl Totals {
    /// Ends a reduce that read this much and wrote `file`.
    pub(crate) fn finish_reduce(self, file: PartFile, tracker: &Tracker<'_>) -> Result<Counters> {
        tracker.add(Counter::CombineInputRecords, 0);
        tracker.add(Counter::CombineOutputRecords, 0);
        tracker.add(Counter::ReduceInputGroups, self.groups);
        tracker.add(Counter::ReduceInputRecords, self.records);
        tracker.add(Counter::ReduceOutputRecords, file.finish()?);
        tracker.finish()
    }
}

/// The values of one key.
pub(crate) struct Group<'a> {
    pub(crate) key: &'a [u8],
    rank: u128,
    merge: &'a mut Merge,
    records: &'a mut u64,
    pace: &'a mut Pace,
    tracker: &'a Tracker<'a>,
}

/// Calls `reduce` for each key. It need not read every value.
pub(crate) fn for_each_group(
    mut merge: Merge,
    tracker: &Tracker<'_>,
    mut reduce: impl FnMut(&mut Group<'_>) -> Result<()>,
) -> Result<Totals> {
    let (mut totals, mut pace, mut key) = (Totals::default(), Pace::new(), Vec::new());
    while let Some(cursor) = merge.peek() {
        cursor.key().clone_into(&mut key);
        totals.groups += 1;
        let mut group = Group {
            key: &key,
            rank: merge.rank(),
            merge: &mut merge,
            records: &mut totals.records,
            pace: &mut pace,
            tracker,
        };
        reduce(&mut group)?;
        group.for_each(|_| Ok(()))?;
    }
    Ok(totals)
}

impl Group<'_> {
    /// Gives the next value to `read`, if there is one.
    #[inline]
    pub(crate) fn next<T>(&mut self, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        let Some(cursor) = self.merge.peek().filter(|_| self.merge.is_at(self.key, self.rank))
        else {
            return Ok(None);
        };
        let value = read(cursor.value())?;
        self.merge.advance()?;
        *self.records += 1;
        if self.pace.is_due() {
            self.report()?;
        }
        Ok(Some(value))
    }

    #[inline]
    pub(crate) fn for_each(&mut self, mut read: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while self.next(&mut read)?.is_some() {}
        Ok(())
    }

    #[cold]
    fn report(&self) -> Result<()> {
        let is_combining = self.tracker.attempt.id.task.is_map();
        let phase = if is_combining { Phase::Sort } else { Phase::Reduce };
        self.tracker.advance(phase, self.merge.progress())
    }
}
