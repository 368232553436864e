//! The checker's side of a core: it takes one delivery at a time, and stores commands itself.

use sprag_dispatcher::{
    CommandChange, CommandExport, CommandId, Handler, OutboxOf, ServiceRoute, Sink, Source, Ticket,
};
use sprag_fsm::Observation;

use super::Checkable;
use super::pending::Origin;
use crate::property::Predicate;

/// What an action did. It is recorded only to describe or to validate a trace.
pub(super) enum StepRecord<H: Handler> {
    Sent(H::Event),
    Delivered(Origin, Source<H::Timer>, H::Event),
    Transition(Observation),
    Command(u16, H::Command),
    DroppedResponse,
    InDoubt(H::Command),
}

pub(super) type StepLog<'a, H> = Option<&'a mut Vec<StepRecord<H>>>;

#[inline]
pub(super) fn record_step<H: Handler>(
    log: &mut StepLog<'_, H>,
    create: impl FnOnce() -> StepRecord<H>,
) {
    if let Some(log) = log {
        log.push(create());
    }
}

pub(super) struct CheckerSink<'a, H: Handler> {
    pub services: &'a [ServiceRoute<H::Command>],
    pub is_tolerated: &'a Predicate<H::Error>,
    pub changes: Vec<CommandChange<H::Command>>,
    pub log: StepLog<'a, H>,
    /// The sender of the event being delivered.
    pub origin: Origin,
    /// Whether the hook for the next event fails before it changes anything.
    pub fails_hook: bool,
    pub has_delivered: bool,
}

impl<H: Checkable> Sink<H> for CheckerSink<'_, H> {
    fn allocate_id(&mut self) -> CommandId {
        unreachable!("commands are exported")
    }

    fn start_command(&mut self, _: usize, _: Ticket, _: CommandId, _: H::Command) {
        unreachable!("commands are exported")
    }

    fn get_command_export(&mut self) -> Option<CommandExport<'_, H::Command>> {
        Some(CommandExport { services: self.services, changes: &mut self.changes })
    }

    fn report_error(&mut self, error: H::Error) -> Result<(), H::Error> {
        if (self.is_tolerated)(&error) { Ok(()) } else { Err(error) }
    }

    fn drop_response(&mut self, _: H::Event) {
        record_step(&mut self.log, || StepRecord::DroppedResponse);
    }

    fn is_halted(&self) -> bool {
        self.has_delivered
    }

    fn observe_delivery(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        out: &mut OutboxOf<H>,
        handle: impl FnOnce(H::Event, &mut OutboxOf<H>),
    ) {
        let origin = std::mem::replace(&mut self.origin, Origin::Handler);
        record_step(&mut self.log, || StepRecord::Delivered(origin, source.clone(), event.clone()));
        self.has_delivered = true;
        if !std::mem::take(&mut self.fails_hook) {
            handle(event, out);
        } else if H::can_inject_failure(&event) {
            out.with_failing_hook(|out| handle(event, out));
        }
    }
}
