//! The errors of the machines in a tree.

use std::fmt::{self, Debug};

use sprag_fsm::Lifecycle;

use crate::{Address, KeyedError, MAX_TREE_DEPTH};

/// The error of one machine's step.
pub(super) type MachineError<R, L> = KeyedError<Address<R>, L, <L as Lifecycle>::Event>;

/// Why a [`Nodes`](crate::Nodes) did not handle an event (`E`) in full. All but
/// [`Foreign`](Self::Foreign) are [warnings](crate::Handler::format_warning).
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum NodeError<R: Debug, L: Lifecycle, E> {
    /// An error that a machine of a [`Keyed`](crate::Keyed) can have too.
    #[error("{0}")]
    Machine(MachineError<R, L>),
    /// A child's hook failed or panicked, or it refused its [`START`](crate::Node::START) event.
    /// It has been removed, and its parent gets [`Outcome::Crashed`](crate::Outcome::Crashed).
    #[error("the child {address:?} crashed: {cause}")]
    Crashed {
        /// The child's address.
        address: Address<R>,
        /// The message of the error or the panic.
        cause: String,
        /// The events that it had deferred, oldest first.
        deferred: Vec<L::Event>,
    },
    /// A hook made requests that had no effect. The rest of its step has taken effect.
    #[error("{} (key {address:?})", format_errors(errors))]
    Refused {
        /// The address of the hook's machine.
        address: Address<R>,
        /// The error of each request, in order.
        errors: Vec<RequestError>,
    },
    /// A child would be deeper than [`MAX_TREE_DEPTH`].
    #[error(
        "a child in the tree {:?} exceeds the depth limit of {MAX_TREE_DEPTH}, and was not started: \
         look for unbounded recursion, or spawn it from an ancestor",
        address.get_root()
    )]
    TooDeep {
        /// The child's address.
        address: Address<R>,
    },
    /// A child's address already has an unfinished machine of its table.
    #[error(
        "the child {address:?} was not started, because its address is in use: give roots of \
         different tables different keys"
    )]
    AddressInUse {
        /// The child's address.
        address: Address<R>,
    },
    /// A child sent a message that its parent does not take.
    #[error("the parent of {address:?} takes no messages: implement `Parent::wrap_message`")]
    UnhandledMessage {
        /// The child's address.
        address: Address<R>,
    },
    /// The event is for a root, in a collection that has only children.
    #[error("the root {address:?} cannot be created: use `Nodes::new` in place of `for_children`")]
    NoRoots {
        /// The root's address.
        address: Address<R>,
        /// The event, returned.
        event: L::Event,
    },
    /// The event is for another table.
    #[error("the event for {address:?} is for another table: put both in a `Router`")]
    Foreign {
        /// The event's key.
        address: Address<R>,
        /// The event, returned.
        event: E,
    },
}

/// Prints the message, so that `unwrap` works on events that are not `Debug`.
impl<R: Debug, L: Lifecycle, E> Debug for NodeError<R, L, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a method of [`NodeOutbox`](crate::NodeOutbox) had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// No child has this index.
    #[error("there is no child {0}: use an index below `get_next_index()`")]
    NoSuchChild(usize),
    /// The child at this index belongs to another table than the event.
    #[error("the child {0} belongs to another table: send it an event of its own table")]
    WrongTable(usize),
    /// The child at this index cannot be restarted yet.
    #[error("the child {0} has not finished: cancel it, and restart it on its completion event")]
    NotFinished(usize),
    /// The table with this name is missing from [`Node::Children`](crate::Node::Children).
    #[error("`{0}` is not a child table: add it to `Node::Children`")]
    UnlistedTable(&'static str),
    /// All indices have been used.
    #[error("a parent has at most 4,294,967,295 children: reuse indices with `restart_child`")]
    TooManyChildren,
    /// A root, or a child that has finished, sent a message to its parent.
    #[error("the machine has no parent to send to: check `has_parent()`")]
    NoParent,
}

fn format_errors(errors: &[RequestError]) -> String {
    let first = errors.first().map(ToString::to_string).unwrap_or_default();
    match errors.len() {
        0 | 1 => first,
        count => format!("{first}; and {} more requests were refused", count - 1),
    }
}
