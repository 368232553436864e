//! What can go wrong around a job.

use std::fmt;
use std::str::FromStr;

use strum::VariantArray;

/// Something that may go wrong, at the price of one from the budget. It prints as `node-lost`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// The input cannot be read.
    InitFail,
    /// The cluster takes a container back.
    Preempt,
    /// The allocator kills a reduce to make room for a map.
    ReducerPreempt,
    /// A container's node becomes unusable.
    NodeLost,
    /// A kind of task asks for more than any node has.
    Oversize,
    /// The allocator breaks down.
    AllocError,
    /// The resource manager gives up on the master.
    RmLost,
    /// A process cannot be started.
    LaunchFail,
    /// A process reports an error.
    TaskError,
    /// A process exits without a word.
    Crash,
    /// A process repeats its request to commit, or its last word.
    RpcRetry,
    /// A reduce cannot read a map's output.
    FetchFail,
    /// The committer cannot prepare the output.
    SetupFail,
    /// The committer cannot publish the output.
    CommitFail,
    /// A process is silent for too long.
    Timeout,
    /// A process is slow to exit after its last word.
    Linger,
    /// The tasks of a failed job are slow to die.
    FailWait,
    /// The speculator asks for a second attempt.
    Speculate,
    /// A client kills the job.
    KillJob,
    /// A client kills an attempt.
    KillAttempt,
    /// A client fails an attempt.
    FailAttempt,
    /// A client kills a task. Off by default, as Hadoop's own client never does.
    KillTask,
    /// A client kills the job before it starts. Off by default, for the same reason.
    KillEarly,
    /// A timer, the speculator or a status report pauses between deciding and sending. Off by
    /// default, as it needs a thread to be descheduled at just that point.
    Stall,
}

impl Fault {
    /// Every fault.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The faults that a check uses unless it is told otherwise.
    pub fn defaults() -> impl Iterator<Item = Self> {
        let is_rare =
            |fault: &Self| matches!(fault, Self::KillTask | Self::KillEarly | Self::Stall);
        Self::ALL.iter().copied().filter(move |fault| !is_rare(fault))
    }
}

impl FromStr for Fault {
    type Err = UnknownFault;

    fn from_str(name: &str) -> Result<Self, UnknownFault> {
        let plain = name.trim().to_ascii_lowercase().replace('_', "-");
        let found = Self::ALL.iter().find(|fault| fault.to_string() == plain);
        found.copied().ok_or_else(|| UnknownFault(name.into()))
    }
}

/// A name that no [`Fault`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no fault; choose from {all}", all = Fault::ALL.iter().copied().collect::<Faults>())]
pub struct UnknownFault(String);

/// A set of faults.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Faults(u32);

impl Faults {
    pub fn contains(self, fault: Fault) -> bool {
        self.0 & 1 << fault as u32 != 0
    }
}

impl FromIterator<Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = Fault>>(faults: I) -> Self {
        Self(faults.into_iter().fold(0, |bits, fault| bits | 1 << fault as u32))
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = Fault::ALL.iter().filter(|&&fault| self.contains(fault));
        f.write_str(&members.map(Fault::to_string).collect::<Vec<_>>().join(", "))
    }
}
