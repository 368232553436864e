//! A run that a person can read: numbered steps, with the changes of state.

mod mermaid;
mod saved;

use std::fmt;

use hashbrown::HashMap;

pub use self::saved::{ReplayError, SavedTrace};
use crate::model::find_action;
use crate::result::Path;
use crate::{Model, Role, SequenceMessage, panics};

/// A run from an initial state. It prints as numbered steps. With `{:#}` it also shows what each
/// step changed, and the last state.
pub struct Trace<M: Model> {
    /// The state before the first step.
    pub initial: M::State,
    /// What happened.
    pub steps: Vec<Step<M>>,
    /// If the run never ends: the index of the step that follows the last one again.
    pub cycle_start: Option<usize>,
    /// The state after the last step or, if that step halted, as far as it got.
    pub last: M::State,
    /// The name and the value of each part of `last`, from [`Model::describe_state`].
    pub last_parts: Vec<(String, String)>,
    initial_choice: usize,
}

/// One step of a [`Trace`].
pub struct Step<M: Model> {
    /// The action that was taken.
    pub action: M::Action,
    /// Whether it was a fault, or who took it.
    pub role: Role,
    /// The text from [`Model::describe`].
    pub text: String,
    /// The text from [`Model::describe_effect`].
    pub effect: String,
    /// Each part of the state that it changed, with the new value, or `None` if it was removed.
    pub changes: Vec<(String, Option<String>)>,
    choice: usize,
    messages: Vec<SequenceMessage>,
}

impl<M: Model> Trace<M> {
    /// Follows `path` for as long as the model allows.
    pub(crate) fn from_path(model: &M, path: &Path) -> Self {
        let initial = model.initial_states().swap_remove(path.initial);
        let (mut state, mut steps) = (initial.clone(), Vec::new());
        let mut parts = model.describe_state(&state);
        for &choice in &path.choices {
            let Some(action) = find_action(model, &state, choice) else { break };
            let (text, effect) =
                (model.describe(&state, &action), model.describe_effect(&state, &action));
            let (role, messages) =
                (model.role(&state, &action), model.list_messages(&state, &action));
            let outcome = panics::step_guarded(model, &mut state, &action);
            let old_parts = std::mem::replace(&mut parts, model.describe_state(&state));
            let (changes, choice) = (list_changes(old_parts, &parts), choice as usize);
            steps.push(Step { action, role, text, effect, changes, choice, messages });
            if outcome.is_err() {
                break;
            }
        }
        Self {
            initial,
            cycle_start: path.cycle_start.filter(|&start| start < steps.len()),
            steps,
            last: state,
            last_parts: parts,
            initial_choice: path.initial,
        }
    }

    /// The actions, in order.
    pub fn actions(&self) -> impl Iterator<Item = &M::Action> {
        self.steps.iter().map(|step| &step.action)
    }

    /// The steps that were faults.
    pub fn faults(&self) -> impl Iterator<Item = &Step<M>> {
        self.steps.iter().filter(|step| step.role.is_fault())
    }
}

fn list_changes(
    old_parts: Vec<(String, String)>,
    new_parts: &[(String, String)],
) -> Vec<(String, Option<String>)> {
    let mut old_values = HashMap::<_, _>::from_iter(old_parts);
    let changed =
        new_parts.iter().filter(|(name, value)| old_values.remove(name).as_ref() != Some(value));
    let mut changes =
        Vec::from_iter(changed.map(|(name, value)| (name.clone(), Some(value.clone()))));
    let changed_count = changes.len();
    changes.extend(old_values.into_keys().map(|name| (name, None)));
    changes[changed_count..].sort();
    changes
}

impl<M: Model> fmt::Display for Step<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.role.is_fault() { "[fault] " } else { "" }, self.text)
    }
}

impl<M: Model> fmt::Display for Trace<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shows_state = f.alternate();
        if self.steps.is_empty() {
            writeln!(f, "     in the initial state")?;
        }
        for (index, step) in self.steps.iter().enumerate() {
            if self.cycle_start == Some(index) {
                writeln!(f, "     and then, for ever:")?;
            }
            let separator = if step.effect.is_empty() { "" } else { ": " };
            writeln!(f, "{:>3}. {step}{separator}{}", index + 1, step.effect)?;
            for (name, value) in step.changes.iter().filter(|_| shows_state) {
                writeln!(f, "       {name} = {}", value.as_deref().unwrap_or("(removed)"))?;
            }
        }
        if shows_state && !self.last_parts.is_empty() {
            writeln!(f, "     at the end:")?;
            self.last_parts
                .iter()
                .try_for_each(|(name, value)| writeln!(f, "       {name} = {value}"))?;
        }
        Ok(())
    }
}

impl<M: Model> fmt::Debug for Trace<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
