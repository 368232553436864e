//! The world around the scheduler, and what must hold there.

use std::collections::BTreeMap;

use sprag_check::{Checker, Decomposition, Fault, Situation, System, Turn};
use sprag_dispatcher::Address;
use sprag_fsm::Table;

use super::machines::{
    CiEvent, Command, Job, JobEvent, JobKey, PIPELINE, PipelineEvent, PipelineId, PipelineKey,
    PipelineState, Scheduler, create_scheduler,
};

const FAULTS: [Fault; 5] =
    [Fault::Drop, Fault::Duplicate, Fault::DropCommand, Fault::DuplicateCommand, Fault::Crash];

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Process {
    Running,
    /// It sends no more events, and only `Kill` ends it.
    Hung,
    Terminated,
}

type Key = Address<PipelineId>;
/// For each job, the process of each attempt.
type World = BTreeMap<Key, BTreeMap<u8, Process>>;
type SchedulerSystem = System<Scheduler, World>;
type SystemState = Situation<Scheduler, World>;
type ActorContext<'a> = Turn<'a, (Key, CiEvent)>;

/// Creates a checker that explores the pipeline and one job, and searches their interfaces.
pub fn create_checker(
    job_table: &'static Table<Job>,
    job_count: usize,
    fault_count: u32,
) -> Checker<SchedulerSystem> {
    let jobs = || (0..job_count).map(|index| get_job_key(index).get_address().clone());
    let decomposition =
        Decomposition::new().with_identical_keys(jobs()).with_view(|scheduler, world, key| {
            // In the view of a job, the pipeline has not started.
            let state = get_pipeline_state(scheduler);
            (
                state.map(|it| (PIPELINE.is_final(it), it == PipelineState::Succeeded)),
                count_live_processes(world, key),
            )
        });
    let decomposition =
        jobs().fold(decomposition, |it, job| it.with_actor(&format_worker_name(&job), job));
    create_whole_checker(job_table, job_count, fault_count).decompose(decomposition)
}

/// Creates a checker of the same system and properties that searches all keys together.
pub fn create_whole_checker(
    job_table: &'static Table<Job>,
    job_count: usize,
    fault_count: u32,
) -> Checker<SchedulerSystem> {
    let get_state = |state: &SystemState| get_pipeline_state(state.handler());
    let is_final =
        move |state: &SystemState| get_state(state).is_some_and(|it| PIPELINE.is_final(it));
    let has_at_most = |state: &SystemState, count| {
        state.world().keys().all(|job| count_live_processes(state.world(), job) <= count)
    };
    Checker::new(create_system(job_table, job_count).faults(fault_count, FAULTS))
        .always("at most one process per job", move |state| has_at_most(state, 1))
        .always("no process after the pipeline is final", move |state| {
            !is_final(state) || has_at_most(state, 0)
        })
        .sometimes("the pipeline succeeds", move |state| {
            get_state(state) == Some(PipelineState::Succeeded)
        })
        .leads_to("a started pipeline finishes", move |state| get_state(state).is_some(), is_final)
}

fn create_system(job_table: &'static Table<Job>, job_count: usize) -> SchedulerSystem {
    let submit = PipelineEvent::Submit(vec![Job::default(); job_count]);
    let system = System::new(create_scheduler(job_table), World::new())
        .must_send("user", [get_pipeline_key().wrap_event(submit)])
        .may_send("admin", [get_pipeline_key().wrap_event(PipelineEvent::Cancel)])
        .service("executor", |_| true, perform_command)
        .max_copies(1)
        .show_world();
    (0..job_count).map(get_job_key).fold(system, add_worker)
}

/// The exit is a fair actor of its own, or else infinite heartbeats would be a fair run.
fn add_worker(system: SchedulerSystem, job: JobKey) -> SchedulerSystem {
    let (name, [guard_job, exit_job]) =
        (format_worker_name(job.get_address()), [job.clone(), job.clone()]);
    let is_running =
        move |world: &World, _: &Scheduler| !list_running_attempts(world, &guard_job).is_empty();
    system
        .must(&name, is_running.clone(), move |world, turn| exit_process(world, &exit_job, turn))
        .may(&name, is_running, move |world, turn| {
            let attempt = turn.choose(list_running_attempts(world, &job));
            turn.send(job.wrap_event(JobEvent::Heartbeat { attempt }));
        })
}

/// A `Launch` of an attempt that has been launched or killed starts no process.
fn perform_command(world: &mut World, (address, command): (Key, Command), turn: &mut ActorContext) {
    let processes = world.entry(address.clone()).or_default();
    match command {
        Command::Launch { attempt } => drop(processes.entry(attempt).or_insert(Process::Running)),
        Command::Kill { attempt } => {
            processes.insert(attempt, Process::Terminated);
            turn.send(
                JobKey::from_command(address, &command).wrap_event(JobEvent::Killed { attempt }),
            );
        }
    }
}

fn exit_process(world: &mut World, job: &JobKey, turn: &mut ActorContext) {
    let attempt = turn.choose(list_running_attempts(world, job));
    let report = turn.choose([
        Some(JobEvent::Passed { attempt }),
        Some(JobEvent::Crashed { attempt }),
        None,
    ]);
    let process = if report.is_some() { Process::Terminated } else { Process::Hung };
    world.entry(job.get_address().clone()).or_default().insert(attempt, process);
    report.into_iter().for_each(|event| turn.send(job.wrap_event(event)));
}

fn list_running_attempts(world: &World, job: &JobKey) -> Vec<u8> {
    let processes = world.get(job.get_address()).into_iter().flatten();
    processes
        .filter(|(_, process)| **process == Process::Running)
        .map(|(&attempt, _)| attempt)
        .collect()
}

fn count_live_processes(world: &World, job: &Key) -> usize {
    let processes = world.get(job).into_iter().flat_map(BTreeMap::values);
    processes.filter(|process| **process != Process::Terminated).count()
}

fn get_pipeline_state(scheduler: &Scheduler) -> Option<PipelineState> {
    scheduler.0.0.get_state(&get_pipeline_key())
}

fn get_pipeline_key() -> PipelineKey {
    PipelineKey::new_root(1)
}

fn get_job_key(index: usize) -> JobKey {
    get_pipeline_key().get_child(index)
}

fn format_worker_name(job: &Key) -> String {
    format!("worker of {job:?}")
}

#[cfg(test)]
mod tests {
    use super::super::machines::{JOB, JOB_NO_RESEND, JOB_STALE_CRASH};
    use super::*;

    /// Returns the kind and the location of each finding.
    fn list_findings(checker: Checker<SchedulerSystem>) -> Vec<(&'static str, String)> {
        let report = checker.check();
        assert!(report.notes.is_empty() && report.bounds.is_empty(), "{report}");
        report.findings.into_iter().map(|finding| (finding.kind, finding.place)).collect()
    }

    #[test]
    fn three_jobs_pass() {
        assert_eq!(list_findings(create_checker(&JOB, 3, 0)), []);
    }

    #[test]
    fn a_stale_crash_leaves_a_process_as_in_the_whole_system() {
        let expected = [("always", "no process after the pipeline is final".to_owned())];
        assert_eq!(list_findings(create_whole_checker(&JOB_STALE_CRASH, 1, 0)), expected);
        assert_eq!(list_findings(create_checker(&JOB_STALE_CRASH, 3, 1)), expected);
    }

    #[test]
    fn a_kill_that_is_never_resent_needs_a_fault_to_fail() {
        assert_eq!(list_findings(create_checker(&JOB_NO_RESEND, 2, 0)), []);
        let findings = list_findings(create_checker(&JOB_NO_RESEND, 2, 1));
        assert!(matches!(findings[..], [("deadlock" | "eventually", _)]), "{findings:?}");
    }
}
