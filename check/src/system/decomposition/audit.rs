//! Tests a decomposition against runs of the whole system: the parts must account for each state.

use std::collections::VecDeque;

use hashbrown::HashSet;
use rayon::prelude::*;
use sprag_dispatcher::compute_fingerprint;

use super::explorer::compute_data_fingerprint;
use super::partition::Partition;
use super::search::Parts;
use super::{Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Product, Valuation};
use crate::limits::Deadline;
use crate::property::{can_stutter, detect_deadlock};
use crate::reduction::SMALL_STATE_COUNT;
use crate::walk::Swarm;
use crate::{Model, Situation, panics};

/// The total length of the walks in a model that is not small.
const WALK_STEP_COUNT: usize = 16_384;
/// The length of one walk, for each part.
const STEPS_PER_PART: usize = 64;

/// Describes what the search assumed. `audit_scope` is `None` if there was no audit.
pub(super) fn describe_assumption<H: KeyedHandler, W: KeyedWorld<H>>(
    partition: &Partition<'_, H, W>,
    audit_scope: Option<&str>,
) -> String {
    let mut text = format!("{} keys interact only through events", partition.count_parts());
    if partition.groups.count > 1 {
        text += ", identical keys behave alike";
    }
    if partition.decomposition.view.is_some() {
        text += ", properties read only the views";
    }
    text.extend(
        partition
            .decomposition
            .max_copies
            .map(|it| format!(", at most {it} of each event wait between keys")),
    );
    text += ", steps are deterministic, and equal hashes behave alike";
    text.extend(audit_scope.map(|scope| format!(" (audit of {scope})")));
    text
}

/// Audits the first states of a search and, unless those are all, random walks. Returns the scope.
pub(super) fn audit_runs<H: KeyedHandler, W: KeyedWorld<H>>(
    parts: &Parts<'_, H, W>,
    product: &Product<'_>,
    deadline: Deadline,
) -> Result<&'static str, Inconclusive> {
    let system = &parts.checker.model;
    let initial_states = system.initial_states();
    let (mut pending, mut visited) = (VecDeque::from(initial_states.clone()), HashSet::new());
    while visited.len() as u64 <= SMALL_STATE_COUNT {
        let Some(state) = pending.pop_front() else { return Ok("every state") };
        if system.is_excluded(&state) || !visited.insert(compute_fingerprint(&state)) {
            continue;
        }
        deadline.check_time()?;
        audit_state(parts, product, &state)?;
        let mut actions = Vec::new();
        system.actions(&state, &mut actions);
        if let Some(deadlock) =
            can_stutter(system, &state, &actions).then(|| detect_deadlock(system, &state)).flatten()
        {
            return Err(report_missed(deadlock));
        }
        for action in &actions {
            let successor = pending.push_back_mut(state.clone());
            panics::step_guarded(system, successor, action).map_err(report_missed)?;
        }
    }
    let max_length = STEPS_PER_PART * parts.partition.count_parts();
    let audit_walk = |number| {
        let mut swarm = Swarm::new(1, number as u64);
        let mut run = swarm.start_run(parts.checker, &initial_states);
        run.tests_determinism = true;
        while run.len() < max_length && swarm.take_step(&mut run) && !system.is_excluded(&run.state)
        {
            deadline.check_time()?;
            if let Some((finding, _)) = run.results.iter_findings().next() {
                return Err(report_missed(finding));
            }
            audit_state(parts, product, &run.state)?;
        }
        Ok(())
    };
    let walks = (0..WALK_STEP_COUNT.div_ceil(max_length)).into_par_iter();
    walks.find_map_first(|number| audit_walk(number).err()).map_or(Ok("a sample"), Err)
}

fn audit_state<H: KeyedHandler, W: KeyedWorld<H>>(
    parts: &Parts<'_, H, W>,
    product: &Product<'_>,
    state: &Situation<H, W>,
) -> Result<(), Inconclusive> {
    let (partition, handler, world) = (&parts.partition, state.handler(), &state.world);
    let all_parts = 0..partition.count_parts();
    let assembled = partition.assemble_data(all_parts.clone().map(|part| (part, handler, world)));
    if compute_fingerprint(&assembled) != compute_fingerprint(&(handler, world)) {
        return Err(Inconclusive(
            "together they change data that separately no key has".to_owned(),
        ));
    }
    let find_view = |part| {
        let (handler, world) = partition.assemble_data([(part, handler, world)]);
        let view = match parts.find_mirror(part) {
            Some(mirror) => {
                mirror.view_indices.get(&partition.compute_view(part, &handler, &world)?)
            }
            None => {
                let data_fingerprint =
                    compute_data_fingerprint(compute_fingerprint(&handler), &world);
                parts.get_template(part).explorer.view_indices.get(&data_fingerprint)
            }
        };
        let key = partition.get_key(part);
        view.copied().ok_or_else(|| {
            Inconclusive(format!("together {key:?} reaches a state that alone it does not"))
        })
    };
    let views = all_parts.map(find_view).collect::<Result<Vec<_>, _>>()?;
    let cause = match product.find_valuation(&views) {
        None => "together they reach a state that separately they do not",
        Some(valuation) if valuation == Valuation::evaluate_state(parts.checker, state) => {
            return Ok(());
        }
        Some(_) => "a property reads more than the views, or distinguishes identical keys",
    };
    Err(Inconclusive(cause.to_owned()))
}

fn report_missed(finding: impl std::fmt::Display) -> Inconclusive {
    Inconclusive(format!("together they give `{finding}`, which separately they do not"))
}
