//! The machine that records the clients' history.

use std::sync::Arc;

use sprag_fsm::{Event, State, table};

use super::history::{History, Operation};
use super::network::Outbox;
use super::replica::{NodeId, Value};

pub const RECORDER_ID: NodeId = NodeId::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum RecorderState {
    Running,
}

#[derive(Clone, Copy, Debug, Hash, Event)]
pub enum RecorderEvent {
    Invoke(NodeId, Operation),
    Return(NodeId, Option<Value>),
}

#[derive(Clone, Default, Hash)]
pub struct Recorder(pub Arc<History>);

table! {
    pub static RECORDER: Table<Recorder>;
    type State = RecorderState;
    type Event = RecorderEvent;
    type Context<'a> = Outbox<'a>;

    initial Running;

    Running + Invoke(client, operation) => stay : record_invocation;
    Running + Return(client, value)     => stay : record_return;
}

fn record_invocation(
    recorder: &mut Recorder,
    _: &mut Outbox,
    client: NodeId,
    operation: Operation,
) {
    Arc::make_mut(&mut recorder.0).record_invocation(client, operation);
}

fn record_return(recorder: &mut Recorder, _: &mut Outbox, client: NodeId, value: Option<Value>) {
    Arc::make_mut(&mut recorder.0).record_return(client, value);
}
