//! What goes into the master, and what comes out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cluster, Timer};
use crate::scenario::Origin;
use crate::uber::UberDecision;
use crate::{
    AttemptId, ByKind, CommitterCommand, Entity, Event, ExternalJobState, Input, Resources, Status,
    TaskId,
};

/// What a [`Master`](super::Master) is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MasterEvent {
    /// Initialise the job for this input, and start it. This comes first, and once.
    Start(Input),
    /// The answer to [`MasterCommand::DescribeCluster`].
    Cluster(Cluster),
    /// Kill the job, for this reason.
    Kill(String),
    /// An event for one of the machines, such as the committer's answer.
    Deliver(Event),
    /// News of an attempt's process.
    Report(AttemptId, Report),
    /// The master's own follow-up event or timer.
    Own(OwnEvent),
}

/// An event that the master sent to itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnEvent(pub(super) Own);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Own {
    Queued(Event, Origin),
    Expired(Timer),
}

/// News of an attempt's process. In an uber job that process is a thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Report {
    /// It has started. A reduce now waits for [`Order::Reduce`].
    Launched,
    /// It has done some work.
    Status(Box<Status>),
    /// A reduce cannot read the output of these maps, for this reason. It waits for another
    /// [`Order::Reduce`].
    MapOutputsLost(Vec<AttemptId>, String),
    /// It has output to commit, and waits for [`Order::Commit`].
    CommitPending,
    /// It has done its work.
    Done,
    /// It has failed, for this reason.
    Failed(String),
    /// It has ended, or could not be started. The text says how. Every launch ends with this.
    Exited(String),
}

/// What a [`Master`](super::Master) asks of the real world.
#[derive(Clone, Debug, PartialEq)]
pub enum MasterCommand {
    /// Answer with [`MasterEvent::Cluster`]. An uber job never asks.
    DescribeCluster,
    /// Start the attempt in a container of this size, and send its [`Report`]s.
    LaunchContainer(AttemptId, Resources),
    /// Start the attempt in this process, and send its [`Report`]s.
    LaunchUberTask(AttemptId),
    /// Pass an order to the attempt's process.
    Tell(AttemptId, Order),
    /// End the attempt's process, which is then reported as [`Report::Exited`].
    Stop(AttemptId),
    /// Answer with [`MasterEvent::Deliver`], as the request says.
    Committer(CommitterCommand),
    /// The attempt has failed, so the job has no use for its files. Nothing answers.
    SetAside(AttemptId),
    /// The job has ended without success, so take back any output. Nothing answers.
    DiscardOutput,
    /// News for whoever watches the job. Nothing answers.
    Announce(Announcement),
}

/// What an attempt's process waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Reduce the output of these map attempts.
    Reduce(Arc<[AttemptId]>),
    /// Commit the output. No other attempt of the task has this permission.
    Commit,
}

/// News of a job.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Announcement {
    /// Whether the job is uber, and why.
    Decided(Box<UberDecision>),
    /// The job's state, as clients see it, has changed to this.
    State(ExternalJobState),
    /// The job, a task or an attempt changed its state, or met an invalid event. The text is the
    /// line that Hadoop logs.
    Transitioned(Entity, String),
    /// Some progress has moved to another whole percent. Each is from 0 to 1.
    Progress {
        /// The job's.
        job: f32,
        /// The maps' and the reduces'.
        tasks: ByKind<f32>,
    },
    /// An attempt has failed, for this reason.
    AttemptFailed(AttemptId, String),
    /// This task is slow, and gets a second attempt.
    Speculating(TaskId),
}
