//! The events that pass between the machines of a tree.

use std::fmt::{self, Debug};

use derive_where::derive_where;
use sprag_fsm::Lifecycle;

use crate::{Node, Outcome};

/// An event to or from a machine of the table `L`: one of the table's own events, or a part of the
/// protocol between parent and child. A [`NodeKey`](crate::NodeKey) or a hook creates it.
///
/// A tree's event type has one for each table:
///
/// ```
#[doc = include_str!("doctest_tables.txt")]
/// event_union! { enum TreeEvent { Pipeline(Envelope<Pipeline>), Job(Envelope<Job>) } }
///
/// let (_, event) = NodeKey::<u32, Pipeline>::new_root(1).wrap_event(PipelineEvent::Submit);
/// assert!(matches!(event, TreeEvent::Pipeline(_)));
/// ```
#[derive_where(Clone, PartialEq, Eq, Hash; L, L::Event, L::Message)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        transparent,
        bound(
            serialize = "L: serde::Serialize, L::Event: serde::Serialize, \
                L::Message: serde::Serialize",
            deserialize = "L: serde::Deserialize<'de>, L::Event: serde::Deserialize<'de>, \
                L::Message: serde::Deserialize<'de>"
        )
    )
)]
pub struct Envelope<L: Node>(pub(super) PayloadOf<L>);

pub(super) type PayloadOf<L> = Payload<L, <L as Lifecycle>::Event, <L as Node>::Message>;

/// No variant holds an index or an address: an envelope's key is always the address of `L`'s
/// machine, even if its parent handles it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Payload<Data, Event, Message> {
    Event(Event),
    ParentEvent(Event),
    Spawn(Data),
    /// Stores the child without starting it.
    SpawnWaiting(Data),
    StartWaiting,
    RequestCancel,
    Abort,
    Message(Message),
    Finished(Outcome),
    /// As `Finished`, while some descendant remains. `Released` follows.
    FinishedEarly(Outcome),
    FinishedWithResult {
        outcome: Outcome,
        is_early: bool,
        result: Message,
    },
    /// No descendant remains, so the address can be used again.
    Released,
}

/// An envelope from a parent that has no content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Start,
    Cancel,
    Abort,
}

/// An envelope from a child, without the content of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Message,
    Finished { outcome: Outcome, has_descendants: bool },
    Released,
}

/// The kinds that follow a table's own in [`Handler::kind_of`](crate::Handler::kind_of).
pub(super) const PROTOCOL_KINDS: [&str; 5] =
    ["SpawnChild", "StartChild", "CancelChild", "AbortChild", "ChildReport"];
pub(super) const REPORT_KIND: usize = 4;

impl<L: Node> Envelope<L> {
    /// Returns the table's own event, if it holds one.
    #[inline]
    pub fn get_event(&self) -> Option<&L::Event> {
        match &self.0 {
            Payload::Event(event) | Payload::ParentEvent(event) => Some(event),
            _ => None,
        }
    }

    /// Whether it is a message or a completion, which the parent of its address handles.
    #[inline]
    pub fn is_for_parent(&self) -> bool {
        self.get_report().is_some()
    }

    #[inline(always)]
    pub(super) fn get_report(&self) -> Option<Report> {
        Some(match self.0 {
            Payload::Message(_) => Report::Message,
            Payload::Finished(outcome) => Report::Finished { outcome, has_descendants: false },
            Payload::FinishedEarly(outcome) => Report::Finished { outcome, has_descendants: true },
            Payload::FinishedWithResult { outcome, is_early, .. } => {
                Report::Finished { outcome, has_descendants: is_early }
            }
            Payload::Released => Report::Released,
            _ => return None,
        })
    }

    pub(super) fn is_from_parent(&self) -> bool {
        !self.is_for_parent() && !matches!(self.0, Payload::Event(_))
    }

    /// Returns its index in [`PROTOCOL_KINDS`], if it does not hold an event.
    #[inline]
    pub(super) fn get_protocol_kind(&self) -> usize {
        match self.0 {
            Payload::Spawn(_) | Payload::SpawnWaiting(_) => 0,
            Payload::StartWaiting => 1,
            Payload::RequestCancel => 2,
            Payload::Abort => 3,
            _ => REPORT_KIND,
        }
    }

    pub(super) fn from_control(control: Control) -> Self {
        Self(match control {
            Control::Start => Payload::StartWaiting,
            Control::Cancel => Payload::RequestCancel,
            Control::Abort => Payload::Abort,
        })
    }
}

impl<L: Node<Event: Debug, Message: Debug> + Debug> Debug for Envelope<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get_event() {
            Some(event) => event.fmt(f),
            None => self.0.fmt(f),
        }
    }
}
