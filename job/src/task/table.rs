//! The task's table, row for row as in Hadoop's `TaskImpl`.

use sprag_fsm::table;

use super::data::TaskData;
use super::hooks::*;
use crate::context::Context;
use crate::{TaskEvent, TaskState};

table! {
    pub(crate) static HADOOP: Table<TaskData>;
    name "task";
    type State = TaskState;
    type Event = TaskEvent;
    type Context<'a> = Context<'a>;

    initial New;
    final Succeeded | Failed | Killed;
    group Trying = Scheduled | Running;
    events AttemptProgress = AttemptLaunched | AttemptCommitPending;
    events AttemptEnd = AttemptSucceeded | AttemptFailed | AttemptKilled;

    // The way to success.
    New       + Schedule                 => Scheduled : add_attempt;
    New       + Recover(record)          => Running | Succeeded | Failed | Killed : recover;
    Scheduled + AttemptLaunched          => Running;
    Running   + AddSpecAttempt           => stay      : add_attempt;
    Running   + AttemptCommitPending(id) => stay      : arbitrate_commit;
    Running   + AttemptSucceeded(id)     => Succeeded : succeed;

    // An attempt ends badly.
    Trying    + AttemptKilled(id, urgency) => stay               : replace_killed;
    Scheduled + AttemptFailed(id, retry)   => Scheduled | Failed : failed_while_scheduled;
    Running   + AttemptFailed(id, retry)   => Running | Failed   : failed_while_running;

    // A map's output can be lost after it has succeeded.
    Succeeded + AttemptSucceeded(id)       => stay                           : rival_ended;
    Succeeded + AttemptFailed(id, retry)   => Succeeded | Scheduled | Failed : failed_after_success;
    Succeeded + AttemptKilled(id, urgency) => Succeeded | Scheduled          : killed_after_success;

    // Being killed.
    New      + Kill                 => Killed            : die_at_once;
    Trying   + Kill                 => KillWait          : kill_attempts;
    KillWait + AttemptSucceeded(id) => KillWait | Killed : succeeded_while_dying;
    KillWait + AttemptFailed(id, _) => KillWait | Killed : failed_while_dying;
    KillWait + AttemptKilled(id, _) => KillWait | Killed : killed_while_dying;

    // Too late to matter.
    Running                                + AttemptLaunched          => ignore;
    Succeeded | Failed | KillWait | Killed + Kill | AddSpecAttempt    => ignore;
    Succeeded | Failed | KillWait          + AttemptProgress          => ignore;
    Failed                                 + AttemptEnd               => ignore;
    Killed                                 + Schedule | AttemptKilled => ignore;
}
