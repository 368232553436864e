//! Seeded random walks, for a model with too many states to search.

mod shrink;
mod swarm;

use std::time::Duration;

use rayon::prelude::*;

pub(crate) use self::shrink::shrink_path;
pub(crate) use self::swarm::Swarm;
use crate::limits::{Deadline, ResourceMonitor};
use crate::property::FaultCoverage;
use crate::result::{Class, Path, SearchResult, SearchResults};
use crate::run::Run;
use crate::{Bound, Checker, Model, Progress, Report, Role};

/// The steps of the first walks, and of a sample of the rest, are tested for determinism.
const TESTED_PREFIX_LENGTH: u64 = 16;
const TESTED_INTERVAL: u64 = 256;
/// How long past `max_time` shrinking may continue.
const SHRINK_EXTRA_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) enum WalkBudget {
    /// The user asked for this many walks.
    Walks(u64),
    /// A search hit a limit. No walk starts once they have visited this many states.
    AfterSearch(u64),
}

/// What a series of walks detected.
pub(crate) struct WalkOutcome {
    pub progress: Progress,
    pub faults: FaultCoverage,
    /// With shrunk paths.
    pub results: Vec<(SearchResult, Path)>,
    /// The limit of time or memory that ended the series.
    pub bound: Option<Bound>,
}

pub(crate) fn run_walks<M: Model>(checker: &Checker<M>, walk_count: u64, seed: u64) -> Report<M> {
    let (limits, on_progress) = (&checker.limits, checker.on_progress.as_ref());
    let mut monitor =
        ResourceMonitor::start(Deadline::start(limits.time), limits.memory, on_progress);
    let WalkOutcome { progress, faults, results, bound } =
        take_walks(checker, &mut monitor, seed, WalkBudget::Walks(walk_count));
    let has_stopped_early = !checker.keeps_going && results.iter().any(|(it, _)| it.is_finding());
    let bound = bound.or(Some(Bound::Walks(walk_count))).filter(|_| !has_stopped_early);
    let mut report = Report::new(checker, monitor.report_progress(progress), &faults, bound);
    for (result, path) in results {
        report.add_result(checker, result, &path, limits.get_walk_depth());
    }
    report
}

pub(crate) fn take_walks<M: Model>(
    checker: &Checker<M>,
    monitor: &mut ResourceMonitor<'_>,
    seed: u64,
    budget: WalkBudget,
) -> WalkOutcome {
    let (max_walks, max_states) = match budget {
        WalkBudget::Walks(walk_count) => (walk_count, u64::MAX),
        WalkBudget::AfterSearch(state_count) => (u64::MAX, state_count),
    };
    let (mut progress, mut results) = (Progress::default(), SearchResults::default());
    let (mut faults, deadline) = (FaultCoverage::new(&checker.model), monitor.deadline);
    let mut bound = None;
    'batches: while progress.walks < max_walks && bound.is_none() {
        let batch_end = max_walks.min(progress.walks + monitor.get_remaining_quota() as u64);
        let walks = (progress.walks..batch_end).into_par_iter().map_init(
            || checker.model.initial_states(),
            |initial_states, number| take_walk(checker, initial_states, seed, number, deadline),
        );
        let walks: Vec<_> = walks.collect();
        let walk_count = walks.len();
        for (length, injected, walk_results) in walks {
            progress.record_walk(length);
            injected.into_iter().for_each(|role| faults.record_role(role));
            results.extend(walk_results.into_iter().map(|(result, path)| match budget {
                WalkBudget::Walks(_) => (result, path),
                WalkBudget::AfterSearch(_) => (convert_overflow(result), path),
            }));
            if progress.states >= max_states || (results.has_finding() && !checker.keeps_going) {
                break 'batches;
            }
        }
        bound = deadline.check_time().and(monitor.record_work(walk_count, progress)).err();
    }
    let mut results = Vec::from_iter(results);
    results.par_iter_mut().filter(|(it, _)| it.key.is_reproducible()).for_each(|(result, path)| {
        shrink_path(checker, &result.key, path, deadline.extend(SHRINK_EXTRA_TIME));
    });
    WalkOutcome { progress, faults, results, bound }
}

/// In a model with an unbounded counter, a walk far beyond the search can exceed the counter's type.
/// That shows a limit of the model, so it is reported as a bound.
fn convert_overflow(result: SearchResult) -> SearchResult {
    let is_overflow = ["attempt to add with overflow", "attempt to multiply with overflow"]
        .contains(&&*result.detail);
    match is_overflow && result.key.class == Class::Finding("panic") {
        true => SearchResult::new(
            Class::ModelBound,
            format!("integers, which a walk overflowed at {}", result.key.location),
        ),
        false => result,
    }
}

/// Takes the walk `number`, and returns its length, its faults and its results.
fn take_walk<M: Model>(
    checker: &Checker<M>,
    initial_states: &[M::State],
    seed: u64,
    number: u64,
    deadline: Deadline,
) -> (usize, Vec<Role>, SearchResults) {
    let mut swarm = Swarm::new(seed, number);
    let mut run = swarm.start_run(checker, initial_states);
    run.tests_determinism = number < TESTED_PREFIX_LENGTH || number.is_multiple_of(TESTED_INTERVAL);
    while (checker.keeps_going || !run.results.has_finding()) && !deadline.has_passed() {
        if run.check_depth() {
            // Only a walk that does not end justifies the cost of cycle detection.
            if run.has_pending_goal() {
                run.results.extend(Run::from_path(checker, &run.path).results);
            }
            break;
        }
        if !swarm.take_step(&mut run) {
            break;
        }
    }
    (run.len(), run.faults, run.results)
}
