//! An event with its address.

use std::{fmt, slice};

use sprag_fsm::Event as _;

use crate::{AttemptEvent, AttemptId, JobEvent, MachineKind, TaskEvent, TaskId};

/// An event for the job, for one of its tasks or for one of their attempts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// For the job.
    Job(JobEvent),
    /// For this task.
    Task(TaskId, TaskEvent),
    /// For this attempt.
    Attempt(AttemptId, AttemptEvent),
}

impl Event {
    /// The machine that it is for.
    pub fn target(&self) -> Entity {
        match *self {
            Self::Job(_) => Entity::Job,
            Self::Task(task, _) => Entity::Task(task),
            Self::Attempt(attempt, _) => Entity::Attempt(attempt),
        }
    }

    /// Its name in Hadoop, such as `TA_KILL`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Job(event) => event.name(),
            Self::Task(_, event) => event.name(),
            Self::Attempt(_, event) => event.name(),
        }
    }

    /// Whether it only adds to counters or diagnostics. Transcripts leave such events out.
    pub(crate) fn is_bookkeeping(&self) -> bool {
        matches!(
            self,
            Self::Job(JobEvent::CounterUpdate(_) | JobEvent::DiagnosticUpdate(_))
                | Self::Attempt(_, AttemptEvent::DiagnosticsUpdate(_))
        )
    }

    /// The tasks and attempts that its payload names.
    pub(crate) fn mentions(&self) -> impl Iterator<Item = Entity> {
        let task = match self {
            Self::Job(JobEvent::TaskCompleted(task, _) | JobEvent::MapTaskRescheduled(task)) => {
                Some(*task)
            }
            _ => None,
        };
        let attempts: &[AttemptId] = match self {
            Self::Job(JobEvent::TaskAttemptFetchFailure(maps)) => maps,
            Self::Job(JobEvent::TaskAttemptCompleted(attempt, _)) => slice::from_ref(attempt),
            Self::Task(_, event) => event.attempt().map_or(&[], slice::from_ref),
            Self::Attempt(_, AttemptEvent::Update(status)) => &status.fetch_failures,
            _ => &[],
        };
        task.map(Entity::Task).into_iter().chain(attempts.iter().copied().map(Entity::Attempt))
    }
}

/// One machine of a job. It prints as `job`, `m0` or `m0.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    /// The job itself.
    Job,
    /// One of its tasks.
    Task(TaskId),
    /// An attempt of one of them.
    Attempt(AttemptId),
}

impl Entity {
    /// Which table it runs.
    pub fn kind(self) -> MachineKind {
        match self {
            Self::Job => MachineKind::Job,
            Self::Task(_) => MachineKind::Task,
            Self::Attempt(_) => MachineKind::Attempt,
        }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job => f.write_str("job"),
            Self::Task(task) => task.fmt(f),
            Self::Attempt(attempt) => attempt.fmt(f),
        }
    }
}
