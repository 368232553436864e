//! The job's table, row for row as in Hadoop's `JobImpl`.

use sprag_fsm::table;

use super::data::JobData;
use super::hooks::*;
use super::init::init_transition;
use crate::context::JobOutbox;
use crate::{JobEvent, JobState};

table! {
    pub(crate) static HADOOP: Table<JobData>;
    name "job";
    type State = JobState;
    type Event = JobEvent;
    type Context<'a> = JobOutbox;

    initial New;
    final Succeeded | Failed | Killed | Error | Reboot;
    group Live = New | Inited | Setup | Running | Committing;
    group Failing = FailWait | FailAbort;
    group Dying = KillWait | KillAbort;
    states Stopping = Failing | Dying;
    states Broken = Error | Reboot;
    events TaskNews = TaskCompleted | TaskAttemptCompleted | MapTaskRescheduled;
    events SetupAnswer = SetupCompleted | SetupFailed;
    events CommitAnswer = CommitCompleted | CommitFailed;

    // The way to success.
    New        + Init(input)                           => Inited | New : init_transition;
    Inited     + Start(first_start)                    => Setup        : start;
    Setup      + SetupCompleted                        => Running      : schedule_tasks;
    Running    + TaskCompleted(task, outcome)          => Running | Committing | FailWait | FailAbort : task_completed;
    Running    + Completed                             => Running | Committing : commit_if_complete;
    Running    + TaskAttemptCompleted(attempt, status) => stay         : attempt_completed;
    Running    + MapTaskRescheduled                    => stay         : uncount_map;
    Running    + TaskAttemptFetchFailure(maps)         => stay         : fetches_failed;
    Running    + UpdatedNodes(unusable)                => stay         : rerun_maps_of_nodes;
    Committing + CommitCompleted                       => Succeeded    : finish_cleaned_up;

    // Failing.
    New        + InitFailed          => FailAbort            : init_failed;
    Setup      + SetupFailed(cause)  => FailAbort            : setup_failed;
    Committing + CommitFailed(cause) => FailAbort            : commit_failed;
    FailWait   + TaskCompleted       => FailWait | FailAbort : abort_if_tasks_are_dead;
    FailWait   + FailWaitTimedout    => FailAbort            : stop_waiting_and_abort;
    FailAbort  + AbortCompleted      => Failed               : finish_cleaned_up;

    // Being killed.
    New        + Kill                                  => Killed    : finish;
    Inited     + Kill                                  => Killed    : kill_inited;
    Setup      + Kill                                  => KillAbort : kill_during_setup;
    Running    + Kill                                  => KillWait  : kill_tasks;
    Committing + Kill                                  => KillAbort : abort_as_killed;
    FailWait | FailAbort | KillAbort + Kill            => Killed    : finish_cleaned_up;
    KillWait   + TaskAttemptCompleted(attempt, status) => stay      : attempt_completed;
    KillWait   + TaskCompleted(task, outcome)          => KillWait | KillAbort : task_completed_while_dying;
    KillAbort  + AbortCompleted                        => Killed    : finish_cleaned_up;

    // At any time.
    _    + CounterUpdate(increments) => stay   : add_counters;
    _    + DiagnosticUpdate(text)    => stay   : add_diagnostic;
    _    + InternalError             => Error  : finish;
    Live + AmReboot                  => Reboot : finish;

    // Too late to matter.
    _ + UpdatedNodes | AmReboot => ignore;
    Committing | Stopping | Succeeded | Failed | Killed | Broken + TaskAttemptFetchFailure => ignore;
    Committing | FailAbort | Succeeded | Failed | Broken + TaskNews       => ignore;
    KillWait | Succeeded | Failed | Killed | Broken      + Kill           => ignore;
    FailAbort | KillAbort | Failed | Killed | Broken     + CommitAnswer   => ignore;
    KillAbort | Failed | Killed | Broken                 + SetupAnswer    => ignore;
    Failed | Killed | Broken                             + AbortCompleted => ignore;
    FailWait  + TaskNews - TaskCompleted                => ignore;
    FailAbort + FailWaitTimedout                        => ignore;
    KillWait  + MapTaskRescheduled                      => ignore;
    Killed    + Start                                   => ignore;
    Broken    + Init | DiagnosticUpdate | InternalError => ignore;
}
