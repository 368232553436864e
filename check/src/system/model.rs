//! A [`System`] as a [`Model`].

use std::sync::{Arc, OnceLock};

use super::actor::{Actor, ActorBehavior};
use super::cache::ReactionCache;
use super::describe::describe_unfinished_machines;
use super::dispatcher::DispatcherState;
use super::enabled::ActionLister;
use super::executor::ActionExecutor;
use super::pending::{Origin, Segment};
use super::process::Process;
use super::snapshot::create_queued;
use super::timers::TimerSet;
use super::{Checkable, Situation, System, SystemAction, Value};
use crate::model::StepCache;
use crate::{Halt, Model, Role, SequenceMessage};

impl<H: Checkable, W: Value> System<H, W> {
    /// With `keeps_send_order`, deliveries are listed in the order of their sends.
    pub(super) fn create_initial_state(&self, keeps_send_order: bool) -> Situation<H, W> {
        self.faults.assert_effective();
        let mut dispatcher = DispatcherState::new(self.start.clone(), TimerSet::default());
        dispatcher.depends_on_time |= self.assumptions.is_clock_independent;
        dispatcher.timers.follow_restore(
            &dispatcher.simulator,
            None,
            |_, _| true,
            &self.assumptions,
        );
        let mut queue = Vec::new();
        while let Some((event, issuer)) = dispatcher.simulator.get_core_mut().take_follow_up() {
            let (origin, segment) = match queue.len() < self.start.count_external_events() {
                true => (Origin::Resumed, Segment::Round),
                false => (Origin::Handler, Segment::FollowUp),
            };
            queue.push((create_queued::<H>(origin, event, 0, segment), issuer));
        }
        let is_script = |it: &Actor<H, W>| matches!(it.behavior, ActorBehavior::Script(_));
        let script_count = self.actors.iter().rposition(is_script).map_or(0, |last| last + 1);
        let mut state = Situation {
            process: Process {
                dispatcher: Arc::new(dispatcher.clone()),
                commands: Vec::new(),
                events: Vec::new(),
                keeps_send_order: keeps_send_order || self.assumptions.runs_to_idle,
            },
            world: self.world.clone(),
            script_positions: std::iter::repeat_n(0, script_count).collect(),
            fault_budget: self.faults.get_budget(),
            saved: None,
            is_taking_snapshot: false,
            exceeds_bound: false,
            is_assembled: false,
            simulator_view: OnceLock::new(),
        };
        let outcome = ActionExecutor::new(self, &mut state).start_process(dispatcher, queue);
        outcome.unwrap_or_else(|halt| panic!("the system cannot start: {halt}"));
        state
    }
}

impl<H: Checkable, W: Value> Model for System<H, W> {
    type State = Situation<H, W>;
    type Action = SystemAction;

    fn initial_states(&self) -> Vec<Self::State> {
        vec![self.create_initial_state(false)]
    }

    fn actions(&self, state: &Self::State, actions: &mut Vec<SystemAction>) {
        ActionLister::new(self, state, actions).list_actions();
    }

    fn step(&self, state: &mut Self::State, action: &SystemAction) -> Result<(), Halt> {
        ActionExecutor::new(self, state).execute_action(action)
    }

    #[inline]
    fn role(&self, _: &Self::State, action: &SystemAction) -> Role {
        action.role
    }

    fn list_blocked_actors(&self, state: &Self::State, actors: &mut Vec<u32>) {
        ActionLister::list_blocked_actors(state, actors);
    }

    fn is_end(&self, state: &Self::State) -> bool {
        match &self.is_end {
            Some(is_end) => is_end(state),
            None => {
                state.process.dispatcher.simulator.is_stopped() || state.handler().is_finished()
            }
        }
    }

    #[inline]
    fn is_excluded(&self, state: &Self::State) -> bool {
        state.exceeds_bound
    }

    #[inline]
    fn omission(&self, state: &Self::State) -> Option<&'static str> {
        if state.process.dispatcher.hides_retained && !self.assumptions.suspends_expiry {
            return Some(
                "expiry, which needs `Handler::visit_machines` or `System::assume_no_expiry`",
            );
        }
        (state.process.dispatcher.depends_on_time && !self.assumptions.is_clock_independent)
            .then_some(
                "the times that a hook or `on_restore` reads (see `System::clock_decides_nothing`)",
            )
    }

    fn list_assumptions(&self) -> Vec<String> {
        self.describe_assumptions()
    }

    fn list_faults(&self) -> Vec<(u32, String)> {
        self.list_fault_kinds()
    }

    fn describe(&self, state: &Self::State, action: &SystemAction) -> String {
        self.describe_action(state, action)
    }

    fn describe_effect(&self, state: &Self::State, action: &SystemAction) -> String {
        self.describe_records(state, action)
    }

    fn describe_state(&self, state: &Self::State) -> Vec<(String, String)> {
        self.list_state_parts(state)
    }

    fn describe_unfinished(&self, state: &Self::State) -> String {
        describe_unfinished_machines(state.handler())
    }

    fn list_messages(&self, state: &Self::State, action: &SystemAction) -> Vec<SequenceMessage> {
        self.list_sequence_messages(state, action)
    }

    fn list_replay_actions(&self, state: &Self::State, actions: &mut Vec<SystemAction>) {
        ActionLister::new(self, state, actions).list_replay_actions();
    }

    #[inline]
    fn step_with_cache(
        &self,
        state: &mut Self::State,
        source: Option<&Self::State>,
        action: &SystemAction,
        cache: &mut StepCache,
    ) -> Result<(), Halt> {
        source.inspect(|source| state.copy_environment(source));
        let source_dispatcher = source.map(|source| &source.process.dispatcher);
        let cache = cache.get_or_insert_with(ReactionCache::new);
        ActionExecutor { source_dispatcher, cache, ..ActionExecutor::new(self, state) }
            .execute_action(action)
    }

    fn prefetch_state(&self, state: &Self::State) {
        state.process.prefetch_memory();
    }
}
