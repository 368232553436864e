//! What a job does on each row of Hadoop's table, in the order of its life.

use std::time::Duration;

use super::data::{JobData, abort};
use crate::context::{JobOutbox, Tell};
use crate::{
    Attempt, AttemptEvent, AttemptId, Command, CommitterCommand, CompletionStatus, Counters,
    JobEvent, JobState, Kill, NodeId, Outcome, TaskEvent, TaskId, TaskKind, Urgency, Watch,
};

// Starting.

pub fn init_failed(_: &mut JobData, out: &mut JobOutbox) {
    abort(out, Outcome::Failed);
}

pub fn start(job: &mut JobData, out: &mut JobOutbox, first_start: Option<Duration>) {
    job.history.start_time = first_start.or(Some(out.now()));
    out.command(Command::Committer(CommitterCommand::SetupJob));
}

/// Reduces are scheduled with the maps: holding them back is the allocator's business.
pub fn schedule_tasks(job: &mut JobData, out: &mut JobOutbox) {
    job.is_set_up = true;
    for task in job.tasks.all() {
        let event = match job.recovered.remove(&task.id()) {
            Some(record) => TaskEvent::Recover(Box::new(record)),
            None => TaskEvent::Schedule,
        };
        out.tell_task(task.id(), event);
    }
    if job.tasks.all().is_empty() {
        out.tell_job(JobEvent::Completed);
    }
}

pub fn setup_failed(job: &mut JobData, out: &mut JobOutbox, cause: String) {
    job.note(format!("Job setup failed : {cause}"));
    abort(out, Outcome::Failed);
}

// Running.

pub fn task_completed(
    job: &mut JobData,
    out: &mut JobOutbox,
    task: TaskId,
    outcome: Outcome,
) -> JobState {
    job.count(task, outcome);
    if TaskKind::BOTH.into_iter().any(|kind| job.is_too_many(kind, job.tally[kind].failed)) {
        return job.give_up(out);
    }
    job.go_on(out)
}

pub fn commit_if_complete(job: &mut JobData, out: &mut JobOutbox) -> JobState {
    job.commit_if_complete(out)
}

pub fn attempt_completed(
    job: &mut JobData,
    _: &mut JobOutbox,
    attempt: AttemptId,
    status: CompletionStatus,
) {
    job.outputs.announce(attempt, status);
    if status == CompletionStatus::Succeeded
        && attempt.task.is_map()
        && let Some(container) = job.tasks.attempt(attempt).and_then(Attempt::container)
    {
        job.outputs.place_map(attempt, container.node);
    }
}

pub fn uncount_map(job: &mut JobData, _: &mut JobOutbox) {
    job.tally.map.succeeded -= 1;
}

pub fn fetches_failed(job: &mut JobData, out: &mut JobOutbox, maps: Vec<AttemptId>) {
    let shuffling = job.tasks.shuffling_reduces();
    let too_many = |reports| job.plan.rules.output_is_lost(reports, shuffling);
    for map in maps {
        if job.outputs.fetch_failed(map, too_many) {
            out.tell_attempt(map, AttemptEvent::TooManyFetchFailure);
        }
    }
}

pub fn rerun_maps_of_nodes(job: &mut JobData, out: &mut JobOutbox, unusable: Vec<NodeId>) {
    if job.plan.rules.reduces == 0 || job.reduces_are_done() {
        return;
    }
    for node in unusable {
        for map in job.outputs.maps_on(node) {
            let reason = format!("TaskAttempt killed because it ran on unusable node {node}");
            out.tell_attempt(map, AttemptEvent::Kill(Kill { reason, urgency: Urgency::Rerun }));
        }
    }
}

pub fn add_counters(job: &mut JobData, _: &mut JobOutbox, increments: Counters) {
    job.history.counters.merge(&increments);
}

pub fn add_diagnostic(job: &mut JobData, _: &mut JobOutbox, text: String) {
    job.note(text);
}

// Failing.

pub fn commit_failed(job: &mut JobData, out: &mut JobOutbox, cause: String) {
    job.note(format!("Job commit failed: {cause}"));
    abort(out, Outcome::Failed);
}

pub fn abort_if_tasks_are_dead(job: &mut JobData, out: &mut JobOutbox) -> JobState {
    if !job.tasks.are_all_finished() {
        return JobState::FailWait;
    }
    stop_waiting_and_abort(job, out);
    JobState::FailAbort
}

pub fn stop_waiting_and_abort(_: &mut JobData, out: &mut JobOutbox) {
    out.command(Command::FailWait(Watch::Cancel));
    abort(out, Outcome::Failed);
}

// Being killed.

pub fn kill_inited(job: &mut JobData, out: &mut JobOutbox) {
    job.note("Job received Kill in INITED state.");
    abort(out, Outcome::Killed);
}

pub fn kill_during_setup(job: &mut JobData, out: &mut JobOutbox) {
    job.note("Job received kill in SETUP state.");
    abort(out, Outcome::Killed);
}

pub fn kill_tasks(job: &mut JobData, out: &mut JobOutbox) {
    job.note("Job received Kill while in RUNNING state.");
    for task in job.tasks.all() {
        out.tell_task(task.id(), TaskEvent::Kill);
    }
}

pub fn task_completed_while_dying(
    job: &mut JobData,
    out: &mut JobOutbox,
    task: TaskId,
    outcome: Outcome,
) -> JobState {
    job.count(task, outcome);
    abort_if_complete(job, out)
}

pub fn abort_if_complete(job: &mut JobData, out: &mut JobOutbox) -> JobState {
    if !job.has_heard_from_all() {
        return JobState::KillWait;
    }
    abort_as_killed(job, out);
    JobState::KillAbort
}

pub fn abort_as_killed(job: &mut JobData, out: &mut JobOutbox) {
    job.history.finish_time = Some(out.now());
    abort(out, Outcome::Killed);
}

// Finishing.

pub fn finish(job: &mut JobData, out: &mut JobOutbox) {
    job.history.finish_time.get_or_insert(out.now());
    out.command(Command::JobFinished);
}

pub fn finish_cleaned_up(job: &mut JobData, out: &mut JobOutbox) {
    job.history.is_cleaned_up = true;
    finish(job, out);
}
