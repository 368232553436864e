//! The rows that mend Hadoop's attempt table, and the hooks that only they use.

use sprag_fsm::table;

use super::data::AttemptData;
use super::hooks::*;
use crate::context::Context;
use crate::{AttemptState, DeliveryError, Kill};

table! {
    /// A process that says that a retry is pointless is believed.
    pub(crate) fn fast_fail(StateMachineFactory<AttemptData>);
    replace Assigned | Running | CommitPending + Failmsg(retry) => FailFinishingContainer : finish_failed_as_told;
}

table! {
    /// A failed process that had to be stopped has been reported once already.
    pub(crate) fn one_failure_report(StateMachineFactory<AttemptData>);
    replace FailTaskCleanup + CleanupDone => Failed : report_failed_once;
}

table! {
    /// Nobody fetches committed output, so a complaint about it changes nothing. Hadoop throws.
    pub(crate) fn committed_output_is_safe(StateMachineFactory<AttemptData>);
    replace SuccessFinishingContainer           + TooManyFetchFailure => stay | Failed : stop_and_lose_unless_safe;
    replace SuccessContainerCleanup | Succeeded + TooManyFetchFailure => stay | Failed : lose_unless_safe;
}

table! {
    /// An uber map's output is in the master's hands, and a rerun would come after the reduces.
    pub(crate) fn uber_output_is_safe(StateMachineFactory<AttemptData>);
    replace SuccessFinishingContainer           + Kill(kill) => SuccessContainerCleanup | KillContainerCleanup : kill_finishing_unless_uber;
    replace SuccessContainerCleanup | Succeeded + Kill(kill) => Succeeded | Killed : kill_succeeded_unless_uber;
}

table! {
    /// The output is being withdrawn already, and the task will run the map again.
    pub(crate) fn late_fetch_failure(StateMachineFactory<AttemptData>);
    KillContainerCleanup | KillTaskCleanup + TooManyFetchFailure => ignore;
}

table! {
    /// A process repeats its last word if the answer is lost.
    pub(crate) fn repeated_done(StateMachineFactory<AttemptData>);
    SuccessContainerCleanup | Succeeded + Done => ignore;
}

table! {
    /// The process that fell silent has been stopped already.
    pub(crate) fn late_timeout(StateMachineFactory<AttemptData>);
    FailTaskCleanup | KillTaskCleanup + TimedOut => ignore;
}

table! {
    /// The process gives up a container that is being taken from it anyway.
    pub(crate) fn late_preemption(StateMachineFactory<AttemptData>);
    FailContainerCleanup | FailTaskCleanup | Failed | KillContainerCleanup | Killed + Preempted => ignore;
}

fn report_failed_once(attempt: &mut AttemptData, cx: &mut Context<'_>) {
    if !attempt.failure_reported {
        report_failed(attempt, cx);
    }
}

fn lose_unless_safe(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
) -> Result<Option<AttemptState>, DeliveryError> {
    if cx.plan.output_is_safe(attempt.id.task) {
        return Ok(None);
    }
    lose_output(attempt, cx).map(|()| Some(AttemptState::Failed))
}

fn stop_and_lose_unless_safe(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
) -> Result<Option<AttemptState>, DeliveryError> {
    if !cx.plan.output_is_safe(attempt.id.task) {
        attempt.stop_container(cx);
    }
    lose_unless_safe(attempt, cx)
}

fn kill_finishing_unless_uber(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
    kill: Kill,
) -> AttemptState {
    if !cx.plan.is_uber() {
        return kill_while_finishing(attempt, cx, kill);
    }
    stop_lingering(attempt, cx, kill.reason);
    AttemptState::SuccessContainerCleanup
}

fn kill_succeeded_unless_uber(
    attempt: &mut AttemptData,
    cx: &mut Context<'_>,
    kill: Kill,
) -> AttemptState {
    if cx.plan.is_uber() { AttemptState::Succeeded } else { kill_after_success(attempt, cx, kill) }
}
