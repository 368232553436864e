//! The states of a job, inside and as clients see them.

/// A state of the job's table. It prints as in Hadoop: `FAIL_WAIT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum JobState {
    /// It has no tasks yet.
    New,
    /// It has tasks, and waits to be started.
    Inited,
    /// The committer prepares the output.
    Setup,
    /// Its tasks run.
    Running,
    /// The committer publishes the output.
    Committing,
    /// The output is whole.
    Succeeded,
    /// It has failed, and waits for its tasks to die.
    FailWait,
    /// It has failed, and the committer discards the output.
    FailAbort,
    /// It failed.
    Failed,
    /// It was killed, and waits for its tasks to die.
    KillWait,
    /// It was killed, and the committer discards the output.
    KillAbort,
    /// It was killed.
    Killed,
    /// The master itself went wrong.
    Error,
    /// This master has been given up, and another may take over.
    Reboot,
}

/// The state of a job as its clients see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExternalJobState {
    /// It has no tasks yet.
    New,
    /// It has tasks, and waits to be started.
    Inited,
    /// It is under way.
    Running,
    /// The output is whole.
    Succeeded,
    /// It failed.
    Failed,
    /// It was killed.
    Killed,
    /// The master itself went wrong.
    Error,
}

impl JobState {
    /// The state that clients would be shown. `REBOOT` is an error only if no master follows.
    pub(crate) fn external(self, is_last_master: bool) -> ExternalJobState {
        match self {
            Self::New => ExternalJobState::New,
            Self::Inited => ExternalJobState::Inited,
            Self::Reboot if is_last_master => ExternalJobState::Error,
            Self::Setup | Self::Running | Self::Committing | Self::Reboot => {
                ExternalJobState::Running
            }
            Self::Succeeded => ExternalJobState::Succeeded,
            Self::FailWait | Self::FailAbort | Self::Failed => ExternalJobState::Failed,
            Self::KillWait | Self::KillAbort | Self::Killed => ExternalJobState::Killed,
            Self::Error => ExternalJobState::Error,
        }
    }
}

impl ExternalJobState {
    /// Whether this is the job's result.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::New | Self::Inited | Self::Running)
    }
}
