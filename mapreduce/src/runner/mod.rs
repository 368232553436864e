//! Runs a job: the services that perform what its [`Master`](sprag_job::master::Master) commands.

mod attempt;
mod committer;
mod container;
mod error;
mod framework;
mod guard;
mod job;
mod launcher;
mod link;
mod pool;
mod running;
mod serve;
mod uber;
mod uplink;
mod wire;
mod workspace;

use std::sync::Arc;

use sprag_job::master::Announcement;

pub use error::JobError;
pub use job::Job;
pub use running::{JobHandle, JobReport, RunningJob};
pub use serve::serve_container;

/// What the observer of a job is told.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// News from the job's master.
    Master(Announcement),
    /// A line for the user to read, such as one that a streaming command wrote to standard error.
    Log(String),
}

type Observer = Arc<dyn Fn(Notice) + Send + Sync>;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/running-jobs.md")]
struct Manual;
