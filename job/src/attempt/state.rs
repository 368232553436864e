//! The states of an attempt, inside and as clients see them.

/// A state of the attempt's table. It prints as in Hadoop: `COMMIT_PENDING`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AttemptState {
    /// It has not asked for a container yet.
    New,
    /// It waits for a container.
    Unassigned,
    /// Its process is being started.
    Assigned,
    /// Its process works.
    Running,
    /// Its process has asked to commit.
    CommitPending,
    /// Its process has reported success, and should exit.
    SuccessFinishingContainer,
    /// It has succeeded, and the launcher stops its process.
    SuccessContainerCleanup,
    /// It succeeded. A map's attempt leaves this state if its output is lost.
    Succeeded,
    /// Its process has reported a failure, and should exit.
    FailFinishingContainer,
    /// It has failed, and the launcher stops its process.
    FailContainerCleanup,
    /// It has failed, and the committer discards its output.
    FailTaskCleanup,
    /// It failed.
    Failed,
    /// It was killed, and the launcher stops its process.
    KillContainerCleanup,
    /// It was killed, and the committer discards its output.
    KillTaskCleanup,
    /// It was killed.
    Killed,
}

/// The state of an attempt as clients see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExternalAttemptState {
    /// It has not asked for a container yet.
    New,
    /// It waits for its container or its process.
    Starting,
    /// Its process works.
    Running,
    /// Its process has asked to commit.
    CommitPending,
    /// It succeeded.
    Succeeded,
    /// It failed.
    Failed,
    /// It was killed.
    Killed,
}

impl AttemptState {
    /// The state that clients are shown.
    pub(crate) fn external(self) -> ExternalAttemptState {
        use AttemptState::*;
        match self {
            New => ExternalAttemptState::New,
            Unassigned | Assigned => ExternalAttemptState::Starting,
            Running => ExternalAttemptState::Running,
            CommitPending => ExternalAttemptState::CommitPending,
            SuccessFinishingContainer | SuccessContainerCleanup | Succeeded => {
                ExternalAttemptState::Succeeded
            }
            FailFinishingContainer | FailContainerCleanup | FailTaskCleanup | Failed => {
                ExternalAttemptState::Failed
            }
            KillContainerCleanup | KillTaskCleanup | Killed => ExternalAttemptState::Killed,
        }
    }
}
