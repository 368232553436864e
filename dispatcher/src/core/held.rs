//! The metadata of a command that no service currently has.

use std::mem;

use crate::{CommandId, Handler, Incarnation, Snapshot, UnfinishedCommand};

#[derive(Clone, Default)]
pub(super) struct CommandRecord {
    pub issuer: Option<Incarnation>,
    /// Present only for a restored command that a service had.
    pub routing: Option<Box<Routing>>,
}

#[derive(Clone)]
pub(super) struct Routing {
    pub service: String,
    pub id: Option<CommandId>,
    is_started: bool,
}

impl CommandRecord {
    /// Takes the commands out of `snapshot`, oldest first.
    pub fn drain_snapshot<H: Handler>(
        snapshot: &mut Snapshot<H>,
    ) -> impl Iterator<Item = (H::Command, Self)> + use<H> {
        let routed = mem::take(&mut snapshot.inboxes).into_commands().into_iter().map(Self::split);
        let unrouted = mem::take(&mut snapshot.commands).into_iter();
        routed.chain(unrouted.map(|command| (command, Self::default())))
    }

    #[inline]
    pub fn has_started(&self) -> bool {
        self.routing.as_ref().is_some_and(|routing| routing.is_started)
    }

    pub fn split<C>(unfinished: UnfinishedCommand<C>) -> (C, Self) {
        let UnfinishedCommand { service, command, id, is_started, issuer, .. } = unfinished;
        (command, Self { issuer, routing: Some(Box::new(Routing { service, id, is_started })) })
    }

    /// Returns `command` as the error if it has not been routed.
    pub fn join<C>(self, command: C) -> Result<UnfinishedCommand<C>, C> {
        let Self { issuer, routing: Some(routing) } = self else { return Err(command) };
        let Routing { service, id, is_started } = *routing;
        Ok(UnfinishedCommand { service, command, id, is_started, issuer, sequence: 0 })
    }
}
