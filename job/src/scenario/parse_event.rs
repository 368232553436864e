//! Reads the event of a `send` line.

use sprag_fsm::EventKind;

use super::arguments::Arguments;
use crate::{
    AttemptEvent, AttemptEventKind, Container, Entity, Event, Input, JobEvent, JobEventKind, Kill,
    MachineKind, Retry, Status, TaskEvent, TaskEventKind, Urgency,
};

/// A scenario has no text, but these events need one.
const CAUSE: &str = "the scenario says so";

/// An input that never rules out uber mode by its size.
pub(crate) fn input_of(maps: u32) -> Input {
    Input { splits: maps, bytes: 0, block_size: u64::MAX }
}

pub(super) fn event(
    target: Entity,
    name: &str,
    mut arguments: Arguments<'_>,
    maps: u32,
) -> Result<Event, String> {
    let args = &mut arguments;
    let machine = target.kind();
    let event = match target {
        Entity::Job => Event::Job(job_event(kind(machine, name)?, args, maps)?),
        Entity::Task(id) => Event::Task(id, task_event(kind(machine, name)?, args)?),
        Entity::Attempt(id) => Event::Attempt(id, attempt_event(kind(machine, name)?, args)?),
    };
    arguments.finish()?;
    Ok(event)
}

fn kind<K: EventKind>(machine: MachineKind, name: &str) -> Result<K, String> {
    K::from_name(&name.to_ascii_uppercase()).ok_or_else(|| {
        format!("{name:?} is no {machine} event; choose from {}", machine.events().join(", "))
    })
}

fn job_event(kind: JobEventKind, args: &mut Arguments<'_>, maps: u32) -> Result<JobEvent, String> {
    use {JobEvent as E, JobEventKind as K};
    Ok(match kind {
        K::Init if args.flag("bad-input") => E::Init(Err(CAUSE.into())),
        K::Init => E::Init(Ok(input_of(maps))),
        K::InitFailed => E::InitFailed,
        K::Start => E::Start(None),
        K::SetupCompleted => E::SetupCompleted,
        K::SetupFailed => E::SetupFailed(CAUSE.into()),
        K::TaskCompleted => E::TaskCompleted(args.one("task")?, args.one("state")?),
        K::TaskAttemptCompleted => {
            E::TaskAttemptCompleted(args.one("attempt")?, args.one("status")?)
        }
        K::MapTaskRescheduled => E::MapTaskRescheduled(args.one("task")?),
        K::TaskAttemptFetchFailure => E::TaskAttemptFetchFailure(args.list("maps")?),
        K::UpdatedNodes => E::UpdatedNodes(args.list("unusable")?),
        K::Completed => E::Completed,
        K::CommitCompleted => E::CommitCompleted,
        K::CommitFailed => E::CommitFailed(CAUSE.into()),
        K::AbortCompleted => E::AbortCompleted,
        K::FailWaitTimedout => E::FailWaitTimedout,
        K::Kill => E::Kill,
        K::AmReboot => E::AmReboot,
        K::InternalError => E::InternalError,
        K::CounterUpdate | K::DiagnosticUpdate => return Err(left_out(kind)),
    })
}

fn task_event(kind: TaskEventKind, args: &mut Arguments<'_>) -> Result<TaskEvent, String> {
    use {TaskEvent as E, TaskEventKind as K};
    Ok(match kind {
        K::Schedule => E::Schedule,
        K::AddSpecAttempt => E::AddSpecAttempt,
        K::AttemptLaunched => E::AttemptLaunched(args.one("attempt")?),
        K::AttemptCommitPending => E::AttemptCommitPending(args.one("attempt")?),
        K::AttemptSucceeded => E::AttemptSucceeded(args.one("attempt")?),
        K::AttemptFailed => E::AttemptFailed(args.one("attempt")?, retry(args)),
        K::AttemptKilled => E::AttemptKilled(args.one("attempt")?, urgency(args)),
        K::Kill => E::Kill,
        K::Recover => return Err(recovery_only(kind)),
    })
}

fn attempt_event(kind: AttemptEventKind, args: &mut Arguments<'_>) -> Result<AttemptEvent, String> {
    use {AttemptEvent as E, AttemptEventKind as K};
    Ok(match kind {
        K::Schedule => E::Schedule,
        K::Reschedule => E::Reschedule,
        K::Assigned => E::Assigned(Container { node: args.one("node")?, size: None }),
        K::ContainerLaunched => E::ContainerLaunched,
        K::ContainerLaunchFailed => E::ContainerLaunchFailed,
        K::Update => E::Update(Box::new(Status {
            phase: args.one("phase")?,
            fetch_failures: args.optional_list("fetch-failed")?.unwrap_or_default(),
            ..Status::default()
        })),
        K::CommitPending => E::CommitPending,
        K::Done => E::Done,
        K::Failmsg => E::Failmsg(retry(args)),
        K::FailmsgByClient => E::FailmsgByClient,
        K::TimedOut => E::TimedOut,
        K::Kill => E::Kill(Kill { urgency: urgency(args), ..Kill::default() }),
        K::Preempted => E::Preempted,
        K::ContainerCompleted => E::ContainerCompleted,
        K::ContainerCleaned => E::ContainerCleaned,
        K::CleanupDone => E::CleanupDone,
        K::TooManyFetchFailure => E::TooManyFetchFailure,
        K::DiagnosticsUpdate => return Err(left_out(kind)),
        K::Recover => return Err(recovery_only(kind)),
    })
}

fn retry(args: &mut Arguments<'_>) -> Retry {
    if args.flag("fast-fail") { Retry::Pointless } else { Retry::Allowed }
}

fn urgency(args: &mut Arguments<'_>) -> Urgency {
    if args.flag("reschedule") { Urgency::Rerun } else { Urgency::Normal }
}

fn left_out(kind: impl EventKind) -> String {
    format!("{} steers nothing and cannot be sent; remove the line", kind.name())
}

fn recovery_only(kind: impl EventKind) -> String {
    format!("{} cannot be sent; write `recover` lines in the header", kind.name())
}
