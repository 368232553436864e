//! Safra's termination detection in a ring with asynchronous messages.
//!
//! Source: tlaplus/Examples, `specifications/ewd998/EWD998.tla`, commit `536f588ed810`.

use std::array;

use sprag_check::{Checker, Halt, Model, Role};

const NODE_COUNT: usize = 3;
const MAX_COUNTER: i8 = 3;
const MAX_PENDING_COUNT: i8 = 3;
const MAX_COUNTER_SUM: i8 = 9;

#[derive(Clone, Copy, Hash)]
struct Node {
    is_active: bool,
    is_black: bool,
    /// The number of messages sent, minus the number received.
    counter: i8,
    /// The number of messages in transit to this node.
    pending_count: i8,
}

#[derive(Clone, Copy, Hash)]
struct Token {
    position: u8,
    is_black: bool,
    /// The sum of the counters that the current probe has read.
    counter_sum: i8,
}

#[derive(Clone, Copy, Hash)]
pub struct State {
    nodes: [Node; NODE_COUNT],
    token: Token,
}

impl State {
    fn is_terminated(&self) -> bool {
        self.nodes.iter().all(|node| !node.is_active && node.pending_count == 0)
    }

    fn is_termination_detected(&self) -> bool {
        let (initiator, token) = (self.nodes[0], self.token);
        token.position == 0
            && !token.is_black
            && !initiator.is_black
            && !initiator.is_active
            && token.counter_sum + initiator.counter == 0
    }

    /// `Inv` in the specification.
    fn satisfies_inductive_invariant(&self) -> bool {
        let Self { nodes, token } = self;
        let sum_counters = |nodes: &[Node]| nodes.iter().map(|node| node.counter).sum::<i8>();
        let pending_count = nodes.iter().map(|node| node.pending_count).sum::<i8>();
        let (unvisited, visited) = nodes.split_at(usize::from(token.position) + 1);
        let is_token_accurate = visited.iter().all(|node| !node.is_active)
            && token.counter_sum == sum_counters(visited);
        let is_probe_inconclusive = sum_counters(unvisited) + token.counter_sum > 0
            || unvisited.iter().any(|node| node.is_black)
            || token.is_black;
        pending_count == sum_counters(nodes) && (is_token_accurate || is_probe_inconclusive)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    StartProbe,
    PassToken,
    SendMessage { sender: usize, recipient: usize },
    ReceiveMessage { node: usize },
    Deactivate { node: usize },
}

pub struct Ewd998;

pub fn build_checker() -> Checker<Ewd998> {
    Checker::new(Ewd998)
        .always("no false detection", |state| {
            !state.is_termination_detected() || state.is_terminated()
        })
        .always("inductive invariant", State::satisfies_inductive_invariant)
        .leads_to("termination is detected", State::is_terminated, State::is_termination_detected)
}

impl Model for Ewd998 {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        let mut states = Vec::new();
        for flags in 0..1 << (2 * NODE_COUNT) {
            let nodes = array::from_fn(|index| Node {
                is_active: flags & (1 << index) != 0,
                is_black: flags & (1 << (NODE_COUNT + index)) != 0,
                counter: 0,
                pending_count: 0,
            });
            for position in 0..NODE_COUNT as u8 {
                let token = Token { position, is_black: true, counter_sum: 0 };
                states.push(State { nodes, token });
            }
        }
        states
    }

    fn actions(&self, State { nodes, token }: &State, actions: &mut Vec<Action>) {
        let holder = nodes[usize::from(token.position)];
        let is_inconclusive =
            token.is_black || holder.is_black || token.counter_sum + holder.counter > 0;
        match token.position {
            0 if is_inconclusive => actions.push(Action::StartProbe),
            1.. if !holder.is_active => actions.push(Action::PassToken),
            _ => {}
        }
        for (index, node) in nodes.iter().enumerate() {
            if node.is_active {
                for recipient in (0..NODE_COUNT).filter(|&recipient| recipient != index) {
                    actions.push(Action::SendMessage { sender: index, recipient });
                }
                actions.push(Action::Deactivate { node: index });
            }
            if node.pending_count > 0 {
                actions.push(Action::ReceiveMessage { node: index });
            }
        }
    }

    fn step(&self, State { nodes, token }: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::StartProbe => {
                *token = Token { position: NODE_COUNT as u8 - 1, is_black: false, counter_sum: 0 };
                nodes[0].is_black = false;
            }
            Action::PassToken => {
                let holder = &mut nodes[usize::from(token.position)];
                token.position -= 1;
                token.counter_sum += holder.counter;
                token.is_black |= holder.is_black;
                holder.is_black = false;
            }
            Action::SendMessage { sender, recipient } => {
                nodes[sender].counter += 1;
                nodes[recipient].pending_count += 1;
            }
            Action::ReceiveMessage { node } => {
                let node = &mut nodes[node];
                node.counter -= 1;
                node.pending_count -= 1;
                node.is_active = true;
                node.is_black = true;
            }
            Action::Deactivate { node } => nodes[node].is_active = false,
        }
        Ok(())
    }

    fn role(&self, _: &State, action: &Action) -> Role {
        match action {
            Action::StartProbe | Action::PassToken => Role::Fair(0),
            _ => Role::Optional(1),
        }
    }

    /// Only the token is subject to fairness, so a run may stop wherever the token cannot move.
    fn is_end(&self, _: &State) -> bool {
        true
    }

    fn is_excluded(&self, State { nodes, token }: &State) -> bool {
        let exceeds_limit =
            |node: &Node| node.counter > MAX_COUNTER || node.pending_count > MAX_PENDING_COUNT;
        nodes.iter().any(exceeds_limit) || token.counter_sum > MAX_COUNTER_SUM
    }
}
