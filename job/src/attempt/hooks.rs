//! What an attempt does on each row of Hadoop's table, in the order of its life.

use super::data::{AttemptData, FAILED, KILLED, LAUNCHED};
use crate::context::{Context, Tell};
use crate::{
    AllocatorCommand, AttemptRecord, AttemptState, Command, CommitterCommand, Container, Counters,
    DeliveryError, JobEvent, Kill, LauncherCommand, ListenerCommand, Outcome, Phase, Progress,
    RecoveryCommand, Retry, SpeculatorCommand, Status, TaskEvent, Urgency, Watch,
};

// Getting a container.

pub fn request_container(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    request(attempt, cx, Urgency::Normal);
}

pub fn request_container_urgently(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    request(attempt, cx, Urgency::Rerun);
}

fn request(attempt: &AttemptData, cx: &mut Context<'_>, urgency: Urgency) {
    change_need(attempt, cx, 1);
    cx.command(Command::Allocator(AllocatorCommand::Request(attempt.id, urgency)));
}

fn change_need(attempt: &AttemptData, cx: &mut Context<'_>, change: i32) {
    cx.command(Command::Speculator(SpeculatorCommand::NeedUpdate(attempt.id.task, change)));
}

pub fn launch_container(attempt: &mut AttemptData, cx: &mut Context<'_>, container: Container) {
    attempt.container = Some(container);
    cx.command(Command::Listener(ListenerCommand::RegisterPending(attempt.id)));
    cx.command(Command::Launcher(LauncherCommand::Launch(attempt.id)));
    change_need(attempt, cx, -1);
}

pub fn deallocate(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    cx.command(Command::Allocator(AllocatorCommand::Deallocate(attempt.id)));
}

/// The kill's urgency is dropped, as in Hadoop: no work has been lost.
pub fn withdraw_and_die(attempt: &mut AttemptData, cx: &mut Context<'_>, kill: Kill) {
    deallocate(attempt, cx);
    change_need(attempt, cx, -1);
    die_at_once(attempt, cx, kill);
}

pub fn withdraw_and_fail(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    deallocate(attempt, cx);
    change_need(attempt, cx, -1);
    report_failed(attempt, cx);
}

pub fn launch_failed(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    deallocate(attempt, cx);
    report_failed(attempt, cx);
}

// Running.

pub fn launched(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    cx.command(Command::Listener(ListenerCommand::RegisterLaunched(attempt.id)));
    attempt.mark_launched(cx);
    cx.command(Command::Speculator(SpeculatorCommand::AttemptStart(attempt.id)));
    attempt.tell_task(cx, TaskEvent::AttemptLaunched(attempt.id));
}

#[expect(clippy::boxed_local, reason = "a hook takes the payload as the event holds it")]
pub fn update_status(attempt: &mut AttemptData, cx: &mut Context<'_>, status: Box<Status>) {
    let Status { progress, phase, counters, fetch_failures } = *status;
    attempt.progress = progress;
    attempt.phase = phase;
    attempt.history.counters = counters;
    cx.command(Command::Speculator(SpeculatorCommand::StatusUpdate(attempt.id, progress)));
    if !fetch_failures.is_empty() {
        cx.tell_job(JobEvent::TaskAttemptFetchFailure(fetch_failures));
    }
}

pub fn add_diagnostic(attempt: &mut AttemptData, _: &mut Context<'_>, text: String) {
    attempt.note(text);
}

pub fn ask_to_commit(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.tell_task(cx, TaskEvent::AttemptCommitPending(attempt.id));
}

// The process says its last word, and has some time to exit.

pub fn finish_succeeded(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    await_exit(attempt, cx);
    attempt.mark_ended(cx);
    let usage = attempt.usage(cx);
    cx.tell_job(JobEvent::CounterUpdate(usage));
    attempt.tell_task(cx, TaskEvent::AttemptSucceeded(attempt.id));
    cx.command(Command::Speculator(SpeculatorCommand::StatusUpdate(attempt.id, Progress::DONE)));
}

pub fn finish_failed(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    finish_failed_as_told(attempt, cx, Retry::Allowed);
}

pub fn finish_failed_as_told(attempt: &mut AttemptData, cx: &mut Context<'_>, retry: Retry) {
    await_exit(attempt, cx);
    attempt.fail(cx, retry);
}

fn await_exit(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.unregister(cx);
    cx.command(Command::Finishing(Watch::Start, attempt.id));
}

pub fn stop_awaiting_exit(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    cx.command(Command::Finishing(Watch::Cancel, attempt.id));
}

pub fn exited(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    stop_awaiting_exit(attempt, cx);
    cx.command(Command::Launcher(LauncherCommand::Completed(attempt.id)));
}

pub fn lingered(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    let name = cx.plan.job.attempt_name(attempt.id);
    stop_lingering(attempt, cx, format!("The process of {name} did not exit in time"));
}

pub fn stop_lingering(attempt: &mut AttemptData, cx: &mut Context<'_>, reason: String) {
    stop_awaiting_exit(attempt, cx);
    attempt.note(reason);
    attempt.stop_container(cx);
}

// The attempt is cut short.

pub fn interrupt(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.interrupted = true;
    attempt.unregister(cx);
    attempt.stop_container(cx);
}

pub fn interrupt_to_kill(attempt: &mut AttemptData, cx: &mut Context<'_>, kill: Kill) {
    attempt.note(kill.reason);
    attempt.replacement = kill.urgency;
    interrupt(attempt, cx);
}

pub fn abort_output(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    cx.command(Command::Committer(CommitterCommand::AbortTask(attempt.id)));
}

pub fn crashed(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.unregister(cx);
    cx.command(Command::Launcher(LauncherCommand::Completed(attempt.id)));
    report_failed(attempt, cx);
}

pub fn preempted(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.mark_ended(cx);
    cx.command(Command::Listener(ListenerCommand::Unregister(attempt.id)));
    attempt.stop_container(cx);
    attempt.tell_task(cx, TaskEvent::AttemptKilled(attempt.id, Urgency::Normal));
}

pub fn report_failed(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.fail(cx, Retry::Allowed);
}

pub fn report_killed(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    attempt.mark_ended(cx);
    attempt.count_with_usage(cx, KILLED);
    attempt.tell_task(cx, TaskEvent::AttemptKilled(attempt.id, attempt.replacement));
}

pub fn die_at_once(attempt: &mut AttemptData, cx: &mut Context<'_>, kill: Kill) {
    attempt.note(kill.reason);
    report_killed(attempt, cx);
}

// A success is undone.

pub fn kill_while_finishing(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
    kill: Kill,
) -> AttemptState {
    stop_lingering(attempt, cx, kill.reason);
    if cx.plan.output_is_safe(attempt.id.task) {
        return AttemptState::SuccessContainerCleanup;
    }
    attempt.replacement = kill.urgency;
    AttemptState::KillContainerCleanup
}

pub fn kill_after_success(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
    kill: Kill,
) -> AttemptState {
    if cx.plan.output_is_safe(attempt.id.task) {
        return AttemptState::Succeeded;
    }
    attempt.note(kill.reason);
    attempt.count(cx, KILLED);
    attempt.tell_task(cx, TaskEvent::AttemptKilled(attempt.id, kill.urgency));
    AttemptState::Killed
}

pub fn lose_output(attempt: &mut AttemptData, cx: &mut Context<'_>) -> Result<(), DeliveryError> {
    if !attempt.id.task.is_map() {
        return Err(DeliveryError::FetchFailureOfReduce(attempt.id));
    }
    attempt.note("Too many fetch failures. The reduces cannot read this attempt's output.");
    if attempt.history.launch_time.is_some() {
        attempt.count(cx, FAILED);
    }
    attempt.report_failure(cx, Retry::Allowed);
    Ok(())
}

pub fn stop_and_lose_output(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
) -> Result<(), DeliveryError> {
    attempt.stop_container(cx);
    lose_output(attempt, cx)
}

// An earlier master ran it.

#[expect(clippy::boxed_local, reason = "a hook takes the payload as the event holds it")]
pub fn recover(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
    record: Box<AttemptRecord>,
) -> AttemptState {
    attempt.container = Some(Container { node: record.node, size: None });
    attempt.progress = Progress::DONE;
    attempt.phase = Phase::Cleanup;
    attempt.history.launch_time = record.launch_time;
    attempt.history.finish_time = record.finish_time;
    attempt.history.counters = record.counters;
    attempt.note(record.error);
    attempt.count(cx, LAUNCHED);

    let mut outcome = record.outcome;
    if outcome.is_none() {
        attempt.note("Killed during application recovery");
    } else if outcome == Some(Outcome::Succeeded) && cx.plan.output_is_safe(attempt.id.task) {
        cx.command(Command::Recovery(RecoveryCommand::Recover(attempt.id)));
        outcome = outcome.filter(|_| !record.output_lost);
    }
    if outcome.is_none() {
        cx.command(Command::Recovery(RecoveryCommand::Discard(attempt.id)));
    }
    match outcome {
        Some(Outcome::Succeeded) => {
            cx.tell_job(JobEvent::CounterUpdate(Counters::default()));
            AttemptState::Succeeded
        }
        Some(Outcome::Failed) => {
            attempt.count(cx, FAILED);
            AttemptState::Failed
        }
        Some(Outcome::Killed) | None => {
            attempt.count(cx, KILLED);
            AttemptState::Killed
        }
    }
}
