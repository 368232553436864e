//! The task's machine.

pub(crate) mod data;
mod event;
pub(crate) mod hooks;
pub(crate) mod repairs;
mod state;
pub(crate) mod table;

use std::sync::Arc;

use sprag_fsm::{Event as _, State as _};

pub use event::{Retry, TaskEvent, TaskEventKind, Urgency};
pub use state::TaskState;

use crate::cloning::clone_by_fields;
use crate::context::Context;
use crate::delivery::landing;
use crate::{
    Attempt, AttemptId, Delivery, DeliveryError, Entity, ExternalAttemptState, Progress, TaskId,
};
use data::TaskData;

/// A map or a reduce, with its attempts: Hadoop's `TaskImpl`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Task {
    state: TaskState,
    /// Shared between clones of a job until one of them changes this task.
    pub(crate) data: Arc<TaskData>,
}

clone_by_fields!(Task { state } shared { data });

impl Task {
    pub(crate) fn new(id: TaskId) -> Self {
        Self { state: TaskState::New, data: Arc::new(TaskData::new(id)) }
    }

    pub(crate) fn data_mut(&mut self) -> &mut TaskData {
        Arc::make_mut(&mut self.data)
    }

    pub(crate) fn deliver(
        &mut self,
        event: TaskEvent,
        cx: &mut Context<'_>,
    ) -> Result<Delivery, DeliveryError> {
        let (name, from) = (event.name(), self.state.name());
        let to = landing(cx.tables.task().step(
            &mut self.state,
            Arc::make_mut(&mut self.data),
            event,
            cx,
        ))?;
        if to.is_none() {
            cx.raise_task_error(self.id(), name);
        }
        Ok(Delivery { target: Entity::Task(self.id()), event: name, from, to })
    }

    /// Its name.
    pub fn id(&self) -> TaskId {
        self.data.id
    }

    /// Its state in the table.
    pub fn state(&self) -> TaskState {
        self.state
    }

    /// Its state as clients see it.
    pub fn external_state(&self) -> TaskState {
        self.state.external()
    }

    /// Whether it is `SUCCEEDED`, `FAILED` or `KILLED`.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, TaskState::Succeeded | TaskState::Failed | TaskState::Killed)
    }

    /// Its attempts, oldest first.
    pub fn attempts(&self) -> impl DoubleEndedIterator<Item = &Attempt> + ExactSizeIterator {
        self.data.attempts.iter().map(|entry| &entry.attempt)
    }

    /// One of its attempts.
    pub fn attempt(&self, id: AttemptId) -> Option<&Attempt> {
        self.data.attempt(id)
    }

    /// The attempt whose output stands.
    pub fn successful(&self) -> Option<AttemptId> {
        self.data.successful
    }

    /// The attempt that supplies the task's progress and counters: the successful one, or else the
    /// furthest of those that have neither failed nor been killed.
    pub fn best_attempt(&self) -> Option<&Attempt> {
        use ExternalAttemptState::{Failed, Killed};
        if let Some(successful) = self.successful() {
            return self.attempt(successful);
        }
        let alive =
            self.attempts().filter(|attempt| !matches!(attempt.external_state(), Failed | Killed));
        // Reversed, because the last of equals wins and that should be the oldest.
        alive.rev().max_by_key(|attempt| attempt.progress())
    }

    /// The progress of its [best attempt](Self::best_attempt).
    pub fn progress(&self) -> Progress {
        self.best_attempt().map(Attempt::progress).unwrap_or_default()
    }
}
