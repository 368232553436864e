//! Checks that a recorded run of a real dispatcher is a path of the model.

use std::collections::BinaryHeap;

use hashbrown::HashSet;
use sprag_dispatcher::{Handler, Source, Step, compute_fingerprint};

use super::sink::StepRecord;
use super::{Checkable, Situation, System, Value};
use crate::limits::{Deadline, ResourceMonitor};
use crate::result::Link;
use crate::run::Run;
use crate::{Bound, Checker, Model, Progress, Report, panics};

/// The default limit on the states that a validation visits is this many, and `STATES_PER_STEP` for
/// each recorded step.
const BASE_STATE_COUNT: usize = 1_000_000;
const STATES_PER_STEP: usize = 1000;

/// Why a recording could not be shown to be a run of the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ValidationError {
    /// No run of the model has these deliveries.
    #[error(
        "the model has no run with the recorded step at index {index}, {step}, after the steps \
         before it: add the actor, choice or fault that the real system had"
    )]
    Mismatch {
        /// The index of the first step that no run reaches.
        index: usize,
        /// That step, as text.
        step: String,
    },
    /// A limit ended the search for a matching run.
    #[error(
        "stopped at {bound} with no run that has the recorded step at index {index}, {step}: \
         increase the limit, or check that the model allows this step"
    )]
    Incomplete {
        /// The limit.
        bound: Bound,
        /// The index of the first step that no run has reached.
        index: usize,
        /// That step, as text.
        step: String,
    },
}

type IndexedStep<'a, H> = (usize, &'a Step<<H as Handler>::Event, <H as Handler>::Timer>);

/// A state of the model that has delivered the first `matched_count` recorded steps.
struct Candidate<S> {
    state: S,
    matched_count: usize,
    /// The number of actions since the last delivery.
    silent_count: usize,
}

impl<H: Checkable, W: Value> Checker<System<H, W>> {
    /// Searches for a run of the model that makes the deliveries of a
    /// [`Recording`](sprag_dispatcher::Recording), in that order, and reports it as a replay does.
    ///
    /// The system must start where the recorded run did. The search supplies what a recording omits:
    /// the actors' turns, and faults. So a run with restarts needs [`Fault::Crash`](super::Fault),
    /// and a sharded one [`System::sharded`]. The recorded times are not compared. The checker's
    /// limits of states, time and memory apply. The manual has an example.
    ///
    /// # Errors
    /// If there is no such run, or a limit ends the search.
    pub fn validate_recording(
        &self,
        steps: &[Step<H::Event, H::Timer>],
    ) -> Result<Report<System<H, W>>, ValidationError> {
        panics::install_hook();
        // A raised event follows from its delivery, although other shards' steps may come between.
        let steps =
            Vec::from_iter(steps.iter().enumerate().filter(|(_, it)| it.source != Source::Raised));
        let deadline = Deadline::start(self.limits.time);
        let mut monitor =
            ResourceMonitor::start(deadline, self.limits.memory, self.on_progress.as_ref());
        let max_states =
            self.limits.states.unwrap_or(BASE_STATE_COUNT + STATES_PER_STEP * steps.len());
        let initial = Candidate {
            state: self.model.create_initial_state(false),
            matched_count: 0,
            silent_count: 0,
        };
        let (mut links, mut candidates) =
            (vec![Link::new_initial(0)], vec![Some(Box::new(initial))]);
        let (mut queue, mut visited) = (BinaryHeap::from([(0, 0)]), HashSet::new());
        let (mut actions, mut max_matched) = (Vec::new(), 0);
        let mut candidate_counts = vec![0; steps.len() + 1];
        let locate_step = |matched_count: usize| {
            let (index, Step { event, source, .. }) = steps[matched_count];
            (index, format!("{event:?} from {source:?}"))
        };
        while let Some((_, parent)) = queue.pop() {
            let candidate = candidates[parent as usize].take().expect("a candidate is queued once");
            if candidate.matched_count >= steps.len() {
                return Ok(Run::report_path(self, &links[parent as usize].build_path(&links)));
            }
            actions.clear();
            self.model.actions(&candidate.state, &mut actions);
            for (choice, action) in (0..).zip(&actions) {
                let (outcome, log) = self.model.dry_run_action(&candidate.state, action);
                let Some(count) = count_matches(&log, &steps[candidate.matched_count..]) else {
                    continue;
                };
                let (link, matched_count) =
                    (Link { parent, choice }, candidate.matched_count + count);
                max_matched = max_matched.max(matched_count);
                match outcome {
                    // The recorded delivery itself is a finding, which ends the model's run.
                    Err(_) if count > 0 => {
                        return Ok(Run::report_path(self, &link.build_path(&links)));
                    }
                    Ok(state) if visited.insert(compute_fingerprint(&(&state, matched_count))) => {
                        let silent_count = if count > 0 { 0 } else { candidate.silent_count + 1 };
                        let successor = Candidate { state, matched_count, silent_count };
                        let peer_count = &mut candidate_counts[matched_count];
                        *peer_count += 1;
                        queue.push((
                            successor.compute_priority(self.model.faults.get_budget(), *peer_count),
                            links.len() as u32,
                        ));
                        links.push(link);
                        candidates.push(Some(Box::new(successor)));
                    }
                    _ => {}
                }
            }
            let progress =
                Progress { states: links.len() as u64, depth: max_matched, ..Progress::default() };
            let state_limit = (links.len() > max_states).then_some(Bound::States(max_states));
            if let Some(bound) = monitor
                .record_work(1, progress)
                .err()
                .or(state_limit)
                .filter(|_| max_matched < steps.len())
            {
                let (index, step) = locate_step(max_matched);
                return Err(ValidationError::Incomplete { bound, index, step });
            }
        }
        let (index, step) = locate_step(max_matched);
        Err(ValidationError::Mismatch { index, step })
    }
}

impl<H: Checkable, W> Candidate<Situation<H, W>> {
    /// Prefers the runs that have matched most with the fewest unexplained actions. It falls with
    /// `peer_count`, the number of candidates at the same step, so that a dead end with many states
    /// does not starve the alternatives before it.
    fn compute_priority(&self, fault_budget: u32, peer_count: usize) -> isize {
        let fault_count = (fault_budget - self.state.fault_budget) as usize;
        let penalty = self.silent_count
            + self.state.process.events.len()
            + 2 * fault_count
            + 2 * peer_count.ilog2() as usize;
        2 * self.matched_count.cast_signed() - penalty.cast_signed()
    }
}

/// Returns how many deliveries `log` has, if they agree with the start of `steps`.
fn count_matches<H: Checkable>(
    log: &[StepRecord<H>],
    steps: &[IndexedStep<'_, H>],
) -> Option<usize> {
    let deliveries = log.iter().filter_map(|record| match record {
        StepRecord::Delivered(_, source, event) if *source != Source::Raised => {
            Some((source, event))
        }
        _ => None,
    });
    deliveries.zip(steps).try_fold(0, |count, ((source, event), (_, step))| {
        let is_match = *source == step.source
            && compute_fingerprint(event) == compute_fingerprint(&step.event);
        is_match.then_some(count + 1)
    })
}
