//! What transcripts leave out: counters, diagnostics, progress, times and external states.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use sprag_job::AttemptEvent::{
    CleanupDone, ContainerCleaned, ContainerCompleted, Done, Failmsg, TimedOut,
};
use sprag_job::Counter::*;
use sprag_job::settings::Settings;
use sprag_job::*;

use crate::{CONTAINER, M0, M1, R0, Run, input};

fn report(progress: f32, records: i64) -> AttemptEvent {
    let counters = Counters::from([(MapInputRecords, records)]);
    AttemptEvent::Update(Box::new(Status {
        progress: Progress::new(progress),
        counters,
        ..Status::default()
    }))
}

fn counters(run: &Run) -> Vec<(Counter, i64)> {
    run.job().counters().iter().collect()
}

#[track_caller]
fn assert_near(actual: f32, expected: f32) {
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}

#[test]
fn a_success_counts_its_launch_and_what_it_held() {
    let mut run = Run::running(1, 0);
    run.launch(M0);
    run.wait(10);
    run.tell_attempt(M0, [report(1.0, 7), Done]);
    let usage =
        [(SlotsMillisMaps, 20), (MillisMaps, 10), (VcoresMillisMaps, 20), (MbMillisMaps, 15_360)];
    assert_eq!(
        counters(&run),
        [&[(TotalLaunchedMaps, 1)], &usage[..], &[(MapInputRecords, 7)]].concat()
    );
}

#[test]
fn an_attempt_that_had_a_container_counts_as_launched_and_one_that_had_none_does_not() {
    let mut run = Run::running(1, 1);
    run.tell_attempt(M0, [AttemptEvent::Assigned(CONTAINER), AttemptEvent::ContainerLaunchFailed]);
    run.tell_attempt(R0, [AttemptEvent::Kill(Kill::because("not needed"))]);
    let total = run.job().counters();
    let values = [TotalLaunchedMaps, NumFailedMaps, TotalLaunchedReduces, NumKilledReduces]
        .map(|c| total.get(c));
    assert_eq!(values, [Some(1), Some(1), None, Some(1)]);
    assert_eq!(run.job().attempt(R0).unwrap().diagnostics(), ["not needed"]);
}

#[test]
fn a_failure_that_lingers_is_counted_twice_only_by_hadoops_tables() {
    for (tables, failures) in [(Tables::hadoop(), 2), (Tables::repaired(), 1)] {
        let mut run = Run::new(0, tables);
        run.tell_job([input(1), JobEvent::Start(None), JobEvent::SetupCompleted]);
        run.launch(M0);
        run.tell_attempt(M0, [Failmsg(Retry::Allowed), TimedOut, ContainerCleaned, CleanupDone]);
        assert_eq!(run.job().counters().get(NumFailedMaps), Some(failures));
    }
}

#[test]
fn a_task_takes_progress_and_counters_from_its_furthest_live_attempt() {
    let mut run = Run::running(1, 0);
    let backup = M0.task.attempt(1);
    run.launch(M0);
    run.tell(Event::Task(M0.task, TaskEvent::AddSpecAttempt));
    run.launch(backup);
    let best = |run: &Run| {
        (run.job().progress_of(TaskKind::Map), run.job().counters().get(MapInputRecords))
    };

    run.tell_attempt(M0, [report(0.25, 1)]);
    run.tell_attempt(backup, [report(0.25, 2)]);
    assert_eq!(best(&run), (0.25, Some(1)), "the oldest wins a tie");
    run.tell_attempt(backup, [report(0.75, 3)]);
    assert_eq!(best(&run), (0.75, Some(3)));
    run.tell_attempt(backup, [ContainerCompleted]);
    assert_eq!(best(&run), (0.25, Some(1)));
}

#[test]
fn progress_weighs_set_up_maps_and_reduces_and_ends_at_one() {
    let mut run = Run::running(2, 1);
    assert_near(run.job().progress(), 0.05);
    [M0, M1, R0].into_iter().for_each(|id| run.launch(id));
    run.tell_attempt(M0, [Done]);
    run.tell_attempt(M1, [report(0.5, 0)]);
    assert_near(run.job().progress(), 0.05 + 0.45 * 0.75);
    run.tell_attempt(M1, [Done]);
    run.tell_attempt(R0, [Done]);
    assert_near(run.job().progress(), 0.95);
    run.tell_job([JobEvent::CommitCompleted]);
    assert_eq!(run.job().progress(), 1.0);

    let mut map_only = Run::running(2, 0);
    map_only.launch(M0);
    map_only.tell_attempt(M0, [Done]);
    assert_near(map_only.job().progress(), 0.05 + 0.9 * 0.5);
}

#[test]
fn clients_see_the_result_only_once_the_master_has_unregistered() {
    use ExternalJobState::*;
    let mut run = Run::new(0, Tables::repaired());
    let mut seen = vec![run.job().external_state()];
    for event in
        [input(0), JobEvent::Start(None), JobEvent::SetupCompleted, JobEvent::CommitCompleted]
    {
        run.tell_job([event]);
        seen.push(run.job().external_state());
    }
    assert_eq!(seen, [New, Inited, Running, Running, Running]);
    run.0.handler_mut().mark_unregistered();
    assert_eq!(run.job().external_state(), Succeeded);
    assert_eq!(run.job().diagnostics(), ["No of maps and reduces are 0 job_1700000000000_0001"]);
}

#[test]
fn a_reboot_is_an_error_only_for_the_last_master() {
    for (earlier_masters, seen) in [(0, ExternalJobState::Running), (1, ExternalJobState::Error)] {
        let mut job = Run::new(1, Tables::repaired())
            .job()
            .clone()
            .restarted(earlier_masters, BTreeMap::new());
        for event in [input(1), JobEvent::AmReboot] {
            job.deliver(Event::Job(event), &mut JobOutbox::default()).unwrap();
        }
        job.mark_unregistered();
        assert_eq!(job.external_state(), seen);
        assert_eq!(job.forced(JobState::Succeeded).external_state(), ExternalJobState::Succeeded);
    }
}

#[test]
fn a_recovered_task_keeps_its_counters_and_the_job_its_start_time() {
    let past = AttemptRecord {
        counters: Counters::from([(MapInputRecords, 5)]),
        ..AttemptRecord::new(0, Some(Outcome::Succeeded), NodeId(1))
    };
    let records = [(M0.task, TaskRecord { outcome: Outcome::Succeeded, attempts: vec![past] })];
    let mut run = Run::new(1, Tables::repaired());
    *run.0.handler_mut() = run.job().clone().restarted(1, records.into());
    let first_start = Some(Duration::from_secs(9));
    run.tell_job([input(1), JobEvent::Start(first_start), JobEvent::SetupCompleted]);
    assert_eq!(counters(&run), [(TotalLaunchedMaps, 1), (MapInputRecords, 5)]);
    assert_eq!(run.job().start_time(), first_start);
}

#[test]
fn a_failed_job_says_why() {
    let mut run = Run::running(1, 0);
    run.launch(M0);
    run.wait(5);
    run.tell_attempt(M0, [Failmsg(Retry::Pointless)]);
    assert_eq!(
        run.job().diagnostics(),
        [
            "Task failed task_1700000000000_0001_m_000000",
            "Job failed as tasks failed. failedMaps:1 failedReduces:0 killedMaps:0 killedReduces: 0"
        ]
    );
    assert_eq!(run.job().finish_time(), Some(Duration::from_millis(5)));
}

#[test]
fn a_job_that_cannot_be_initialised_stays_new_and_names_the_cause() {
    for (reduces, splits, cause) in
        [("many", 1, "mapreduce.job.reduces"), ("1", MAX_TASKS + 1, "the limit is 1000000")]
    {
        let settings = Settings::from_iter([("mapreduce.job.reduces", reduces)]);
        let mut job = JobImpl::new(JobId::default(), settings, Tables::repaired());
        job.deliver(Event::Job(input(splits)), &mut JobOutbox::default()).unwrap();
        assert_eq!(job.state(), JobState::New);
        assert!(job.diagnostics()[0].starts_with("Job init failed : "));
        assert!(job.diagnostics()[0].contains(cause), "{:?}", job.diagnostics());
    }
}

#[test]
fn a_success_turns_obsolete_when_its_map_runs_again() {
    let mut run = Run::running(1, 1);
    run.launch(M0);
    run.tell_attempt(M0, [Done, ContainerCompleted]);
    run.tell_job([JobEvent::UpdatedNodes(vec![CONTAINER.node])]);
    let statuses: Vec<_> =
        run.job().completions().iter().map(|completion| completion.status).collect();
    assert_eq!(statuses, [CompletionStatus::Obsolete, CompletionStatus::Killed]);
}

#[test]
fn log_lines_are_hadoops() {
    let mut job = Run::running(1, 0).job().clone();
    let mut log = |event| job.deliver(event, &mut JobOutbox::default()).unwrap().log_line(&job);
    assert_eq!(log(Event::Job(JobEvent::UpdatedNodes(Vec::new()))), None);
    assert_eq!(
        log(Event::Job(JobEvent::Start(None))).unwrap(),
        "Invalid event: JOB_START at RUNNING"
    );
    assert_eq!(
        log(Event::Attempt(M0, AttemptEvent::FailmsgByClient)).unwrap(),
        "attempt_1700000000000_0001_m_000000_0 transitioned from state UNASSIGNED to FAILED, \
         event type is TA_FAILMSG_BY_CLIENT and nodeId=Not-assigned"
    );
    assert_eq!(
        log(Event::Task(M0.task, TaskEvent::Kill)).unwrap(),
        "task_1700000000000_0001_m_000000 Task Transitioned from SCHEDULED to KILL_WAIT"
    );
    assert_eq!(
        log(Event::Job(JobEvent::Kill)).unwrap(),
        "job_1700000000000_0001Job Transitioned from RUNNING to KILL_WAIT"
    );
}

#[test]
#[expect(clippy::mutable_key_type, reason = "only the tables are lazy, and they never change")]
fn a_job_is_a_plain_value() {
    let original = Run::running(2, 1);
    let mut copy = original.clone();
    copy.launch(M0);
    let jobs = HashSet::from([
        original.job().clone(),
        copy.job().clone(),
        Run::running(2, 1).job().clone(),
    ]);
    assert_eq!(jobs.len(), 2);
    assert_eq!(original.job().attempt(M0).unwrap().state(), AttemptState::Unassigned);
}
