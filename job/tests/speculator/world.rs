//! A job and its speculator, with the test playing every other service.

use std::time::Duration;

use sprag_dispatcher::Simulator;
use sprag_job::settings::Settings;
use sprag_job::speculator::{Scan, Speculator};
use sprag_job::*;

#[derive(Clone)]
pub struct World {
    job: Simulator<JobImpl>,
    speculator: Speculator,
    now: Duration,
}

impl World {
    /// A running job whose tasks all wait for containers.
    pub fn new(maps: u32, reduces: u32, pairs: &[(&str, &str)]) -> Self {
        let mut settings = Settings::from_iter([("mapreduce.job.reduces", reduces)]);
        pairs.iter().for_each(|(name, value)| settings.set(name, value));
        let speculator = Speculator::new(&settings).unwrap();
        let job = Simulator::new(JobImpl::new(JobId::default(), settings, Tables::repaired()));
        let mut world = Self { job, speculator, now: Duration::ZERO };

        let input = Input { splits: maps, bytes: 0, block_size: 1 };
        world.send(Event::Job(JobEvent::Init(Ok(input))));
        world.speculator.job_created(world.job.handler());
        world.send(Event::Job(JobEvent::Start(None))).send(Event::Job(JobEvent::SetupCompleted));
        world
    }

    pub fn at(&mut self, second: u64) -> &mut Self {
        self.now = Duration::from_secs(second);
        self
    }

    /// Gives the newest attempt of each task a container, and starts it.
    pub fn launch(&mut self, tasks: impl IntoIterator<Item = TaskId>) -> &mut Self {
        for task in tasks {
            self.tell(task, AttemptEvent::Assigned(Container { node: NodeId(0), size: None }));
            self.tell(task, AttemptEvent::ContainerLaunched);
        }
        self
    }

    pub fn report(&mut self, task: TaskId, fraction: f32) -> &mut Self {
        let status = Status { progress: Progress::new(fraction), ..Status::default() };
        self.tell(task, AttemptEvent::Update(Box::new(status)))
    }

    pub fn succeed(&mut self, task: TaskId) -> &mut Self {
        self.tell(task, AttemptEvent::Done).tell(task, AttemptEvent::ContainerCompleted)
    }

    pub fn lose_output(&mut self, task: TaskId) -> &mut Self {
        self.tell(task, AttemptEvent::TooManyFetchFailure)
    }

    /// Scans, and adds an attempt to each task that is picked.
    pub fn full_scan(&mut self) -> Scan {
        let scan = self.speculator.scan(self.job.handler(), self.now);
        for &task in &scan.tasks {
            self.send(Event::Task(task, TaskEvent::AddSpecAttempt));
        }
        scan
    }

    pub fn scan(&mut self) -> Vec<TaskId> {
        self.full_scan().tasks
    }

    fn tell(&mut self, task: TaskId, event: AttemptEvent) -> &mut Self {
        let newest = self.job.handler().task(task).unwrap().attempts().next_back().unwrap().id();
        self.send(Event::Attempt(newest, event))
    }

    fn send(&mut self, event: Event) -> &mut Self {
        self.job.send(event);
        self.job.drain().unwrap();
        assert_ne!(self.job.handler().state(), JobState::Error);
        for command in self.job.take_commands() {
            if let Command::Speculator(command) = command {
                self.speculator.observe(command, self.job.handler(), self.now);
            }
        }
        self
    }
}
