//! A listener that writes to `tracing`.

use crate::{EventKind, Lifecycle, Listener, State, Step, StepError};

/// Logs each step at `DEBUG` and each refusal at `WARN`, under the target `sprag_fsm`.
///
/// Payloads and data are not logged. To tell machines apart, step each inside a span.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracing;

impl<L: Lifecycle> Listener<L> for Tracing {
    fn after(&mut self, _: &L, step: Step<L>) {
        let (from, event, to) = (step.from.name(), step.event.name(), step.to.name());
        tracing::debug!(target: "sprag_fsm", from, event, to, "step");
    }

    fn refused(&mut self, _: &L, error: &StepError<L>) {
        tracing::warn!(target: "sprag_fsm", %error, "refused");
    }
}
