//! A job's tasks, with running totals so that no question about them needs a scan.

use std::hash::{Hash, Hasher};

use crate::cloning::clone_by_fields;
use crate::{Attempt, AttemptId, ByKind, Phase, Progress, Task, TaskId, TaskKind, TaskState};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Tasks {
    /// Maps, then reduces.
    all: Vec<Task>,
    maps: usize,
    totals: ByKind<Totals>,
}

clone_by_fields!(Tasks { all, maps, totals });

/// One task's share of the totals, or the sum of many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Totals {
    finished: u32,
    shuffling: u32,
    progress: u64,
}

impl Totals {
    fn of(task: &Task) -> Self {
        let is_shuffling = task.state() == TaskState::Running
            && task.attempts().any(|attempt| attempt.phase() == Phase::Shuffle);
        let progress = if task.is_finished() { Progress::DONE } else { task.progress() };
        Self {
            finished: task.is_finished().into(),
            shuffling: is_shuffling.into(),
            progress: progress.units(),
        }
    }

    fn replace(&mut self, before: Self, after: Self) {
        self.finished = self.finished - before.finished + after.finished;
        self.shuffling = self.shuffling - before.shuffling + after.shuffling;
        self.progress = self.progress - before.progress + after.progress;
    }
}

impl Tasks {
    pub fn new(maps: u32, reduces: u32) -> Self {
        let ids = (0..maps).map(TaskId::map).chain((0..reduces).map(TaskId::reduce));
        Self { all: ids.map(Task::new).collect(), maps: maps as usize, totals: ByKind::default() }
    }

    pub fn all(&self) -> &[Task] {
        &self.all
    }

    pub fn of(&self, kind: TaskKind) -> &[Task] {
        let (map, reduce) = self.all.split_at(self.maps);
        ByKind { map, reduce }[kind]
    }

    pub fn get(&self, id: TaskId) -> Option<&Task> {
        self.of(id.kind).get(id.index as usize)
    }

    pub fn attempt(&self, id: AttemptId) -> Option<&Attempt> {
        self.get(id.task)?.attempt(id)
    }

    /// The only way to change a task or an attempt, which keeps the totals right.
    pub fn update<R>(&mut self, id: TaskId, change: impl FnOnce(&mut Task) -> R) -> Option<R> {
        let (maps, reduces) = self.all.split_at_mut(self.maps);
        let task = if id.is_map() { maps } else { reduces }.get_mut(id.index as usize)?;
        let before = Totals::of(task);
        let result = change(task);
        self.totals[id.kind].replace(before, Totals::of(task));
        Some(result)
    }

    pub fn are_all_finished(&self) -> bool {
        (self.totals.map.finished + self.totals.reduce.finished) as usize == self.all.len()
    }

    pub fn shuffling_reduces(&self) -> u32 {
        self.totals.reduce.shuffling
    }

    /// The mean progress of the tasks of one kind, or 0 if there are none.
    pub fn progress(&self, kind: TaskKind) -> f32 {
        let whole = self.of(kind).len().max(1) as u64 * Progress::DONE.units();
        (self.totals[kind].progress as f64 / whole as f64) as f32
    }
}

/// The other fields follow from the tasks.
impl Hash for Tasks {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.all.hash(hasher);
    }
}
