//! The tasks of an async service. Each performs queued commands until none is left, so a busy
//! service spawns no task for each command.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crossbeam_utils::CachePadded;
use foldhash::HashMap;
use slab::Slab;
use tokio::runtime::Handle;

use super::AsyncResult;
use super::performer::Performer;
use crate::channel::shared::Role;
use crate::channel::sync::{BiasedGuard, BiasedLock};
use crate::runtime::service::{Job, ServiceContext, ServiceQueue};
use crate::{Failure, Responder, SendHandler, Ticket};

struct PoolState<C> {
    jobs: VecDeque<Job<C>>,
    /// Each task's current job, and its waker.
    tasks: Slab<(Ticket, Waker)>,
    /// The indices of `tasks` by job. The first cancellation builds it, so that services that are
    /// never cancelled do not maintain it.
    task_indices: Option<HashMap<Ticket, usize>>,
    /// Whether a task has been spawned and has not yet taken a job. That task spawns the next, from
    /// inside the runtime, which is cheaper than spawning from a worker's thread.
    is_task_starting: bool,
}

struct TaskPool<H: SendHandler, Perform> {
    performer: Performer<H, Perform>,
    runtime: Handle,
    state: CachePadded<BiasedLock<PoolState<H::Command>>>,
}

pub(super) struct PoolQueue<H: SendHandler, Perform>(Arc<TaskPool<H, Perform>>);

impl<H: SendHandler, Perform> PoolQueue<H, Perform> {
    pub fn new(performer: Performer<H, Perform>, runtime: Handle) -> Self {
        let (jobs, tasks, task_indices) = Default::default();
        let state =
            BiasedLock::new(PoolState { jobs, tasks, task_indices, is_task_starting: false })
                .into();
        Self(Arc::new(TaskPool { performer, runtime, state }))
    }
}

impl<H, Perform, F> ServiceQueue<H::Command> for PoolQueue<H, Perform>
where
    H: SendHandler<Command: Clone>,
    Perform: Fn(H::Command, Responder<H::Event>) -> F + Send + Sync + 'static,
    F: Future<Output = AsyncResult<H::Event>> + Send + 'static,
{
    fn push_job(&self, job: Job<H::Command>) {
        let mut state = self.0.state.lock();
        state.jobs.push_back(job);
        self.0.spawn_task_if_needed(state);
    }

    fn wake_job(&self, ticket: Ticket) {
        let mut state = self.0.state.lock();
        let PoolState { tasks, task_indices, .. } = &mut *state;
        let list_indices = || tasks.iter().map(|(index, (ticket, _))| (*ticket, index)).collect();
        let index = task_indices.get_or_insert_with(list_indices).get(&ticket);
        let waker = index.map(|&index| tasks[index].1.clone());
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The dispatcher has halted. The woken tasks abort their jobs, and none starts after this.
impl<H: SendHandler, Perform> Drop for PoolQueue<H, Perform> {
    fn drop(&mut self) {
        let wakers =
            Vec::from_iter(self.0.state.lock().tasks.iter().map(|(_, task)| task.1.clone()));
        wakers.into_iter().for_each(Waker::wake);
    }
}

impl<H, Perform, F> TaskPool<H, Perform>
where
    H: SendHandler<Command: Clone>,
    Perform: Fn(H::Command, Responder<H::Event>) -> F + Send + Sync + 'static,
    F: Future<Output = AsyncResult<H::Event>> + Send + 'static,
{
    /// Gives the task at `task_index`, or a new one, its next job. Returns `None` if it must exit.
    fn take_job(
        self: &Arc<Self>,
        task_index: &mut Option<usize>,
        waker: &Waker,
    ) -> Option<Job<H::Command>> {
        let ServiceContext { supervisor, index: service_index, .. } = &self.performer.context;
        let mut state = self.state.lock();
        let PoolState { jobs, tasks, task_indices, is_task_starting } = &mut *state;
        *is_task_starting &= task_index.is_some();
        if let (Some(task_indices), Some(index)) = (task_indices.as_mut(), *task_index) {
            task_indices.remove(&tasks[index].0);
        }
        let Some(job) = jobs.pop_front_if(|_| !supervisor.shared.is_halted()) else {
            tasks.try_remove(task_index.take()?);
            return None;
        };
        supervisor.shared.services[*service_index].set_started(&job.reference, true);
        let ticket = job.reference.ticket;
        let index = *task_index.get_or_insert_with(|| tasks.insert((ticket, waker.clone())));
        tasks[index].0 = ticket;
        if let Some(task_indices) = task_indices {
            task_indices.insert(ticket, index);
        }
        self.spawn_task_if_needed(state);
        Some(job)
    }

    fn spawn_task_if_needed(self: &Arc<Self>, mut state: BiasedGuard<'_, PoolState<H::Command>>) {
        let is_at_limit = state.tasks.len() == self.performer.options.concurrency_limit;
        if is_at_limit || state.is_task_starting || state.jobs.is_empty() {
            return;
        }
        state.is_task_starting = true;
        drop(state);
        self.runtime.spawn(Self::run_task(TaskGuard { pool: Arc::clone(self), has_exited: false }));
    }

    async fn run_task(mut guard: TaskGuard<H, Perform>) {
        {
            let context = &guard.pool.performer.context;
            let mut jobs = pin!(guard.pool.run_jobs());
            let poll = |cx: &mut std::task::Context<'_>| {
                context
                    .run_guarded(Role::AsyncTask, || jobs.as_mut().poll(cx))
                    .unwrap_or(Poll::Ready(()))
            };
            poll_fn(poll).await;
        }
        guard.has_exited = true;
    }

    async fn run_jobs(self: &Arc<Self>) {
        let mut task_index = None;
        while let Some(job) =
            poll_fn(|cx| Poll::Ready(self.take_job(&mut task_index, cx.waker()))).await
        {
            self.performer.run_job(job).await;
            // Commands that never wait must not starve the runtime's other tasks.
            tokio::task::coop::consume_budget().await;
        }
    }
}

/// Fails the dispatcher if the runtime drops a task, because its commands would never finish.
struct TaskGuard<H: SendHandler, Perform> {
    pool: Arc<TaskPool<H, Perform>>,
    has_exited: bool,
}

impl<H: SendHandler, Perform> Drop for TaskGuard<H, Perform> {
    fn drop(&mut self) {
        let ServiceContext { name, supervisor, .. } = &self.pool.performer.context;
        if !self.has_exited && !supervisor.shared.is_halted() {
            supervisor.report_failure(Failure::TaskCancelled { service: name.clone() });
        }
    }
}
