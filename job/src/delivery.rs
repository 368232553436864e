//! What became of one event.

use sprag_fsm::{Lifecycle, State, Step, StepError};

use crate::{Attempt, AttemptId, AttemptState, Entity, JobImpl, TaskId};

/// One event's effect on its machine's state. States and events have their names in Hadoop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The machine.
    pub target: Entity,
    /// The event.
    pub event: &'static str,
    /// The state before.
    pub from: &'static str,
    /// The state after, or `None` if the event was invalid.
    pub to: Option<&'static str>,
}

impl Delivery {
    /// The line that Hadoop logs for a change of state or an invalid event. A self-loop has none.
    pub fn log_line(&self, job: &JobImpl) -> Option<String> {
        let Self { target, event, from, to } = *self;
        let Some(to) = to else {
            return Some(format!("Invalid event: {event} at {from}"));
        };
        let id = job.id();
        (from != to).then(|| match target {
            Entity::Job => format!("{id}Job Transitioned from {from} to {to}"),
            Entity::Task(task) => {
                format!("{} Task Transitioned from {from} to {to}", id.task_name(task))
            }
            Entity::Attempt(attempt) if to == AttemptState::Failed.name() => {
                let container = job.attempt(attempt).and_then(Attempt::container);
                let node = container.map_or("Not-assigned".into(), |at| at.node.to_string());
                format!(
                    "{} transitioned from state {from} to {to}, event type is {event} and nodeId={node}",
                    id.attempt_name(attempt)
                )
            }
            Entity::Attempt(attempt) => {
                format!("{} TaskAttempt Transitioned from {from} to {to}", id.attempt_name(attempt))
            }
        })
    }
}

/// An event that could not be delivered. Nothing has changed.
///
/// An *invalid* event is not among these: the job reacts to that itself, with `INTERNAL_ERROR`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeliveryError {
    /// The event is for, or names, a task or an attempt that the job does not have.
    #[error(
        "{0} does not exist; tasks exist after JOB_INIT, and attempts once their task has made them"
    )]
    NoSuch(Entity),
    /// A task was told of another task's attempt.
    #[error("{attempt} is not an attempt of {task}; send the event to {}", attempt.task)]
    ForeignAttempt {
        /// The task that was told.
        task: TaskId,
        /// The attempt that the event names.
        attempt: AttemptId,
    },
    /// Hadoop's table throws when a reduce is blamed for fetch failures.
    #[error("{0} is a reduce, and only a map's output can fail to be fetched; name a map attempt")]
    FetchFailureOfReduce(AttemptId),
}

/// The state after a step, or `None` if the event was invalid.
pub(crate) fn landing<L: Lifecycle<Error: Into<DeliveryError>>>(
    step: Result<Step<L>, StepError<L>>,
) -> Result<Option<&'static str>, DeliveryError> {
    match step {
        Ok(step) => Ok(Some(step.to.name())),
        Err(StepError::Hook { error, .. }) => Err(error.into()),
        Err(_) => Ok(None),
    }
}

impl From<std::convert::Infallible> for DeliveryError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
