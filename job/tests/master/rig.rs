//! A master, and a record of what it has asked the world to do.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use sprag_dispatcher::Simulator;
use sprag_job::master::{Announcement, Cluster, Master, MasterCommand, MasterEvent, Order, Report};
use sprag_job::settings::Settings;
use sprag_job::*;

pub const UBER: (&str, &str) = ("mapreduce.job.ubertask.enable", "true");
pub const TWO_CORES: Cluster =
    Cluster { capacity: Resources { memory_mb: 16384, vcores: 2 }, has_queue: false };

pub fn m(index: u32, number: u32) -> AttemptId {
    TaskId::map(index).attempt(number)
}

pub fn r(index: u32, number: u32) -> AttemptId {
    TaskId::reduce(index).attempt(number)
}

pub struct Rig {
    pub simulator: Simulator<Master>,
    pub cluster: Cluster,
    /// Launched, and not yet exited.
    pub alive: BTreeSet<AttemptId>,
    /// Not yet reported as launched.
    pub starting: BTreeSet<AttemptId>,
    /// Told to stop, and not yet exited.
    pub doomed: BTreeSet<AttemptId>,
    /// The latest order of each process.
    pub orders: BTreeMap<AttemptId, Order>,
    pub launches: Vec<AttemptId>,
    pub committer: Vec<CommitterCommand>,
    pub announcements: Vec<Announcement>,
    pub is_output_discarded: bool,
    /// Whether launches are reported at once, and stops obeyed at once.
    pub is_prompt: bool,
}

impl Rig {
    pub fn start(maps: u32, settings: &[(&str, &str)]) -> Self {
        let mut rig = Self::new(maps, settings, TWO_CORES);
        rig.settle();
        rig
    }

    pub fn new(maps: u32, settings: &[(&str, &str)], cluster: Cluster) -> Self {
        let settings = Settings::from_iter(settings.iter().copied());
        let job = JobImpl::new(JobId::default(), settings, Tables::repaired());
        let mut simulator = Simulator::new(Master::new(job).unwrap().traced(true));
        simulator.set_now(Duration::from_secs(1));
        simulator.send(MasterEvent::Start(Input { splits: maps, bytes: 177, block_size: 1 << 25 }));
        Self {
            simulator,
            cluster,
            alive: BTreeSet::new(),
            starting: BTreeSet::new(),
            doomed: BTreeSet::new(),
            orders: BTreeMap::new(),
            launches: Vec::new(),
            committer: Vec::new(),
            announcements: Vec::new(),
            is_output_discarded: false,
            is_prompt: true,
        }
    }

    pub fn master(&self) -> &Master {
        self.simulator.handler()
    }

    pub fn job(&self) -> &JobImpl {
        self.master().job()
    }

    pub fn state(&self, attempt: AttemptId) -> AttemptState {
        self.job().attempt(attempt).unwrap().state()
    }

    pub fn counter(&self, counter: Counter) -> Option<i64> {
        self.job().counters().get(counter)
    }

    pub fn alive(&self) -> Vec<AttemptId> {
        self.alive.iter().copied().collect()
    }

    /// Queues a report, and delivers nothing.
    pub fn post(&mut self, id: AttemptId, report: Report) {
        self.starting.remove(&id);
        if let Report::Exited(_) = report {
            self.alive.remove(&id);
            self.doomed.remove(&id);
        }
        self.simulator.send(MasterEvent::Report(id, report));
    }

    pub fn report(&mut self, id: AttemptId, report: Report) {
        self.post(id, report);
        self.settle();
    }

    pub fn progress(&mut self, id: AttemptId, fraction: f32) {
        let phase = if id.task.is_map() { Phase::Map } else { Phase::Reduce };
        let status = Status { progress: Progress::new(fraction), phase, ..Status::default() };
        self.report(id, Report::Status(Box::new(status)));
    }

    pub fn exit(&mut self, id: AttemptId) {
        self.report(id, Report::Exited("it exited".into()));
    }

    /// Takes a process through the rest of a good run.
    pub fn succeed(&mut self, id: AttemptId) {
        assert!(self.alive.contains(&id), "{id} is not running");
        self.progress(id, 1.0);
        if !id.task.is_map() {
            assert!(matches!(self.orders[&id], Order::Reduce(_)));
            self.report(id, Report::CommitPending);
            assert_eq!(self.orders[&id], Order::Commit);
        }
        self.report(id, Report::Done);
        self.exit(id);
    }

    /// Lets every process succeed, maps first.
    pub fn finish(&mut self) {
        while let Some(&id) = self.alive.first() {
            self.succeed(id);
        }
        assert!(self.simulator.is_stopped());
    }

    pub fn kill(&mut self) {
        self.simulator.send(MasterEvent::Kill("by the test".into()));
        self.settle();
    }

    pub fn wait(&mut self, seconds: u64) {
        self.simulator.advance(Duration::from_secs(seconds)).unwrap();
        self.settle();
    }

    pub fn settle(&mut self) {
        self.perform();
        while self.simulator.drain().unwrap() > 0 {
            self.perform();
        }
    }

    pub fn perform(&mut self) {
        for command in self.simulator.take_commands() {
            match command {
                MasterCommand::DescribeCluster => {
                    self.simulator.send(MasterEvent::Cluster(self.cluster))
                }
                MasterCommand::LaunchContainer(id, _) | MasterCommand::LaunchUberTask(id) => {
                    self.launches.push(id);
                    self.alive.insert(id);
                    self.starting.insert(id);
                    if self.is_prompt {
                        self.post(id, Report::Launched);
                    }
                }
                MasterCommand::Stop(id) if !self.alive.contains(&id) => {}
                MasterCommand::Stop(id) if self.is_prompt => {
                    self.post(id, Report::Exited("it was stopped".into()));
                }
                MasterCommand::Stop(id) => drop(self.doomed.insert(id)),
                MasterCommand::Tell(id, order) => drop(self.orders.insert(id, order)),
                MasterCommand::Committer(request) => self.answer(request),
                MasterCommand::SetAside(_) => {}
                MasterCommand::DiscardOutput => self.is_output_discarded = true,
                MasterCommand::Announce(announcement) => self.announcements.push(announcement),
            }
        }
    }

    fn answer(&mut self, request: CommitterCommand) {
        self.committer.push(request);
        self.simulator.send(MasterEvent::Deliver(match request {
            CommitterCommand::SetupJob => Event::Job(JobEvent::SetupCompleted),
            CommitterCommand::CommitJob => Event::Job(JobEvent::CommitCompleted),
            CommitterCommand::AbortJob(_) => Event::Job(JobEvent::AbortCompleted),
            CommitterCommand::AbortTask(id) => Event::Attempt(id, AttemptEvent::CleanupDone),
        }));
    }
}
