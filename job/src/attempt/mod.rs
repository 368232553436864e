//! The attempt's machine.

pub(crate) mod data;
mod event;
pub(crate) mod hooks;
pub(crate) mod repairs;
mod state;
pub(crate) mod table;

use std::time::Duration;

use sprag_fsm::{Event as _, State as _};

pub use event::{AttemptEvent, AttemptEventKind, Container, Kill, Resources};
pub use state::{AttemptState, ExternalAttemptState};

use crate::context::Context;
use crate::delivery::landing;
use crate::{AttemptId, Counters, Delivery, DeliveryError, Entity, Phase, Progress};
use data::AttemptData;

/// One try at a task: Hadoop's `TaskAttemptImpl`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attempt {
    state: AttemptState,
    pub(crate) data: AttemptData,
}

impl Attempt {
    pub(crate) fn new(id: AttemptId) -> Self {
        Self { state: AttemptState::New, data: AttemptData::new(id) }
    }

    pub(crate) fn deliver(
        &mut self,
        event: AttemptEvent,
        cx: &mut Context<'_>,
    ) -> Result<Delivery, DeliveryError> {
        let (name, from) = (event.name(), self.state.name());
        let to = landing(cx.tables.attempt().step(&mut self.state, &mut self.data, event, cx))?;
        if to.is_none() {
            cx.raise_attempt_error(self.id(), name);
        }
        Ok(Delivery { target: Entity::Attempt(self.id()), event: name, from, to })
    }

    /// Its name.
    pub fn id(&self) -> AttemptId {
        self.data.id
    }

    /// Its state in the table.
    pub fn state(&self) -> AttemptState {
        self.state
    }

    /// Its state as clients see it.
    pub fn external_state(&self) -> ExternalAttemptState {
        self.state.external()
    }

    /// Whether it is `SUCCEEDED`, `FAILED` or `KILLED`, with all clean-up behind it.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, AttemptState::Succeeded | AttemptState::Failed | AttemptState::Killed)
    }

    /// The container that it has or had.
    pub fn container(&self) -> Option<Container> {
        self.data.container
    }

    /// The phase that it last reported.
    pub fn phase(&self) -> Phase {
        self.data.phase
    }

    /// The progress that it last reported, or all of it once it has ended.
    pub fn progress(&self) -> Progress {
        self.data.progress
    }

    /// The counters that it last reported.
    pub fn counters(&self) -> &Counters {
        &self.data.history.counters
    }

    /// What went wrong, oldest first.
    pub fn diagnostics(&self) -> &[String] {
        &self.data.history.diagnostics
    }

    /// When its process was started.
    pub fn launch_time(&self) -> Option<Duration> {
        self.data.history.launch_time
    }

    /// When it ended, if it ever had a container.
    pub fn finish_time(&self) -> Option<Duration> {
        self.data.history.finish_time
    }
}
