//! Bugs put into Hadoop's tables by replacing rows, which the checker must find.

use sprag_fsm::table;

use super::{check, places, uber};
use crate::attempt::data::AttemptData;
use crate::check::Fault::*;
use crate::check::JobCheck;
use crate::context::{Context, JobOutbox, Tell};
use crate::job::data::JobData;
use crate::tables::Draft;
use crate::task::data::TaskData;
use crate::task::hooks::{
    failed_after_success, failed_while_running, killed_after_success, replace_killed,
};
use crate::{AttemptId, Retry, Tables, TaskEvent, TaskState, Urgency};

/// The finding must be new: Hadoop's own tables have findings too.
#[track_caller]
fn assert_found(check: JobCheck, mutate: impl FnOnce(Draft) -> Draft, place: &str) {
    let healthy = check.clone().tables(Tables::hadoop()).search().unwrap();
    assert!(!places(&healthy).contains(&place));
    let report = check.tables(mutate(Draft::hadoop()).build()).search().unwrap();
    assert!(places(&report).contains(&place), "found only {:?}", places(&report));
}

#[test]
fn mapreduce_3858_a_failed_attempt_keeps_the_right_to_commit() {
    fn keep_right(
        task: &mut TaskData,
        cx: &mut Context<'_>,
        id: AttemptId,
        retry: Retry,
    ) -> TaskState {
        let committing = task.committing;
        let next = failed_while_running(task, cx, id, retry);
        task.committing = committing;
        next
    }
    table! {
        fn bug(StateMachineFactory<TaskData>);
        replace Running + AttemptFailed(id, retry) => Running | Failed : keep_right;
    }
    assert_found(
        check(1, 0, 1, &[TaskError]),
        |draft| Draft { task: bug(draft.task), ..draft },
        "task:attempts",
    );
}

#[test]
fn mapreduce_5009_a_killed_attempt_keeps_the_right_to_commit() {
    fn keep_right(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId, urgency: Urgency) {
        let committing = task.committing;
        replace_killed(task, cx, id, urgency);
        task.committing = committing;
    }
    table! {
        fn bug(StateMachineFactory<TaskData>);
        replace Running + AttemptKilled(id, urgency) => stay : keep_right;
    }
    assert_found(
        check(1, 0, 1, &[Preempt]),
        |draft| Draft { task: bug(draft.task), ..draft },
        "task:attempts",
    );
}

#[test]
fn mapreduce_4425_a_loser_stays_in_progress() {
    fn failed(
        task: &mut TaskData,
        cx: &mut Context<'_>,
        id: AttemptId,
        retry: Retry,
    ) -> Option<TaskState> {
        (task.successful == Some(id)).then(|| failed_after_success(task, cx, id, retry))
    }
    fn killed(
        task: &mut TaskData,
        cx: &mut Context<'_>,
        id: AttemptId,
        urgency: Urgency,
    ) -> Option<TaskState> {
        (task.successful == Some(id)).then(|| killed_after_success(task, cx, id, urgency))
    }
    table! {
        fn bug(StateMachineFactory<TaskData>);
        replace Succeeded + AttemptSucceeded           => ignore;
        replace Succeeded + AttemptFailed(id, retry)   => stay | Scheduled | Failed : failed;
        replace Succeeded + AttemptKilled(id, urgency) => stay | Scheduled          : killed;
    }
    let check = check(2, 1, 2, &[Speculate, FetchFail]);
    assert_found(check, |draft| Draft { task: bug(draft.task), ..draft }, "job:RUNNING");
}

#[test]
fn mapreduce_4607_a_late_kill_undoes_a_reduce() {
    fn undo(attempt: &mut AttemptData, cx: &mut Context<'_>) {
        attempt.tell_task(cx, TaskEvent::AttemptKilled(attempt.id, Urgency::Normal));
    }
    table! {
        fn bug(StateMachineFactory<AttemptData>);
        replace SuccessContainerCleanup | Succeeded + Kill => Killed : undo;
    }
    let mutate = |draft: Draft| Draft { attempt: bug(draft.attempt), ..draft };
    assert_found(check(0, 1, 1, &[KillAttempt]), mutate, "committed-task-stays");
}

#[test]
fn mapreduce_4751_a_dying_task_hears_only_of_kills() {
    table! {
        fn bug(StateMachineFactory<TaskData>);
        replace KillWait + AttemptSucceeded | AttemptFailed => ignore;
    }
    assert_found(
        check(1, 0, 1, &[KillJob]),
        |draft| Draft { task: bug(draft.task), ..draft },
        "job:KILL_WAIT",
    );
}

// The properties that no bug from Hadoop's history breaks can fail too.

#[test]
fn a_second_commit_is_found() {
    fn commit_again(job: &mut JobData, out: &mut JobOutbox) {
        job.commit_if_complete(out);
    }
    table! {
        fn bug(StateMachineFactory<JobData>);
        replace Committing + Kill => stay : commit_again;
    }
    assert_found(
        check(1, 0, 1, &[KillJob]),
        |draft| Draft { job: bug(draft.job), ..draft },
        "one-commit",
    );
}

#[test]
fn a_count_that_runs_ahead_is_found() {
    table! {
        fn bug(StateMachineFactory<JobData>);
        replace Running + MapTaskRescheduled => ignore;
    }
    assert_found(
        check(1, 1, 1, &[NodeLost]),
        |draft| Draft { job: bug(draft.job), ..draft },
        "count-is-right",
    );
}

#[test]
fn speculation_in_an_uber_job_is_found() {
    fn speculate(task: &mut TaskData, cx: &mut Context<'_>) {
        cx.tell_task(task.id, TaskEvent::AddSpecAttempt);
    }
    table! {
        fn bug(StateMachineFactory<TaskData>);
        replace Scheduled + AttemptLaunched => Running : speculate;
    }
    let check = check(1, 0, 0, &[]).settings(uber());
    assert_found(check, |draft| Draft { task: bug(draft.task), ..draft }, "uber-never-speculates");
}

#[test]
fn two_running_attempts_in_an_uber_job_are_found() {
    table! {
        fn bug(StateMachineFactory<AttemptData>);
        replace Running + Done | ContainerCompleted => ignore;
    }
    let check = check(1, 1, 0, &[]).settings(uber());
    assert_found(
        check,
        |draft| Draft { attempt: bug(draft.attempt), ..draft },
        "uber-runs-one-task",
    );
}

#[test]
fn a_hook_that_panics_is_found_and_retold() {
    fn explode(_: &mut JobData, _: &mut JobOutbox) {
        panic!("out of order");
    }
    table! {
        fn bug(StateMachineFactory<JobData>);
        replace Running + Kill => KillWait : explode;
    }
    let draft = Draft::hadoop();
    let tables = Draft { job: bug(draft.job), ..draft }.build();
    let report = check(1, 0, 1, &[KillJob]).tables(tables).search().unwrap();
    assert_eq!(report.findings[0].kind, "panic");
    assert!(report.findings[0].transcript.to_string().contains("end RUNNING"));
}
