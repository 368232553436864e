//! The `paxos` case: the Paxos machines of `sprag-check`'s tests, against stateright's actor model.
//!
//! Source: stateright/stateright, `examples/paxos.rs`, commit `ab8c8be93415`. Both sides store and
//! update a server's data with [`Replica`]. The peer uses stateright's own clients and history.

use std::borrow::Cow;

use harness::{Harness, timed};
use stateright::actor::register::{RegisterActor, RegisterActorState, RegisterMsg};
use stateright::actor::{Actor, ActorModel, Id, Network, Out};
use stateright::semantics::register::Register;
use stateright::semantics::{ConsistencyTester, LinearizabilityTester};
use stateright::{Checker, Expectation, Model};

use crate::published::models::paxos::build_checker;
use crate::published::models::paxos::replica::{
    Ballot, INITIAL_VALUE, NodeId, Proposal, PutRequest, Replica, RequestId, SERVER_COUNT, Value,
    list_peers,
};
use crate::published::models::paxos::server::SERVER;

const CLIENT_COUNT: u8 = 3;

type PeerModel =
    ActorModel<RegisterActor<ServerActor>, (), LinearizabilityTester<Id, Register<Value>>>;

pub fn run_case(harness: &Harness, thread_count: usize) {
    if !harness.wants("paxos") {
        return;
    }
    let checker = build_checker(&SERVER, CLIENT_COUNT).threads(thread_count);
    let run_sprag = || {
        let report = checker.check();
        report.assert_passed();
        report.explored.states
    };
    let build_peer = || build_peer_model().checker().threads(thread_count);
    harness.race(
        "paxos",
        3,
        run_sprag(),
        &mut [
            ("sprag", &mut || timed(run_sprag)),
            ("stateright-dfs", &mut || timed(|| count_peer_states(build_peer().spawn_dfs()))),
            ("stateright-bfs", &mut || timed(|| count_peer_states(build_peer().spawn_bfs()))),
        ],
    );
}

fn count_peer_states(checker: impl Checker<PeerModel>) -> u64 {
    let checker = checker.join();
    checker.assert_properties();
    checker.unique_state_count() as u64
}

fn build_peer_model() -> PeerModel {
    let client = RegisterActor::Client { put_count: 1, server_count: SERVER_COUNT.into() };
    PeerModel::new((), LinearizabilityTester::new(Register(INITIAL_VALUE)))
        .actors(vec![RegisterActor::Server(ServerActor); SERVER_COUNT.into()])
        .actors(vec![client; CLIENT_COUNT.into()])
        .init_network(Network::new_unordered_nonduplicating([]))
        .record_msg_out(RegisterMsg::record_invocations)
        .record_msg_in(RegisterMsg::record_returns)
        .property(Expectation::Always, "linearizable", |_, state| state.history.is_consistent())
        .property(Expectation::Sometimes, "a value is chosen", |_, state| {
            state.actor_states.iter().any(|actor| {
                matches!(**actor, RegisterActorState::Server(ServerState { is_decided: true, .. }))
            })
        })
        .property(Expectation::Sometimes, "a get returns", |_, state| {
            let mut actors = state.actor_states.iter();
            actors.any(|actor| matches!(**actor, RegisterActorState::Client { awaiting: None, .. }))
        })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum PaxosMessage {
    Prepare(Ballot),
    Promise(Ballot, Option<Proposal>),
    Accept(Proposal),
    Accepted(Ballot),
    Decide(Proposal),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct ServerState {
    replica: Replica,
    is_decided: bool,
}

#[derive(Clone)]
struct ServerActor;

impl Actor for ServerActor {
    type Msg = RegisterMsg<RequestId, Value, PaxosMessage>;
    type State = ServerState;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, _: &mut Out<Self>) -> ServerState {
        ServerState::default()
    }

    /// Calls `to_mut` only for a message that it handles. Stateright skips the other deliveries.
    fn on_msg(
        &self,
        own_id: Id,
        state: &mut Cow<ServerState>,
        sender: Id,
        message: Self::Msg,
        out: &mut Out<Self>,
    ) {
        use PaxosMessage::{Accept, Accepted, Decide, Prepare, Promise};
        use RegisterMsg::{Get, GetOk, Internal, Put, PutOk};

        let (own_id, sender_id) = (to_node_id(own_id), to_node_id(sender));
        match message {
            Get(request_id) if state.is_decided => {
                out.send(sender, GetOk(request_id, state.replica.get_accepted_value()));
            }
            _ if state.is_decided => {}
            Put(request_id, value) if state.replica.put.is_none() => {
                let put = PutRequest { client: sender_id, request_id, value };
                let ballot = state.to_mut().replica.start_ballot(own_id, put);
                broadcast_message(out, own_id, Prepare(ballot));
            }
            Internal(Prepare(ballot)) if ballot > state.replica.ballot => {
                state.to_mut().replica.ballot = ballot;
                out.send(sender, Internal(Promise(ballot, state.replica.accepted)));
            }
            Internal(Promise(ballot, last_accepted)) if ballot == state.replica.ballot => {
                let replica = &mut state.to_mut().replica;
                if let Some(proposal) = replica.record_promise(sender_id, last_accepted) {
                    broadcast_message(out, own_id, Accept(proposal));
                }
            }
            Internal(Accept(proposal)) if proposal.ballot >= state.replica.ballot => {
                state.to_mut().replica.accept_proposal(proposal);
                out.send(sender, Internal(Accepted(proposal.ballot)));
            }
            Internal(Accepted(ballot)) if ballot == state.replica.ballot => {
                let state = state.to_mut();
                if let Some(proposal) = state.replica.record_acceptance(sender_id) {
                    state.is_decided = true;
                    broadcast_message(out, own_id, Decide(proposal));
                    out.send(to_actor_id(proposal.put.client), PutOk(proposal.put.request_id));
                }
            }
            Internal(Decide(proposal)) => {
                let state = state.to_mut();
                state.replica.accept_proposal(proposal);
                state.is_decided = true;
            }
            _ => {}
        }
    }
}

fn broadcast_message(out: &mut Out<ServerActor>, own_id: NodeId, message: PaxosMessage) {
    for peer in list_peers(own_id) {
        out.send(to_actor_id(peer), RegisterMsg::Internal(message));
    }
}

fn to_actor_id(node_id: NodeId) -> Id {
    Id::from(usize::from(node_id))
}

fn to_node_id(actor_id: Id) -> NodeId {
    usize::from(actor_id) as NodeId
}
