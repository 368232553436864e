//! The state that the workers, services and senders of one dispatcher share.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use super::activity::{Activity, ActivityState};
use super::backlog::Backlog;
use super::buffer::IngressBuffer;
use super::command::ServiceProgress;
use super::ingress::{IngressQueue, Phase, SendPolicy};
use super::stats::KindCounters;
use super::sync::atomic::AtomicBool;
use super::sync::atomic::Ordering::SeqCst;
use super::sync::{Event, thread_local, wait_until};
use crate::{Handler, Limits};

/// Returns the index of an event's shard.
pub(crate) type ShardRouter<E> = Box<dyn Fn(&E) -> usize + Send + Sync>;

/// What a thread is doing for a dispatcher.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Worker,
    /// It is the thread of the service with this index.
    Service(usize),
    /// It is dropping that service's function, with any responders that the function had stored.
    ExitingService(usize),
    /// It is polling a task of the async service with this index.
    #[cfg_attr(not(feature = "tokio"), expect(dead_code))]
    AsyncTask(usize),
}

thread_local! {
    /// The address of the dispatcher for which this thread is working, and its role.
    static CURRENT_DISPATCHER: Cell<Option<(usize, Role)>> = const { Cell::new(None) };
}

pub(crate) struct Shard<E> {
    pub ingress: IngressQueue<E>,
    /// By kind of event.
    pub counters: Box<[KindCounters]>,
}

pub(crate) struct Shared<E> {
    pub shards: Box<[Shard<E>]>,
    /// `None` if the dispatcher is not sharded.
    pub router: Option<ShardRouter<E>>,
    pub kind_names: Vec<&'static str>,
    pub limits: Limits,
    pub activity: CachePadded<Activity>,
    pub backlog: Backlog,
    pub services: Box<[ServiceProgress]>,
    pub dropped_response_count: AtomicU64,
    /// The index of a service whose responder was dropped by a panic in a foreign thread or task.
    pub panicked_service: OnceLock<usize>,
    /// Notified when the dispatcher becomes idle, and when it halts.
    pub idle_or_halted: Event,
    is_halted: AtomicBool,
}

impl<E> Shared<E> {
    pub fn new<H: Handler<Event = E>>(
        shard_count: usize,
        router: Option<ShardRouter<E>>,
        limits: Limits,
        backlog: Backlog,
    ) -> Arc<Self> {
        let create_shard = |_| Shard {
            ingress: IngressQueue::new(IngressBuffer::new(H::KINDS, H::kind_of), limits.capacity),
            counters: (0..H::KINDS).map(|_| KindCounters::default()).collect(),
        };
        Arc::new(Self {
            shards: (0..shard_count).map(create_shard).collect(),
            router,
            kind_names: (0..H::KINDS).map(H::kind_name).collect(),
            limits,
            activity: Activity::new(shard_count).into(),
            services: backlog.services.iter().map(|_| ServiceProgress::new(shard_count)).collect(),
            backlog,
            dropped_response_count: 0.into(),
            panicked_service: OnceLock::new(),
            idle_or_halted: Event::new(),
            is_halted: AtomicBool::new(false),
        })
    }

    #[inline]
    pub fn find_shard(&self, event: &E) -> usize {
        self.router.as_ref().map_or(0, |router| router(event))
    }

    /// Calls `work`, which must not panic, with the current thread in `role`.
    pub fn run_as<R>(&self, role: Role, work: impl FnOnce() -> R) -> R {
        let previous = CURRENT_DISPATCHER.with(|it| it.replace(Some((self.get_address(), role))));
        let result = work();
        CURRENT_DISPATCHER.with(|current| current.set(previous));
        result
    }

    pub fn get_current_role(&self) -> Option<Role> {
        let (address, role) = CURRENT_DISPATCHER.with(Cell::get)?;
        (address == self.get_address()).then_some(role)
    }

    fn get_address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Adds to a shard's input without waiting. Returns `None` once the owner has collected it.
    pub fn write_lossless<R>(
        &self,
        shard_index: usize,
        write: impl FnOnce(&mut IngressBuffer<E>) -> R,
    ) -> Option<R> {
        let ingress = &self.shards[shard_index].ingress;
        ingress.write_buffer(SendPolicy::LOSSLESS, &self.activity, |buffer, _| write(buffer)).ok()
    }

    /// Adds `change` to `count`, which is part of the backlog, and wakes whatever that unblocks.
    pub fn change_backlog(&self, count: &std::sync::atomic::AtomicUsize, change: isize) {
        let old_total = self.backlog.add_to_count(count, change);
        let new_total = old_total.wrapping_add_signed(change);
        let thresholds = [self.limits.capacity, self.limits.get_timer_limit()];
        if thresholds.iter().any(|threshold| (new_total..old_total).contains(threshold)) {
            self.alert_workers();
        }
        if self.backlog.has_waiting_service.swap(false, SeqCst) {
            self.wake_senders();
        }
    }

    pub fn wake_senders(&self) {
        for shard in &self.shards {
            shard.ingress.bound_changed.notify(usize::MAX);
        }
    }

    /// Releases a claim on the activity. The last one of a drain halts the dispatcher.
    pub fn release_claim(&self) {
        match self.activity.release_claim() {
            ActivityState::Busy => {}
            ActivityState::Idle => {
                self.idle_or_halted.notify(usize::MAX);
            }
            ActivityState::Drained => self.halt(),
        }
    }

    pub fn begin_drain(&self) {
        self.activity.add_claim();
        self.advance_phase(Phase::Draining);
        self.activity.begin_drain();
        self.release_claim();
    }

    /// Ends delivery after the events that are being handled.
    pub fn halt(&self) {
        // First, so that no request is accepted after its worker has exited.
        self.advance_phase(Phase::Halted);
        self.is_halted.store(true, SeqCst);
        self.alert_workers();
        self.idle_or_halted.notify(usize::MAX);
    }

    #[inline]
    pub fn is_halted(&self) -> bool {
        self.is_halted.load(SeqCst)
    }

    pub async fn wait_for_halt(&self) {
        wait_until(&self.idle_or_halted, || self.is_halted().then_some(())).await;
    }

    pub fn advance_phase(&self, phase: Phase) {
        self.shards.iter().for_each(|shard| shard.ingress.advance_phase(phase));
    }

    fn alert_workers(&self) {
        self.shards.iter().for_each(|shard| shard.ingress.alert_worker(&self.activity));
    }
}
