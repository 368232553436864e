//! Follows one path and checks it. Walks, shrinking, audits and replays all use it.

use hashbrown::HashMap;

use crate::limits::Deadline;
use crate::model::FairActor;
use crate::property::{
    FaultCoverage, Mark, can_stutter, check_properties, detect_deadlock, detect_nondeterminism,
};
use crate::reduction::StateIdentifier;
use crate::result::{Class, Path, SearchResult, SearchResults};
use crate::{Bound, Checker, Model, Progress, Report, Role, panics};

pub(crate) struct Run<'a, M: Model> {
    pub checker: &'a Checker<M>,
    pub state: M::State,
    /// The enabled actions: none, once a step has halted.
    pub actions: Vec<M::Action>,
    pub path: Path,
    /// The role of each fault that was injected.
    pub faults: Vec<Role>,
    pub results: SearchResults,
    pub has_halted: bool,
    /// Whether each step is also tested for determinism.
    pub tests_determinism: bool,
    is_decided: Vec<bool>,
    /// For each liveness property, the position since which its goal has been pending or, for
    /// *eventually always*, the last at which it was false.
    pending_positions: Vec<Option<usize>>,
    cycles: Option<(CycleDetector, StateIdentifier<'a, M::State>)>,
}

impl<'a, M: Model> Run<'a, M> {
    /// Starts in `state`, where `path` ends. Detecting cycles costs a hash of every state.
    pub fn start(
        checker: &'a Checker<M>,
        path: Path,
        state: M::State,
        detects_cycles: bool,
    ) -> Self {
        let is_initial = path.choices.is_empty();
        let pending = checker.liveness.iter().map(|it| is_initial && it.is_pending_initially());
        let mut run = Self {
            checker,
            state,
            actions: Vec::new(),
            path,
            faults: Vec::new(),
            results: SearchResults::default(),
            has_halted: false,
            tests_determinism: false,
            is_decided: vec![false; checker.properties.len()],
            pending_positions: pending.map(|is_pending| is_pending.then_some(0)).collect(),
            cycles: (detects_cycles && !checker.liveness.is_empty())
                .then(|| (CycleDetector::default(), StateIdentifier::new(checker))),
        };
        run.check_state(None);
        run
    }

    /// Follows `path` for as long as the model allows.
    pub fn from_path(checker: &'a Checker<M>, path: &Path) -> Self {
        Self::follow_path(checker, path, false)
    }

    /// Follows `path`, and returns the report of a replay.
    pub fn report_path(checker: &'a Checker<M>, path: &Path) -> Report<M> {
        let (deadline, mut run) = (Deadline::start(None), Self::follow_path(checker, path, true));
        run.check_depth();
        let mut progress = Progress { elapsed: deadline.get_elapsed(), ..Progress::default() };
        progress.record_walk(run.len());
        let mut faults = FaultCoverage::new(&checker.model);
        run.faults.iter().for_each(|&role| faults.record_role(role));
        let mut report = Report::new(checker, progress, &faults, [Bound::Walks(1)]);
        for (result, path) in run.results {
            report.add_result(checker, result, &path, checker.limits.get_walk_depth());
        }
        report
    }

    fn follow_path(checker: &'a Checker<M>, path: &Path, tests_determinism: bool) -> Self {
        let state = checker.model.initial_states().swap_remove(path.initial);
        let mut run =
            Self::start(checker, Path { initial: path.initial, ..Path::default() }, state, true);
        run.tests_determinism = tests_determinism;
        for choice in path.choices.iter().map(|&choice| choice as usize) {
            if choice >= run.actions.len() && !run.has_halted {
                checker.model.list_replay_actions(&run.state, &mut run.actions);
            }
            if choice >= run.actions.len() {
                break;
            }
            run.take_action(choice);
        }
        run
    }

    pub fn len(&self) -> usize {
        self.path.choices.len()
    }

    pub fn iter_roles(&self) -> impl Iterator<Item = Role> {
        self.actions.iter().map(|action| self.checker.model.role(&self.state, action))
    }

    pub fn has_pending_goal(&self) -> bool {
        self.pending_positions.iter().any(Option::is_some)
    }

    pub fn take_action(&mut self, choice: usize) {
        let (model, action) = (&self.checker.model, &self.actions[choice]);
        let role = model.role(&self.state, action);
        self.faults.extend(role.is_fault().then_some(role));
        self.path.choices.push(choice as u32);
        let nondeterminism =
            self.tests_determinism.then(|| detect_nondeterminism(model, &self.state, action));
        let outcome = panics::step_guarded(model, &mut self.state, action);
        self.actions.clear();
        match outcome {
            Ok(()) => self.check_state(role.get_fair_actor()),
            Err(halt) => {
                self.has_halted = true;
                self.results.insert(*halt.0, self.path.clone());
            }
        }
        if let Some(result) = nondeterminism.flatten() {
            self.results.insert(result, self.path.clone());
        }
    }

    /// Returns whether the run has reached the depth limit and could continue, and records that.
    pub fn check_depth(&mut self) -> bool {
        let is_at_limit =
            self.len() >= self.checker.limits.get_walk_depth() && !self.actions.is_empty();
        if is_at_limit {
            self.results.insert(SearchResult::new(Class::DepthBound, ""), self.path.clone());
        }
        is_at_limit
    }

    /// `last_actor` took the step that led to this state.
    fn check_state(&mut self, last_actor: Option<FairActor>) {
        let Checker { model, properties, liveness, .. } = self.checker;
        let position = self.len();
        model.actions(&self.state, &mut self.actions);
        check_properties(properties, &mut self.is_decided, &self.state, |result| {
            self.results.insert(result, self.path.clone());
        });
        let stutters = can_stutter(model, &self.state, &self.actions);
        if stutters && let Some(result) = detect_deadlock(model, &self.state) {
            self.results.insert(result, self.path.clone());
        }
        if let Some((cycles, identifier)) = &mut self.cycles {
            let mut blocked = Vec::new();
            model.list_blocked_actors(&self.state, &mut blocked);
            let roles = self.actions.iter().map(|action| model.role(&self.state, action));
            let enabled = roles.filter_map(Role::get_fair_actor);
            let enabled = enabled.chain(blocked.into_iter().map(FairActor::new_weak));
            cycles.push_state(
                position,
                identifier.identify_state(&self.state),
                last_actor,
                enabled,
            );
        }
        for (property, pending) in liveness.iter().zip(&mut self.pending_positions) {
            let mark = property.compute_mark(&self.state);
            let is_pending = mark.is_goal_pending(pending.is_some());
            *pending = match property.is_persistence() {
                true if mark == Mark::Goal => *pending,
                true => Some(position),
                false => is_pending.then(|| pending.unwrap_or(position)),
            };
            let Some(since) = *pending else { continue };
            let starts = if property.is_persistence() { 0..=since } else { since..=position };
            let cycle_start = match stutters && is_pending {
                true => Some(None),
                false => self.cycles.as_ref().and_then(|it| it.0.find_fair_cycle(starts)).map(Some),
            };
            if let Some(cycle_start) = cycle_start {
                let path = Path { cycle_start, ..self.path.clone() };
                self.results.insert(property.create_violation(), path);
            }
        }
    }
}

/// Detects that a run has returned to a state, and has been fair to every actor in between.
#[derive(Default)]
struct CycleDetector {
    /// The positions of each state, by fingerprint.
    visits: HashMap<u64, Vec<usize>>,
    last_state: u64,
    /// For each enabled, weakly fair actor: the position since which it has been enabled and has
    /// not stepped.
    weak_actors: HashMap<u32, usize>,
    /// For each strongly fair actor: the last position where it was enabled, and where it stepped.
    strong_actors: HashMap<u32, (usize, Option<usize>)>,
}

impl CycleDetector {
    fn push_state(
        &mut self,
        position: usize,
        fingerprint: u64,
        last_actor: Option<FairActor>,
        enabled: impl Iterator<Item = FairActor>,
    ) {
        match last_actor {
            Some(FairActor { number, is_strong: true }) => {
                self.strong_actors.entry(number).or_default().1 = Some(position - 1);
            }
            Some(FairActor { number, .. }) => drop(self.weak_actors.remove(&number)),
            None => {}
        }
        let previous = std::mem::take(&mut self.weak_actors);
        for FairActor { number, is_strong } in enabled {
            if is_strong {
                self.strong_actors.entry(number).or_default().0 = position;
            } else {
                self.weak_actors.insert(number, previous.get(&number).copied().unwrap_or(position));
            }
        }
        self.visits.entry(fingerprint).or_default().push(position);
        self.last_state = fingerprint;
    }

    /// Returns the start, among `starts`, of the shortest fair cycle that ends in the last state.
    fn find_fair_cycle(&self, starts: std::ops::RangeInclusive<usize>) -> Option<usize> {
        let (&position, visits) = self.visits[&self.last_state].split_last()?;
        let end =
            self.weak_actors.values().copied().min().unwrap_or(position).min(starts.end() + 1);
        let is_strongly_fair = |&start: &usize| {
            let mut actors = self.strong_actors.values();
            actors.all(|&(enabled, stepped)| enabled < start || stepped >= Some(start))
        };
        let weakly_fair = visits[..visits.partition_point(|&visit| visit < end)].iter().copied();
        weakly_fair.rev().take_while(|start| starts.contains(start)).find(is_strongly_fair)
    }
}
