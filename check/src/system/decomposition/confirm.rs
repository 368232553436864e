//! Reproduces each result of the product as a run of the whole system.
//!
//! The parts' steps on the way to the result form a *guide*. The whole system has fewer orders, and
//! may force other steps in between, so a walk follows the guide where it can and is random elsewhere.

use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;

use super::super::action::ActionKind;
use super::search::Parts;
use super::signature::Signature;
use super::{Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Observation, Product, Quiescence};
use crate::limits::Deadline;
use crate::result::{AUDIT, Class, Path, SearchResult, SearchResultKey, SearchResults};
use crate::run::Run;
use crate::walk::{Swarm, shrink_path};
use crate::{Checker, Model, Report, Role, System, SystemAction, Trace, panics};

/// The most random walks of the product in which one guide is sought.
const PRODUCT_WALK_COUNT: u64 = 256;
/// The length of such a walk, for each part.
const STEPS_PER_PART: usize = 32;
/// The most steps of one walk that are not in the guide. They include the search for a cycle.
const MAX_RANDOM_STEPS: usize = 128;
/// A guide gets a walk for each of these, which leaves it once in that many steps.
const DEVIATION_INTERVALS: [u32; 4] = [u32::MAX, u32::MAX, 16, 4];

/// Tries up to `guide_count` guides for each result. The first follows the trace in `report`, and
/// the others random walks of `product`, since the whole system may have only another run.
pub(super) fn confirm_results<'a, H: KeyedHandler, W: KeyedWorld<H>>(
    parts: &Parts<'_, H, W>,
    product: &Checker<Product<'a>>,
    report: &Report<Product<'a>>,
    guide_count: u64,
    deadline: Deadline,
) -> Result<SearchResults, Inconclusive> {
    let findings = report
        .findings
        .iter()
        .filter_map(|it| Some((Class::Finding(it.kind), &it.place, it.trace.as_ref()?)));
    let examples = report.examples.iter().map(|it| (Class::Example, &it.name, &it.trace));
    let max_length = STEPS_PER_PART * parts.partition.count_parts();
    let mut results = SearchResults::default();
    for (class, location, trace) in findings.chain(examples) {
        if class == Class::Finding(AUDIT) {
            return Err(Inconclusive(location.clone()));
        }
        let expected = SearchResult::new(class, location);
        let try_guide = |number| {
            let other = (number > 0)
                .then(|| sample_trace(product, &expected.key, number, max_length, deadline));
            let trace = other.as_ref().and_then(Option::as_ref).unwrap_or(trace);
            let guide = create_guide(parts, &product.model, trace, class)?;
            let mut rng = Rng::with_seed(number);
            DEVIATION_INTERVALS
                .into_iter()
                .find_map(|it| follow_guide(parts, &guide, &expected.key, it, &mut rng, deadline))
        };
        let found =
            try_guide(0).or_else(|| (1..guide_count).into_par_iter().find_map_first(try_guide));
        let Some((result, mut path)) = found else {
            deadline.check_time()?;
            return Err(Inconclusive(format!(
                "separately they allow `{expected}`, which no walk reproduced"
            )));
        };
        if result.is_finding() {
            shrink_path(parts.checker, &result.key, &mut path, deadline);
        }
        results.insert(result, path);
        if results.has_finding() && !parts.checker.keeps_going {
            break;
        }
    }
    Ok(results)
}

/// Returns the first random walk of `product` that has the `expected` result.
fn sample_trace<'a>(
    product: &Checker<Product<'a>>,
    expected: &SearchResultKey,
    seed: u64,
    max_length: usize,
    deadline: Deadline,
) -> Option<Trace<Product<'a>>> {
    (0..PRODUCT_WALK_COUNT).take_while(|_| !deadline.has_passed()).find_map(|number| {
        let mut swarm = Swarm::new(seed, number);
        let mut run =
            Run::start(product, Path::default(), product.model.initial_states().remove(0), true);
        while !run.results.contains(expected) {
            (run.len() < max_length
                && swarm.take_step(&mut run)
                && !product.model.is_excluded(&run.state))
            .then_some(())?;
        }
        run.results.get_path(expected).map(|path| Trace::from_path(&product.model, path))
    })
}

/// Returns the steps of the parts that have the visible steps of `trace`, in its order.
fn create_guide<H: KeyedHandler, W: KeyedWorld<H>>(
    parts: &Parts<'_, H, W>,
    product: &Product<'_>,
    trace: &Trace<Product<'_>>,
    class: Class,
) -> Option<Vec<Signature>> {
    let quiescence = match class {
        Class::Finding("deadlock") => Quiescence::Stuttering,
        Class::Finding("eventually") if trace.cycle_start.is_none() => Quiescence::Divergent,
        _ => Quiescence::None,
    };
    let (partition, steps) = (&parts.partition, product.list_observations(trace.actions()));
    let mut guide = Vec::new();
    for part in 0..partition.count_parts() {
        let (rename, explorer) =
            (partition.groups.create_template_swap(part), &parts.get_template(part).explorer);
        let (mut step_indices, mut observations) = (Vec::new(), Vec::new());
        for (step_index, step) in steps.iter().enumerate() {
            for (_, label, view) in step.iter().filter(|it| it.0 == part) {
                let label = partition.labels.find_id(&label.rename_parts(rename))?;
                observations.push(Observation { label, view: *view });
                step_indices.push(step_index);
            }
        }
        for (position, step) in explorer.graph.find_path(&observations, quiescence)? {
            let step_index = step_indices.get(position).copied().unwrap_or(steps.len());
            let signature =
                explorer.compute_signature(partition, step).map(|it| it.0.rename_parts(rename));
            // All parts take a shared fault in one step of the whole.
            guide.extend(
                signature.filter(|it| it.parts.is_some() || part == 0).map(|it| (step_index, it)),
            );
        }
    }
    guide.sort_by_key(|(step_index, it)| (*step_index, it.is_barrier, it.parts.is_none()));
    Some(guide.into_iter().map(|(_, signature)| signature).collect())
}

/// Takes one walk. Returns `expected` or, if the check stops at its first, any finding.
fn follow_guide<H: KeyedHandler, W: KeyedWorld<H>>(
    parts: &Parts<'_, H, W>,
    guide: &[Signature],
    expected: &SearchResultKey,
    deviation_interval: u32,
    rng: &mut Rng,
    deadline: Deadline,
) -> Option<(SearchResult, Path)> {
    let (checker, system) = (parts.checker, &parts.checker.model);
    let mut run = Run::start(checker, Path::default(), system.create_initial_state(false), true);
    let (mut remaining, mut random_count) = (guide.to_vec(), 0);
    while !run.results.contains(expected) && (checker.keeps_going || !run.results.has_finding()) {
        if random_count == MAX_RANDOM_STEPS || deadline.has_passed() {
            return None;
        }
        let sign_action = |action| parts.partition.compute_signature(system, &run.state, action);
        let signatures = Vec::from_iter(run.actions.iter().map(sign_action));
        let is_allowed = |&choice: &usize| is_within_bound(&run, &run.actions[choice]);
        let find_choice =
            |next| signatures.iter().position(|it| *it == Some(next)).filter(is_allowed);
        let guided = iter_next_steps(&remaining).find_map(find_choice);
        let choice = guided.filter(|_| rng.u32(..deviation_interval) > 0).or_else(|| {
            random_count += 1;
            let is_stuck = guided.is_none() && !remaining.is_empty();
            shuffle_choices(&run.actions, is_stuck, rng).into_iter().find(is_allowed).or(guided)
        })?;
        if let Some(index) = remaining.iter().position(|it| Some(*it) == signatures[choice]) {
            remaining.remove(index);
        }
        run.take_action(choice);
    }
    let is_accepted =
        |it: &SearchResult| it.key == *expected || (it.is_finding() && !checker.keeps_going);
    run.results
        .into_iter()
        .filter(|(result, _)| is_accepted(result))
        .max_by_key(|(it, _)| it.is_finding())
}

/// Returns the indices of the `actions` that are no faults, in a random order. A guide that
/// `is_stuck` most likely waits for a step of the core, so those then come first.
fn shuffle_choices(actions: &[SystemAction], is_stuck: bool, rng: &mut Rng) -> Vec<usize> {
    let is_fault = |it: &SystemAction| matches!(it.role, Role::Fault(_) | Role::FaultSetup(_));
    let is_core_step = |it: &SystemAction| {
        matches!(it.kind, ActionKind::EndRound | ActionKind::DeliverFollowUp { .. })
    };
    let mut choices = Vec::from_iter(actions.iter().positions(|action| !is_fault(action)));
    rng.shuffle(&mut choices);
    choices.sort_by_key(|&choice| !(is_stuck && is_core_step(&actions[choice])));
    choices
}

/// Returns the first step of each part before the next barrier, or else that barrier.
fn iter_next_steps(guide: &[Signature]) -> impl Iterator<Item = Signature> {
    let length =
        guide.iter().position(|it| it.is_barrier).map_or(guide.len(), |index| index.max(1));
    guide[..length].iter().copied().unique_by(|it| it.parts.map(|[part, _]| part))
}

fn is_within_bound<H: KeyedHandler, W: KeyedWorld<H>>(
    run: &Run<'_, System<H, W>>,
    action: &SystemAction,
) -> bool {
    let (system, mut successor) = (&run.checker.model, run.state.clone());
    panics::step_guarded(system, &mut successor, action).is_err() || !system.is_excluded(&successor)
}
