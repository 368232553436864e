//! The rows that mend Hadoop's job table, and the hooks that only they use.

use sprag_fsm::table;

use super::data::{JobData, abort, kill_unfinished};
use super::hooks::*;
use crate::context::{JobOutbox, Tell};
use crate::{Attempt, CompletionStatus, JobState, Outcome, Task, TaskEvent, TaskId, TaskKind};

table! {
    /// A killed task leaves no output, so it counts against `failures.maxpercent`. If the job can
    /// do without a map, the reduces are told not to wait for it.
    pub(crate) fn killed_task_is_missing(StateMachineFactory<JobData>);
    replace Running + TaskCompleted(task, outcome) => Running | Committing | FailWait | FailAbort : count_and_review;
}

table! {
    /// A client can kill a task before the job runs. The job counts it, and acts on it after set-up.
    pub(crate) fn task_killed_early(StateMachineFactory<JobData>);
    Inited | Setup + TaskCompleted(task, outcome) => stay : count_task;
    replace Setup + SetupCompleted => Running | Committing | FailWait | FailAbort : schedule_and_review;
}

table! {
    /// The job waits for the abort that it asks for, and so gets to tell the master that it is over.
    pub(crate) fn kill_before_start(StateMachineFactory<JobData>);
    replace Inited + Kill => KillAbort : kill_inited;
    KillAbort + Start => ignore;
}

table! {
    /// A job that is stopping has nothing more to kill, and must not finish before its abort.
    pub(crate) fn kill_while_stopping(StateMachineFactory<JobData>);
    replace FailWait | FailAbort | KillAbort + Kill => ignore;
}

table! {
    /// A job without tasks can be stopped before it hears that it has none to wait for.
    pub(crate) fn kill_of_empty_job(StateMachineFactory<JobData>);
    KillWait       + Completed => KillWait | KillAbort : abort_if_complete;
    Error | Reboot + Completed => ignore;
}

table! {
    /// A map that starts again when the job no longer needs it would hold a container.
    pub(crate) fn rerun_after_the_end(StateMachineFactory<JobData>);
    states NeedsNoMaps = Committing | Succeeded | FailWait | FailAbort | Failed | Error;
    replace NeedsNoMaps + MapTaskRescheduled(map) => stay : kill_rerun;
    replace KillWait    + MapTaskRescheduled(map) => stay : uncount_and_kill_rerun;
    KillAbort | Killed  + MapTaskRescheduled(map) => stay : kill_rerun;
}

table! {
    /// Tasks and attempts may still be ending when the result of a killed job is settled.
    pub(crate) fn news_after_kill(StateMachineFactory<JobData>);
    KillAbort | Killed + TaskCompleted | TaskAttemptCompleted => ignore;
}

table! {
    /// An error stops the tasks and discards the output before the master is told to stop.
    pub(crate) fn error_cleans_up(StateMachineFactory<JobData>);
    states NotAborting = New | Inited | Setup | Running | Committing | KillWait;
    replace NotAborting           + InternalError  => Error : kill_tasks_and_abort;
    replace FailWait              + InternalError  => Error : stop_waiting_and_abort;
    replace FailAbort | KillAbort + InternalError  => Error;
    replace Error                 + AbortCompleted => stay  : finish_once;
}

table! {
    /// Clients may have read the result already, so a later error only leaves its diagnostic.
    pub(crate) fn result_is_final(StateMachineFactory<JobData>);
    replace Succeeded | Failed | Killed + InternalError => ignore;
}

table! {
    /// Cancelling a timer does not recall an event that it has sent.
    pub(crate) fn late_fail_wait_timeout(StateMachineFactory<JobData>);
    Failed | Error + FailWaitTimedout => ignore;
}

table! {
    /// The master's start-up can be overtaken by the end of the job.
    pub(crate) fn late_start(StateMachineFactory<JobData>);
    Error | Reboot + Start => ignore;
}

fn count_task(job: &mut JobData, _: &mut JobOutbox, task: TaskId, outcome: Outcome) {
    job.count(task, outcome);
    if outcome == Outcome::Succeeded || !task.is_map() {
        return;
    }
    // The task says so itself only if it failed in a container.
    let last_word = job.outputs.completions().last();
    if last_word
        .is_none_or(|last| (last.attempt.task, last.status) != (task, CompletionStatus::TipFailed))
    {
        let last_attempt = job.tasks.get(task).and_then(|task| task.attempts().next_back());
        job.outputs.announce(
            last_attempt.map_or(task.attempt(0), Attempt::id),
            CompletionStatus::TipFailed,
        );
    }
}

fn count_and_review(
    job: &mut JobData,
    out: &mut JobOutbox,
    task: TaskId,
    outcome: Outcome,
) -> JobState {
    count_task(job, out, task, outcome);
    // An uber job's one thread may be stuck for ever in a task that was told to stop.
    let was_interrupted = |task: &Task| task.attempts().any(|attempt| attempt.data.interrupted);
    if job.plan.is_uber() && !job.maps_dismissed && job.tasks.get(task).is_some_and(was_interrupted)
    {
        return job.give_up(out);
    }
    review(job, out)
}

fn schedule_and_review(job: &mut JobData, out: &mut JobOutbox) -> JobState {
    schedule_tasks(job, out);
    if job.tasks.all().is_empty() { JobState::Running } else { review(job, out) }
}

fn review(job: &mut JobData, out: &mut JobOutbox) -> JobState {
    let missing = |kind| {
        let is_needless = kind == TaskKind::Map && job.maps_dismissed;
        job.tally[kind].failed + if is_needless { 0 } else { job.tally[kind].killed }
    };
    if TaskKind::BOTH.into_iter().any(|kind| job.is_too_many(kind, missing(kind))) {
        return job.give_up(out);
    }
    job.go_on(out)
}

fn kill_rerun(_: &mut JobData, out: &mut JobOutbox, map: TaskId) {
    out.tell_task(map, TaskEvent::Kill);
}

fn uncount_and_kill_rerun(job: &mut JobData, out: &mut JobOutbox, map: TaskId) {
    uncount_map(job, out);
    kill_rerun(job, out, map);
}

fn kill_tasks_and_abort(job: &mut JobData, out: &mut JobOutbox) {
    if job.is_set_up {
        kill_unfinished(job.tasks.all(), out);
    }
    abort(out, Outcome::Failed);
}

fn finish_once(job: &mut JobData, out: &mut JobOutbox) {
    if !job.history.is_cleaned_up {
        finish_cleaned_up(job, out);
    }
}
