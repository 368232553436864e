//! A job's master: [`JobImpl`] with every service around it that needs no I/O.
//!
//! The [`Master`] starts the job, hands out containers, listens to their processes, permits
//! commits, runs the timeouts and guards the speculator. What is left for the real world is in
//! [`MasterCommand`]: start and stop processes, and move files. Like the job, it is a plain value
//! that runs the same on a thread and in the simulator.
//!
//! ```
//! use sprag_dispatcher::Simulator;
//! use sprag_job::master::{Cluster, Master, MasterCommand, MasterEvent};
//! use sprag_job::settings::Settings;
//! use sprag_job::*;
//!
//! let job = JobImpl::new(JobId::default(), Settings::default(), Tables::repaired());
//! let mut simulator = Simulator::new(Master::new(job)?);
//!
//! simulator.send(MasterEvent::Start(Input { splits: 6, bytes: 177, block_size: 32 << 20 }));
//! let capacity = Resources { memory_mb: 8192, vcores: 2 };
//! simulator.send(MasterEvent::Cluster(Cluster { capacity, has_queue: false }));
//! simulator.send(MasterEvent::Deliver(Event::Job(JobEvent::SetupCompleted)));
//! simulator.drain()?;
//!
//! // Six maps wait, and two cores take two of them.
//! let is_launch = |command: &&_| matches!(command, MasterCommand::LaunchContainer(..));
//! assert_eq!(simulator.commands().iter().filter(is_launch).count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocator;
mod announcer;
mod gate;
mod listener;
mod message;
mod processes;
mod routing;
mod scheduler;
mod watches;

use std::convert::Infallible;

use sprag_dispatcher::{Handler, OutboxOf};

pub use allocator::Cluster;
pub use message::{Announcement, MasterCommand, MasterEvent, Order, OwnEvent, Report};
pub use watches::Timer;

use crate::scenario::{Recorder, ScenarioError, Transcript};
use crate::settings::SettingError;
use crate::{Input, JobEvent, JobImpl, JobState};
use allocator::Allocator;
use announcer::{Announcer, announce};
use gate::Gate;
use message::Own;
use processes::{Processes, Stage};
use watches::Watches;

type Out = OutboxOf<Master>;

/// Runs one job from its start to the exit of its last process, and then stops its dispatcher.
#[derive(Clone, Debug)]
pub struct Master {
    job: JobImpl,
    allocator: Allocator,
    processes: Processes,
    gate: Gate,
    watches: Watches,
    announcer: Announcer,
    recorder: Option<Recorder>,
    /// How many events for the machines wait in the dispatcher's queue.
    queued: usize,
    containers: u64,
    is_finished: bool,
}

impl Master {
    /// The master of a job in state `NEW`.
    pub fn new(job: JobImpl) -> Result<Self, SettingError> {
        let settings = job.settings();
        Ok(Self {
            allocator: Allocator::new(settings)?,
            processes: Processes::default(),
            gate: Gate::new(settings)?,
            watches: Watches::new(settings)?,
            announcer: Announcer::new(&job),
            recorder: None,
            queued: 0,
            containers: 0,
            is_finished: false,
            job,
        })
    }

    /// Whether to record the run, for [`trace`](Self::trace). Choose before it starts.
    pub fn traced(self, is_traced: bool) -> Self {
        Self { recorder: is_traced.then(Recorder::default), ..self }
    }

    /// The job.
    pub fn job(&self) -> &JobImpl {
        &self.job
    }

    /// How many containers have started. An uber job starts none.
    pub fn containers(&self) -> u64 {
        self.containers
    }

    /// How many events have reached the speculator. In an uber job none does.
    pub fn speculator_events(&self) -> u64 {
        self.gate.passed()
    }

    /// The run so far as a transcript, if it is [`traced`](Self::traced).
    pub fn trace(&self) -> Option<Result<Transcript, ScenarioError>> {
        Some(self.recorder.as_ref()?.finish(&self.job.id().to_string(), &self.job))
    }

    /// The three steps happen in one delivery, so no kill can find the job half started.
    fn start(&mut self, input: Input, out: &mut Out) {
        self.tell_job(JobEvent::Init(Ok(input)), out);
        if let Some(decision) = self.job.uber() {
            announce(Announcement::Decided(Box::new(decision.clone())), out);
        }

        if self.job.is_uber() {
            self.gate.disable_speculation();
            self.allocator.use_own_container();
        } else {
            self.gate.announce(&self.job);
            out.command(MasterCommand::DescribeCluster);
        }

        match self.job.state() {
            JobState::Inited => self.tell_job(JobEvent::Start(None), out),
            _ => self.tell_job(JobEvent::InitFailed, out),
        }
        self.speculate(out);
    }

    fn kill(&mut self, reason: String, out: &mut Out) {
        if self.is_finished {
            // The result stands. All that is left to hurry is a process that is slow to exit.
            for id in self.processes.at(Stage::ALL) {
                out.command(MasterCommand::Stop(id));
            }
        } else {
            self.tell_job(JobEvent::DiagnosticUpdate(reason), out);
            self.tell_job(JobEvent::Kill, out);
        }
    }
}

impl Handler for Master {
    type Event = MasterEvent;
    type Command = MasterCommand;
    type Timer = Timer;
    type Error = Infallible;

    fn handle(&mut self, event: MasterEvent, out: &mut Out) -> Result<(), Infallible> {
        match event {
            MasterEvent::Start(input) => self.start(input, out),
            MasterEvent::Cluster(cluster) => self.allocator.use_cluster(cluster),
            MasterEvent::Kill(reason) => self.kill(reason, out),
            MasterEvent::Deliver(event) => self.tell(event, out),
            MasterEvent::Report(attempt, report) => self.hear(attempt, report, out),
            MasterEvent::Own(OwnEvent(Own::Expired(timer))) => self.watches.note_expiry(timer),
            MasterEvent::Own(OwnEvent(Own::Queued(event, origin))) => {
                self.queued -= 1;
                self.deliver(event, origin, out);
            }
        }
        self.schedule(out);
        Ok(())
    }
}
