//! What an attempt can be told.

use crate::{AttemptRecord, NodeId, Retry, Status, Urgency};

/// An event of the attempt's table. It prints as in Hadoop: `TA_CONTAINER_LAUNCHED`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, sprag_fsm::Event)]
#[event(rename_all = "SCREAMING_SNAKE_CASE", prefix = "TA_")]
pub enum AttemptEvent {
    /// Ask for a container.
    Schedule,
    /// Ask for a container urgently.
    Reschedule,
    /// Take over what an earlier master recorded.
    Recover(Box<AttemptRecord>),
    /// The allocator has found a container.
    Assigned(Container),
    /// The launcher has started the process.
    ContainerLaunched,
    /// The launcher could not start the process.
    ContainerLaunchFailed,
    /// The process reports its status.
    Update(Box<Status>),
    /// The process asks for permission to commit its output.
    CommitPending,
    /// The process has done its work.
    Done,
    /// The process reports that it has failed.
    Failmsg(Retry),
    /// A client asks to fail the attempt.
    FailmsgByClient,
    /// The process was silent for too long, or did not exit after its last word.
    TimedOut,
    /// Stop, without counting as a failure.
    Kill(Kill),
    /// The process has saved its work and given up its container.
    Preempted,
    /// The process has exited.
    ContainerCompleted,
    /// The launcher has stopped the container.
    ContainerCleaned,
    /// The committer has discarded the attempt's output.
    CleanupDone,
    /// Reduces cannot read this map's output.
    TooManyFetchFailure,
    /// Add to the attempt's diagnostics.
    DiagnosticsUpdate(String),
}

/// The place where an attempt runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    /// The machine that it is on.
    pub node: NodeId,
    /// What it holds, if known. The usage counters need it.
    pub size: Option<Resources>,
}

/// Memory and cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    /// Memory, in megabytes.
    pub memory_mb: u32,
    /// Virtual cores.
    pub vcores: u32,
}

/// The details of a kill.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kill {
    /// Goes into the attempt's diagnostics, unless it is empty.
    pub reason: String,
    /// How soon a replacement should get a container.
    pub urgency: Urgency,
}

impl Kill {
    /// A kill whose replacement waits its turn.
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), urgency: Urgency::Normal }
    }
}
