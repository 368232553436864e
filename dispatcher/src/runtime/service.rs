//! Services, and the kind that performs commands in order on its own thread.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crossbeam_channel::Receiver;

use super::supervisor::Supervisor;
use crate::channel::command::{Attempt, CommandRef, UNWOUND_COMMANDS};
use crate::channel::shared::Role;
use crate::channel::sync::thread::{self, JoinHandle};
use crate::error::catch_panic;
use crate::{Failure, Handler, Responder, SendHandler, SpawnError, Ticket};

pub(crate) struct Job<C> {
    pub command: C,
    pub reference: CommandRef,
}

/// The workers' end of a service. It is dropped after the dispatcher has halted.
pub(crate) trait ServiceQueue<C>: Send + Sync {
    /// Never blocks: back-pressure keeps the queue short.
    fn push_job(&self, job: Job<C>);

    /// Makes a running job notice that it has been cancelled, if that is possible.
    fn wake_job(&self, _ticket: Ticket) {}
}

impl<C: Send> ServiceQueue<C> for crossbeam_channel::Sender<Job<C>> {
    fn push_job(&self, job: Job<C>) {
        // After a panic the receiver is gone. The core still has the command.
        self.send(job).ok();
    }
}

pub(crate) struct ServiceContext<H: Handler> {
    pub name: String,
    pub index: usize,
    pub supervisor: Arc<Supervisor<H>>,
}

impl<H: Handler> ServiceContext<H> {
    /// Calls `work` in `role`. If it panics, fails the dispatcher and returns `None`.
    pub fn run_guarded<R>(&self, role: fn(usize) -> Role, work: impl FnOnce() -> R) -> Option<R> {
        let result = self.supervisor.shared.run_as(role(self.index), || catch_panic(work));
        let fail = |message| {
            let service = self.name.clone();
            self.supervisor.report_failure(Failure::ServicePanicked { service, message });
        };
        result.map_err(fail).ok()
    }
}

pub(crate) type StartedService<C> = (Box<dyn ServiceQueue<C>>, Option<ServiceThread>);

/// A service that has not started.
pub(crate) struct ServiceSpec<H: Handler> {
    /// The most commands that it performs at once, as far as that is known.
    pub concurrency_limit: usize,
    pub start: Box<StartService<H>>,
}

type StartService<H> = dyn FnOnce(ServiceContext<H>) -> Result<StartedService<<H as Handler>::Command>, SpawnError>
    + Send;

impl<H: SendHandler> ServiceSpec<H> {
    pub fn new_thread(
        mut perform: impl FnMut(H::Command, Responder<H::Event>) + Send + 'static,
    ) -> Self {
        let start = |context: ServiceContext<H>| {
            let (sender, receiver) = crossbeam_channel::unbounded();
            let is_busy = Arc::new(AtomicBool::new(false));
            let handle = create_thread_builder(&context.name).spawn({
                let is_busy = Arc::clone(&is_busy);
                move || {
                    context.run_guarded(Role::Service, || {
                        run_jobs(&context, receiver, &mut perform, &is_busy)
                    });
                    context.run_guarded(Role::ExitingService, || drop(perform));
                }
            })?;
            Ok((Box::new(sender) as _, Some(ServiceThread { handle, is_busy })))
        };
        // `perform` may pass its responders to any number of other threads.
        Self { concurrency_limit: usize::MAX, start: Box::new(start) }
    }
}

pub(crate) struct ServiceThread {
    pub handle: JoinHandle<()>,
    /// If this is false after the dispatcher has halted, the thread starts no other command.
    pub is_busy: Arc<AtomicBool>,
}

pub(crate) fn create_thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.replace('\0', " "))
}

/// Performs jobs until the dispatcher halts, or every worker has exited.
fn run_jobs<H: Handler>(
    context: &ServiceContext<H>,
    jobs: Receiver<Job<H::Command>>,
    mut perform: impl FnMut(H::Command, Responder<H::Event>),
    is_busy: &AtomicBool,
) {
    let shared = &context.supervisor.shared;
    let progress = &shared.services[context.index];
    for Job { command, reference } in jobs {
        // Marked first, because an owner whose drain has timed out does not wait for a busy thread.
        progress.set_started(&reference, true);
        is_busy.store(true, SeqCst);
        if shared.is_halted() {
            progress.set_started(&reference, false);
            return is_busy.store(false, SeqCst);
        }
        // `perform` may continue after it has answered, and is not idle until it returns.
        shared.activity.add_claim();
        if shared.is_cancelled(&reference) {
            shared.finish_command(&reference);
        } else {
            perform(command, Responder::new(shared, Arc::new(Attempt::new(reference))));
            UNWOUND_COMMANDS.take().iter().for_each(|command| shared.finish_command(command));
        }
        is_busy.store(false, SeqCst);
        shared.release_claim();
    }
}
