//! The messages between nodes.

use sprag_dispatcher::{KeyedOutbox, event_union};

use super::client::ClientEvent;
use super::recorder::RecorderEvent;
use super::replica::NodeId;
use super::server::ServerEvent;

/// A command is a message and its recipient.
pub type Outbox<'a> = KeyedOutbox<'a, NodeId, ClusterEvent, (NodeId, ClusterEvent)>;

event_union! {
    #[derive(Clone, Copy, Debug, Hash)]
    pub enum ClusterEvent { Server(ServerEvent), Client(ClientEvent), Recorder(RecorderEvent) }
}

pub fn send_message(out: &mut Outbox, recipient: NodeId, message: impl Into<ClusterEvent>) {
    out.command((recipient, message.into()));
}
