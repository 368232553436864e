//! What the machines ask of the services around them.

use crate::{AttemptId, NodeId, Outcome, Progress, TaskId, Urgency};

/// A request to a service. Each prints as the `>` line of a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    /// For the service that finds containers.
    Allocator(AllocatorCommand),
    /// For the service that starts and stops their processes.
    Launcher(LauncherCommand),
    /// For the service that owns the output.
    Committer(CommitterCommand),
    /// For the service that looks for stragglers.
    Speculator(SpeculatorCommand),
    /// For the service that task processes report to.
    Listener(ListenerCommand),
    /// The watch on a process that has said its last word. It expires as `TA_TIMED_OUT`.
    Finishing(Watch, AttemptId),
    /// The watch on a failed job's dying tasks. It expires as `JOB_FAIL_WAIT_TIMEDOUT`.
    FailWait(Watch),
    /// For the output of an earlier master's attempts. Nothing answers.
    Recovery(RecoveryCommand),
    /// The job is over, and the master may stop.
    JobFinished,
}

/// A request to the allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllocatorCommand {
    /// Find a container, and answer `TA_ASSIGNED`.
    Request(AttemptId, Urgency),
    /// Withdraw the request, or release the container.
    Deallocate(AttemptId),
    /// The attempt failed on this node.
    Failed(AttemptId, NodeId),
}

/// A request to the launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LauncherCommand {
    /// Start the process, and answer `TA_CONTAINER_LAUNCHED` or `TA_CONTAINER_LAUNCH_FAILED`.
    Launch(AttemptId),
    /// Stop the process, and answer `TA_CONTAINER_CLEANED`.
    Cleanup(AttemptId),
    /// The process has exited, so forget it.
    Completed(AttemptId),
}

/// A request to the committer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CommitterCommand {
    /// Prepare the output, and answer `JOB_SETUP_COMPLETED` or `JOB_SETUP_FAILED`.
    SetupJob,
    /// Publish the output, and answer `JOB_COMMIT_COMPLETED` or `JOB_COMMIT_FAILED`.
    CommitJob,
    /// Discard the output of a job that failed or was killed, and answer `JOB_ABORT_COMPLETED`.
    AbortJob(Outcome),
    /// Discard the attempt's output, and answer `TA_CLEANUP_DONE`.
    AbortTask(AttemptId),
}

/// News for the speculator. It happened at the time of the step that sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpeculatorCommand {
    /// The number of the task's attempts that wait for a container changed by this much.
    NeedUpdate(TaskId, i32),
    /// The attempt was launched.
    AttemptStart(AttemptId),
    /// The attempt reported its status, or succeeded.
    StatusUpdate(AttemptId, Progress),
}

/// A request to the task listener.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListenerCommand {
    /// The attempt's process will start soon.
    RegisterPending(AttemptId),
    /// Accept the process's reports, and send `TA_TIMED_OUT` if it falls silent.
    RegisterLaunched(AttemptId),
    /// Stop listening to the process and watching it.
    Unregister(AttemptId),
}

/// What to do with a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watch {
    /// Start it.
    Start,
    /// Stop it. An event that it has already sent still arrives.
    Cancel,
}

/// What to do with the output of an earlier master's attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecoveryCommand {
    /// Keep it as this run's.
    Recover(AttemptId),
    /// Delete what is left of it.
    Discard(AttemptId),
}
