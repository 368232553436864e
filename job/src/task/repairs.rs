//! The rows that mend Hadoop's task table, and the hooks that only they use.

use sprag_fsm::table;

use super::data::TaskData;
use super::hooks::*;
use crate::context::Context;
use crate::{AttemptId, TaskState, Urgency};

table! {
    /// Some replacements cannot help. One for the loser of a commit race would lose too, without
    /// end. One in an uber job would wait behind the reduces, or behind the attempt that it replaces.
    pub(crate) fn needless_replacement(StateMachineFactory<TaskData>);
    replace Scheduled | Running + AttemptKilled(id, urgency) => stay | Killed : replace_if_useful;
}

table! {
    /// A rival can succeed just after the winner's output was lost. Its output serves as well.
    pub(crate) fn rival_succeeds_late(StateMachineFactory<TaskData>);
    Scheduled + AttemptSucceeded(id) => Succeeded : succeed;
}

table! {
    /// The straggler that the speculator saw is gone, and a new attempt is on its way.
    pub(crate) fn late_speculation(StateMachineFactory<TaskData>);
    Scheduled + AddSpecAttempt => ignore;
}

table! {
    /// An attempt that succeeded while its task was being killed can still lose its output.
    pub(crate) fn failure_after_kill(StateMachineFactory<TaskData>);
    Killed + AttemptFailed => ignore;
}

fn replace_if_useful(
    task: &mut TaskData,
    cx: &mut Context<'_>,
    id: AttemptId,
    urgency: Urgency,
) -> Option<TaskState> {
    let lost_race = task.entry(id).lost_race;
    record_kill(task, cx, id);
    if cx.plan.is_uber() {
        kill_attempts(task, cx);
        die_at_once(task, cx);
        return Some(TaskState::Killed);
    }
    if !(lost_race && task.committing.is_some()) {
        task.spawn(cx, urgency);
    }
    None
}
