//! Obtains the core's reaction to an input, from the cache if possible, and applies it.

use std::sync::Arc;

use super::dispatcher::{DispatcherState, expire_id};
use super::executor::ActionExecutor;
use super::pending::Origin;
use super::reaction::{CoreDriver, Input, MAX_DELIVERIES, Reaction, ReactionExtras, Request};
use super::{Checkable, Situation, System, Value};
use crate::Halt;

impl<H: Checkable, W: Value> ActionExecutor<'_, H, W> {
    /// Passes `input` to the core, and sends `retry`. Under `run_to_idle` it then delivers all else.
    pub fn deliver_input(
        &mut self,
        input: Input<H::Event>,
        origin: Origin,
        fails_hook: bool,
        retry: Option<H::Event>,
    ) -> Result<(), Halt> {
        let drains = self.is_draining();
        let create_request = |executor: &Self, input, drains| Request {
            input,
            fails_hook: false,
            drains,
            continues_round: executor.state.process.has_restored_events(),
        };
        let is_single_reaction = !drains || (retry.is_none() && self.find_next_event().is_none());
        // The cache substitutes equivalent dispatchers, whose timers have other serial numbers.
        let previous = (!is_single_reaction).then(|| Arc::clone(self.get_dispatcher()));
        self.cache.take_if(|_| !is_single_reaction);
        self.apply_request(
            Request { fails_hook, ..create_request(self, input, drains && is_single_reaction) },
            origin,
        )?;
        self.send_from_outside(retry);
        let Some(previous) = previous else { return Ok(()) };
        for _ in 0..MAX_DELIVERIES {
            let Some(index) = self.find_next_event() else {
                self.apply_request(create_request(self, Input::None, true), origin)?;
                let dispatcher = Arc::make_mut(&mut self.state.process.dispatcher);
                dispatcher.timers.update_parities(&previous.timers, None);
                return Ok(());
            };
            let (dispatcher, status) =
                (self.get_dispatcher(), self.state.process.events[index].status);
            let is_behind = status.rank.is_none()
                && (status.misses_round || !dispatcher.get_round_events().is_empty());
            let shard = dispatcher
                .iter_follow_ups()
                .next()
                .map(|it| self.system.assumptions.find_shard(it));
            let (input, origin) = match shard.filter(|_| is_behind) {
                Some(shard) => (Input::FollowUp(shard), Origin::Handler),
                None => {
                    let pending = self.remove_event(index);
                    let origin = pending.channel.origin;
                    (Input::from(pending), origin)
                }
            };
            self.apply_request(create_request(self, input, false), origin)?;
        }
        Err(Halt::bound("deliveries in one step"))
    }

    fn find_next_event(&self) -> Option<usize> {
        (0..self.state.process.events.len()).find(|&index| self.state.process.is_next_event(index))
    }

    #[inline(always)]
    pub fn apply_request(
        &mut self,
        request: Request<H::Event>,
        origin: Origin,
    ) -> Result<(), Halt> {
        let dispatcher = self.source_dispatcher.unwrap_or(&self.state.process.dispatcher);
        let Some(cache) = self.cache.as_deref_mut() else {
            let reaction = self.compute_reaction(request, origin)?;
            apply_reaction(self.system, self.state, &reaction);
            return Ok(());
        };
        let key = request.compute_cache_key(dispatcher.get_fingerprints().whole);
        if let Some(reaction) = cache.get_reaction(key) {
            self.source_dispatcher = None;
            apply_reaction(self.system, self.state, reaction);
            return Ok(());
        }
        let reaction = self.compute_reaction(request, origin)?;
        let cache = self.cache.as_deref_mut().expect("it was present above");
        apply_reaction(self.system, self.state, cache.insert_reaction(key, reaction));
        Ok(())
    }

    #[inline(never)]
    fn compute_reaction(
        &mut self,
        request: Request<H::Event>,
        origin: Origin,
    ) -> Result<Reaction<H>, Halt> {
        let previous = self.source_dispatcher.take().unwrap_or(&self.state.process.dispatcher);
        let mut driver =
            CoreDriver::new(self.system, DispatcherState::clone(previous), self.log.as_deref_mut());
        match driver.handle_request(request, origin) {
            Ok(()) => Ok(driver.into_reaction(Some(previous))),
            Err(halt) => {
                // A trace ends with the state as far as the step got.
                self.state.process.dispatcher = Arc::new(driver.state);
                Err(halt)
            }
        }
    }
}

#[inline(always)]
pub(super) fn apply_reaction<H: Checkable, W: Value>(
    system: &System<H, W>,
    state: &mut Situation<H, W>,
    reaction: &Reaction<H>,
) {
    state.set_dispatcher(&reaction.dispatcher);
    if reaction.admits_events {
        state.process.events.iter_mut().for_each(|event| event.status.misses_round = false);
    }
    if let Some(extras) = &reaction.extras {
        apply_extras(system, state, extras);
    }
    reaction.commands.iter().for_each(|command| state.process.insert_command(command.clone()));
}

#[inline(never)]
fn apply_extras<H: Checkable, W: Value>(
    system: &System<H, W>,
    state: &mut Situation<H, W>,
    extras: &ReactionExtras<H>,
) {
    for cancellation in &extras.cancellations {
        state.process.apply_cancellation(cancellation, system.assumptions.is_sharded());
    }
    // This precedes the reaction's own commands, which may all run before it cancels one of them.
    if !extras.cancellations.is_empty() {
        state.process.remove_unstarted_cancelled();
    }
    if !extras.removed.is_empty() {
        state
            .process
            .map_issuers(|id| if extras.removed.contains(&id) { expire_id(id) } else { id });
    }
    for (shard, event) in &extras.forwarded {
        ActionExecutor::new(system, state).forward_event(*shard, event.clone());
    }
}
