//! The inbox bound of [`System::max_copies`].
//!
//! It acts as back-pressure: only senders and timers wait for it. Deliveries, services and faults
//! never do, so the work that is pending can always continue.

use itertools::Itertools;
use sprag_dispatcher::compute_fingerprint;

use super::action::{ActionKind, SystemAction};
use super::actor::ActorBehavior;
use super::dispatcher::DispatcherState;
use super::pending::Stage;
use super::process::{EventOf, Process};
use super::{Checkable, System, Value};

/// The pending work before a step that the bound applies to.
pub(super) struct Backlog {
    max_copies: usize,
    messages: Vec<Message>,
    follow_up_count: usize,
}

/// A waiting command or event. Copies are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Message {
    fingerprint: u64,
    /// Whether it may wait for ever, and so must not hold back unrelated steps.
    is_guarded: bool,
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Returns `None` if the bound does not apply to `action`.
    #[inline]
    pub(super) fn measure_backlog(
        &self,
        dispatcher: &DispatcherState<H>,
        process: &Process<H>,
        action: &SystemAction,
    ) -> Option<Backlog> {
        let max_copies = self.assumptions.max_copies?;
        let can_wait = match action.kind {
            ActionKind::Send | ActionKind::Act => true,
            ActionKind::FireTimer(None) => {
                self.assumptions.is_sharded() || dispatcher.can_end_round()
            }
            _ => false,
        };
        can_wait.then(|| Backlog {
            max_copies,
            messages: self.list_waiting_messages(process),
            follow_up_count: dispatcher.iter_follow_ups().count(),
        })
    }

    /// Whether the step from `before` to `process` has added a copy beyond the bound, or has added
    /// any work while the bound was exceeded.
    pub(super) fn exceeds_bound(&self, before: &Backlog, process: &Process<H>) -> bool {
        let after = self.list_waiting_messages(process);
        let adds_work = after.len() > before.messages.len()
            || process.dispatcher.iter_follow_ups().count() > before.follow_up_count;
        before.messages.chunk_by(|left, right| left == right).any(|copies| {
            let new_count = after.partition_point(|it| *it <= copies[0])
                - after.partition_point(|it| *it < copies[0]);
            new_count > before.max_copies.max(copies.len())
                || (adds_work && copies.len() > before.max_copies && !copies[0].is_guarded)
        })
    }

    fn list_waiting_messages(&self, process: &Process<H>) -> Vec<Message> {
        let commands =
            process.commands.iter().filter(|it| it.stage != Stage::Performed).map(|it| Message {
                fingerprint: it.get_fingerprint(),
                is_guarded: matches!(
                    self.actors[it.service as usize].behavior,
                    ActorBehavior::Service { guard: Some(_), .. }
                ),
            });
        // On one thread the events between parts are follow-ups, to which the bound does not apply.
        let is_counted = |it: &&EventOf<H>| !(self.assumptions.is_part && it.is_forwarded());
        let events = process.events.iter().filter(is_counted).map(|it| Message {
            fingerprint: compute_fingerprint(&(it.channel.origin, &it.event)),
            is_guarded: false,
        });
        commands.chain(events).sorted_unstable().collect()
    }
}
