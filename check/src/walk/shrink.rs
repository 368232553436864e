//! Reduces a walk to the steps that its finding needs.

use crate::limits::Deadline;
use crate::result::{Path, SearchResultKey};
use crate::run::Run;
use crate::{Checker, Model, Role};

/// Shrinking ends after this many steps.
const MAX_STEP_COUNT: usize = 5_000_000;

struct Shrinker<'a, M: Model> {
    checker: &'a Checker<M>,
    expected: &'a SearchResultKey,
    deadline: Deadline,
    initial: M::State,
    path: &'a mut Path,
    actions: Vec<M::Action>,
    fault_count: usize,
    step_count: usize,
}

/// Replaces `path` by one to the same result, with as few faults and then as few steps as it finds.
pub(crate) fn shrink_path<M: Model>(
    checker: &Checker<M>,
    expected: &SearchResultKey,
    path: &mut Path,
    deadline: Deadline,
) {
    let initial = checker.model.initial_states().swap_remove(path.initial);
    let mut run = start_run(checker, path, &initial);
    let mut actions = Vec::new();
    for choice in path.choices.iter().map(|&choice| choice as usize) {
        let Some(action) = run.actions.get(choice) else { break };
        actions.push(action.clone());
        run.take_action(choice);
    }
    if !run.results.contains(expected) {
        return;
    }
    let fault_count = run.faults.len();
    let mut shrinker = Shrinker {
        checker,
        expected,
        deadline,
        initial,
        path,
        actions,
        fault_count,
        step_count: 0,
    };
    while shrinker.remove_ranges() || shrinker.remove_pair() || shrinker.move_step() {}
}

fn start_run<'a, M: Model>(checker: &'a Checker<M>, path: &Path, state: &M::State) -> Run<'a, M> {
    Run::start(checker, Path { initial: path.initial, ..Path::default() }, state.clone(), true)
}

impl<M: Model> Shrinker<'_, M> {
    fn can_continue(&self) -> bool {
        self.step_count < MAX_STEP_COUNT && !self.deadline.has_passed()
    }

    /// Tries without each half, then each quarter, and so on down to single steps.
    fn remove_ranges(&mut self) -> bool {
        let mut has_shrunk = false;
        let mut length = self.actions.len().next_power_of_two();
        while length > 0 {
            let mut start = 0;
            while start < self.actions.len() && self.can_continue() {
                let mut plan = self.actions.clone();
                plan.drain(start..plan.len().min(start + length));
                if self.try_plan(&plan) {
                    has_shrunk = true;
                } else {
                    start += length;
                }
            }
            length /= 2;
        }
        has_shrunk
    }

    /// Two steps that undo each other can only be removed together.
    fn remove_pair(&mut self) -> bool {
        self.edit_pairs(|plan, earlier, later| {
            plan.remove(later);
            plan.remove(earlier);
        })
    }

    /// Steps may be present only because the relevant one came late.
    fn move_step(&mut self) -> bool {
        self.edit_pairs(|plan, earlier, later| plan[earlier..=later].rotate_right(1))
    }

    fn edit_pairs(&mut self, edit: impl Fn(&mut Vec<M::Action>, usize, usize)) -> bool {
        for later in (1..self.actions.len()).rev() {
            for earlier in 0..later {
                if !self.can_continue() {
                    return false;
                }
                let mut plan = self.actions.clone();
                edit(&mut plan, earlier, later);
                if self.try_plan(&plan) {
                    return true;
                }
            }
        }
        false
    }

    /// Takes those steps of `plan` that are enabled and then fair steps, which a finding at the end
    /// of a run needs. Keeps the path if it is a better one to the same result.
    fn try_plan(&mut self, plan: &[M::Action]) -> bool {
        let mut run = start_run(self.checker, self.path, &self.initial);
        let (mut planned, mut taken) = (plan.iter(), Vec::new());
        while !run.results.contains(self.expected) && taken.len() < self.actions.len() {
            let find_enabled = |action| run.actions.iter().position(|enabled| enabled == action);
            let find_fair = || run.iter_roles().position(Role::is_fair);
            let Some(choice) = planned.find_map(find_enabled).or_else(find_fair) else { break };
            taken.push(run.actions[choice].clone());
            run.take_action(choice);
        }
        self.step_count += plan.len().max(taken.len()) + 1;
        let is_better = (run.faults.len(), taken.len()) < (self.fault_count, self.actions.len());
        let Some(path) = run.results.get_path(self.expected).filter(|_| is_better) else {
            return false;
        };
        (*self.path, self.actions, self.fault_count) = (path.clone(), taken, run.faults.len());
        true
    }
}
