//! A client, which puts its own value through one server and then gets from the next server.

use sprag_fsm::{Event, State, table};

use super::history::Operation;
use super::network::{Outbox, send_message};
use super::recorder::{RECORDER_ID, RecorderEvent};
use super::replica::{NodeId, PutRequest, RequestId, SERVER_COUNT, Value};
use super::server::ServerEvent;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum ClientState {
    New,
    Putting,
    Getting,
    Done,
}

/// Each `NodeId` is the sender's. As in the source, it distinguishes otherwise equal responses.
#[derive(Clone, Copy, Debug, Hash, Event)]
pub enum ClientEvent {
    Start,
    PutOk(NodeId, RequestId),
    GetOk(NodeId, RequestId, Value),
}

#[derive(Clone, Default, Hash)]
pub struct Client;

table! {
    pub static CLIENT: Table<Client>;
    type State = ClientState;
    type Event = ClientEvent;
    type Context<'a> = Outbox<'a>;

    initial New;
    final Done;

    New     + Start              => Putting : send_put;
    Putting + PutOk              => Getting : send_get;
    Getting + GetOk(_, _, value) => Done    : record_value;
}

fn send_put(_: &mut Client, out: &mut Outbox) {
    let client = *out.key();
    let value = char::from(b'A' + client - SERVER_COUNT);
    let put = PutRequest { client, request_id: client.into(), value };
    out.send_to(RECORDER_ID, RecorderEvent::Invoke(client, Operation::Write(value)));
    send_message(out, client % SERVER_COUNT, ServerEvent::Put(put));
}

fn send_get(_: &mut Client, out: &mut Outbox) {
    let client = *out.key();
    let request_id = 2 * RequestId::from(client);
    out.send_to(RECORDER_ID, RecorderEvent::Return(client, None));
    out.send_to(RECORDER_ID, RecorderEvent::Invoke(client, Operation::Read));
    send_message(out, (client + 1) % SERVER_COUNT, ServerEvent::Get(client, request_id));
}

fn record_value(_: &mut Client, out: &mut Outbox, value: Value) {
    out.send_to(RECORDER_ID, RecorderEvent::Return(*out.key(), Some(value)));
}
