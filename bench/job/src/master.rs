//! The whole master, with its allocator, timeouts and speculator, on a cluster of 1,000 cores.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use sprag_dispatcher::Simulator;
use sprag_job::master::{Cluster, Master, MasterCommand, MasterEvent, Order, Report};
use sprag_job::{AttemptId, JobState, Resources};

use crate::machines::committer_answer;
use crate::{input, new_job};

const CLUSTER: Cluster =
    Cluster { capacity: Resources { memory_mb: 4_000_000, vcores: 1000 }, has_queue: false };

/// So each map takes ten seconds.
const BETWEEN_MAPS: Duration = Duration::from_millis(10);

struct World {
    master: Simulator<Master>,
    alive: HashSet<AttemptId>,
    /// Oldest first.
    running_maps: VecDeque<AttemptId>,
}

/// A job that is to fail or be killed meets that fate when half of its maps are done.
pub fn simulate(maps: u32, end: JobState) -> JobState {
    let master = Simulator::new(Master::new(new_job()).unwrap());
    let mut world = World { master, alive: HashSet::new(), running_maps: VecDeque::new() };
    world.master.send(MasterEvent::Start(input(maps)));
    world.settle();

    while let Some(id) = world.running_maps.pop_front() {
        world.master.advance(BETWEEN_MAPS).unwrap();
        match end {
            JobState::Failed if id.task.index == maps / 2 => world.exit(id, []),
            JobState::Killed if id.task.index == maps / 2 => {
                world.master.send(MasterEvent::Kill("by the benchmark".into()));
            }
            _ => world.exit(id, [Report::Status(Box::default()), Report::Done]),
        }
        world.settle();
    }
    world.master.handler().job().state()
}

impl World {
    fn settle(&mut self) {
        self.perform_commands();
        while self.master.drain().unwrap() > 0 {
            self.perform_commands();
        }
    }

    fn perform_commands(&mut self) {
        for command in self.master.take_commands() {
            match command {
                MasterCommand::DescribeCluster => self.master.send(MasterEvent::Cluster(CLUSTER)),
                MasterCommand::LaunchContainer(id, _) => {
                    self.alive.insert(id);
                    self.running_maps.extend(id.task.is_map().then_some(id));
                    self.report(id, Report::Launched);
                }
                MasterCommand::Tell(id, Order::Reduce(_)) => self.report(id, Report::CommitPending),
                MasterCommand::Tell(id, Order::Commit) => self.exit(id, [Report::Done]),
                MasterCommand::Stop(id) => self.exit(id, []),
                MasterCommand::Committer(request) => {
                    self.master.send(MasterEvent::Deliver(committer_answer(request)));
                }
                _ => {}
            }
        }
    }

    fn exit(&mut self, id: AttemptId, last_words: impl IntoIterator<Item = Report>) {
        if self.alive.remove(&id) {
            let reports = last_words.into_iter().chain([Report::Exited("it exited".into())]);
            reports.for_each(|report| self.report(id, report));
        }
    }

    fn report(&mut self, id: AttemptId, report: Report) {
        self.master.send(MasterEvent::Report(id, report));
    }
}
