//! Turning a snapshot and settings into running threads.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::builder::Settings;
use super::observers::Observers;
use super::partition::ShardPlan;
use super::service::{ServiceContext, create_thread_builder};
use super::sink::{ShardOutput, ShardSink, WorkerContext};
use super::supervisor::Supervisor;
use super::threads::ThreadSet;
use super::worker::{ShardSet, ShardState, ShardWorker};
use crate::channel::backlog::Backlog;
use crate::channel::client::RequestSenders;
use crate::channel::shared::Shared;
use crate::channel::sync::Mutex;
use crate::clock::RealTime;
use crate::{
    Client, Core, InDoubt, SendHandler, ServiceRoute, Snapshot, SpawnError, UnfinishedCommand,
};

impl<H: SendHandler> Settings<H> {
    /// Returns the threads, and a client for each shard.
    pub(super) fn start_threads(
        mut self,
        snapshot: Snapshot<H>,
        create_plan: impl FnOnce(Snapshot<H>) -> ShardPlan<H>,
    ) -> Result<(ThreadSet<H>, Vec<Client<H>>), SpawnError> {
        let service_names = Vec::from_iter(self.routes.iter().map(|route| route.name.clone()));
        validate_services(&service_names, &snapshot)?;
        let time = RealTime::start(snapshot.now);
        let ShardPlan { snapshots, router, merge_snapshots } = create_plan(snapshot);
        let shard_count = snapshots.len();
        let concurrency_limits = self.services.iter().map(|service| service.concurrency_limit);
        let backlog = Backlog::new(concurrency_limits, self.limits.capacity);
        let shared = Shared::new::<H>(shard_count, router, self.limits, backlog);
        let states = (0..shard_count).map(|_| Mutex::new(None)).collect();
        let mut threads = ThreadSet {
            supervisor: Supervisor::new(
                self.name.clone(),
                Arc::clone(&shared),
                self.error_policy.take(),
            ),
            shards: Arc::new(ShardSet { states, merge_snapshots }),
            service_names,
            services: Vec::new(),
            workers: Vec::new(),
        };
        let request_senders =
            self.start_shards(&mut threads, snapshots, time).inspect_err(|_| {
                // Detaches the threads that did start, which then exit.
                shared.halt();
                threads.workers.clear();
            })?;
        let create_client =
            |index| Client::new(Arc::clone(&shared), index, Arc::clone(&request_senders));
        Ok((threads, (0..shard_count).map(create_client).collect()))
    }

    fn start_shards(
        mut self,
        threads: &mut ThreadSet<H>,
        snapshots: Vec<Snapshot<H>>,
        time: RealTime,
    ) -> Result<RequestSenders<H>, SpawnError> {
        let context = Arc::new(self.start_services(threads)?);
        #[cfg(feature = "metrics")]
        if self.exports_metrics {
            let shared = &context.supervisor.shared;
            let metrics = Arc::new(super::metrics::Metrics::register_metrics(&self.name, shared));
            self.observers.metrics = Some(Arc::clone(&metrics));
            let sample = move || metrics.sample_until_halted();
            threads.workers.push(create_thread_builder(&self.name).spawn(sample)?);
        }
        let routes: Arc<[_]> = std::mem::take(&mut self.routes).into();
        let (mut workers, mut request_senders) = (Vec::new(), Vec::new());
        for (shard_index, snapshot) in snapshots.into_iter().enumerate() {
            let mut state = self.restore_shard(&context, shard_index, snapshot, &routes, time);
            let (request_sender, requests) = crossbeam_channel::unbounded();
            let mut worker = ShardWorker {
                context: Arc::clone(&context),
                shards: Arc::clone(&threads.shards),
                shard_index,
                requests,
                time,
                published_counts: vec![0; routes.len()],
            };
            worker.publish_backlog(&context.supervisor.shared, &mut state.core);
            *threads.shards.states[shard_index].lock() = Some(state);
            workers.push(worker);
            request_senders.push(request_sender);
        }
        for worker in workers {
            threads
                .workers
                .push(create_thread_builder(&self.name).spawn(|| worker.run_until_halted())?);
        }
        Ok(request_senders.into())
    }

    fn start_services(
        &mut self,
        threads: &mut ThreadSet<H>,
    ) -> Result<WorkerContext<H>, SpawnError> {
        let mut service_queues = Vec::new();
        for (index, service) in self.services.drain(..).enumerate() {
            let (name, supervisor) =
                (threads.service_names[index].clone(), Arc::clone(&threads.supervisor));
            let (queue, thread) = (service.start)(ServiceContext { name, index, supervisor })?;
            service_queues.push(queue);
            threads.services.extend(thread);
        }
        Ok(WorkerContext {
            supervisor: Arc::clone(&threads.supervisor),
            service_queues,
            // Each `RandomState` has new keys, which the operating system seeded.
            epoch: RandomState::new().hash_one(()),
            next_sequence: 0.into(),
        })
    }

    /// Creates a shard's core, and passes its restored commands to the services.
    fn restore_shard(
        &mut self,
        context: &WorkerContext<H>,
        shard_index: usize,
        snapshot: Snapshot<H>,
        routes: &Arc<[ServiceRoute<H::Command>]>,
        time: RealTime,
    ) -> ShardState<H> {
        let supervisor = &context.supervisor;
        let mut core = Core::restore(snapshot);
        core.set_limits(self.limits);
        core.set_services(Arc::clone(routes));
        core.executor.outbox.clock.set_real(time);
        let forwards = supervisor.shared.router.iter().flat_map(|_| &supervisor.shared.shards);
        let mut output = ShardOutput {
            observers: Observers::new(self.observers.clone()),
            outgoing: forwards.map(|_| Vec::new()).collect(),
        };

        let mut sink = ShardSink::new(context, shard_index, &mut output);
        let mut kept_count = 0;
        let resolve = |command: &UnfinishedCommand<_>| match &mut self.resolve_in_doubt {
            Some(resolve) => resolve(command),
            None => {
                kept_count += 1;
                InDoubt::Keep
            }
        };
        core.release_commands(resolve, &mut sink)
            .unwrap_or_else(|it| supervisor.report_failure(it));
        if kept_count > 0 {
            supervisor.report_warning(format_args!(
                "{kept_count} restored commands had started and may have taken effect, so they are \
                 kept and not run: decide them with `Builder::on_in_doubt`, or declare their \
                 service idempotent"
            ));
        }
        core.executor
            .outbox
            .events
            .iter()
            .for_each(|event| sink.get_counters(event).internal.add(1));
        ShardState { core, output }
    }
}

fn validate_services<H: SendHandler>(
    names: &[String],
    snapshot: &Snapshot<H>,
) -> Result<(), SpawnError> {
    if let Some((_, name)) =
        names.iter().enumerate().find(|(index, it)| names[..*index].contains(it))
    {
        return Err(SpawnError::DuplicateService(name.clone()));
    }
    match snapshot.inboxes.iter().find(|(name, _)| !names.contains(name)) {
        Some((name, _)) => Err(SpawnError::MissingService(name.clone())),
        None => Ok(()),
    }
}
