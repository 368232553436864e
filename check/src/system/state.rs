//! The state of a [`System`](super::System).

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use sprag_dispatcher::{Batch, Handler, Simulator, compute_fingerprint};

use super::dispatcher::DispatcherState;
use super::pending::Stage;
use super::process::Process;
use super::{Checkable, Value};

/// One state of a [`System`](super::System), as properties see it.
pub struct Situation<H: Handler, W = ()> {
    pub(super) process: Process<H>,
    pub(super) world: W,
    /// For each actor up to the last one with a script, how much of its script it has sent.
    pub(super) script_positions: SmallVec<u32, 2>,
    pub(super) fault_budget: u32,
    /// What a rollback will return to.
    pub(super) saved: Option<Box<Process<H>>>,
    /// Whether anything is marked for a snapshot, which the next steps must take.
    pub(super) is_taking_snapshot: bool,
    /// Whether the step to this state exceeded the inbox bound.
    pub(super) exceeds_bound: bool,
    /// Whether it was assembled from the parts of a decomposition, and so lacks the pending work.
    pub(super) is_assembled: bool,
    /// The simulator with all pending events in its queue, built on demand.
    pub(super) simulator_view: OnceLock<Box<Simulator<H>>>,
}

impl<H: Checkable, W> Situation<H, W> {
    /// The handler.
    pub fn handler(&self) -> &H {
        self.process.dispatcher.simulator.handler()
    }

    /// What the outside actors remember.
    pub fn world(&self) -> &W {
        &self.world
    }

    /// The simulator, with the timers and the queue. A clone of it can be stepped by hand.
    ///
    /// The queue has the follow-ups and then the events that have been sent, in one of their
    /// possible orders. The time and the deadlines are one example, which no property should read.
    pub fn simulator(&self) -> &Simulator<H> {
        let Process { dispatcher, events, .. } = self.get_pending_work();
        if events.is_empty() && dispatcher.get_round_events().is_empty() {
            return &dispatcher.simulator;
        }
        self.simulator_view.get_or_init(|| {
            let mut simulator = dispatcher.simulator.clone();
            simulator.get_core_mut().abort_round(Batch::new());
            let mut sent = Vec::from_iter(events.iter().filter(|it| it.status.hold.is_none()));
            sent.sort_by_key(|it| (it.status.rank.is_none(), it.status.rank));
            for (index, pending) in sent.into_iter().enumerate() {
                let queue = simulator.queue_mut();
                queue.insert(
                    pending.status.rank.map_or(queue.len(), |_| index),
                    pending.event.clone(),
                );
            }
            Box::new(simulator)
        })
    }

    /// The commands that wait for a service.
    pub fn commands(&self) -> impl Iterator<Item = &H::Command> {
        let waiting =
            self.get_pending_work().commands.iter().filter(|it| it.stage != Stage::Performed);
        waiting.map(|pending| &pending.command)
    }

    /// Whether no event or command is waiting or in transit. Timers may be pending.
    pub fn is_idle(&self) -> bool {
        let Process { dispatcher, events, .. } = self.get_pending_work();
        dispatcher.iter_follow_ups().next().is_none()
            && events.is_empty()
            && self.commands().next().is_none()
    }

    fn get_pending_work(&self) -> &Process<H> {
        assert!(!self.is_assembled, "a property reads more than `handler()` and `world()`");
        &self.process
    }
}

impl<H: Checkable, W: Value> Situation<H, W> {
    /// Becomes a copy of `source` in its own memory, except that the dispatcher is left stale.
    #[inline]
    pub(super) fn copy_environment(&mut self, source: &Self) {
        self.process.commands.clone_from(&source.process.commands);
        if !(self.process.events.is_empty() && source.process.events.is_empty()) {
            self.process.events.clone_from(&source.process.events);
        }
        self.world.clone_from(&source.world);
        if !source.script_positions.is_empty() {
            self.script_positions.copy_from_slice(&source.script_positions);
        }
        if self.saved.is_some() || source.saved.is_some() {
            self.saved.clone_from(&source.saved);
        }
        (self.fault_budget, self.is_taking_snapshot) =
            (source.fault_budget, source.is_taking_snapshot);
    }

    #[inline]
    pub(super) fn set_dispatcher(&mut self, dispatcher: &Arc<DispatcherState<H>>) {
        // Counting references takes two atomic operations, and the pointer is often the same.
        if !Arc::ptr_eq(&self.process.dispatcher, dispatcher) {
            self.process.dispatcher = Arc::clone(dispatcher);
        }
    }
}

impl<H: Checkable, W: Value> Clone for Situation<H, W> {
    fn clone(&self) -> Self {
        Self {
            process: self.process.clone(),
            world: self.world.clone(),
            script_positions: self.script_positions.clone(),
            saved: self.saved.clone(),
            simulator_view: OnceLock::new(),
            ..*self
        }
    }
}

impl<H: Checkable, W: Value> Hash for Situation<H, W> {
    #[inline]
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        self.process.hash(hasher);
        let has_extras =
            !self.script_positions.is_empty() || self.fault_budget > 0 || self.saved.is_some();
        let extras = (
            self.script_positions.as_slice(),
            self.fault_budget,
            &self.saved,
            self.is_taking_snapshot,
        );
        hasher.write_u64(if has_extras { compute_fingerprint(&extras) } else { 0 });
        self.world.hash(hasher);
    }
}

/// For [`Checker::compare_states`](crate::Checker::compare_states).
impl<H: Checkable<Event: PartialEq, Command: PartialEq> + PartialEq, W: PartialEq> PartialEq
    for Situation<H, W>
{
    fn eq(&self, other: &Self) -> bool {
        self.process == other.process
            && self.world == other.world
            && self.script_positions == other.script_positions
            && self.fault_budget == other.fault_budget
            && self.is_taking_snapshot == other.is_taking_snapshot
            && self.saved == other.saved
    }
}
