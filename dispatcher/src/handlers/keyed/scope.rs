//! What differs between the collections that share the stepping of [`Keyed`](super::Keyed).

use sprag_fsm::Lifecycle;

use super::{KeyedOutbox, MachineConfig};

/// The context and the policies of one delivery. `()` is the scope of a plain `Keyed`.
pub(crate) trait StepScope<K, L: Lifecycle, E, C, T> {
    fn create_context<'a>(&'a mut self, outbox: KeyedOutbox<'a, K, E, C, T>) -> L::Context<'a>;

    fn has_used_timers(context: &L::Context<'_>) -> bool;

    /// Whether an event for an absent key creates a machine.
    #[inline(always)]
    fn can_create(&self) -> bool {
        true
    }

    #[inline(always)]
    fn can_retain(&self) -> bool {
        true
    }

    /// Receives the machine's state before and after its hooks run.
    #[inline(always)]
    fn observe_state(&mut self, _state: L::State, _config: &MachineConfig<K, L>) {}

    /// Receives the data of a machine that is in a final state after its step.
    #[inline(always)]
    fn observe_finish(&mut self, _key: &K, _data: &mut L) {}

    /// Undoes what the hooks changed outside the outbox since the context's last commit.
    #[inline(always)]
    fn discard_uncommitted(&mut self) {}
}

impl<K: Clone + 'static, L, E: 'static, C: 'static, T: 'static> StepScope<K, L, E, C, T> for ()
where
    L: for<'a> Lifecycle<Context<'a> = KeyedOutbox<'a, K, E, C, T>>,
{
    #[inline(always)]
    fn create_context<'a>(&'a mut self, outbox: KeyedOutbox<'a, K, E, C, T>) -> L::Context<'a> {
        outbox
    }

    #[inline(always)]
    fn has_used_timers(context: &L::Context<'_>) -> bool {
        context.has_used_timers
    }
}
