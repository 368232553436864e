//! The executor and the workers around the scheduler, and the properties.

use std::collections::BTreeMap;

use sprag_check::{Checker, Situation, System, Turn};
use sprag_fsm::Table;

use crate::scheduler::{
    Command, Job, JobEvent, Key, PIPELINE, PipelineEvent, PipelineState, Scheduler, SchedulerEvent,
    create_scheduler,
};

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum ProcessState {
    Running,
    /// It sends no more events, and only `Kill` ends it.
    Hung,
    Terminated,
}

#[derive(Clone, Debug, Hash)]
pub struct Process {
    pub state: ProcessState,
    pub launch_count: u8,
}

/// The process of each job and attempt.
pub type World = BTreeMap<(Key, u8), Process>;
pub type SchedulerSystem = System<Scheduler, World>;
type SystemState = Situation<Scheduler, World>;
type ActorContext<'a> = Turn<'a, (Key, SchedulerEvent)>;

#[derive(Clone, Copy)]
pub struct Options {
    pub job_count: u8,
    /// Whether a running worker may send any number of heartbeats.
    pub has_heartbeats: bool,
    pub can_hang: bool,
}

pub fn create_system(job_table: &'static Table<Job>, options: Options) -> SchedulerSystem {
    let Options { job_count, has_heartbeats, can_hang } = options;
    let system = System::new(create_scheduler(job_table), World::new())
        .must_send("user", [(Key::Pipeline, PipelineEvent::Submit { job_count }.into())])
        .may_send("admin", [(Key::Pipeline, PipelineEvent::Cancel.into())])
        .service("executor", |_| true, perform_command)
        .show_world();
    (0..job_count).map(Key::Job).fold(system, |system, key| {
        // The exit is a separate fair actor, or else infinite heartbeats would be a fair run.
        system
            .must(
                &format!("worker of {key:?}"),
                move |world, _| !list_running_attempts(world, key).is_empty(),
                move |world, turn| exit_worker(world, key, can_hang, turn),
            )
            .may(
                &format!("heartbeat of {key:?}"),
                move |world, _| has_heartbeats && !list_running_attempts(world, key).is_empty(),
                move |world, turn| {
                    let attempt = turn.choose(list_running_attempts(world, key));
                    turn.send((key, JobEvent::Heartbeat { attempt }.into()));
                },
            )
    })
}

/// A repeated `Launch` is counted, but starts no second process.
fn perform_command(world: &mut World, (key, command): (Key, Command), turn: &mut ActorContext) {
    let (Command::Launch { attempt } | Command::Kill { attempt }) = command;
    let new_process = Process { state: ProcessState::Running, launch_count: 0 };
    let process = world.entry((key, attempt)).or_insert(new_process);
    match command {
        Command::Launch { .. } => process.launch_count += 1,
        Command::Kill { .. } => {
            process.state = ProcessState::Terminated;
            turn.send((key, JobEvent::Killed { attempt }.into()));
        }
    }
}

fn exit_worker(world: &mut World, key: Key, can_hang: bool, turn: &mut ActorContext) {
    let attempt = turn.choose(list_running_attempts(world, key));
    let process = world.get_mut(&(key, attempt)).unwrap();
    if can_hang && turn.choose([false, true]) {
        process.state = ProcessState::Hung;
    } else {
        process.state = ProcessState::Terminated;
        let event = turn.choose([JobEvent::Passed { attempt }, JobEvent::Crashed { attempt }]);
        turn.send((key, event.into()));
    }
}

pub fn terminate_workers(world: &mut World, _: &mut ActorContext) {
    world.values_mut().for_each(|process| process.state = ProcessState::Terminated);
}

fn list_running_attempts(world: &World, key: Key) -> Vec<u8> {
    let processes = world.range((key, 0)..=(key, u8::MAX));
    let running = processes.filter(|(_, process)| process.state == ProcessState::Running);
    running.map(|(&(_, attempt), _)| attempt).collect()
}

/// Returns the job of each process that has not terminated, in ascending order.
fn iter_live_jobs(world: &World) -> impl Iterator<Item = Key> {
    let live = world.iter().filter(|(_, process)| process.state != ProcessState::Terminated);
    live.map(|(&(key, _), _)| key)
}

fn get_pipeline_state(state: &SystemState) -> Option<PipelineState> {
    state.handler().0.0.state(&Key::Pipeline)
}

fn is_pipeline_final(state: &SystemState) -> bool {
    get_pipeline_state(state).is_some_and(|it| PIPELINE.is_final(it))
}

pub fn create_checker(system: SchedulerSystem) -> Checker<SchedulerSystem> {
    Checker::new(system)
        .max_states(2_000_000)
        .always("at most one process per job", |state| {
            iter_live_jobs(state.world()).is_sorted_by(|left, right| left < right)
        })
        .always("no process after the pipeline is final", |state| {
            !is_pipeline_final(state) || iter_live_jobs(state.world()).next().is_none()
        })
        .sometimes("the pipeline succeeds", |state| {
            get_pipeline_state(state) == Some(PipelineState::Succeeded)
        })
        .leads_to(
            "a started pipeline finishes",
            |state| get_pipeline_state(state).is_some(),
            is_pipeline_final,
        )
}
