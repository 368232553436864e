//! Passes one input to the core, and collects what that changes outside it.

use std::hash::Hash;
use std::sync::Arc;

use sprag_dispatcher::{
    Cancellation, CommandChange, Failure, Handler, InDoubt, MachineId, Source, UnfinishedCommand,
    compute_fingerprint, compute_fingerprint_at,
};
use sprag_fsm::Observation;

use super::actor::ActorBehavior;
use super::assumptions::Shard;
use super::dispatcher::{DispatcherState, Phase, erase_serial};
use super::pending::{CommandOrder, Origin, PendingCommand, PendingEvent, Stage};
use super::sink::{CheckerSink, StepLog, StepRecord, record_step};
use super::{Checkable, Fault, System, Value};
use crate::Halt;

/// Under `run_to_idle`, a queue that is not empty after this many deliveries is a bound.
pub(super) const MAX_DELIVERIES: usize = 100_000;

#[derive(Hash)]
pub(super) enum Input<E> {
    /// No delivery. The round may still end.
    None,
    EndRound,
    FollowUp(Shard),
    Event {
        event: E,
        issuer: Option<MachineId>,
        /// Whether it comes from a restored queue or another shard, and not from a sender.
        is_queued: bool,
    },
    Timer {
        index: usize,
        fault: Option<Fault>,
    },
    /// Time passes until the deadline of the timer at this index.
    Elapse(usize),
    SkipPeriod(usize),
    Expire(MachineId),
}

impl<E, C> From<PendingEvent<E, C>> for Input<E> {
    fn from(PendingEvent { channel, event, issuer, status, .. }: PendingEvent<E, C>) -> Self {
        Self::Event {
            event,
            issuer,
            is_queued: status.rank.is_some() || channel.origin == Origin::Handler,
        }
    }
}

/// An input, with all else that the reaction depends on.
pub(super) struct Request<E> {
    pub input: Input<E>,
    pub fails_hook: bool,
    /// Whether to deliver all follow-ups too.
    pub drains: bool,
    /// Whether the round still has events of a restored queue.
    pub continues_round: bool,
}

impl<E: Hash> Request<E> {
    /// Returns the key of the reaction of the dispatcher that has `fingerprint`.
    #[inline(always)]
    pub fn compute_cache_key(&self, fingerprint: u64) -> u64 {
        let flags = (self.fails_hook, self.drains, self.continues_round);
        match &self.input {
            // The usual input, in as few words as possible.
            Input::Event { event, issuer: None, .. } => {
                compute_fingerprint_at::<Self>(&(fingerprint, true, flags, event))
            }
            input => compute_fingerprint(&(fingerprint, false, flags, input)),
        }
    }
}

pub(super) struct Reaction<H: Handler> {
    pub dispatcher: Arc<DispatcherState<H>>,
    pub commands: Box<[PendingCommand<H::Command>]>,
    /// Whether the events that have been sent so far can be delivered in the current round.
    pub admits_events: bool,
    pub extras: Option<Box<ReactionExtras<H>>>,
}

/// The effects that most reactions do not have.
pub(super) struct ReactionExtras<H: Handler> {
    /// They apply to earlier commands.
    pub cancellations: Vec<Cancellation<H::Command>>,
    /// The machines that no longer exist.
    pub removed: Vec<MachineId>,
    /// The follow-ups for other shards, with the shard that sent them.
    pub forwarded: Vec<(Shard, H::Event)>,
}

/// A copy of a dispatcher that is being stepped.
pub(super) struct CoreDriver<'a, H: Handler, W> {
    system: &'a System<H, W>,
    pub state: DispatcherState<H>,
    sink: CheckerSink<'a, H>,
    /// The number of `sink.changes` that are in the log.
    logged_count: usize,
    forwarded: Vec<(Shard, H::Event)>,
    has_begun_round: bool,
    fired_timer: Option<H::Timer>,
}

impl<'a, H: Checkable, W: Value> CoreDriver<'a, H, W> {
    pub fn new(system: &'a System<H, W>, state: DispatcherState<H>, log: StepLog<'a, H>) -> Self {
        let sink = CheckerSink {
            services: &system.routes,
            is_tolerated: &system.is_tolerated,
            changes: Vec::new(),
            log,
            origin: Origin::Handler,
            fails_hook: false,
            has_delivered: false,
        };
        Self {
            system,
            state,
            sink,
            logged_count: 0,
            forwarded: Vec::new(),
            has_begun_round: false,
            fired_timer: None,
        }
    }

    pub fn handle_request(
        &mut self,
        request: Request<H::Event>,
        origin: Origin,
    ) -> Result<(), Halt> {
        let Request { input, fails_hook, drains, continues_round } = request;
        let assumptions = &self.system.assumptions;
        (self.sink.origin, self.sink.fails_hook) = (origin, fails_hook);
        // While it drains, a sharded dispatcher has one queue too.
        let is_sharded = assumptions.is_sharded() && !drains;
        let DispatcherState { simulator, timers, phase, .. } = &mut self.state;
        match input {
            Input::None => {}
            Input::EndRound => self.enter_round(Phase::Idle),
            Input::FollowUp(shard) if assumptions.is_sharded() => {
                self.deliver_in_shard(shard, is_sharded)?
            }
            Input::FollowUp(_) => self.deliver_follow_up()?,
            Input::Event { event, issuer, is_queued } => {
                let source = if is_queued { Source::Queue } else { Source::Outside };
                *phase = if *phase == Phase::Idle { Phase::Events } else { *phase };
                let shard =
                    is_sharded.then(|| (assumptions.find_shard(&event), simulator.queue().len()));
                let issuer = issuer.map(|id| id.incarnation);
                let outcome =
                    simulator.get_core_mut().deliver_bound(event, issuer, &source, &mut self.sink);
                self.complete_delivery(outcome, shard)?;
            }
            Input::Timer { index, fault } => {
                let is_early = fault == Some(Fault::EarlyTimer);
                let shard =
                    is_sharded.then(|| (timers.timers[index].shard, simulator.queue().len()));
                let (key, event) = timers.take_timer(simulator, index, is_early, assumptions);
                self.fired_timer = Some(key.clone());
                let outcome = match fault {
                    Some(Fault::LateTimer) => Ok(()),
                    _ => simulator.get_core_mut().deliver_timer(key, event, &mut self.sink),
                };
                *phase =
                    if is_early && *phase != Phase::Timers { Phase::Events } else { Phase::Timers };
                self.complete_delivery(outcome, shard)?;
            }
            Input::Elapse(index) => {
                timers.zone.assume_firing(index, std::iter::empty());
                simulator.set_now(simulator.now().max(timers.timers[index].due));
            }
            Input::SkipPeriod(index) => timers.skip_period(index, assumptions),
            Input::Expire(id) => {
                let id = self.state.find_machine(id).expect("only an existing machine expires");
                self.state.simulator.handler_mut().expire_machine(id);
            }
        }
        if drains {
            self.drain_follow_ups()?;
        }
        let state = &mut self.state;
        // A new round allows all that this one still does, unless a zero-duration timer would have to
        // fire in it. Only then is the end of the round an action of its own.
        let is_idle =
            || !continues_round && state.can_become_idle() && !state.timers.has_new_due_timer();
        if is_sharded {
            state.phase = Phase::Idle;
        } else if drains || is_idle() {
            self.enter_round(Phase::Idle);
        }
        Ok(())
    }

    /// Passes the commands of a restored core to the services, as a thread does when it starts.
    pub fn release_commands(&mut self) -> Result<(), Halt> {
        let (resolve_in_doubt, mut in_doubt) = (&self.system.faults.resolve_in_doubt, Vec::new());
        let resolve = |unfinished: &UnfinishedCommand<H::Command>| {
            in_doubt.push(unfinished.command.clone());
            match resolve_in_doubt.as_ref().map(|resolve| resolve(unfinished)) {
                // A command that is kept never runs.
                None | Some(InDoubt::Keep) => InDoubt::Discard,
                Some(decision) => decision,
            }
        };
        let outcome = self.state.simulator.get_core_mut().release_commands(resolve, &mut self.sink);
        in_doubt
            .into_iter()
            .for_each(|it| record_step(&mut self.sink.log, || StepRecord::InDoubt(it)));
        outcome.map_err(|failure| self.convert_failure(failure, None))
    }

    /// `previous` is the dispatcher before the request, unless it has been restored.
    pub fn into_reaction(mut self, previous: Option<&DispatcherState<H>>) -> Reaction<H> {
        self.state.depends_on_time |= self.state.simulator.has_read_clock();
        self.state.update_machines();
        let retained = self.state.simulator.take_last_retained();
        self.state.hides_retained |= retained.is_some_and(|it| !self.state.shows_collection(it));
        let Self { system, mut state, sink, forwarded, has_begun_round, fired_timer, .. } = self;
        let (mut started, mut cancellations) = (Vec::new(), Vec::new());
        for change in sink.changes {
            match change {
                CommandChange::Start { service_index, command, issuer } => {
                    started.push((
                        system.service_actors[service_index],
                        command,
                        issuer,
                        Stage::Waiting,
                    ));
                }
                CommandChange::Cancel(mut cancellation) => {
                    let selected =
                        started.iter_mut().filter(|it| cancellation.selects_command(&it.1, it.2));
                    selected.for_each(|(.., stage)| *stage = Stage::Cancelled);
                    // A machine that is new in this reaction keeps its serial, and so matches no
                    // earlier command.
                    let is_new = |issuer| {
                        previous.is_some_and(|it| {
                            it.machines.iter().all(|(id, _)| id.incarnation != issuer)
                                && (it.shows_collection(issuer) || state.shows_collection(issuer))
                        })
                    };
                    cancellation.issuer = cancellation
                        .issuer
                        .map(|it| if is_new(it) { it } else { it.erase_serial() });
                    cancellations.push(cancellation);
                }
            }
        }
        let commands = started.into_iter().map(|(service, command, issuer, stage)| {
            let behavior = &system.actors[service as usize].behavior;
            let order = match matches!(behavior, ActorBehavior::Service { is_ordered: true, .. }) {
                true if system.assumptions.is_sharded() => CommandOrder::SameKey,
                true => CommandOrder::All,
                false => CommandOrder::None,
            };
            let issuer = issuer.map(|issuer| state.identify_issuer(&command, issuer));
            let command = PendingCommand::new(service, order, command, issuer);
            if stage == Stage::Waiting {
                command
            } else {
                command.update_fields(|it| it.stage = stage)
            }
        });
        let (commands, mut removed) = (commands.collect(), Vec::new());
        if let Some(previous) = previous {
            state.timers.update_parities(&previous.timers, fired_timer.as_ref());
            let is_removed = |&id: &MachineId| state.find_machine(erase_serial(id)) != Some(id);
            if state.machines != previous.machines {
                removed.extend(
                    previous.machines.iter().map(|it| it.0).filter(is_removed).map(erase_serial),
                );
            }
        }
        let has_extras = !(cancellations.is_empty() && removed.is_empty() && forwarded.is_empty());
        Reaction {
            admits_events: has_begun_round,
            dispatcher: Arc::new(state),
            commands,
            extras: has_extras
                .then(|| Box::new(ReactionExtras { cancellations, removed, forwarded })),
        }
    }

    fn enter_round(&mut self, phase: Phase) {
        self.state
            .timers
            .timers
            .iter_mut()
            .for_each(|it| (it.wait_count, it.catch_up_count) = (0, 0));
        (self.state.phase, self.has_begun_round) = (phase, true);
    }

    /// Delivers the next event of the core's round, and first begins a round if there is none.
    fn deliver_follow_up(&mut self) -> Result<(), Halt> {
        if self.state.get_round_events().is_empty() {
            self.state.simulator.get_core_mut().begin_round(|_| {});
            self.enter_round(Phase::Events);
        }
        let outcome = self.state.simulator.get_core_mut().run_round_unguarded(&mut self.sink);
        self.complete_delivery(outcome.map(drop), None)
    }

    fn deliver_in_shard(&mut self, shard: Shard, forwards: bool) -> Result<(), Halt> {
        let DispatcherState { simulator, timers, .. } = &mut self.state;
        let assumptions = &self.system.assumptions;
        for timer in timers.timers.iter_mut().filter(|timer| timer.shard == shard) {
            timer.wait_count = timer.wait_count.saturating_sub(1);
        }
        let follow_ups = simulator.get_core_mut().get_follow_ups_mut();
        let index = follow_ups.iter().position(|event| assumptions.find_shard(event) == shard);
        let event = index.and_then(|it| follow_ups.remove(it)).expect("the shard has a follow-up");
        let old_length = follow_ups.len();
        let outcome =
            simulator.get_core_mut().deliver_bound(event, None, &Source::Queue, &mut self.sink);
        self.complete_delivery(outcome, forwards.then_some((shard, old_length)))
    }

    fn drain_follow_ups(&mut self) -> Result<(), Halt> {
        for _ in 0..MAX_DELIVERIES {
            if self.state.iter_follow_ups().next().is_none() {
                return Ok(());
            }
            self.deliver_follow_up()?;
        }
        Err(Halt::bound("deliveries in one step"))
    }

    /// In a sharded dispatcher, `shard` has the shard of the delivery and the length of the queue
    /// before it.
    fn complete_delivery(
        &mut self,
        outcome: Result<(), Failure<H::Error>>,
        shard: Option<(Shard, usize)>,
    ) -> Result<(), Halt> {
        let (system, mut refusal) = (self.system, None);
        self.sink.has_delivered = false;
        for step in self.state.simulator.take_transitions() {
            system.coverage.observe(&step);
            record_step(&mut self.sink.log, || StepRecord::Transition(step));
            refusal = Some(step).filter(|step| step.row.is_none()).or(refusal);
        }
        outcome.map_err(|failure| self.convert_failure(failure, refusal))?;
        if let Some(log) = &mut self.sink.log {
            for change in &self.sink.changes
                [std::mem::replace(&mut self.logged_count, self.sink.changes.len())..]
            {
                if let CommandChange::Start { service_index, command, .. } = change {
                    log.push(StepRecord::Command(
                        system.service_actors[*service_index],
                        command.clone(),
                    ));
                }
            }
        }
        let DispatcherState { simulator, timers, .. } = &mut self.state;
        if let Some((shard, old_length)) = shard {
            let find_shard = |event: &_| system.assumptions.find_shard(event);
            let follow_ups = simulator.get_core_mut().get_follow_ups_mut();
            for event in follow_ups.split_off(old_length) {
                if find_shard(&event) == shard {
                    follow_ups.push_back(event)
                } else {
                    self.forwarded.push((shard, event))
                }
            }
            follow_ups.make_contiguous().sort_by_key(find_shard);
        }
        timers.follow_simulator(simulator, &system.assumptions);
        Ok(())
    }

    #[cold]
    fn convert_failure(&self, failure: Failure<H::Error>, refusal: Option<Observation>) -> Halt {
        match (failure, refusal) {
            (Failure::NoService, _) => {
                let command = self.state.simulator.commands().first();
                Halt::finding("unserved", command.map(|it| format!("{it:?}")).unwrap_or_default())
                    .with_detail("no service wants this command")
            }
            (
                Failure::Handler(error),
                Some(Observation { table, from, event, hook_failed, .. }),
            ) => {
                let kind = if hook_failed { "error" } else { "invalid" };
                Halt::finding(kind, format!("{table}:{from}:{event}"))
                    .with_detail(error.to_string())
            }
            (Failure::Handler(error), None) => Halt::finding("error", error.to_string()),
            (failure, _) => Halt::finding("error", failure.to_string()),
        }
    }
}
