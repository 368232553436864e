//! A keyed machine and a worker service, for tests that need a table. Tests derive their variants.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sprag_check::{Checker, Situation, System, Turn};
use sprag_dispatcher::{Keyed, KeyedOutbox};
use sprag_fsm::{Deferred, Event, State, Table, table};

use crate::support::MAX_STATES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum JobState {
    New,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
pub enum JobEvent {
    Start(u8),
    Finish(u8),
    Cancel,
    Ping,
    Timeout,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Command {
    /// Allocates a resource, and responds with `Finish` of the same attempt.
    Run(u8),
    Release,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Job {
    pub attempt: u8,
    /// A snapshot loses it, for the test of `restore_from_bytes`.
    #[serde(skip)]
    pub ping_count: u8,
    pub deferred: Deferred<JobEvent>,
}

pub type HookOutbox<'a> = KeyedOutbox<'a, u32, JobEvent, Command>;
pub type Jobs = Keyed<u32, Job>;
/// The number of allocated resources of each job that has any.
pub type World = BTreeMap<u32, u8>;
pub type JobSystem = System<Jobs, World>;
pub type SystemState = Situation<Jobs, World>;
pub type ActorContext<'a> = Turn<'a, (u32, JobEvent)>;

table! {
    pub static JOB: Table<Job>;
    name "job";
    type State = JobState;
    type Event = JobEvent;
    type Context<'a> = HookOutbox<'a>;
    type Error = &'static str;

    initial New;
    final Succeeded | Failed | Cancelled;
    defer into deferred limit 4;

    New     + Start(attempt) => Running : set_attempt;
    New     + Cancel         => ignore;
    Running + Finish         => Succeeded;
    Running + Cancel         => Cancelled;
    Running + Timeout        => Failed;
    Running + Ping           => stay : count_ping;
}

table! {
    pub static JOB_WITH_COMMAND: Table<Job> = JOB;
    name "job";
    replace New + Start(attempt) => Running : run_attempt;
}

fn set_attempt(job: &mut Job, _: &mut HookOutbox, attempt: u8) {
    job.attempt = attempt;
}

fn run_attempt(job: &mut Job, out: &mut HookOutbox, attempt: u8) {
    job.attempt = attempt;
    out.command(Command::Run(attempt));
}

pub fn count_ping(job: &mut Job, _: &mut HookOutbox) {
    job.ping_count = job.ping_count.wrapping_add(1);
}

pub fn perform_command(world: &mut World, (key, command): (u32, Command), turn: &mut ActorContext) {
    match command {
        Command::Run(attempt) => {
            *world.entry(key).or_default() += 1;
            turn.answer((key, JobEvent::Finish(attempt)));
        }
        Command::Release => drop(world.remove(&key)),
    }
}

/// Creates a system with the service `worker`, and for each of `keys` a client that sends `script`.
pub fn create_system(jobs: Jobs, keys: &[u32], script: &[JobEvent]) -> JobSystem {
    let system = System::new(jobs, World::new()).service("worker", |_| true, perform_command);
    add_clients(system, keys, script)
}

pub fn add_clients(system: JobSystem, keys: &[u32], script: &[JobEvent]) -> JobSystem {
    keys.iter().fold(system, |system, &key| {
        system.must_send("client", script.iter().map(|event| (key, event.clone())))
    })
}

/// Creates a collection whose finished machines properties can read.
pub fn create_jobs(table: &'static Table<Job>) -> Jobs {
    Keyed::new(table).keep_finished()
}

pub fn create_checker(system: JobSystem) -> Checker<JobSystem> {
    Checker::new(system).max_states(MAX_STATES)
}

pub fn has_failed_job(state: &SystemState) -> bool {
    state.handler().iter().any(|(_, state, _)| state == JobState::Failed)
}
