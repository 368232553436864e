//! The thread that drives one shard's core: it supplies input, answers requests, and parks.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;

use super::partition::MergeSnapshots;
use super::sink::{ShardOutput, ShardSink, WorkerContext};
use crate::channel::buffer::{ControlMessage, IngressBatch};
use crate::channel::request::{ClientRequest, ShardCore, SnapshotRequest};
use crate::channel::shared::{Role, Shared};
use crate::channel::sync::{Mutex, MutexGuard, SPIN_DURATION, spin_until};
use crate::clock::RealTime;
use crate::error::catch_panic;
use crate::{Failure, Handler, Snapshot};

/// After a batch, the worker waits this long for each of its events, up to a limit, before it takes
/// the next. Every exchange takes cache lines from the senders, so a stream is cheapest in large
/// batches.
const BATCH_DELAY_PER_EVENT: Duration = Duration::from_nanos(200);
const MAX_BATCH_DELAY: Duration = Duration::from_micros(10);

type Outcome<H, T = ()> = Result<T, Failure<<H as Handler>::Error>>;

/// A shard's worker holds this locked, except between rounds while another takes a snapshot.
pub(crate) struct ShardState<H: Handler> {
    pub core: ShardCore<H>,
    pub output: ShardOutput<H>,
}

/// The state of every shard. Each is present until the owner collects it.
pub(crate) struct ShardSet<H: Handler> {
    pub states: Box<[Mutex<Option<ShardState<H>>>]>,
    pub merge_snapshots: MergeSnapshots<H>,
}

type StateGuard<'a, H> = MutexGuard<'a, Option<ShardState<H>>>;

fn get_state<'a, H: Handler>(guard: &'a mut StateGuard<'_, H>) -> &'a mut ShardState<H> {
    guard.as_mut().expect("the owner collects only after every worker has exited")
}

/// The sizes of one round's input.
#[derive(Default)]
struct BatchCounts {
    event_count: usize,
    message_count: usize,
    forwarded_count: usize,
}

pub(crate) struct ShardWorker<H: Handler> {
    pub context: Arc<WorkerContext<H>>,
    pub shards: Arc<ShardSet<H>>,
    pub shard_index: usize,
    pub requests: Receiver<ClientRequest<H>>,
    pub time: RealTime,
    /// This shard's part of the backlog, by service.
    pub published_counts: Vec<usize>,
}

impl<H: Handler> ShardWorker<H> {
    /// Delivers until the dispatcher halts. Requests that it has not reached are then abandoned.
    pub fn run_until_halted(mut self) {
        let (context, shards) = (Arc::clone(&self.context), Arc::clone(&self.shards));
        let (supervisor, shard_index) = (&context.supervisor, self.shard_index);
        let mut guard = shards.states[shard_index].lock();
        let outcome = supervisor.shared.run_as(Role::Worker, || {
            catch_panic(|| {
                while !supervisor.shared.is_halted() {
                    self.run_round(&context, &mut guard)?;
                }
                Ok(())
            })
        });
        if let Err(failure) = outcome.map_err(Failure::Panicked).flatten() {
            supervisor.report_failure(failure);
        }
        ShardSink::new(&context, shard_index, &mut get_state(&mut guard).output).flush_outgoing();
    }

    /// Adds this shard's unfinished commands to the backlog. While there are any, the shard holds a
    /// second claim on the activity.
    pub fn publish_backlog(&mut self, shared: &Shared<H::Event>, core: &mut ShardCore<H>) {
        let counts = core.get_command_counts();
        let own_total = counts.iter().sum();
        if !counts.iter().eq(&self.published_counts) {
            match (self.published_counts.iter().sum(), own_total) {
                (0, 1..) => shared.activity.add_claim(),
                (1_usize.., 0) => shared.release_claim(),
                _ => {}
            }
            let services = shared.backlog.services.iter().zip(&mut self.published_counts);
            for ((service, published_count), &count) in services.zip(counts) {
                let change = count.cast_signed() - published_count.cast_signed();
                shared.change_backlog(&service.command_count, change);
                *published_count = count;
            }
        }
        if shared.router.is_some() {
            core.set_remote_backlog(shared.backlog.get_total().saturating_sub(own_total));
        }
    }

    fn run_round(&mut self, context: &WorkerContext<H>, guard: &mut StateGuard<H>) -> Outcome<H> {
        let (shared, state) = (&*context.supervisor.shared, get_state(guard));
        let ingress = &shared.shards[self.shard_index].ingress;
        let (follow_up_count, mut counts) =
            (state.core.get_follow_up_count(), BatchCounts::default());
        state.core.begin_round(|batch| {
            if ingress.is_alerted() {
                ingress.exchange_batch(batch, || {
                    shared.limits.get_admission(shared.backlog.get_total(), follow_up_count)
                });
                counts.event_count = batch.events.len();
                counts.message_count = batch.len() - counts.event_count;
                counts.forwarded_count = batch.forwarded.len();
            }
        });
        while let Some(message) = ShardSink::new(context, self.shard_index, &mut state.output)
            .run_round(&mut state.core)?
        {
            self.handle_message(context, state, message)?;
        }
        if counts.forwarded_count > 0 {
            let change = -counts.forwarded_count.cast_signed();
            shared.change_backlog(&shared.backlog.forwarded_count, change);
        }
        self.publish_backlog(shared, &mut state.core);

        if state.core.get_follow_up_count() == 0 && !shared.is_halted() {
            if counts.message_count == 0
                && (2..shared.limits.capacity / 2).contains(&counts.event_count)
            {
                spin_until(
                    MAX_BATCH_DELAY.min(BATCH_DELAY_PER_EVENT * counts.event_count as u32),
                    || false,
                );
            }
            self.wait_for_input(shared, guard);
        }
        MutexGuard::bump(guard);
        Ok(())
    }

    fn wait_for_input(&self, shared: &Shared<H::Event>, guard: &mut StateGuard<H>) {
        let ingress = &shared.shards[self.shard_index].ingress;
        let deadline = get_state(guard).core.get_next_deadline();
        let deadline = deadline.filter(|_| !shared.activity.is_draining());
        let is_overdue = deadline.is_some_and(|deadline| deadline <= self.time.now());
        if is_overdue || spin_until(SPIN_DURATION, || ingress.is_alerted()) {
            return;
        }
        get_state(guard).output.observers.sample_metrics();
        let deadline = deadline.and_then(|deadline| self.time.to_instant(deadline));
        MutexGuard::unlocked(guard, || {
            ingress.park_worker(deadline, &shared.activity, || shared.release_claim());
        });
    }

    #[inline(never)]
    fn handle_message(
        &self,
        context: &WorkerContext<H>,
        state: &mut ShardState<H>,
        message: ControlMessage<H::Event>,
    ) -> Outcome<H> {
        let mut sink = ShardSink::new(context, self.shard_index, &mut state.output);
        let event = match message {
            ControlMessage::Coalesced(it) => {
                return state.core.deliver_event(it.take_event(), &mut sink);
            }
            ControlMessage::Ask(event) => Some(event),
            ControlMessage::Request => None,
        };
        match self.requests.try_recv().expect("a request is sent before its message") {
            ClientRequest::Read(read_handler) => {
                let result =
                    event.map_or(Ok(Ok(())), |it| state.core.deliver_request(it, &mut sink))?;
                if let Some(error) = read_handler(result.map(|()| state.core.get_handler())) {
                    context.supervisor.report_error(error, true).map_err(Failure::Handler)?;
                }
            }
            ClientRequest::Subscribe(subscriber) => {
                state.output.observers.add_subscriber(subscriber)
            }
            ClientRequest::Snapshot(request) => {
                let result = catch_panic(|| self.copy_all_shards(state, &request));
                (request.reply)(result);
            }
        }
        Ok(())
    }

    /// Runs on the first shard. With every core and every ingress queue locked, each event and
    /// command is in exactly one of them.
    fn copy_all_shards(
        &self,
        own_state: &ShardState<H>,
        request: &SnapshotRequest<H>,
    ) -> Snapshot<H> {
        let mut guards = Vec::from_iter(self.shards.states[1..].iter().map(Mutex::lock));
        let other_states = guards.iter_mut().map(|guard| &*get_state(guard));
        let states = Vec::from_iter([own_state].into_iter().chain(other_states));

        let shards = &self.context.supervisor.shared.shards;
        let queues = Vec::from_iter(shards.iter().map(|shard| shard.ingress.lock_state()));
        let batches =
            Vec::from_iter(queues.iter().map(|it| (request.clone_batch)(&it.buffer.batch)));
        drop(queues);

        let cores = states.into_iter().map(|state| (request.clone_core)(&state.core));
        let copies = Vec::from_iter(cores.zip(batches));
        drop(guards);
        // A command that has started since the queues were copied is marked too, which is safe.
        self.shards.merge_cores(copies, &self.context.supervisor.shared)
    }
}

impl<H: Handler> ShardSet<H> {
    /// Converts each shard's core, and the input that it has not read, into one snapshot.
    pub fn merge_cores(
        &self,
        cores: Vec<(ShardCore<H>, IngressBatch<H::Event>)>,
        shared: &Shared<H::Event>,
    ) -> Snapshot<H> {
        let to_snapshot = |(shard_index, (mut core, unread)): (usize, (ShardCore<H>, _))| {
            core.mark_started(|index, ticket| {
                shared.services[index].has_started(shard_index, ticket)
            });
            core.abort_round(unread);
            core.into_snapshot()
        };
        (self.merge_snapshots)(cores.into_iter().enumerate().map(to_snapshot).collect())
    }
}
