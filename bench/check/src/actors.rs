//! The protocol of [`machines`](crate::machines) in stateright's actor model.

use std::borrow::Cow;

use stateright::Expectation;
use stateright::actor::{Actor, ActorModel, Id, Network, Out};

use crate::machines::{
    COORDINATOR, Decision, EVERYONE, MANAGERS, Message, Order, Phase, Vote, is_consistent,
};

#[derive(Clone)]
pub struct Node(u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeState {
    Manager(Phase),
    Coordinator { decision: Decision, in_favour: u8 },
}

fn id(node: u8) -> Id {
    Id::from(usize::from(node))
}

fn announce(out: &mut Out<Node>, order: Order) {
    (0..MANAGERS).for_each(|manager| out.send(id(manager), order.into()));
}

impl Actor for Node {
    type Msg = Message;
    type State = NodeState;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, own: Id, _: &Option<()>, out: &mut Out<Self>) -> NodeState {
        if self.0 == COORDINATOR {
            announce(out, Order::Prepare);
            return NodeState::Coordinator { decision: Decision::Open, in_favour: 0 };
        }
        out.send(own, Order::Withdraw.into());
        NodeState::Manager(Phase::Working)
    }

    fn on_msg(
        &self,
        _: Id,
        state: &mut Cow<NodeState>,
        _: Id,
        message: Message,
        out: &mut Out<Self>,
    ) {
        // Stateright leaves a message in the network unless its recipient touches the state.
        match (state.to_mut(), message) {
            (NodeState::Manager(phase), Message::Order(order)) => match (*phase, order) {
                (Phase::Working, Order::Prepare) => {
                    *phase = Phase::Prepared;
                    out.send(id(COORDINATOR), Vote::Yes(self.0).into());
                }
                (Phase::Working, Order::Withdraw) => {
                    *phase = Phase::Aborted;
                    out.send(id(COORDINATOR), Vote::No.into());
                }
                (Phase::Prepared, Order::Commit) => *phase = Phase::Committed,
                (Phase::Working | Phase::Prepared, Order::Abort) => *phase = Phase::Aborted,
                _ => {}
            },
            (
                NodeState::Coordinator { decision: decision @ Decision::Open, in_favour },
                Message::Vote(vote),
            ) => match vote {
                Vote::Yes(manager) => {
                    *in_favour |= 1 << manager;
                    if *in_favour == EVERYONE {
                        *decision = Decision::Commit;
                        announce(out, Order::Commit);
                    }
                }
                Vote::No => {
                    *decision = Decision::Abort;
                    announce(out, Order::Abort);
                }
            },
            _ => {}
        }
    }
}

pub fn model() -> ActorModel<Node> {
    ActorModel::new((), ())
        .actors((0..=COORDINATOR).map(Node))
        .init_network(Network::new_unordered_nonduplicating([]))
        .property(Expectation::Always, "consistent", |_, state| {
            is_consistent(state.actor_states.iter().filter_map(|node| match **node {
                NodeState::Manager(phase) => Some(phase),
                NodeState::Coordinator { .. } => None,
            }))
        })
}
