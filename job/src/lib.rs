//! Hadoop's MapReduce job lifecycle as a plain value.
//!
//! A [`JobImpl`] holds the machines of a job, its tasks and their attempts. It takes [`Event`]s and
//! gives [`Command`]s to the services around it. Here a test plays those services:
//!
//! ```
//! use sprag_dispatcher::Simulator;
//! use sprag_job::settings::Settings;
//! use sprag_job::*;
//!
//! let settings = Settings::from_iter([("mapreduce.job.reduces", 0)]);
//! let mut job = Simulator::new(JobImpl::new(JobId::default(), settings, Tables::repaired()));
//!
//! let input = Input { splits: 1, bytes: 177, block_size: 32 << 20 };
//! for event in [JobEvent::Init(Ok(input)), JobEvent::Start(None), JobEvent::SetupCompleted] {
//!     job.send(Event::Job(event));
//! }
//! job.drain()?;
//!
//! // The one map asks for a container. A kill withdraws the request and aborts the output.
//! let map = TaskId::map(0).attempt(0);
//! let request = Command::Allocator(AllocatorCommand::Request(map, Urgency::Normal));
//! assert!(job.take_commands().contains(&request));
//!
//! job.send(Event::Job(JobEvent::Kill));
//! job.drain()?;
//! assert!(job.commands().contains(&Command::Allocator(AllocatorCommand::Deallocate(map))));
//! assert_eq!(job.handler().state(), JobState::KillAbort);
//! # Ok::<(), DeliveryError>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Choose Hadoop's rows or the repaired ones | [`Tables`] |
//! | Run a job, with an allocator, timeouts and a [`speculator`] | [`master`] |
//! | Model-check a job under faults | [`check`] |
//! | Replay a run from text | [`scenario`] |
//! | Read Hadoop's settings, and make the uber decision | [`settings`], [`uber`] |

mod attempt;
mod cloning;
mod command;
mod context;
mod counters;
mod delivery;
mod event;
mod id;
mod job;
mod plan;
mod recovery;
mod status;
mod tables;
mod task;

pub use attempt::{
    Attempt, AttemptEvent, AttemptEventKind, AttemptState, Container, ExternalAttemptState, Kill,
    Resources,
};
pub use command::*;
pub use context::JobOutbox;
pub use counters::{Counter, Counters};
pub use delivery::{Delivery, DeliveryError};
pub use event::{Entity, Event};
pub use id::{AttemptId, ByKind, JobId, NodeId, TaskId, TaskKind};
pub use job::{
    Completion, CompletionStatus, ExternalJobState, Input, JobEvent, JobEventKind, JobImpl,
    JobState, MAX_TASKS, Outcome, Tally,
};
pub use recovery::{AttemptRecord, TaskRecord};
pub use status::{Phase, Progress, Status};
pub use tables::{DiagramLanguage, MachineKind, Pair, PairError, REPAIRS, Repair, Row, Tables};
pub use task::{Retry, Task, TaskEvent, TaskEventKind, TaskState, Urgency};

pub mod check;
pub mod master;
pub mod scenario;
pub mod settings;
pub mod speculator;
pub mod uber;

#[cfg(doctest)]
#[doc = include_str!("../../docs/job.md")]
struct Manual;
