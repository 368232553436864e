//! Cancellations of held commands, collected so that one pass applies any number of them.

use derive_where::derive_where;

use super::Core;
use super::held::CommandRecord;
use crate::{CommandFilter, Handler, Incarnation};

#[derive_where(Clone)]
pub(super) struct HeldCancellation<C> {
    pub issuer: Option<Incarnation>,
    pub filter: CommandFilter<C>,
    /// The number of commands that were held before it. It does not apply to later ones.
    pub held_count: usize,
}

#[derive_where(Clone)]
pub(super) struct CancellationBatch<C>(pub Vec<HeldCancellation<C>>);

impl<C> CancellationBatch<C> {
    /// Returns the indices of the selected `commands`, in ascending order.
    pub fn select_commands(mut self, commands: &[C], records: &[CommandRecord]) -> Vec<usize> {
        self.0.sort_by_key(|cancellation| cancellation.issuer);
        let find_by_issuer = |issuer: Option<Incarnation>| {
            let start = self.0.partition_point(|it| it.issuer < issuer);
            &self.0[start..self.0.partition_point(|it| it.issuer <= issuer)]
        };
        let is_selected = |&index: &usize| {
            // The issuer of a command is unknown if it was restored without having been routed.
            let own = records[index].issuer.map_or(&self.0[..], |it| find_by_issuer(Some(it)));
            let mut candidates = own.iter().chain(find_by_issuer(None));
            candidates.any(|it| index < it.held_count && it.filter.matches(&commands[index]))
        };
        (0..commands.len()).filter(is_selected).collect()
    }
}

/// Applies the batch even if the handler panics.
struct BatchGuard<'a, H: Handler>(&'a mut Core<H>);

impl<H: Handler> Drop for BatchGuard<'_, H> {
    fn drop(&mut self) {
        let commands = &mut self.0.executor.commands;
        if let Some(batch) = commands.cancellation_batch.take() {
            commands.remove_held(batch);
        }
    }
}

impl<H: Handler> Core<H> {
    /// Calls `deliver`, and removes the held commands that it cancels only at its end. Aborting
    /// many machines then takes one pass over those commands.
    pub(crate) fn batch_cancellations<R>(&mut self, deliver: impl FnOnce(&mut Self) -> R) -> R {
        self.executor.commands.cancellation_batch = Some(CancellationBatch(Vec::new()));
        deliver(BatchGuard(self).0)
    }
}
