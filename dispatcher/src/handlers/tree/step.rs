//! One machine's step, and what follows from it for its parent and its children.

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};

use sprag_fsm::StepError;

use super::envelope::{Control, Envelope, Payload};
use super::error::MachineError;
use super::requests::broadcast_event;
use super::scope::NodeScope;
use super::tables::TableList;
use crate::error::format_panic;
use crate::handlers::keyed::{Instance, SharedOutbox};
use crate::{Address, ChildTables, Keyed, KeyedError, Node, NodeError, NodeOutbox, Outcome};

pub(super) type TreeOutbox<R, E, C, T> = SharedOutbox<Address<R>, E, C, T>;

/// Boxed, so that a result fits in a register.
pub(super) type DeliveryResult<R, L, E> = Result<(), Box<NodeError<R, L, E>>>;

/// One delivery, with everything that it may change.
pub(super) struct Delivery<'a, R, L: Node, E, C, T> {
    pub address: &'a Address<R>,
    pub keyed: &'a mut Keyed<Address<R>, L, T>,
    pub scope: NodeScope<'a, R, L>,
    pub late_count: &'a mut u64,
    pub out: &'a mut TreeOutbox<R, E, C, T>,
}

impl<R, L, E, C, T> Delivery<'_, R, L, E, C, T>
where
    R: Clone + Eq + Hash + Debug + Send + Sync + 'static,
    L: for<'a> Node<Context<'a> = NodeOutbox<'a, L, R, E, C, T>, Children: ChildTables<L, E>>,
    E: From<Envelope<L>> + 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    /// Steps the machine, which is at `index` if it is active.
    #[inline(always)]
    pub fn step_machine(
        &mut self,
        index: Option<usize>,
        get_event: impl FnOnce() -> L::Event,
    ) -> DeliveryResult<R, L, E> {
        if self.out.fails_hook {
            let state = index.map(|index| self.keyed.machines[index].state);
            self.inject_failure(state.is_some_and(|state| !self.keyed.config.is_final(state)));
            return Ok(());
        }
        self.run_hooks(
            false,
            #[inline(always)]
            |Self { address, keyed, scope, out, .. }| match index {
                Some(index) => keyed.step_active(index, address, get_event(), scope, out),
                None => keyed.step_inactive(address, get_event(), scope, out),
            },
        )
    }

    #[inline(always)]
    pub fn start_child(&mut self, machine: Instance<L>) -> DeliveryResult<R, L, E> {
        if self.out.fails_hook {
            self.inject_failure(true);
            return Ok(());
        }
        self.scope.was_finished = Some(false);
        self.keyed.machines.fit_capacity();
        self.run_hooks(
            true,
            #[inline(always)]
            |Self { address, keyed, scope, out, .. }| {
                let index = keyed.start_machine(address, machine, scope, out);
                match L::START {
                    Some(event) => keyed.step_active(index, address, event, scope, out),
                    None => keyed.complete_step(index, address, None, None, scope, out),
                }
            },
        )
    }

    #[inline(always)]
    fn run_hooks(
        &mut self,
        is_start: bool,
        step: impl FnOnce(&mut Self) -> Result<(), MachineError<R, L>>,
    ) -> DeliveryResult<R, L, E> {
        let first_effect = self.out.effects.len();
        let step = AssertUnwindSafe(
            #[inline(always)]
            || step(self).map_err(Box::new),
        );
        let step_result = catch_unwind(step);
        match step_result {
            Ok(Ok(())) => self.complete_step(),
            Ok(Err(error)) => self.handle_error(*error, is_start),
            Err(payload) => self.handle_panic(format_panic(&*payload), first_effect),
        }
    }

    #[inline(always)]
    fn complete_step(&mut self) -> DeliveryResult<R, L, E> {
        match (self.scope.was_finished, self.scope.final_state) {
            (None, _) => *self.late_count += 1,
            (Some(was_finished), Some(state)) => self.finish_machine(state, was_finished),
            (Some(true), None) if !self.address.is_root() => return self.remove_revived_child(),
            (Some(_), None) if self.scope.record.get_counts().waiting > 0 => self.start_waiting(),
            (Some(_), None) => {}
        }
        if self.scope.journal.changes.is_empty() { Ok(()) } else { self.report_refusals() }
    }

    /// Starts as many waiting children as the limit allows.
    #[inline(never)]
    fn start_waiting(&mut self) {
        while let Some((index, table)) = self.scope.record.start_next_waiting()
            && let Some(event) = L::Children::create_control(table, Control::Start)
        {
            self.out.send((self.scope.record.create_address(self.address, index), event));
        }
    }

    #[cold]
    fn report_refusals(&self) -> DeliveryResult<R, L, E> {
        let errors = self.scope.journal.list_refusals();
        if errors.is_empty() {
            return Ok(());
        }
        Err(NodeError::Refused { address: self.address.clone(), errors }.into())
    }

    #[inline(always)]
    fn finish_machine(&mut self, state: L::State, was_finished: bool) {
        if L::Children::COUNT > 0 {
            if !was_finished || self.scope.journal.has_spawned(self.scope.record) {
                self.abort_children();
            }
            // With `keep_finished`, the record stays readable.
            if self.keyed.config.retention.is_some() && !self.scope.record.is_empty() {
                self.scope.record.close();
            }
        }
        if !was_finished {
            self.send_completion(L::get_outcome(state));
        }
    }

    #[cold]
    #[inline(never)]
    fn handle_error(
        &mut self,
        error: MachineError<R, L>,
        is_start: bool,
    ) -> DeliveryResult<R, L, E> {
        if let KeyedError::Step { error: step_error, .. } = &error {
            let is_refusal =
                matches!(step_error, StepError::Invalid { .. } | StepError::Guarded { .. });
            let was_finished = self.scope.was_finished == Some(true);
            if is_refusal && was_finished && !self.scope.can_create {
                *self.late_count += 1;
                return Ok(());
            }
            let is_unfinished = !was_finished && self.scope.final_state.is_none();
            let is_fatal = is_hook_failure(step_error) || (is_start && is_refusal);
            if is_fatal && is_unfinished && !self.address.is_root() {
                let machine = self.remove_machine(Some(Outcome::Crashed));
                return self.report_crash(step_error.to_string(), machine);
            }
        }
        // Only a quarantined root refuses an event without a step.
        if self.scope.was_finished.is_some() {
            self.complete_step().ok();
        }
        Err(NodeError::Machine(error).into())
    }

    #[cold]
    #[inline(never)]
    fn handle_panic(&mut self, message: String, first_effect: usize) -> DeliveryResult<R, L, E> {
        self.keyed.recover_from_panic(first_effect, &mut self.scope, self.out);
        let outcome = (self.scope.was_finished != Some(true)).then_some(Outcome::Crashed);
        let machine = self.remove_machine(outcome);
        if !self.address.is_root() {
            return self.report_crash(format!("a hook panicked: {message}"), machine);
        }
        let key = self.address.clone();
        machine.into_iter().for_each(|it| self.keyed.quarantine_machine(key.clone(), it));
        Err(NodeError::Machine(KeyedError::Panicked { key, message }).into())
    }

    /// Has the effects of a hook that fails before it changes anything.
    #[cold]
    fn inject_failure(&mut self, is_unfinished: bool) {
        match (is_unfinished, self.address.is_root()) {
            (true, true) => self.start_waiting(),
            (true, false) => drop(self.remove_machine(Some(Outcome::Crashed))),
            (false, _) => {}
        }
    }

    /// The parent has had this child's completion, and would never abort it.
    #[cold]
    fn remove_revived_child(&mut self) -> DeliveryResult<R, L, E> {
        let machine = self.remove_machine(None);
        self.report_crash("it left a final state: make that row `stay`".to_owned(), machine)
    }

    fn report_crash(
        &mut self,
        cause: String,
        machine: Option<Instance<L>>,
    ) -> DeliveryResult<R, L, E> {
        let (address, deferred) = (self.address.clone(), self.take_deferred(machine));
        Err(NodeError::Crashed { address, cause, deferred }.into())
    }

    #[inline(never)]
    pub fn abort_machine(&mut self) -> DeliveryResult<R, L, E> {
        let state = self.keyed.machines.find_next_index(self.address);
        let is_final = state.map(|it| self.keyed.config.is_final(self.keyed.machines[it].state));
        // A kept child stays, because its parent's abort may have crossed its completion.
        if is_final.is_none_or(|is_final| is_final && !self.address.is_root()) {
            let is_removed = self.address.is_root() && self.keyed.remove_inactive(self.address);
            *self.late_count += u64::from(!is_removed);
            return Ok(());
        }
        let machine = self.remove_machine(Some(Outcome::Cancelled));
        let events = self.take_deferred(machine);
        if events.is_empty() {
            return Ok(());
        }
        let key = self.address.clone();
        Err(NodeError::Machine(KeyedError::FinishedWithDeferred { key, events, error: None })
            .into())
    }

    /// Removes the machine with its timers, commands and children, and reports `outcome`.
    fn remove_machine(&mut self, outcome: Option<Outcome>) -> Option<Instance<L>> {
        let machine = self.keyed.remove_active(self.address, &mut self.scope, self.out);
        if let Some(machine) = &machine {
            self.keyed
                .config
                .create_outbox(self.address, machine, self.out)
                .cancel_commands(|_| true);
        }
        self.abort_children();
        self.scope.record.close();
        outcome.into_iter().for_each(|outcome| self.send_completion(outcome));
        machine
    }

    fn take_deferred(&self, machine: Option<Instance<L>>) -> Vec<L::Event> {
        machine.map_or_default(|mut it| self.keyed.table().take_deferred(&mut it.data))
    }

    #[inline]
    fn abort_children(&mut self) {
        if !self.scope.record.get_counts().are_all_finished() {
            let create_event = |table| L::Children::create_control(table, Control::Abort);
            broadcast_event(self.scope.record, self.address, &mut self.out.events, create_event);
        }
    }

    #[inline(always)]
    fn send_completion(&mut self, outcome: Outcome) {
        // When many children end at once, this offsets the growth of the queue.
        self.keyed.machines.fit_capacity();
        if !self.address.is_root() {
            let is_early = L::Children::COUNT > 0 && self.scope.record.has_descendants();
            self.scope.record.owes_release = is_early;
            let payload = match self.scope.result.take() {
                Some(result) => Payload::FinishedWithResult { outcome, is_early, result },
                None if is_early => Payload::FinishedEarly(outcome),
                None => Payload::Finished(outcome),
            };
            let address = self.address.clone();
            self.out.events.push_back((address, Envelope::<L>(payload).into()));
        }
    }
}

fn is_hook_failure<L: Node>(error: &StepError<L>) -> bool {
    match error {
        StepError::Hook { .. } | StepError::UndeclaredTarget { .. } => true,
        StepError::Replay { failures, .. } => failures.iter().any(is_hook_failure),
        _ => false,
    }
}
