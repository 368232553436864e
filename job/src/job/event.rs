//! What a job can be told.

use std::time::Duration;

use crate::{AttemptId, Counters, NodeId, TaskId};

/// An event of the job's table. It prints as in Hadoop: `JOB_TASK_COMPLETED`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, sprag_fsm::Event)]
#[event(rename_all = "SCREAMING_SNAKE_CASE", prefix = "JOB_")]
pub enum JobEvent {
    /// Create the tasks for this input. An error says why the input could not be read.
    Init(Result<Input, String>),
    /// `Init` left the job in `NEW`.
    InitFailed,
    /// Start. After a restart this carries the time at which the first master started.
    Start(Option<Duration>),
    /// The committer has prepared the output.
    SetupCompleted,
    /// The committer could not prepare the output, for this reason.
    SetupFailed(String),
    /// A task has ended.
    TaskCompleted(TaskId, Outcome),
    /// An attempt that had a container has ended.
    TaskAttemptCompleted(AttemptId, CompletionStatus),
    /// A map that had succeeded lost its output, and runs again.
    MapTaskRescheduled(TaskId),
    /// A reduce could not read the output of these map attempts.
    TaskAttemptFetchFailure(Vec<AttemptId>),
    /// These nodes can no longer be used.
    UpdatedNodes(Vec<NodeId>),
    /// The job has no tasks to wait for.
    Completed,
    /// The committer has published the output.
    CommitCompleted,
    /// The committer could not publish the output, for this reason.
    CommitFailed(String),
    /// The committer has discarded the output.
    AbortCompleted,
    /// The tasks of a failed job took too long to die.
    FailWaitTimedout,
    /// A client asks to kill the job.
    Kill,
    /// The resource manager has given up on this master.
    AmReboot,
    /// Add to the job's counters.
    CounterUpdate(Counters),
    /// Add to the job's diagnostics.
    DiagnosticUpdate(String),
    /// A machine met an invalid event, or a service broke down.
    #[event(name = "INTERNAL_ERROR")]
    InternalError,
}

/// What a job needs to know of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The number of splits. Each gets a map.
    pub splits: u32,
    /// Their total length.
    pub bytes: u64,
    /// The file system's block size, which is the default limit on an uber job's input.
    pub block_size: u64,
}

/// How a task or an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Outcome {
    /// Its work is done.
    Succeeded,
    /// It went wrong.
    Failed,
    /// It was stopped, through no fault of its own.
    Killed,
}

/// What reduces are told of an attempt that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum CompletionStatus {
    /// Its output can be read.
    Succeeded,
    /// It failed, and its task will try again.
    Failed,
    /// It was killed.
    Killed,
    /// It failed, and its task has given up.
    TipFailed,
    /// It succeeded, but there is newer word of its task.
    Obsolete,
}

impl From<Outcome> for CompletionStatus {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Succeeded,
            Outcome::Failed => Self::Failed,
            Outcome::Killed => Self::Killed,
        }
    }
}
