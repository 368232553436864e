//! An exhaustive check: the search, then liveness and the audit or, after a limit, walks.

mod bfs;
mod expand;
mod graph;
mod liveness;
mod scc;
mod visited;

use std::time::Duration;

use self::bfs::Search;
pub(crate) use self::graph::{Edge, Graph, NO_TARGET};
use self::liveness::LivenessSearch;
pub(crate) use self::liveness::list_component_ids;
use self::visited::Key;
use crate::limits::{Deadline, ResourceMonitor};
use crate::reduction::{Audit, StateIdentifier};
use crate::result::{Class, Link};
use crate::walk::{WalkBudget, take_walks};
use crate::{Bound, Checker, Finding, Model, Report};

/// The search leaves this fraction of `max_time` to the walks.
const WALK_TIME_DIVISOR: u32 = 20;
/// How long past `max_time` those walks may continue.
const WALK_EXTRA_TIME: Duration = Duration::from_millis(250);
/// Without `max_time` they may take as long as the search did, or this long.
const MIN_WALK_TIME_LIMIT: Duration = Duration::from_secs(10);
/// The walks take one step for this many of the search, and at least `MIN_WALK_STEP_COUNT`.
const WALK_STEP_DIVISOR: u64 = 16;
const MIN_WALK_STEP_COUNT: u64 = 200_000;

/// Returns the monitor of a search, which ends early enough for the walks.
pub(crate) fn start_monitor<M: Model>(
    checker: &Checker<M>,
    deadline: Deadline,
) -> ResourceMonitor<'_> {
    let deadline = deadline.map_limit(|limit| limit - limit / WALK_TIME_DIVISOR);
    ResourceMonitor::start(deadline, checker.limits.memory, checker.on_progress.as_ref())
}

pub(crate) fn run_search<M: Model>(checker: &Checker<M>, deadline: Deadline) -> Report<M> {
    let monitor = start_monitor(checker, deadline);
    let identifier = StateIdentifier::new(checker);
    let mut search = Search::new(checker, &identifier, monitor);
    let outcome = search.explore_states();
    let outcome = outcome.and_then(|()| search.audit_merges(deadline));
    let outcome = outcome.and_then(|()| search.check_liveness());
    let bounds = Vec::from_iter(outcome.err().into_iter().chain(search.get_state_bound()));
    let needs_walks = !bounds.is_empty() && !search.results.has_finding() && search.is_final();
    let mut progress = search.get_progress();
    let Search { mut monitor, mut results, mut faults, frontier, .. } = search;

    // Freeing a large frontier takes a noticeable time, so the walks do not wait for it.
    let walk_deadline = match checker.limits.time {
        Some(_) => deadline.extend(WALK_EXTRA_TIME),
        None => Deadline::start(Some(deadline.get_elapsed().max(MIN_WALK_TIME_LIMIT))),
    };
    let max_states = MIN_WALK_STEP_COUNT.max(progress.steps / WALK_STEP_DIVISOR);
    let take_fallback_walks = || {
        let mut monitor = ResourceMonitor::start(walk_deadline, Some(u64::MAX), None);
        take_walks(checker, &mut monitor, 0, WalkBudget::AfterSearch(max_states))
    };
    let ((), walks) = rayon::join(|| drop(frontier), || needs_walks.then(take_fallback_walks));
    let fallback_walk_count = walks.as_ref().map_or(0, |walks| walks.progress.walks);
    if let Some(walks) = walks {
        faults.merge(&walks.faults);
        results
            .extend(walks.results.into_iter().filter(|(it, _)| it.key.class != Class::DepthBound));
    }

    progress = monitor.report_progress(progress);
    let mut report = Report::new(checker, progress, &faults, bounds);
    report.fallback_walk_count = fallback_walk_count;
    report.assumptions.push(Audit::describe_assumption(checker, &progress));
    let has_stopped_early = bfs::can_stop(checker, &results);
    let keys = checker.properties.iter().map(|property| &property.result.key);
    let missing_examples = keys.filter(|it| it.class == Class::Example && !results.contains(it));
    let missing_examples = Vec::from_iter(missing_examples.map(|key| key.location.clone()));
    let mut results = Vec::from_iter(results);
    results.sort_by_key(|(_, path)| path.choices.len());
    for (result, path) in results {
        if !(result.is_finding() && has_stopped_early && !report.findings.is_empty()) {
            report.add_result(checker, result, &path, progress.depth);
        }
    }
    if report.bounds.is_empty() && !has_stopped_early {
        report.findings.extend(missing_examples.into_iter().map(|name| {
            let detail = "it is true of no reachable state".to_owned();
            Finding { kind: "sometimes", place: name, detail, trace: None }
        }));
    }
    report
}

impl<M: Model> Search<'_, M> {
    /// Whether the verdict of this search is the user's answer.
    fn is_final(&self) -> bool {
        !self.checker.is_for_examples && !self.checker.is_abstraction
    }

    /// Runs the audit, if the search is complete and has no finding.
    fn audit_merges(&mut self, deadline: Deadline) -> Result<(), Bound> {
        if !self.is_complete() || !self.is_final() {
            return Ok(());
        }
        let visited = &self.visited;
        let audit = Audit {
            checker: self.checker,
            identifier: self.identifier,
            is_visited: &|id| visited.get(Key::new(id)).is_some(),
            explored: self.get_progress(),
            deadline,
        };
        self.results.extend(audit.find_failure());
        deadline.check_time()
    }

    fn check_liveness(&mut self) -> Result<(), Bound> {
        if self.checker.liveness.is_empty() || bfs::can_stop(self.checker, &self.results) {
            return Ok(());
        }
        self.visited = visited::VisitedSet::new(false);
        self.monitor.memory.sample_growth();
        self.monitor.memory.growable_bytes = 0;
        self.monitor.memory.reserve_bytes(self.graph.len() * liveness::BYTES_PER_STATE)?;
        let initial_links = self.links.iter().take_while(|it| it.parent == Link::NO_PARENT);
        let initial_indices = Vec::from_iter(initial_links.map(|link| link.choice as usize));
        for (property, marks) in self.checker.liveness.iter().zip(&self.graph.marks) {
            let search = LivenessSearch { graph: &self.graph, property, marks };
            if let Some(path) =
                search.find_counterexample(&initial_indices, self.monitor.deadline)?
            {
                self.results.insert(property.create_violation(), path);
            }
        }
        Ok(())
    }
}
