//! A server: an acceptor, and the leader of one ballot if it receives a put.

use std::sync::Arc;

use sprag_fsm::{Event, State, table};

use self::ServerEvent::{Accept, Accepted, Decide, Get, Prepare, Promise, Put};
use super::client::ClientEvent;
use super::network::{Outbox, send_message};
use super::replica::{Ballot, NodeId, Proposal, PutRequest, Replica, RequestId, list_peers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum ServerState {
    Following,
    Leading,
    Decided,
}

/// Each `NodeId` is the sender's.
#[derive(Clone, Copy, Debug, Hash, Event)]
pub enum ServerEvent {
    Put(PutRequest),
    Get(NodeId, RequestId),
    Prepare(NodeId, Ballot),
    Promise(NodeId, Ballot, Option<Proposal>),
    Accept(NodeId, Proposal),
    Accepted(NodeId, Ballot),
    Decide(NodeId, Proposal),
}

/// The copies that a search makes share the data, as they share an actor's state in stateright.
#[derive(Clone, Default, Hash)]
pub struct Server(pub Arc<Replica>);

table! {
    pub static SERVER: Table<Server>;
    type State = ServerState;
    type Event = ServerEvent;
    type Context<'a> = Outbox<'a>;

    initial Following;
    final Decided;
    states Undecided = Following | Leading;

    Following + Put(put)                      => Leading        : start_ballot;
    Undecided + Prepare(sender, ballot)       => stay           : send_promise;
    Leading   + Promise(sender, ballot, last) => stay           : record_promise;
    Undecided + Accept(sender, proposal)      => stay           : accept_proposal;
    Leading   + Accepted(sender, ballot)      => stay | Decided : record_acceptance;
    Undecided + Decide(_, proposal)           => Decided        : record_decision;
    Decided   + Get(client, request_id)       => stay           : send_value;
}

/// Whether the ballot of `message` lets `replica` take it.
pub fn is_ballot_valid(replica: &Replica, message: &ServerEvent) -> bool {
    match *message {
        Prepare(_, ballot) => ballot > replica.ballot,
        Promise(_, ballot, _) | Accepted(_, ballot) => ballot == replica.ballot,
        Accept(_, proposal) => proposal.ballot >= replica.ballot,
        Put(_) | Get(..) | Decide(..) => true,
    }
}

fn start_ballot(server: &mut Server, out: &mut Outbox, put: PutRequest) {
    let replica = Arc::make_mut(&mut server.0);
    let ballot = replica.start_ballot(*out.key(), put);
    broadcast_message(out, Prepare(*out.key(), ballot));
}

fn send_promise(server: &mut Server, out: &mut Outbox, leader: NodeId, ballot: Ballot) {
    let replica = Arc::make_mut(&mut server.0);
    replica.ballot = ballot;
    send_message(out, leader, Promise(*out.key(), ballot, replica.accepted));
}

fn record_promise(
    server: &mut Server,
    out: &mut Outbox,
    sender: NodeId,
    _: Ballot,
    last_accepted: Option<Proposal>,
) {
    let replica = Arc::make_mut(&mut server.0);
    if let Some(proposal) = replica.record_promise(sender, last_accepted) {
        broadcast_message(out, Accept(*out.key(), proposal));
    }
}

fn accept_proposal(server: &mut Server, out: &mut Outbox, leader: NodeId, proposal: Proposal) {
    let replica = Arc::make_mut(&mut server.0);
    replica.accept_proposal(proposal);
    send_message(out, leader, Accepted(*out.key(), proposal.ballot));
}

fn record_acceptance(
    server: &mut Server,
    out: &mut Outbox,
    sender: NodeId,
    _: Ballot,
) -> ServerState {
    let replica = Arc::make_mut(&mut server.0);
    let Some(proposal) = replica.record_acceptance(sender) else { return ServerState::Leading };
    let PutRequest { client, request_id, .. } = proposal.put;
    broadcast_message(out, Decide(*out.key(), proposal));
    send_message(out, client, ClientEvent::PutOk(*out.key(), request_id));
    ServerState::Decided
}

fn record_decision(server: &mut Server, _: &mut Outbox, proposal: Proposal) {
    let replica = Arc::make_mut(&mut server.0);
    replica.accept_proposal(proposal);
}

pub fn send_value(
    Server(replica): &mut Server,
    out: &mut Outbox,
    client: NodeId,
    request_id: RequestId,
) {
    let response = ClientEvent::GetOk(*out.key(), request_id, replica.get_accepted_value());
    send_message(out, client, response);
}

fn broadcast_message(out: &mut Outbox, message: ServerEvent) {
    list_peers(*out.key()).for_each(|peer| send_message(out, peer, message));
}
