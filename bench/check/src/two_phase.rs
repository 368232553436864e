//! Gray and Lamport's two-phase commit, on one compact state that both checkers use.

use sprag_check::{Checker, Halt, Role};
use stateright::Property;

/// Each field but the last two has a bit for each resource manager.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    prepared: u16,
    committed: u16,
    aborted: u16,
    has_voted: u16,
    is_counted: u16,
    commit_sent: bool,
    abort_sent: bool,
}

impl State {
    pub fn is_decided(&self) -> bool {
        self.commit_sent || self.abort_sent
    }

    fn is_consistent(&self) -> bool {
        self.committed == 0 || self.aborted == 0
    }
}

/// A manager is named by its bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Commit,
    Abort,
    Count(u16),
    Prepare(u16),
    GiveUp(u16),
    HearCommit(u16),
    HearAbort(u16),
}

#[derive(Clone, Copy)]
pub struct TwoPhase {
    pub managers: u32,
}

impl TwoPhase {
    pub fn checker(self) -> Checker<Self> {
        Checker::new(self).always("consistent", State::is_consistent)
    }

    #[inline]
    fn list(&self, state: &State, actions: &mut Vec<Action>) {
        let is_undecided = !state.is_decided();
        if is_undecided {
            if state.is_counted.count_ones() == self.managers {
                actions.push(Action::Commit);
            }
            actions.push(Action::Abort);
        }
        for manager in (0..self.managers).map(|index| 1 << index) {
            if is_undecided && state.has_voted & manager != 0 {
                actions.push(Action::Count(manager));
            }
            if (state.prepared | state.committed | state.aborted) & manager == 0 {
                actions.extend([Action::Prepare(manager), Action::GiveUp(manager)]);
            }
            if state.commit_sent {
                actions.push(Action::HearCommit(manager));
            }
            if state.abort_sent {
                actions.push(Action::HearAbort(manager));
            }
        }
    }
}

#[inline]
fn apply(state: &mut State, action: Action) {
    match action {
        Action::Commit => state.commit_sent = true,
        Action::Abort => state.abort_sent = true,
        Action::Count(manager) => state.is_counted |= manager,
        Action::Prepare(manager) => {
            state.prepared |= manager;
            state.has_voted |= manager;
        }
        Action::GiveUp(manager) | Action::HearAbort(manager) => {
            state.prepared &= !manager;
            state.aborted |= manager;
        }
        Action::HearCommit(manager) => {
            state.prepared &= !manager;
            state.committed |= manager;
        }
    }
}

impl sprag_check::Model for TwoPhase {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        self.list(state, actions);
    }

    fn step(&self, state: &mut State, action: &Action) -> Result<(), Halt> {
        apply(state, *action);
        Ok(())
    }

    /// Aborting has a turn of its own, or the coordinator could count one vote for ever.
    fn role(&self, _: &State, action: &Action) -> Role {
        Role::Fair(u32::from(*action == Action::Abort))
    }
}

impl stateright::Model for TwoPhase {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        self.list(state, actions);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = *state;
        apply(&mut next, action);
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("consistent", |_, state: &State| state.is_consistent())]
    }
}
