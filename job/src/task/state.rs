//! The states of a task, inside and as clients see them.

/// A state of the task's table. It prints as in Hadoop: `KILL_WAIT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TaskState {
    /// It has no attempts yet.
    New,
    /// An attempt waits to be launched.
    Scheduled,
    /// An attempt has been launched.
    Running,
    /// An attempt has succeeded. A map leaves this state if its output is lost.
    Succeeded,
    /// It has run out of attempts.
    Failed,
    /// It was killed, and waits for its attempts to die.
    KillWait,
    /// It was killed.
    Killed,
}

impl TaskState {
    /// The state that clients are shown, which is never `KILL_WAIT`.
    pub(crate) fn external(self) -> Self {
        if self == Self::KillWait { Self::Killed } else { self }
    }
}
