//! The threads of a running dispatcher, and ending them with nothing lost.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::service::ServiceThread;
use super::supervisor::Supervisor;
use super::worker::ShardSet;
use crate::channel::ingress::Phase;
use crate::channel::sync::thread::JoinHandle;
use crate::channel::sync::{block_until, compute_deadline};
use crate::{Batch, Failed, Failure, Handler, Snapshot};

/// How long a dispatcher that is dropped may continue to drain.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct ThreadSet<H: Handler> {
    pub supervisor: Arc<Supervisor<H>>,
    pub shards: Arc<ShardSet<H>>,
    pub service_names: Vec<String>,
    pub services: Vec<ServiceThread>,
    /// The workers and the metrics sampler, which exit when the dispatcher halts.
    pub workers: Vec<JoinHandle<()>>,
}

impl<H: Handler> ThreadSet<H> {
    pub fn drain(&mut self, timeout: Duration) -> Result<Snapshot<H>, Failed<H>> {
        self.assert_is_owner();
        let shared = &self.supervisor.shared;
        shared.begin_drain();
        let has_timed_out =
            block_until(compute_deadline(timeout), shared.wait_for_halt()).is_pending();
        if has_timed_out {
            self.supervisor.report_failure(Failure::DrainTimedOut(timeout));
        }
        self.collect_snapshot(has_timed_out)
    }

    pub fn stop(&mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.supervisor.shared.halt();
        self.join()
    }

    pub fn join(&mut self) -> Result<Snapshot<H>, Failed<H>> {
        self.assert_is_owner();
        self.collect_snapshot(false)
    }

    fn assert_is_owner(&self) {
        assert!(
            self.supervisor.shared.get_current_role().is_none(),
            "a dispatcher's own thread cannot wait for it: use `Outbox::stop` or `Sender::close`"
        );
    }

    /// Joins the threads, except those of busy services if `has_timed_out`.
    fn collect_snapshot(&mut self, has_timed_out: bool) -> Result<Snapshot<H>, Failed<H>> {
        self.workers.drain(..).for_each(join_thread);
        let is_joined = |service: &ServiceThread| !(has_timed_out && service.is_busy.load(SeqCst));
        self.services.drain(..).filter(is_joined).for_each(|service| join_thread(service.handle));

        let shared = &self.supervisor.shared;
        shared.advance_phase(Phase::Collected);
        let cores = self.shards.states.iter().zip(&shared.shards).map(|(state, shard)| {
            let core = state.lock().take().expect("it is collected once").core;
            let mut unread = Batch::new();
            shard.ingress.exchange_batch(&mut unread, || 0);
            (core, unread)
        });
        let snapshot = self.shards.merge_cores(cores.collect(), shared);

        let foreign_panic = shared.panicked_service.get().map(|&index| Failure::ServicePanicked {
            service: self.service_names[index].clone(),
            message: "in a thread or task that held its responder".to_owned(),
        });
        match self.supervisor.take_failure().or(foreign_panic) {
            None => Ok(snapshot),
            Some(cause) => Err(Failed { cause, remains: Box::new(snapshot) }),
        }
    }
}

fn join_thread(handle: JoinHandle<()>) {
    handle.join().unwrap_or_else(|payload| resume_unwind(payload));
}

impl<H: Handler> Drop for ThreadSet<H> {
    fn drop(&mut self) {
        if self.workers.is_empty() {
            return;
        }
        if self.supervisor.shared.get_current_role().is_some() {
            // This thread cannot wait for itself. The drain ends it and the others.
            return self.supervisor.shared.begin_drain();
        }
        if let Err(Failed { cause, remains }) = self.drain(DRAIN_TIMEOUT) {
            self.supervisor.report_warning(format_args!(
                "dropped after a failure: {} ({}). Call `drain`, `stop` or `join` to get them back",
                cause.format_with(H::format_error),
                remains.format_pending(),
            ));
        }
    }
}
