//! The interface from a core to its driver.

use super::{CommandExport, Ticket};
use crate::error::print_warning;
use crate::{CommandId, Handler, OutboxOf, Source};

/// Receives the output of a [`Core`](crate::Core), which has an example.
pub trait Sink<H: Handler> {
    /// Returns an id that no other command has had, with a greater `sequence` than the last.
    fn allocate_id(&mut self) -> CommandId;

    /// Passes `command` to the service at `service_index`. The command is unfinished until a
    /// [`Message`](crate::Message) with its `ticket` finishes it.
    fn start_command(
        &mut self,
        service_index: usize,
        ticket: Ticket,
        id: CommandId,
        command: H::Command,
    );

    /// Asks a service to abandon a command. The driver must still finish it.
    fn cancel_command(&mut self, _service_index: usize, _ticket: Ticket) {}

    /// Called when a cancelled command has finished.
    fn finish_cancellation(&mut self, _service_index: usize, _ticket: Ticket) {}

    /// Returns a destination for commands, if the driver stores them itself. The core then keeps
    /// none, and calls none of the methods above.
    #[inline]
    fn get_command_export(&mut self) -> Option<CommandExport<'_, H::Command>> {
        None
    }

    /// Applies the error policy. By default a [warning](Handler::format_warning) is printed to
    /// standard error.
    ///
    /// # Errors
    /// `error`, if it is fatal.
    fn report_error(&mut self, error: H::Error) -> Result<(), H::Error> {
        apply_default_policy::<H>(error)
    }

    /// Receives a response that is not delivered, because its command was cancelled, its try was
    /// superseded or its machine is gone.
    fn drop_response(&mut self, _response: H::Event) {}

    /// Called when the handler asks to [stop](crate::Outbox::stop).
    fn begin_drain(&mut self) {}

    /// Whether a drain has begun outside this core. Timers then no longer fire.
    fn is_draining(&self) -> bool {
        false
    }

    /// Whether the round must end before its next event.
    #[inline]
    fn is_halted(&self) -> bool {
        false
    }

    /// Takes a follow-up event that belongs to another shard, or returns it.
    #[inline]
    fn forward_event(&mut self, event: H::Event) -> Option<H::Event> {
        Some(event)
    }

    /// Wraps each call of the handler. It must call `handle` with `event` and `out`, unless it
    /// injects a fault.
    #[inline]
    fn observe_delivery(
        &mut self,
        event: H::Event,
        _source: &Source<H::Timer>,
        out: &mut OutboxOf<H>,
        handle: impl FnOnce(H::Event, &mut OutboxOf<H>),
    ) {
        handle(event, out);
    }
}

pub(crate) fn apply_default_policy<H: Handler>(error: H::Error) -> Result<(), H::Error> {
    H::format_warning(&error).map(print_warning).ok_or(error)
}
