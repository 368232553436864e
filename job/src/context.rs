//! What hooks may read, and where they record what should follow.

use std::convert::Infallible;
use std::ops::{Deref, DerefMut};

use sprag_dispatcher::{Mark, Outbox};
use sprag_fsm::Observation;

use crate::plan::Plan;
use crate::{AttemptEvent, AttemptId, Command, Event, JobEvent, Tables, TaskEvent, TaskId};

/// Where a job records its events and commands. It starts no timers: its watches are commands.
pub type JobOutbox = Outbox<Event, Command, Infallible>;

/// Sends an event to one of the three kinds of machine.
pub(crate) trait Tell {
    fn tell_job(&mut self, event: JobEvent);
    fn tell_task(&mut self, task: TaskId, event: TaskEvent);
    fn tell_attempt(&mut self, attempt: AttemptId, event: AttemptEvent);
}

impl Tell for JobOutbox {
    fn tell_job(&mut self, event: JobEvent) {
        self.send(Event::Job(event));
    }

    fn tell_task(&mut self, task: TaskId, event: TaskEvent) {
        self.send(Event::Task(task, event));
    }

    fn tell_attempt(&mut self, attempt: AttemptId, event: AttemptEvent) {
        self.send(Event::Attempt(attempt, event));
    }
}

/// The outbox, with all that the hooks of a task or an attempt may read beyond their own data.
pub(crate) struct Context<'a> {
    pub out: &'a mut JobOutbox,
    pub plan: &'a Plan,
    pub tables: &'a Tables,
}

impl Context<'_> {
    pub fn raise_task_error(&mut self, task: TaskId, event: &str) {
        let task = self.plan.job.task_name(task);
        self.raise_error(format!("Invalid event {event} on Task {task}"));
    }

    pub fn raise_attempt_error(&mut self, attempt: AttemptId, event: &str) {
        let attempt = self.plan.job.attempt_name(attempt);
        self.raise_error(format!("Invalid event {event} on TaskAttempt {attempt}"));
    }

    fn raise_error(&mut self, diagnostic: String) {
        self.tell_job(JobEvent::DiagnosticUpdate(diagnostic));
        self.tell_job(JobEvent::InternalError);
    }
}

impl Deref for Context<'_> {
    type Target = JobOutbox;

    fn deref(&self) -> &JobOutbox {
        self.out
    }
}

impl DerefMut for Context<'_> {
    fn deref_mut(&mut self) -> &mut JobOutbox {
        self.out
    }
}

impl sprag_fsm::Context for Context<'_> {
    type Mark = Mark;

    fn mark(&self) -> Mark {
        self.out.mark()
    }

    fn roll_back(&mut self, mark: Mark) {
        self.out.roll_back(mark);
    }

    fn observe(&mut self, describe: impl FnOnce() -> Observation) {
        self.out.observe(describe);
    }
}
