//! What a task does on each row of Hadoop's table, in the order of its life.

use sprag_fsm::EventKind;

use super::data::TaskData;
use crate::context::{Context, Tell};
use crate::{
    AllocatorCommand, AttemptEvent, AttemptId, AttemptState, Command, CompletionStatus, JobEvent,
    Kill, Outcome, Retry, TaskEventKind, TaskRecord, TaskState, Urgency,
};

pub fn add_attempt(task: &mut TaskData, cx: &mut Context<'_>) {
    task.spawn(cx, Urgency::Normal);
}

pub fn arbitrate_commit(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId) {
    let Some(winner) = task.committing else {
        task.committing = Some(id);
        return;
    };
    task.entry(id).lost_race = true;
    let reason = format!("Speculation: {} committed first!", cx.plan.job.attempt_name(winner));
    cx.tell_attempt(id, AttemptEvent::Kill(Kill::because(reason)));
}

pub fn succeed(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId) {
    task.report(cx, id, CompletionStatus::Succeeded);
    task.mark_ended(id);
    task.successful = Some(id);
    task.complete(cx, Outcome::Succeeded);
    for rival in task.unfinished().filter(|&other| other != id) {
        let reason = format!("Speculation: {} succeeded first!", cx.plan.job.attempt_name(id));
        cx.tell_attempt(rival, AttemptEvent::Kill(Kill::because(reason)));
    }
}

// An attempt ends badly. Kills never count against the limit on attempts.

pub fn replace_killed(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId, urgency: Urgency) {
    record_kill(task, cx, id);
    task.spawn(cx, urgency);
}

pub fn record_kill(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId) {
    task.report(cx, id, CompletionStatus::Killed);
    task.mark_ended(id);
    task.revoke_commit(id);
}

pub fn failed_while_scheduled(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    retry: Retry,
) -> TaskState {
    retry_or_fail(task, cx, id, retry, TaskState::Scheduled)
}

pub fn failed_while_running(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    retry: Retry,
) -> TaskState {
    retry_or_fail(task, cx, id, retry, TaskState::Running)
}

fn retry_or_fail(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    retry: Retry,
    retrying: TaskState,
) -> TaskState {
    task.mark_ended(id);
    task.revoke_commit(id);
    let entry = task.entry(id);
    entry.failed = true;
    if let Some(container) = entry.attempt.container() {
        cx.command(Command::Allocator(AllocatorCommand::Failed(id, container.node)));
    }
    if retry == Retry::Pointless || !task.has_attempts_left(cx) {
        task.report(cx, id, CompletionStatus::TipFailed);
        task.kill_unfinished(cx, "Task has failed. Killing attempt!");
        task.complete(cx, Outcome::Failed);
        return TaskState::Failed;
    }
    task.report(cx, id, CompletionStatus::Failed);
    // A speculative attempt may wait long for its container, so only one that has it stands in.
    let speculative = cx.plan.rules.speculative[id.task.kind];
    let mut in_progress = task.attempts.iter().filter(|entry| entry.in_progress);
    if !in_progress.any(|entry| !speculative || entry.attempt.container().is_some()) {
        task.spawn(cx, Urgency::Normal);
    }
    retrying
}

// News arrives after the task has succeeded.

pub fn rival_ended(task: &mut TaskData, _: &mut Context<'_>, id: AttemptId) {
    task.mark_ended(id);
}

pub fn failed_after_success(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    retry: Retry,
) -> TaskState {
    if !undo_success(task, cx, id, TaskEventKind::AttemptFailed) {
        return TaskState::Succeeded;
    }
    cx.tell_job(JobEvent::MapTaskRescheduled(task.id));
    failed_while_scheduled(task, cx, id, retry)
}

pub fn killed_after_success(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    urgency: Urgency,
) -> TaskState {
    if !undo_success(task, cx, id, TaskEventKind::AttemptKilled) {
        return TaskState::Succeeded;
    }
    task.report(cx, id, CompletionStatus::Killed);
    cx.tell_job(JobEvent::MapTaskRescheduled(task.id));
    task.spawn(cx, urgency);
    TaskState::Scheduled
}

/// Returns whether the task's success was this attempt's, and so is gone.
fn undo_success(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    cause: TaskEventKind,
) -> bool {
    if task.successful != Some(id) {
        task.mark_ended(id);
        return false;
    }
    if !task.id.is_map() {
        cx.raise_task_error(task.id, cause.name());
    }
    task.committing = None;
    task.successful = None;
    true
}

// The task is killed.

pub fn die_at_once(task: &mut TaskData, cx: &mut Context<'_>) {
    task.complete(cx, Outcome::Killed);
}

pub fn kill_attempts(task: &mut TaskData, cx: &mut Context<'_>) {
    task.kill_unfinished(cx, "Task KILL is received. Killing attempt!");
}

pub fn succeeded_while_dying(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
) -> TaskState {
    die_with_last_attempt(task, cx, id, Outcome::Succeeded)
}

pub fn failed_while_dying(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId) -> TaskState {
    die_with_last_attempt(task, cx, id, Outcome::Failed)
}

pub fn killed_while_dying(task: &mut TaskData, cx: &mut Context<'_>, id: AttemptId) -> TaskState {
    die_with_last_attempt(task, cx, id, Outcome::Killed)
}

fn die_with_last_attempt(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    outcome: Outcome,
) -> TaskState {
    task.report(cx, id, outcome.into());
    task.mark_ended(id);
    if task.attempts.iter().any(|entry| !entry.ended) {
        return TaskState::KillWait;
    }
    task.complete(cx, Outcome::Killed);
    TaskState::Killed
}

// An earlier master ran it.

#[expect(clippy::boxed_local, reason = "a hook takes the payload as the event holds it")]
pub fn recover(task: &mut TaskData, cx: &mut Context<'_>, record: Box<TaskRecord>) -> TaskState {
    for past in record.attempts {
        let id = task.id.attempt(past.number);
        let entry = task.add_attempt(past.number);
        // No other event is delivered inline. A table without the row raises an internal error.
        let _ = entry.attempt.deliver(AttemptEvent::Recover(Box::new(past)), cx);
        let state = entry.attempt.state();
        entry.ended = true;
        entry.failed = state == AttemptState::Failed;
        let status = match state {
            AttemptState::Succeeded => CompletionStatus::Succeeded,
            AttemptState::Failed if task.has_attempts_left(cx) => CompletionStatus::Failed,
            AttemptState::Failed => CompletionStatus::TipFailed,
            _ => CompletionStatus::Killed,
        };
        if task.successful.is_none() {
            task.report(cx, id, status);
            task.successful = (status == CompletionStatus::Succeeded).then_some(id);
        }
    }
    if record.outcome == Outcome::Succeeded && task.successful.is_none() {
        task.spawn(cx, Urgency::Normal);
        return TaskState::Running;
    }
    task.complete(cx, record.outcome);
    match record.outcome {
        Outcome::Succeeded => TaskState::Succeeded,
        Outcome::Failed => TaskState::Failed,
        Outcome::Killed => TaskState::Killed,
    }
}
