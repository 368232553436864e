//! What a system assumes of the dispatcher and of time, and how a verdict states it.

use std::time::Duration;

use derive_where::derive_where;
use sprag_dispatcher::{Handler, Shardable, Simulator, compute_fingerprint};

use super::actor::ActorBehavior;
use super::{Checkable, Fault, System, Value};
use crate::Role;

/// The fingerprint of a key or, in a dispatcher with one thread, zero.
pub(super) type Shard = u64;

#[derive_where(Clone, Default)]
pub(super) struct Assumptions<H: Handler> {
    pub find_shard: Option<fn(&H::Event) -> Shard>,
    /// Whether the system is one part of a decomposition.
    pub is_part: bool,
    pub runs_to_idle: bool,
    pub is_clock_independent: bool,
    pub max_timer_lag: Option<Duration>,
    pub max_copies: Option<usize>,
    pub suspends_expiry: bool,
}

impl<H: Handler> Assumptions<H> {
    #[inline]
    pub fn is_sharded(&self) -> bool {
        self.find_shard.is_some()
    }

    #[inline]
    pub fn find_shard(&self, event: &H::Event) -> Shard {
        self.find_shard.map_or(0, |find_shard| find_shard(event))
    }

    /// Returns the number of queued follow-ups of `shard`, in a sharded dispatcher.
    pub fn count_follow_ups(&self, simulator: &Simulator<H>, shard: Shard) -> u32 {
        let Some(find_shard) = self.find_shard else { return 0 };
        simulator.queue().iter().filter(|event| find_shard(event) == shard).count() as u32
    }
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Checks the handler as [`spawn_sharded`](sprag_dispatcher::Builder::spawn_sharded) runs it,
    /// with any number of shards. Only events to the same key then keep their order.
    pub fn sharded(mut self) -> Self
    where
        H: Shardable,
    {
        self.assumptions.find_shard = Some(|event| compute_fingerprint(H::key(event)));
        self
    }

    /// Delivers each event and all its follow-ups in the step that sends it, except while a fault
    /// can still happen.
    ///
    /// There are then far fewer states, but no outside event or timer is ever delivered between an
    /// event and its follow-ups, and properties see only an idle handler.
    pub fn run_to_idle(mut self) -> Self {
        self.assumptions.runs_to_idle = true;
        self
    }

    /// Assumes that hooks and `on_restore` only record the times that they read, and never act on them.
    ///
    /// The clock moves only when a timer fires, so a search tries few of the times that a hook can
    /// really see. Without this assumption, one in which a hook reads the clock is incomplete.
    pub fn clock_decides_nothing(mut self) -> Self {
        self.assumptions.is_clock_independent = true;
        self
    }

    /// Assumes that a running dispatcher fires each timer at most `lag` after its deadline. By
    /// default it may stall for any time. The downtime of a crash stays unbounded.
    ///
    /// # Panics
    /// If `lag` is zero, since a zero-duration timer could then stop the clock.
    pub fn max_timer_lag(mut self, lag: Duration) -> Self {
        assert!(!lag.is_zero(), "`lag` must be greater than zero: every delivery takes some time");
        self.assumptions.max_timer_lag = Some(lag);
        self
    }

    /// Bounds the inboxes, so that unlimited resends and heartbeats have finitely many states. In a
    /// search, senders and timers wait while they would exceed `copy_count` copies of one waiting
    /// command or event. Walks ignore the bound.
    ///
    /// # Panics
    /// If `copy_count` is zero.
    pub fn max_copies(mut self, copy_count: usize) -> Self {
        assert!(copy_count > 0, "`copy_count` must be at least 1");
        self.assumptions.max_copies = Some(copy_count);
        self
    }

    /// Assumes that late events arrive before a [retained](sprag_dispatcher::Keyed::retain_finished)
    /// machine expires. By default it may expire at any step.
    pub fn assume_no_expiry(mut self) -> Self {
        self.assumptions.suspends_expiry = true;
        self
    }

    pub(super) fn describe_assumptions(&self) -> Vec<String> {
        let assumptions = &self.assumptions;
        let mut lines = vec![match assumptions.is_sharded() {
            true => "any number of shards; order holds only for each sender and key".to_owned(),
            false => {
                "one dispatcher thread, not shards; a sender's events keep their order".to_owned()
            }
        }];
        let ordered_services = self.actors.iter().filter_map(|actor| match actor.behavior {
            ActorBehavior::Service { is_ordered: true, .. } => Some(format!("`{}`", actor.name)),
            _ => None,
        });
        let ordered_services = Vec::from_iter(ordered_services).join(", ");
        let optional_lines = [
            (!ordered_services.is_empty())
                .then(|| format!("commands are performed in order by {ordered_services}")),
            assumptions.runs_to_idle.then(|| {
                "an event and its follow-ups are delivered in the step that sends it (`run_to_idle`)".into()
            }),
            assumptions.max_timer_lag.map(|lag| format!("timers fire at most {lag:?} late")),
            assumptions
                .is_clock_independent
                .then(|| "no hook acts on the time that it reads".into()),
            assumptions.max_copies.map(|count| {
                format!("an inbox bound: senders and timers keep at most {count} of each message waiting")
            }),
            assumptions.suspends_expiry.then(|| "finished machines never expire".into()),
            Some(match self.faults.get_budget() {
                0 => "no faults".to_owned(),
                budget => {
                    let kinds = Vec::from_iter(self.list_fault_kinds().into_iter().map(|it| it.1));
                    format!("a budget of {budget} for the faults {}", kinds.join(", "))
                }
            }),
            self.faults
                .is_enabled(Fault::FailingHook)
                .then(|| "an injected failure precedes every change that its hook makes".into()),
            (self.faults.can_crash() && self.faults.is_restore_custom).then(|| {
                match assumptions.is_clock_independent {
                    true => "`on_restore` does not act on the time".into(),
                    false => "`on_restore` acts alike between the two times at which it is tried".into(),
                }
            }),
        ];
        lines.extend(optional_lines.into_iter().flatten());
        let strong_actors =
            self.actors.iter().filter(|it| matches!(it.role, Role::StronglyFair(_)));
        lines.extend(strong_actors.map(|actor| format!("`{}` is strongly fair", actor.name)));
        lines
    }
}
