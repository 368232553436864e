//! Runs a streaming job's reducer or combiner over merged records.

use sprag_job::settings::keys;
use sprag_job::{Counters, Phase};

use super::aggregate::Aggregate;
use super::fields::Fields;
use super::launch::Launcher;
use super::order::Order;
use super::pipe::Pipe;
use super::{PART_PREFIX, Stage, StreamingJob};
use crate::error::{Result, excerpt};
use crate::part_file::PartFile;
use crate::shuffle::{Group, Merge, Segment, Shuffle, Totals, for_each_group};
use crate::tracker::Tracker;
use crate::{Attempt, AttemptError, MapOutput};

pub(super) fn run(attempt: &Attempt<'_>, inputs: &[MapOutput]) -> Result<Counters> {
    let tracker = &Tracker::new(attempt);
    let job = StreamingJob::from_settings(attempt.settings)?;
    let shuffle = Shuffle::new(attempt.settings)?;
    tracker.advance(Phase::Sort, 0.0)?;
    let merge = Merge::new(Segment::of_maps(inputs, shuffle, tracker)?, shuffle, tracker)?;

    let mut file = PartFile::create(attempt, PART_PREFIX)?;
    // Hadoop runs a reducer that has no input, and drops what it prints and counts.
    let (is_heard, unheard) = (!merge.is_empty(), &Tracker::new(attempt));
    let reducer = Reducer {
        stage: &job.reducer,
        input: &format!("partition {}", attempt.id.task.index),
        order: &Order::new(attempt.settings)?,
        launcher: &Launcher::new(&job, attempt, None)?,
        tracker: if is_heard { tracker } else { unheard },
    };
    let write = |key: &[u8], value: &[u8]| if is_heard { file.write(key, value) } else { Ok(()) };
    reducer.run(merge, write)?.finish_reduce(file, tracker)
}

/// A reducer, or in a map attempt a combiner.
pub(super) struct Reducer<'a> {
    pub(super) stage: &'a Stage,
    /// What it is given, in words for an error.
    pub(super) input: &'a str,
    pub(super) order: &'a Order,
    pub(super) launcher: &'a Launcher,
    pub(super) tracker: &'a Tracker<'a>,
}

impl Reducer<'_> {
    pub(super) fn run(
        &self,
        merge: Merge,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()> + Send,
    ) -> Result<Totals> {
        match self.stage {
            Stage::Identity => self.for_each_record(merge, emit),
            Stage::Aggregate => {
                for_each_group(merge, self.tracker, |group| self.aggregate(group, &mut emit))
            }
            Stage::Command(line) => self.pipe(line, merge, emit),
        }
    }

    fn is_combiner(&self) -> bool {
        self.tracker.attempt.id.task.is_map()
    }

    fn role(&self) -> &'static str {
        if self.is_combiner() { "combiner" } else { "reducer" }
    }

    fn for_each_record(
        &self,
        merge: Merge,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<Totals> {
        for_each_group(merge, self.tracker, |group| {
            let key = group.key;
            group.for_each(|value| {
                let (key, value) = self.order.unpack(key, value);
                visit(key, value)
            })
        })
    }

    fn pipe(
        &self,
        line: &str,
        merge: Merge,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()> + Send,
    ) -> Result<Totals> {
        let Self { input, launcher, tracker, .. } = *self;
        let settings = tracker.attempt.settings;
        let separator = &settings.get(&keys::STREAM_REDUCE_INPUT_SEPARATOR)?.into_bytes();
        let fields = if self.is_combiner() { Fields::of_combiner } else { Fields::of_reducer };
        let fields = fields(settings)?;
        Pipe { role: self.role(), line, input, launcher, tracker }.run(
            |feed| {
                self.for_each_record(merge, |key, value| feed.write_line([key, separator, value]))
            },
            |line| {
                let (key, value) = fields.cut(line);
                emit(key, value)
            },
        )
    }

    fn aggregate(
        &self,
        group: &mut Group<'_>,
        emit: &mut impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let shuffled = group.key;
        let owned = |value: &[u8]| {
            let (key, value) = self.order.unpack(shuffled, value);
            Ok((key.to_vec(), value.to_vec()))
        };
        let Some((key, first)) = group.next(owned)? else { return Ok(()) };
        let failed = |cause: String| AttemptError::User {
            who: format!("the {} `aggregate`", self.role()),
            input: format!("the key {} of {}", excerpt(&key), self.input),
            cause: cause.into(),
        };
        let (mut aggregate, name) = Aggregate::for_key(&key).map_err(failed)?;
        let mut add = |value: &[u8]| aggregate.add(value).map_err(failed);
        add(&first)?;
        group.for_each(|value| add(self.order.unpack(shuffled, value).1))?;
        if self.is_combiner() {
            aggregate.combined().iter().try_for_each(|value| emit(&key, value))
        } else {
            emit(name, &aggregate.report())
        }
    }
}
