//! Starting, timeouts, failures and ending.

use sprag_job::master::{Announcement, Cluster, MasterEvent, Report};
use sprag_job::*;

use crate::rig::{Rig, TWO_CORES, m, r};

const TIMEOUT: (&str, &str) = ("mapreduce.task.timeout", "10000");
const ONE_ATTEMPT: (&str, &str) = ("mapreduce.map.maxattempts", "1");
const NO_SPECULATION: (&str, &str) = ("mapreduce.map.speculative", "false");

fn states(rig: &Rig) -> Vec<String> {
    let state = |announcement: &_| match announcement {
        Announcement::State(state) => Some(state.to_string()),
        _ => None,
    };
    rig.announcements.iter().filter_map(state).collect()
}

#[test]
fn clients_see_the_result_only_after_the_last_process_has_exited() {
    let mut rig = Rig::start(1, &[("mapreduce.job.reduces", "0")]);
    rig.report(m(0, 0), Report::Done);
    assert_eq!(rig.job().state(), JobState::Succeeded);
    assert_eq!(states(&rig), ["INITED", "RUNNING"]);
    assert!(!rig.simulator.is_stopped());

    rig.exit(m(0, 0));
    assert_eq!(states(&rig), ["INITED", "RUNNING", "SUCCEEDED"]);
    assert!(rig.simulator.is_stopped() && !rig.is_output_discarded);
}

#[test]
fn a_job_that_cannot_be_initialised_is_aborted() {
    let rig = Rig::start(MAX_TASKS + 1, &[]);
    assert_eq!(rig.committer, [CommitterCommand::AbortJob(Outcome::Failed)]);
    assert_eq!(states(&rig), ["FAILED"]);
}

#[test]
fn each_report_winds_up_the_task_timeout() {
    let mut rig = Rig::start(1, &[TIMEOUT]);
    rig.wait(9);
    rig.progress(m(0, 0), 0.1);
    rig.wait(9);
    assert_eq!(rig.alive(), [m(0, 0)]);

    rig.wait(1);
    assert_eq!(rig.alive(), [m(0, 1)]);
    let timed_out = rig.job().attempt(m(0, 0)).unwrap();
    assert_eq!(timed_out.state(), AttemptState::Failed);
    assert!(timed_out.diagnostics()[0].contains("mapreduce.task.timeout"));
}

#[test]
fn a_process_that_never_starts_times_out_unless_it_may_be_queued() {
    for has_queue in [false, true] {
        let mut rig = Rig::new(1, &[TIMEOUT], Cluster { has_queue, ..TWO_CORES });
        rig.is_prompt = false;
        rig.settle();
        rig.wait(10);
        assert_eq!(rig.doomed.contains(&m(0, 0)), !has_queue);
    }
}

#[test]
fn a_timeout_of_zero_never_expires() {
    let mut rig = Rig::start(1, &[("mapreduce.task.timeout", "0")]);
    rig.wait(3600);
    assert_eq!(rig.alive(), [m(0, 0)]);
}

#[test]
fn a_reduce_is_not_timed_while_it_waits_for_maps() {
    let mut rig = Rig::start(2, &[TIMEOUT, NO_SPECULATION]);
    rig.succeed(m(0, 0));
    for _ in 0..5 {
        rig.wait(9);
        rig.progress(m(1, 0), 0.5);
    }
    rig.succeed(m(1, 0));
    assert_eq!(rig.alive(), [r(0, 0)]);
    rig.wait(10);
    assert_eq!(rig.alive(), [r(0, 1)]);
}

#[test]
fn a_process_that_lingers_is_stopped_and_its_work_stands() {
    let mut rig = Rig::start(1, &[]);
    rig.report(m(0, 0), Report::Done);
    rig.wait(59);
    assert_eq!(rig.state(m(0, 0)), AttemptState::SuccessFinishingContainer);
    rig.wait(1);
    assert_eq!(rig.state(m(0, 0)), AttemptState::Succeeded);
    assert_eq!(rig.alive(), [r(0, 0)]);
}

#[test]
fn a_failed_job_waits_only_so_long_for_its_tasks_to_die() {
    let mut rig = Rig::start(2, &[ONE_ATTEMPT]);
    rig.is_prompt = false;
    rig.exit(m(0, 0));
    rig.wait(59);
    assert_eq!(rig.job().state(), JobState::FailWait);
    rig.wait(1);
    assert_eq!(rig.committer.last(), Some(&CommitterCommand::AbortJob(Outcome::Failed)));
    assert_eq!(rig.job().state(), JobState::Failed);
}

#[test]
fn a_killed_job_is_aborted_only_after_its_processes_are_gone() {
    let mut rig = Rig::start(3, &[]);
    rig.is_prompt = false;
    rig.kill();
    assert_eq!(rig.doomed, rig.alive);
    rig.report(m(0, 0), Report::Done);
    rig.exit(m(0, 0));
    assert_eq!(rig.job().state(), JobState::KillWait);

    rig.exit(m(1, 0));
    assert_eq!(rig.committer.last(), Some(&CommitterCommand::AbortJob(Outcome::Killed)));
    assert_eq!(states(&rig), ["INITED", "RUNNING", "KILLED"]);
    assert_eq!(rig.launches.len(), 2);
}

#[test]
fn a_job_in_error_has_its_processes_stopped_and_its_output_discarded() {
    let mut rig = Rig::start(2, &[]);
    rig.simulator.send(MasterEvent::Deliver(Event::Job(JobEvent::InternalError)));
    rig.settle();
    assert_eq!(states(&rig), ["INITED", "RUNNING", "ERROR"]);
    assert!(rig.alive.is_empty() && rig.is_output_discarded && rig.simulator.is_stopped());
}

#[test]
fn a_launch_that_fails_is_a_failed_attempt_and_no_container() {
    let mut rig = Rig::new(1, &[], TWO_CORES);
    rig.is_prompt = false;
    rig.settle();
    rig.report(m(0, 0), Report::Exited("no such file".into()));
    assert!(
        rig.announcements.contains(&Announcement::AttemptFailed(m(0, 0), "no such file".into()))
    );
    assert_eq!(rig.alive(), [m(0, 1)]);
    assert_eq!(rig.master().containers(), 0);
}
