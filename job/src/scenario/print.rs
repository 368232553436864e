//! Writes lines, events and commands as a transcript has them.

use std::fmt::{self, Display, Formatter};

use super::Line;
use crate::{
    AllocatorCommand, AttemptEvent, Command, CommitterCommand, Event, JobEvent, LauncherCommand,
    ListenerCommand, RecoveryCommand, Retry, SpeculatorCommand, TaskEvent, Urgency, Watch,
};

impl Display for Line {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Comment(text) | Self::Expect(text) => f.write_str(text),
            Self::Maps(count) => write!(f, "maps {count}"),
            Self::Reduces(count) => write!(f, "reduces {count}"),
            Self::Set { key, value } => write!(f, "set {key}={value}"),
            Self::RecoverTask(task, outcome) => write!(f, "recover {task} {outcome}"),
            Self::RecoverAttempt(task, record) => {
                let state = record.outcome.map_or("RUNNING".into(), |outcome| outcome.to_string());
                write!(f, "recover {} {state} node={}", task.attempt(record.number), record.node)?;
                flag(f, "lost", record.output_lost)
            }
            Self::Send(event) => write!(f, "send {event}"),
            Self::Step => f.write_str("step"),
            Self::Drain => f.write_str("drain"),
        }
    }
}

/// As in a transcript: `m0 T_ATTEMPT_KILLED attempt=m0.0 reschedule`.
impl Display for Event {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.target(), self.name())?;
        match self {
            Self::Job(event) => job_arguments(f, event),
            Self::Task(_, event) => task_arguments(f, event),
            Self::Attempt(_, event) => attempt_arguments(f, event),
        }
    }
}

fn job_arguments(f: &mut Formatter<'_>, event: &JobEvent) -> fmt::Result {
    match event {
        JobEvent::Init(input) => flag(f, "bad-input", input.is_err()),
        JobEvent::TaskCompleted(task, outcome) => write!(f, " task={task} state={outcome}"),
        JobEvent::TaskAttemptCompleted(id, status) => write!(f, " attempt={id} status={status}"),
        JobEvent::MapTaskRescheduled(task) => write!(f, " task={task}"),
        JobEvent::TaskAttemptFetchFailure(maps) => list(f, "maps", maps),
        JobEvent::UpdatedNodes(nodes) => list(f, "unusable", nodes),
        _ => Ok(()),
    }
}

fn task_arguments(f: &mut Formatter<'_>, event: &TaskEvent) -> fmt::Result {
    if let Some(attempt) = event.attempt() {
        write!(f, " attempt={attempt}")?;
    }
    flag(f, "fast-fail", matches!(event, TaskEvent::AttemptFailed(_, Retry::Pointless)))?;
    flag(f, "reschedule", matches!(event, TaskEvent::AttemptKilled(_, Urgency::Rerun)))
}

fn attempt_arguments(f: &mut Formatter<'_>, event: &AttemptEvent) -> fmt::Result {
    match event {
        AttemptEvent::Assigned(container) => write!(f, " node={}", container.node),
        AttemptEvent::Kill(kill) => flag(f, "reschedule", kill.urgency == Urgency::Rerun),
        AttemptEvent::Failmsg(retry) => flag(f, "fast-fail", *retry == Retry::Pointless),
        AttemptEvent::Update(status) => {
            write!(f, " phase={}", status.phase)?;
            match status.fetch_failures.as_slice() {
                [] => Ok(()),
                maps => list(f, "fetch-failed", maps),
            }
        }
        _ => Ok(()),
    }
}

fn flag(f: &mut Formatter<'_>, name: &str, is_set: bool) -> fmt::Result {
    if is_set { write!(f, " {name}") } else { Ok(()) }
}

fn list(f: &mut Formatter<'_>, key: &str, items: &[impl Display]) -> fmt::Result {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    write!(f, " {key}={}", items.join(","))
}

/// As in a transcript: `allocator CONTAINER_REQ m0.1 retry`.
impl Display for Command {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use {
            AllocatorCommand::*, CommitterCommand::*, LauncherCommand::*, ListenerCommand::*,
            RecoveryCommand::*, SpeculatorCommand::*,
        };
        match *self {
            Self::Allocator(Request(id, Urgency::Normal)) => {
                write!(f, "allocator CONTAINER_REQ {id}")
            }
            Self::Allocator(Request(id, Urgency::Rerun)) => {
                write!(f, "allocator CONTAINER_REQ {id} retry")
            }
            Self::Allocator(Deallocate(id)) => write!(f, "allocator CONTAINER_DEALLOCATE {id}"),
            Self::Allocator(Failed(id, node)) => {
                write!(f, "allocator CONTAINER_FAILED {id} node={node}")
            }
            Self::Launcher(Launch(id)) => write!(f, "launcher CONTAINER_REMOTE_LAUNCH {id}"),
            Self::Launcher(Cleanup(id)) => write!(f, "launcher CONTAINER_REMOTE_CLEANUP {id}"),
            Self::Launcher(Completed(id)) => write!(f, "launcher CONTAINER_COMPLETED {id}"),
            Self::Committer(SetupJob) => write!(f, "committer JOB_SETUP job"),
            Self::Committer(CommitJob) => write!(f, "committer JOB_COMMIT job"),
            Self::Committer(AbortJob(outcome)) => {
                write!(f, "committer JOB_ABORT job state={outcome}")
            }
            Self::Committer(AbortTask(id)) => write!(f, "committer TASK_ABORT {id}"),
            Self::Speculator(NeedUpdate(task, change)) => {
                write!(f, "speculator TASK_CONTAINER_NEED_UPDATE {task} change={change}")
            }
            Self::Speculator(AttemptStart(id)) => write!(f, "speculator ATTEMPT_START {id}"),
            Self::Speculator(StatusUpdate(id, _)) => {
                write!(f, "speculator ATTEMPT_STATUS_UPDATE {id}")
            }
            Self::Listener(RegisterPending(id)) => write!(f, "listener REGISTER_PENDING {id}"),
            Self::Listener(RegisterLaunched(id)) => write!(f, "listener REGISTER_LAUNCHED {id}"),
            Self::Listener(Unregister(id)) => write!(f, "listener UNREGISTER {id}"),
            Self::Finishing(Watch::Start, id) => write!(f, "finishing REGISTER {id}"),
            Self::Finishing(Watch::Cancel, id) => write!(f, "finishing UNREGISTER {id}"),
            Self::FailWait(Watch::Start) => write!(f, "timer START job"),
            Self::FailWait(Watch::Cancel) => write!(f, "timer CANCEL job"),
            Self::Recovery(Recover(id)) => write!(f, "recovery RECOVER_OUTPUT {id}"),
            Self::Recovery(Discard(id)) => write!(f, "recovery DISCARD_OUTPUT {id}"),
            Self::JobFinished => write!(f, "master JOB_FINISHED job"),
        }
    }
}
