//! What a task can be told.

use crate::{AttemptId, TaskRecord};

/// An event of the task's table. It prints as in Hadoop: `T_ATTEMPT_FAILED`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, sprag_fsm::Event)]
#[event(rename_all = "SCREAMING_SNAKE_CASE", prefix = "T_")]
pub enum TaskEvent {
    /// Make a first attempt.
    Schedule,
    /// Take over what an earlier master recorded.
    Recover(Box<TaskRecord>),
    /// The speculator wants one more attempt.
    AddSpecAttempt,
    /// The attempt's process has started.
    AttemptLaunched(AttemptId),
    /// The attempt asks for permission to commit its output.
    AttemptCommitPending(AttemptId),
    /// The attempt has done its work.
    AttemptSucceeded(AttemptId),
    /// The attempt has failed.
    AttemptFailed(AttemptId, Retry),
    /// The attempt was killed. Its replacement asks for a container with this urgency.
    AttemptKilled(AttemptId, Urgency),
    /// Kill every attempt, and make no more.
    Kill,
}

/// Whether a failure is worth another attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Retry {
    /// Try again, if the task has attempts left.
    #[default]
    Allowed,
    /// Another attempt would fail in the same way: Hadoop's `fastFail`.
    Pointless,
}

/// How soon an attempt should get a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Urgency {
    /// In its turn.
    #[default]
    Normal,
    /// Before other attempts and on any node, because it repeats work: Hadoop's `reschedule`.
    Rerun,
}

impl TaskEvent {
    /// The attempt that it is news of.
    pub fn attempt(&self) -> Option<&AttemptId> {
        match self {
            Self::AttemptLaunched(id)
            | Self::AttemptCommitPending(id)
            | Self::AttemptSucceeded(id)
            | Self::AttemptFailed(id, _)
            | Self::AttemptKilled(id, _) => Some(id),
            Self::Schedule | Self::Recover(_) | Self::AddSpecAttempt | Self::Kill => None,
        }
    }
}
