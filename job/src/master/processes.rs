//! What the master knows of the processes that it has launched.

use std::collections::{BTreeMap, BTreeSet};

use strum::{EnumCount, VariantArray};

use crate::{AttemptId, ByKind, TaskKind};

/// How far a process has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub(super) enum Stage {
    /// Its launch has been asked for.
    Starting,
    /// A reduce waits to hear which map outputs to read.
    AwaitsMaps,
    /// It has all that it needs.
    Working,
    /// It waits for permission to commit.
    AwaitsCommit,
    /// The attempt has had its last word or is being stopped, so only its exit matters.
    Ending,
}

impl Stage {
    pub(super) const ALL: &[Self] = Self::VARIANTS;
    pub(super) const BEFORE_ENDING: &[Self] = Self::ALL.split_at(Self::Ending as usize).0;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Process {
    pub(super) stage: Stage,
    /// The attempt asked for a cleanup, which is answered once the process is gone.
    pub(super) is_being_cleaned: bool,
}

/// Each process from its launch to its exit, which is also how long it holds its container.
#[derive(Clone, Debug, Default)]
pub(super) struct Processes {
    all: BTreeMap<AttemptId, Process>,
    /// The scheduler asks about stages after every event, and must not look at every process.
    by_stage: ByKind<[BTreeSet<AttemptId>; Stage::COUNT]>,
}

impl Processes {
    pub(super) fn insert(&mut self, attempt: AttemptId) {
        self.all.insert(attempt, Process { stage: Stage::Starting, is_being_cleaned: false });
        self.by_stage[attempt.task.kind][Stage::Starting as usize].insert(attempt);
    }

    pub(super) fn remove(&mut self, attempt: AttemptId) -> Option<Process> {
        let process = self.all.remove(&attempt)?;
        self.by_stage[attempt.task.kind][process.stage as usize].remove(&attempt);
        Some(process)
    }

    pub(super) fn set_stage(&mut self, attempt: AttemptId, stage: Stage) {
        if let Some(process) = self.all.get_mut(&attempt) {
            let by_stage = &mut self.by_stage[attempt.task.kind];
            by_stage[std::mem::replace(&mut process.stage, stage) as usize].remove(&attempt);
            by_stage[stage as usize].insert(attempt);
        }
    }

    /// Returns whether the attempt has a process to clean up.
    pub(super) fn begin_cleanup(&mut self, attempt: AttemptId) -> bool {
        self.all.get_mut(&attempt).map(|process| process.is_being_cleaned = true).is_some()
    }

    pub(super) fn stage(&self, attempt: AttemptId) -> Option<Stage> {
        self.all.get(&attempt).map(|process| process.stage)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The processes of one kind at one stage.
    pub(super) fn of(&self, kind: TaskKind, stage: Stage) -> &BTreeSet<AttemptId> {
        &self.by_stage[kind][stage as usize]
    }

    /// The processes at any of these stages, maps first.
    pub(super) fn at(&self, stages: &[Stage]) -> Vec<AttemptId> {
        let of_kind = |kind| stages.iter().flat_map(move |&stage| self.of(kind, stage));
        TaskKind::BOTH.into_iter().flat_map(of_kind).copied().collect()
    }

    pub(super) fn count(&self, stages: &[Stage]) -> ByKind<usize> {
        let count = |kind| stages.iter().map(|&stage| self.of(kind, stage).len()).sum();
        ByKind { map: count(TaskKind::Map), reduce: count(TaskKind::Reduce) }
    }
}
