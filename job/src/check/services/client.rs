//! Clients, who may kill or fail anything that they can see, in any state.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{AttemptEvent, AttemptEventKind, AttemptId, Event, JobEvent, Kill, TaskEvent, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    KillJob,
    KillTask(TaskId),
    KillAttempt(AttemptId),
    FailAttempt(AttemptId),
}

pub(super) fn offer(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    if offers.budget == 0 {
        return;
    }
    let view = &outside.view;
    if view.job.has_started {
        offers.fault(Fault::KillJob, Step::KillJob);
    } else if view.job.is_inited {
        offers.fault(Fault::KillEarly, Step::KillJob);
    }
    for task in view.tasks().filter(|&task| scene.job.task(task).is_some()) {
        offers.fault(Fault::KillTask, Step::KillTask(task));
        for id in (0..view[task].task.attempts.into()).map(|number| task.attempt(number)) {
            let may_skip =
                |kind| scene.may_skip(id, &[kind]) && scene.model.slack.can_drop_diagnostics();
            if !may_skip(AttemptEventKind::Kill) {
                offers.fault(Fault::KillAttempt, Step::KillAttempt(id));
            }
            if !may_skip(AttemptEventKind::FailmsgByClient) {
                offers.fault(Fault::FailAttempt, Step::FailAttempt(id));
            }
        }
    }
}

pub(super) fn take(_: &mut Outside, step: Step, _: Scene<'_>, sent: &mut Sent) {
    match step {
        Step::KillJob => sent.job_with_reason(JobEvent::Kill),
        Step::KillTask(task) => sent.0.push(Event::Task(task, TaskEvent::Kill)),
        Step::KillAttempt(id) => sent.attempt_with_reason(id, AttemptEvent::Kill(Kill::default())),
        Step::FailAttempt(id) => sent.attempt_with_reason(id, AttemptEvent::FailmsgByClient),
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KillJob => f.write_str("a client kills the job"),
            Self::KillTask(task) => write!(f, "a client kills {task}"),
            Self::KillAttempt(id) => write!(f, "a client kills {id}"),
            Self::FailAttempt(id) => write!(f, "a client fails {id}"),
        }
    }
}
