//! The actions of a [`System`](super::System).

use super::Fault;
use super::pending::Segment;
use crate::Role;

/// One step of a [`System`](super::System): a delivery, an actor's turn, a timer or a fault.
#[derive(Clone, Copy, Debug)]
pub struct SystemAction {
    pub(super) kind: ActionKind,
    /// The index of its event, command, timer, machine, stray or actor. For a follow-up it is the
    /// index among the follow-ups.
    pub(super) index: u32,
    /// The choices of an actor's turn. For `Overtake` it is the index of the overtaken event.
    pub(super) outcome: u32,
    pub(super) role: Role,
    /// Identifies what `index` refers to, which has another index in another run.
    pub(super) subject: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ActionKind {
    DeliverFollowUp {
        fails_hook: bool,
    },
    /// With `Drop`, `Duplicate`, `Delay` or `FailingHook`, or without a fault.
    DeliverEvent(Option<Fault>),
    Overtake,
    /// Ends a round that could also continue. See `CoreDriver::handle_request`.
    EndRound,
    /// Drops the response to a cancelled command.
    DiscardEvent,
    /// Ends the hold of a fault on an event.
    ReleaseEvent,
    FireTimer(Option<Fault>),
    SkipPeriod,
    Send,
    Act,
    Perform,
    /// Ends a cancelled command without performing it.
    AbandonCommand,
    InjectIntoCommand(Fault),
    ExpireMachine,
    SendStray,
    Mark(SnapshotMark),
    Crash,
    Save,
    RollBack {
        keeps_commands: bool,
    },
}

/// What the snapshot that is being taken finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum SnapshotMark {
    /// A command has started, and not finished.
    Started,
    /// An event has not reached the dispatcher.
    Unsent,
    /// An event is the next in this segment of the queue.
    Arrived(Segment),
    /// A timer's deadline has passed.
    Overdue,
}

impl SystemAction {
    /// The kind of fault that this is, if it is one.
    pub fn fault(&self) -> Option<Fault> {
        match self.kind {
            ActionKind::DeliverFollowUp { fails_hook } => fails_hook.then_some(Fault::FailingHook),
            ActionKind::DeliverEvent(fault) | ActionKind::FireTimer(fault) => fault,
            ActionKind::Overtake => Some(Fault::Reorder),
            ActionKind::InjectIntoCommand(fault) => Some(fault),
            ActionKind::SendStray => Some(Fault::Stray),
            ActionKind::Crash => Some(Fault::Crash),
            ActionKind::Save | ActionKind::RollBack { .. } => Some(Fault::Rollback),
            _ => None,
        }
    }
}

impl PartialEq for SystemAction {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.subject == other.subject
            && (self.outcome == other.outcome || self.kind == ActionKind::Overtake)
    }
}
