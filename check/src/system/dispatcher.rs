//! The dispatcher's core, with what a checker has to know about its round, timers and machines.

use std::sync::OnceLock;

use sprag_dispatcher::{Handler, Incarnation, MachineId, Simulator, compute_fingerprint};

use super::Checkable;
use super::timers::TimerSet;

/// The phase of the current round. A round delivers follow-ups, external events, then timers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// The next round has not begun, and has no follow-ups.
    Idle,
    Events,
    Timers,
}

// Most steps read only the first fields, which then share a cache line with the reference count.
#[repr(C)]
pub(super) struct DispatcherState<H: Handler> {
    fingerprints: OnceLock<Fingerprints>,
    pub phase: Phase,
    /// A custom restore can replace what `Hash` does not cover, such as a table.
    pub restore_count: u32,
    /// Whether a hook has read the clock, or is expected to.
    pub depends_on_time: bool,
    /// Whether a machine is retained that `Handler::visit_machines` does not show.
    pub hides_retained: bool,
    /// The keyed machines, sorted, each with whether it is retained.
    pub machines: Vec<(MachineId, bool)>,
    pub timers: TimerSet<H>,
    pub simulator: Simulator<H>,
}

#[derive(Clone, Copy)]
pub(super) struct Fingerprints {
    /// Omits the concrete time and deadlines, unless a hook depends on them.
    pub behaviour: u64,
    pub whole: u64,
}

impl<H: Checkable> DispatcherState<H> {
    pub fn new(simulator: Simulator<H>, timers: TimerSet<H>) -> Self {
        let mut state = Self {
            depends_on_time: simulator.has_read_clock(),
            simulator,
            timers,
            phase: Phase::Idle,
            restore_count: 0,
            hides_retained: false,
            machines: Vec::new(),
            fingerprints: OnceLock::new(),
        };
        state.simulator.record_transitions(true);
        state.simulator.suspend_expiry();
        state.update_machines();
        state
    }

    /// Returns the follow-ups that the current round has yet to deliver.
    #[inline]
    pub fn get_round_events(&self) -> &[H::Event] {
        self.simulator.get_core().get_round_events()
    }

    pub fn iter_follow_ups(&self) -> impl Iterator<Item = &H::Event> {
        self.get_round_events().iter().chain(self.simulator.queue())
    }

    /// Whether the round can end once its follow-ups have been delivered.
    pub fn can_end_round(&self) -> bool {
        self.simulator.is_stopped() || !self.timers.has_due_timer()
    }

    pub fn can_become_idle(&self) -> bool {
        self.iter_follow_ups().next().is_none() && self.can_end_round()
    }

    pub fn update_machines(&mut self) {
        self.machines.clear();
        let machines = &mut self.machines;
        self.simulator.handler().visit_machines(&mut |view| {
            machines.extend(view.id.map(|id| (id, view.is_retained)));
        });
        machines.sort_unstable_by_key(|&(id, _)| erase_serial(id));
    }

    /// Whether a machine in the collection of `incarnation` is visible. A handler that wraps a
    /// collection can hide it.
    pub fn shows_collection(&self, incarnation: Incarnation) -> bool {
        self.machines
            .iter()
            .any(|(id, _)| id.incarnation.erase_serial() == incarnation.erase_serial())
    }

    /// Returns `id` without its serial number, which differs between equivalent states: erased if
    /// that machine exists, and otherwise expired.
    pub fn abstract_id(&self, id: MachineId) -> MachineId {
        match self.find_machine(erase_serial(id)) {
            Some(current) if current == id || id == erase_serial(id) => erase_serial(id),
            _ => expire_id(id),
        }
    }

    /// Returns the id of the existing machine that the abstract `id` stands for.
    pub fn find_machine(&self, id: MachineId) -> Option<MachineId> {
        let index = self.machines.binary_search_by_key(&id, |&(it, _)| erase_serial(it)).ok()?;
        Some(self.machines[index].0)
    }

    /// Returns the abstract id of the machine that issued `command`.
    pub fn identify_issuer(&self, command: &H::Command, issuer: Incarnation) -> MachineId {
        let unknown = MachineId { key_fingerprint: 0, incarnation: issuer.erase_serial() };
        H::identify_issuer(command, issuer).map_or(unknown, |id| self.abstract_id(id))
    }

    #[inline]
    pub fn get_fingerprints(&self) -> Fingerprints {
        *self.fingerprints.get_or_init(|| {
            let Self { simulator, timers, phase, restore_count, depends_on_time, .. } = self;
            let deadlines = timers.timers.iter().map(|timer| timer.due);
            let times = compute_fingerprint(&(simulator.now(), Vec::from_iter(deadlines)));
            let behaviour = compute_fingerprint(&(
                (simulator.handler(), self.get_round_events(), simulator.queue()),
                (simulator.is_stopped(), timers, *phase as u8, restore_count, self.hides_retained),
                depends_on_time.then_some(times),
            ));
            Fingerprints { behaviour, whole: compute_fingerprint(&(behaviour, times)) }
        })
    }
}

pub(super) fn erase_serial(id: MachineId) -> MachineId {
    MachineId { incarnation: id.incarnation.erase_serial(), ..id }
}

pub(super) fn expire_id(id: MachineId) -> MachineId {
    MachineId { incarnation: id.incarnation.to_expired(), ..id }
}

/// A clone is made to be changed, so it has no fingerprints yet.
impl<H: Checkable> Clone for DispatcherState<H> {
    fn clone(&self) -> Self {
        Self {
            simulator: self.simulator.clone(),
            timers: self.timers.clone(),
            machines: self.machines.clone(),
            fingerprints: OnceLock::new(),
            ..*self
        }
    }
}

impl<H: Checkable<Event: PartialEq> + PartialEq> PartialEq for DispatcherState<H> {
    fn eq(&self, other: &Self) -> bool {
        let get_scalars =
            |it: &Self| (it.phase, it.restore_count, it.depends_on_time, it.simulator.is_stopped());
        let list_times = |it: &Self| {
            let deadlines = it.timers.timers.iter().map(|timer| timer.due);
            Vec::from_iter(deadlines.chain([it.simulator.now()]).filter(|_| it.depends_on_time))
        };
        self.simulator.handler() == other.simulator.handler()
            && self.get_round_events() == other.get_round_events()
            && self.simulator.queue() == other.simulator.queue()
            && (&self.timers.timers, &self.timers.zone)
                == (&other.timers.timers, &other.timers.zone)
            && get_scalars(self) == get_scalars(other)
            && list_times(self) == list_times(other)
    }
}
