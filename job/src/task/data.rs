//! What a task remembers, and the steps that its hooks share.

use crate::context::{Context, Tell};
use crate::plan::ATTEMPTS_PER_MASTER;
use crate::{
    Attempt, AttemptEvent, AttemptId, CompletionStatus, JobEvent, Kill, Outcome, TaskId, Urgency,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TaskData {
    pub id: TaskId,
    /// Oldest first.
    pub attempts: Vec<Entry>,
    /// How many of them this master made.
    spawned: u32,
    /// The one attempt that may commit.
    pub committing: Option<AttemptId>,
    pub successful: Option<AttemptId>,
}

/// An attempt, and what the task has heard of it. That lags behind the attempt's own state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub attempt: Attempt,
    pub in_progress: bool,
    pub ended: bool,
    pub failed: bool,
    /// It is being killed because a rival asked to commit first.
    pub lost_race: bool,
}

impl TaskData {
    pub fn new(id: TaskId) -> Self {
        Self { id, attempts: Vec::new(), spawned: 0, committing: None, successful: None }
    }

    pub fn position(&self, id: AttemptId) -> Option<usize> {
        self.attempts.iter().rposition(|entry| entry.attempt.id() == id)
    }

    pub fn attempt(&self, id: AttemptId) -> Option<&Attempt> {
        self.position(id).map(|at| &self.attempts[at].attempt)
    }

    pub fn entry(&mut self, id: AttemptId) -> &mut Entry {
        let at = self.position(id).expect("names are checked before a hook runs");
        &mut self.attempts[at]
    }

    pub fn add_attempt(&mut self, number: u32) -> &mut Entry {
        // Most tasks need one attempt, and a vector would make room for four.
        self.attempts.reserve_exact(self.attempts.len().max(1));
        let attempt = Attempt::new(self.id.attempt(number));
        self.attempts.push_mut(Entry {
            attempt,
            in_progress: false,
            ended: false,
            failed: false,
            lost_race: false,
        })
    }

    pub fn spawn(&mut self, cx: &mut Context<'_>, urgency: Urgency) {
        let is_rerun = urgency == Urgency::Rerun || self.failures() > 0;
        let number = cx.plan.earlier_masters * ATTEMPTS_PER_MASTER + self.spawned;
        self.spawned += 1;
        self.add_attempt(number).in_progress = true;
        let event = if is_rerun { AttemptEvent::Reschedule } else { AttemptEvent::Schedule };
        cx.tell_attempt(self.id.attempt(number), event);
    }

    fn failures(&self) -> usize {
        self.attempts.iter().filter(|entry| entry.failed).count()
    }

    pub fn has_attempts_left(&self, cx: &Context<'_>) -> bool {
        self.failures() < cx.plan.rules.max_attempts[self.id.kind] as usize
    }

    pub fn mark_ended(&mut self, id: AttemptId) {
        let entry = self.entry(id);
        entry.ended = true;
        entry.in_progress = false;
        entry.lost_race = false;
    }

    pub fn revoke_commit(&mut self, id: AttemptId) {
        self.committing.take_if(|committing| *committing == id);
    }

    /// Tells the job how an attempt ended. One that never had a container is of no interest.
    pub fn report(&self, cx: &mut Context<'_>, id: AttemptId, status: CompletionStatus) {
        if self.attempt(id).and_then(Attempt::container).is_some() {
            cx.tell_job(JobEvent::TaskAttemptCompleted(id, status));
        }
    }

    pub fn complete(&self, cx: &mut Context<'_>, outcome: Outcome) {
        cx.tell_job(JobEvent::TaskCompleted(self.id, outcome));
    }

    pub fn unfinished(&self) -> impl Iterator<Item = AttemptId> {
        let attempts = self.attempts.iter().map(|entry| &entry.attempt);
        attempts.filter(|attempt| !attempt.is_finished()).map(Attempt::id)
    }

    pub fn kill_unfinished(&mut self, cx: &mut Context<'_>, reason: &str) {
        for id in self.unfinished() {
            cx.tell_attempt(id, AttemptEvent::Kill(Kill::because(reason)));
        }
        self.attempts.iter_mut().for_each(|entry| entry.in_progress = false);
    }
}
