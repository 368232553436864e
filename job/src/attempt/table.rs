//! The attempt's table, row for row as in Hadoop's `TaskAttemptImpl`.

use sprag_fsm::table;

use super::data::AttemptData;
use super::hooks::*;
use crate::context::Context;
use crate::{AttemptEvent, AttemptState, DeliveryError};

table! {
    pub(crate) static HADOOP: Table<AttemptData>;
    name "attempt";
    type State = AttemptState;
    type Event = AttemptEvent;
    type Context<'a> = Context<'a>;
    type Error = DeliveryError;

    initial New;
    final Succeeded | Failed | Killed;
    group Working = Running | CommitPending;
    group InContainer = Assigned | Working;
    group Succeeding = SuccessFinishingContainer | SuccessContainerCleanup;
    group Failing = FailFinishingContainer | FailContainerCleanup | FailTaskCleanup;
    group Dying = KillContainerCleanup | KillTaskCleanup;
    states Finishing = SuccessFinishingContainer | FailFinishingContainer;
    states Stopping = FailContainerCleanup | KillContainerCleanup;
    states Discarding = FailTaskCleanup | KillTaskCleanup;
    states SuccessReported = SuccessContainerCleanup | Succeeded;
    states Dead = Failed | Killed;
    events FromProcess = Update | CommitPending | Done | Failmsg;
    events FromContainer = ContainerLaunched | ContainerLaunchFailed | ContainerCompleted;

    // The way to success.
    New        + Schedule            => Unassigned    : request_container;
    New        + Reschedule          => Unassigned    : request_container_urgently;
    New        + Recover(record)     => Succeeded | Failed | Killed : recover;
    Unassigned + Assigned(container) => Assigned      : launch_container;
    Assigned   + ContainerLaunched   => Running       : launched;
    Running    + CommitPending       => CommitPending : ask_to_commit;
    Working    + Update(status)      => stay          : update_status;
    Working    + Done                => SuccessFinishingContainer : finish_succeeded;
    SuccessFinishingContainer + ContainerCompleted => Succeeded               : exited;
    SuccessFinishingContainer + ContainerCleaned   => Succeeded               : stop_awaiting_exit;
    SuccessFinishingContainer + TimedOut           => SuccessContainerCleanup : lingered;
    SuccessContainerCleanup   + ContainerCleaned   => Succeeded;

    // Failing.
    New                    + FailmsgByClient       => Failed                 : report_failed;
    Unassigned             + FailmsgByClient       => Failed                 : withdraw_and_fail;
    Assigned               + ContainerLaunchFailed => Failed                 : launch_failed;
    Assigned | Working     + ContainerCompleted    => Failed                 : crashed;
    Assigned | Working     + Failmsg               => FailFinishingContainer : finish_failed;
    Assigned | Working     + FailmsgByClient       => FailContainerCleanup   : interrupt;
    Working                + TimedOut              => FailContainerCleanup   : interrupt;
    FailFinishingContainer + ContainerCompleted    => Failed                 : exited;
    FailFinishingContainer + ContainerCleaned      => Failed                 : stop_awaiting_exit;
    FailFinishingContainer + TimedOut              => FailContainerCleanup   : lingered;
    FailContainerCleanup   + ContainerCleaned      => FailTaskCleanup        : abort_output;
    FailTaskCleanup        + CleanupDone           => Failed                 : report_failed;

    // Being killed.
    New                  + Kill(kill)       => Killed               : die_at_once;
    Unassigned           + Kill(kill)       => Killed               : withdraw_and_die;
    Assigned | Working   + Kill(kill)       => KillContainerCleanup : interrupt_to_kill;
    Working              + ContainerCleaned => Killed               : report_killed;
    Running              + Preempted        => Killed               : preempted;
    KillContainerCleanup + ContainerCleaned => KillTaskCleanup      : abort_output;
    KillTaskCleanup      + CleanupDone      => Killed               : report_killed;

    // A map's output can be lost after it has succeeded.
    SuccessFinishingContainer + Kill(kill)          => SuccessContainerCleanup | KillContainerCleanup : kill_while_finishing;
    SuccessFinishingContainer + TooManyFetchFailure => Failed             : stop_and_lose_output;
    SuccessReported           + Kill(kill)          => Succeeded | Killed : kill_after_success;
    SuccessReported           + TooManyFetchFailure => Failed             : lose_output;

    // At any time.
    _ + DiagnosticsUpdate(text) => stay : add_diagnostic;

    // Too late to matter.
    Finishing | Stopping | Discarding | Dead + FromProcess | FailmsgByClient => ignore;
    Stopping | Discarding | Dead             + FromContainer | Kill          => ignore;
    Discarding | Succeeded | Dead            + ContainerCleaned              => ignore;
    Stopping | SuccessReported | Dead        + TimedOut                      => ignore;
    SuccessReported        + ContainerCompleted | Failmsg | FailmsgByClient  => ignore;
    Dead                   + Assigned | TooManyFetchFailure                  => ignore;
    CommitPending          + CommitPending                                   => ignore;
    FailFinishingContainer + Kill                                            => ignore;
    KillTaskCleanup        + Preempted                                       => ignore;
}
