//! Where one shard's core sends its output: services, other shards, counters and observers.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::observers::Observers;
use super::service::{Job, ServiceQueue};
use super::supervisor::Supervisor;
use crate::channel::buffer::ControlMessage;
use crate::channel::command::CommandRef;
use crate::channel::request::ShardCore;
use crate::channel::shared::Shared;
use crate::channel::stats::KindCounters;
use crate::{CommandId, Failure, Handler, OutboxOf, Sink, Source, Ticket};

/// What the workers of all shards share. Service threads exit when it is dropped.
pub(crate) struct WorkerContext<H: Handler> {
    pub supervisor: Arc<Supervisor<H>>,
    pub service_queues: Vec<Box<dyn ServiceQueue<H::Command>>>,
    pub epoch: u64,
    pub next_sequence: AtomicU64,
}

/// The part of a sink that outlives a round.
pub(crate) struct ShardOutput<H: Handler> {
    pub observers: Observers<H>,
    /// The follow-up events for each other shard.
    pub outgoing: Vec<Vec<H::Event>>,
}

/// With `IS_PLAIN` it assumes that there is no observer and no other shard. Its loop then keeps each
/// event in registers.
pub(crate) struct ShardSink<'a, H: Handler, const IS_PLAIN: bool = false> {
    context: &'a WorkerContext<H>,
    shared: &'a Shared<H::Event>,
    shard_index: usize,
    counters: &'a [KindCounters],
    output: &'a mut ShardOutput<H>,
}

impl<'a, H: Handler> ShardSink<'a, H> {
    #[inline]
    pub fn new(
        context: &'a WorkerContext<H>,
        shard_index: usize,
        output: &'a mut ShardOutput<H>,
    ) -> Self {
        let shared = &*context.supervisor.shared;
        Self {
            context,
            shared,
            shard_index,
            counters: &shared.shards[shard_index].counters,
            output,
        }
    }

    /// Continues the current round of `core`, as [`Core::run_round`](crate::Core::run_round).
    #[inline]
    pub fn run_round(
        mut self,
        core: &mut ShardCore<H>,
    ) -> Result<Option<ControlMessage<H::Event>>, Failure<H::Error>> {
        if self.shared.router.is_none() && !self.output.observers.is_active {
            let Self { context, shared, shard_index, counters, output } = self;
            return core.run_round(&mut ShardSink::<H, true> {
                context,
                shared,
                shard_index,
                counters,
                output,
            });
        }
        let result = core.run_round(&mut self);
        self.flush_outgoing();
        result
    }

    /// Passes the follow-ups for other shards to their ingress queues.
    #[inline]
    pub fn flush_outgoing(&mut self) {
        let shared = self.shared;
        for (shard_index, events) in self.output.outgoing.iter_mut().enumerate() {
            if !events.is_empty() {
                shared.change_backlog(&shared.backlog.forwarded_count, events.len().cast_signed());
                shared
                    .write_lossless(shard_index, |it| {
                        events.drain(..).for_each(|event| it.push_forwarded(event))
                    })
                    .expect("the owner collects only after every worker has exited");
            }
        }
    }
}

impl<'a, H: Handler, const IS_PLAIN: bool> ShardSink<'a, H, IS_PLAIN> {
    #[inline]
    pub fn get_counters(&self, event: &H::Event) -> &'a KindCounters {
        &self.counters[H::kind_of(event)]
    }
}

impl<H: Handler, const IS_PLAIN: bool> Sink<H> for ShardSink<'_, H, IS_PLAIN> {
    fn allocate_id(&mut self) -> CommandId {
        let sequence = self.context.next_sequence.fetch_add(1, Relaxed);
        CommandId { epoch: self.context.epoch, sequence }
    }

    fn start_command(
        &mut self,
        service_index: usize,
        ticket: Ticket,
        id: CommandId,
        command: H::Command,
    ) {
        let reference = CommandRef { id, ticket, shard_index: self.shard_index, service_index };
        self.context.service_queues[service_index].push_job(Job { command, reference });
    }

    fn finish_cancellation(&mut self, service_index: usize, ticket: Ticket) {
        self.shared.services[service_index].set_cancelled(ticket, false);
    }

    fn cancel_command(&mut self, service_index: usize, ticket: Ticket) {
        self.shared.services[service_index].set_cancelled(ticket, true);
        self.context.service_queues[service_index].wake_job(ticket);
        if self.shared.backlog.has_waiting_service.load(SeqCst) {
            self.shared.wake_senders();
        }
    }

    fn report_error(&mut self, error: H::Error) -> Result<(), H::Error> {
        self.context.supervisor.report_error(error, false)
    }

    fn drop_response(&mut self, response: H::Event) {
        self.get_counters(&response).removed.add(1);
        self.shared.dropped_response_count.fetch_add(1, Relaxed);
    }

    fn begin_drain(&mut self) {
        self.shared.begin_drain();
    }

    fn is_draining(&self) -> bool {
        self.shared.activity.is_draining()
    }

    #[inline]
    fn is_halted(&self) -> bool {
        self.shared.is_halted()
    }

    #[inline]
    fn forward_event(&mut self, event: H::Event) -> Option<H::Event> {
        match self.shared.router.as_ref().filter(|_| !IS_PLAIN).map(|router| router(&event)) {
            Some(shard_index) if shard_index != self.shard_index => {
                self.get_counters(&event).removed.add(1);
                self.output.outgoing[shard_index].push(event);
                None
            }
            _ => Some(event),
        }
    }

    #[inline(always)]
    fn observe_delivery(
        &mut self,
        event: H::Event,
        source: &Source<H::Timer>,
        out: &mut OutboxOf<H>,
        handle: impl FnOnce(H::Event, &mut OutboxOf<H>),
    ) {
        let counters = self.get_counters(&event);
        if matches!(source, Source::Timer(_) | Source::Raised) {
            counters.internal.add(1);
        }
        counters.delivered.add(1);
        #[cfg(feature = "tracing")]
        let _span =
            tracing::trace_span!("deliver", event = H::kind_name(H::kind_of(&event))).entered();

        let old_count = out.events.len();
        if !IS_PLAIN && self.output.observers.is_active {
            self.output.observers.observe_delivery(event, source, out, self.counters, handle);
        } else {
            handle(event, out);
        }
        match out.events.len().saturating_sub(old_count) {
            0 => {}
            new_count if H::KINDS == 1 => counters.internal.add(new_count as u64),
            _ => out.events.range(old_count..).for_each(|it| self.get_counters(it).internal.add(1)),
        }
    }
}
