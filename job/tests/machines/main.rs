//! The job, its tasks and their attempts, through the public API.

mod invalid_events;
mod reading;
mod scenarios;
mod searches;

use std::time::Duration;

use sprag_dispatcher::Simulator;
use sprag_job::settings::Settings;
use sprag_job::*;

const M0: AttemptId = TaskId::map(0).attempt(0);
const M1: AttemptId = TaskId::map(1).attempt(0);
const R0: AttemptId = TaskId::reduce(0).attempt(0);
const CONTAINER: Container =
    Container { node: NodeId(1), size: Some(Resources { memory_mb: 1536, vcores: 2 }) };

fn input(splits: u32) -> JobEvent {
    JobEvent::Init(Ok(Input { splits, bytes: 177, block_size: 1024 }))
}

/// A job in a simulator, to which each event is delivered with all that follows from it.
#[derive(Clone)]
struct Run(Simulator<JobImpl>);

impl Run {
    fn new(reduces: u32, tables: Tables) -> Self {
        let settings = Settings::from_iter([("mapreduce.job.reduces", reduces)]);
        Self(Simulator::new(JobImpl::new(JobId::default(), settings, tables)))
    }

    fn running(maps: u32, reduces: u32) -> Self {
        let mut run = Self::new(reduces, Tables::repaired());
        run.tell_job([input(maps), JobEvent::Start(None), JobEvent::SetupCompleted]);
        run
    }

    fn job(&self) -> &JobImpl {
        self.0.handler()
    }

    fn tell_job(&mut self, events: impl IntoIterator<Item = JobEvent>) {
        events.into_iter().for_each(|event| self.tell(Event::Job(event)));
    }

    fn tell_attempt(&mut self, id: AttemptId, events: impl IntoIterator<Item = AttemptEvent>) {
        events.into_iter().for_each(|event| self.tell(Event::Attempt(id, event)));
    }

    fn tell(&mut self, event: Event) {
        self.0.send(event);
        self.0.drain().unwrap();
    }

    fn launch(&mut self, id: AttemptId) {
        self.tell_attempt(id, [AttemptEvent::Assigned(CONTAINER), AttemptEvent::ContainerLaunched]);
    }

    fn wait(&mut self, millis: u64) {
        self.0.advance(Duration::from_millis(millis)).unwrap();
    }
}
