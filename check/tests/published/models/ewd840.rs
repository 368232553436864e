//! Termination detection in a ring with synchronous messages, by Dijkstra, Feijen and van Gasteren.
//!
//! Source: tlaplus/Examples, `specifications/ewd840/EWD840.tla`, commit `ab4979e94e6a`.

use std::array;

use sprag_check::{Checker, Halt, Model, Role};

const NODE_COUNT: usize = 3;

#[derive(Clone, Copy, Hash)]
struct Node {
    is_active: bool,
    is_black: bool,
}

#[derive(Clone, Copy, Hash)]
struct Token {
    position: u8,
    is_black: bool,
}

#[derive(Clone, Copy, Hash)]
pub struct State {
    nodes: [Node; NODE_COUNT],
    token: Token,
}

impl State {
    fn is_terminated(&self) -> bool {
        self.nodes.iter().all(|node| !node.is_active)
    }

    fn is_termination_detected(&self) -> bool {
        let (initiator, token) = (self.nodes[0], self.token);
        token.position == 0 && !token.is_black && !initiator.is_black && !initiator.is_active
    }

    /// `Inv` in the specification.
    fn satisfies_inductive_invariant(&self) -> bool {
        let (unvisited, visited) = self.nodes.split_at(usize::from(self.token.position) + 1);
        visited.iter().all(|node| !node.is_active)
            || unvisited.iter().any(|node| node.is_black)
            || self.token.is_black
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    StartProbe,
    PassToken,
    SendMessage { sender: usize, recipient: usize },
    Deactivate { node: usize },
}

pub struct Ewd840;

pub fn build_checker() -> Checker<Ewd840> {
    Checker::new(Ewd840)
        .always("no false detection", |state| {
            !state.is_termination_detected() || state.is_terminated()
        })
        .always("inductive invariant", State::satisfies_inductive_invariant)
        .leads_to("termination is detected", State::is_terminated, State::is_termination_detected)
}

impl Model for Ewd840 {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        let mut states = Vec::new();
        for flags in 0..1 << (2 * NODE_COUNT) {
            let nodes = array::from_fn(|index| Node {
                is_active: flags & (1 << index) != 0,
                is_black: flags & (1 << (NODE_COUNT + index)) != 0,
            });
            let tokens = (0..NODE_COUNT as u8).map(|position| Token { position, is_black: true });
            states.extend(tokens.map(|token| State { nodes, token }));
        }
        states
    }

    fn actions(&self, State { nodes, token }: &State, actions: &mut Vec<Action>) {
        let holder = nodes[usize::from(token.position)];
        let is_inconclusive = token.is_black || holder.is_black;
        match token.position {
            0 if is_inconclusive => actions.push(Action::StartProbe),
            1.. if is_inconclusive || !holder.is_active => actions.push(Action::PassToken),
            _ => {}
        }
        for sender in (0..NODE_COUNT).filter(|&index| nodes[index].is_active) {
            let recipients = (0..NODE_COUNT).filter(|&index| index != sender);
            actions.extend(recipients.map(|recipient| Action::SendMessage { sender, recipient }));
            actions.push(Action::Deactivate { node: sender });
        }
    }

    fn step(&self, State { nodes, token }: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::StartProbe => {
                *token = Token { position: NODE_COUNT as u8 - 1, is_black: false };
                nodes[0].is_black = false;
            }
            Action::PassToken => {
                let holder = &mut nodes[usize::from(token.position)];
                token.position -= 1;
                token.is_black |= holder.is_black;
                holder.is_black = false;
            }
            Action::SendMessage { sender, recipient } => {
                nodes[recipient].is_active = true;
                nodes[sender].is_black |= recipient > sender;
            }
            Action::Deactivate { node } => nodes[node].is_active = false,
        }
        Ok(())
    }

    fn role(&self, _: &State, action: &Action) -> Role {
        match action {
            Action::StartProbe | Action::PassToken => Role::Fair(0),
            Action::SendMessage { .. } | Action::Deactivate { .. } => Role::Optional(1),
        }
    }

    /// The published configuration disables the deadlock check.
    fn is_end(&self, _: &State) -> bool {
        true
    }
}
