//! Traces as JSON, and taking their steps again.

use std::fmt;
use std::hash::Hash;
use std::str::FromStr;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use sprag_dispatcher::compute_fingerprint;

use crate::result::{Link, Path};
use crate::run::Run;
use crate::{Checker, Model, Report, Trace, panics};

const FORMAT: u32 = 1;
/// The most runs with the same step texts that a replay follows at once.
const MAX_CANDIDATES: usize = 1024;
/// The longest suffix that a replay repeats.
const MAX_CYCLE_LENGTH: usize = 100;

/// A trace apart from its model. It prints as JSON, and parses from it.
///
/// A step is saved as text, so a trace survives changes to the model that keep its steps possible.
/// Give it to [`Checker::replay`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedTrace {
    format: u32,
    initial: usize,
    steps: Vec<SavedStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SavedStep {
    text: String,
    /// The index among the state's actions, which is preferred among those with the same text.
    choice: usize,
}

/// Why a saved trace cannot be read or replayed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The text is not a saved trace.
    #[error("not a saved trace: {0}")]
    Malformed(#[from] serde_json::Error),
    /// A later version wrote the trace.
    #[error("the trace has format {0}, and this version reads up to {FORMAT}: update sprag-check")]
    NewerFormat(u32),
    /// The model has fewer initial states than when the trace was saved.
    #[error("the model has no initial state with index {0}: run the check again for a new trace")]
    NoSuchStart(usize),
    /// The model does not offer a step.
    #[error("step {number}, `{text}`, is not possible; the model offers {offered:?}")]
    NoSuchStep {
        /// The step's number, counted from 1.
        number: usize,
        /// The step as it was saved.
        text: String,
        /// What can happen instead.
        offered: Vec<String>,
    },
}

impl<M: Model> Trace<M> {
    /// The trace in a form that can be written to a file.
    pub fn save(&self) -> SavedTrace {
        let steps = self.steps.iter();
        let steps = steps.map(|step| SavedStep { text: step.text.clone(), choice: step.choice });
        SavedTrace { format: FORMAT, initial: self.initial_choice, steps: steps.collect() }
    }
}

/// The runs that match a prefix of a saved trace.
struct Candidates<S> {
    links: Vec<Link>,
    /// The last state of each run, with its index in `links`. The preferred run is first.
    states: Vec<(u32, S)>,
    /// The last step of each run that has halted.
    halted: Vec<Link>,
}

impl SavedTrace {
    /// Several actions can have the same text, and `choice` is stale once the model has changed.
    /// So this follows all matching runs, and reports the first that has a finding.
    pub(crate) fn replay<M: Model>(&self, checker: &Checker<M>) -> Result<Report<M>, ReplayError> {
        let model = &checker.model;
        let initial = model.initial_states().into_iter().nth(self.initial);
        let mut candidates = Candidates {
            links: vec![Link::new_initial(self.initial)],
            states: vec![(0, initial.ok_or(ReplayError::NoSuchStart(self.initial))?)],
            halted: Vec::new(),
        };
        let mut steps = self.steps.iter().zip(1..);
        let unmatched = steps.find(|(step, _)| !candidates.take_step(model, step));

        let mut failing_path = candidates.find_failing_path(checker);
        if failing_path.is_none() && unmatched.is_none() && !checker.liveness.is_empty() {
            failing_path = self.repeat_suffixes(checker, &mut candidates);
        }
        let Candidates { links, states, halted } = &candidates;
        match (failing_path, unmatched) {
            // An earlier finding explains a missing step, and is the better answer.
            (Some(path), _) => Ok(Run::report_path(checker, &path)),
            (None, None) => {
                let last_link = states.first().map_or_else(|| halted[0], |it| links[it.0 as usize]);
                Ok(Run::report_path(checker, &last_link.build_path(links)))
            }
            (None, Some((step, number))) => {
                let mut offered = Vec::new();
                if let Some((_, state)) = states.first() {
                    let mut actions = Vec::new();
                    model.actions(state, &mut actions);
                    offered.extend(actions.iter().map(|action| model.describe(state, action)));
                }
                Err(ReplayError::NoSuchStep { number, text: step.text.clone(), offered })
            }
        }
    }

    /// Looks for a liveness violation that takes a suffix of the trace twice more. A trace ends with
    /// one pass through its cycle, which may not close it if the model's states have changed.
    fn repeat_suffixes<M: Model>(
        &self,
        checker: &Checker<M>,
        candidates: &mut Candidates<M::State>,
    ) -> Option<Path> {
        let (states, halted) = (candidates.states.clone(), std::mem::take(&mut candidates.halted));
        let path = (1..=self.steps.len().min(MAX_CYCLE_LENGTH)).find_map(|length| {
            let suffix = &self.steps[self.steps.len() - length..];
            let repeats =
                suffix.iter().chain(suffix).all(|step| candidates.take_step(&checker.model, step));
            candidates.halted.clear();
            let path = repeats.then(|| candidates.find_failing_path(checker)).flatten();
            candidates.states.clone_from(&states);
            let mut results = Run::from_path(checker, path.as_ref()?).results.into_iter();
            path.filter(|_| results.any(|(_, path)| path.cycle_start.is_some()))
        });
        candidates.halted = halted;
        path
    }
}

impl<S: Clone + Hash> Candidates<S> {
    /// Returns the first run that has a finding.
    fn find_failing_path<M: Model<State = S>>(&self, checker: &Checker<M>) -> Option<Path> {
        let last_links = self.states.iter().map(|&(index, _)| self.links[index as usize]);
        let mut paths =
            last_links.chain(self.halted.iter().copied()).map(|it| it.build_path(&self.links));
        paths.find(|path| Run::from_path(checker, path).results.has_finding())
    }

    /// Extends each run by each action that matches `step`. Returns `false`, and changes nothing,
    /// if there is no such action.
    fn take_step<M: Model<State = S>>(&mut self, model: &M, step: &SavedStep) -> bool {
        let (mut successors, mut visited, mut has_match) = (Vec::new(), HashSet::new(), false);
        for (parent, state) in &self.states {
            for (choice, action) in step.list_matches(model, state) {
                has_match = true;
                let (mut successor, link) = (state.clone(), Link { parent: *parent, choice });
                if panics::step_guarded(model, &mut successor, &action).is_err() {
                    self.halted.push(link);
                } else if visited.len() < MAX_CANDIDATES
                    && visited.insert(compute_fingerprint(&successor))
                {
                    successors.push((self.links.len() as u32, successor));
                    self.links.push(link);
                }
            }
        }
        if has_match {
            self.states = successors;
        }
        has_match
    }
}

impl SavedStep {
    /// Returns the actions with this text and their indices, the saved index first.
    fn list_matches<M: Model>(&self, model: &M, state: &M::State) -> Vec<(u32, M::Action)> {
        let is_match = |(_, action): &(u32, M::Action)| model.describe(state, action) == self.text;
        let mut actions = Vec::new();
        model.actions(state, &mut actions);
        let mut matches = Vec::from_iter((0..).zip(actions.iter().cloned()).filter(is_match));
        if matches.is_empty() {
            let enabled_count = actions.len();
            model.list_replay_actions(state, &mut actions);
            matches.extend((0..).zip(actions).skip(enabled_count).filter(is_match));
        }
        matches.sort_by_key(|&(choice, _)| choice as usize != self.choice);
        matches
    }
}

impl FromStr for SavedTrace {
    type Err = ReplayError;

    fn from_str(text: &str) -> Result<Self, ReplayError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }

        let json = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(json)? {
            Header { format } if format > FORMAT => Err(ReplayError::NewerFormat(format)),
            Header { .. } => Ok(serde_json::from_str(json)?),
        }
    }
}

impl fmt::Display for SavedTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}
