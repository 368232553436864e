//! The traits that give a table its role in a tree.

use sprag_fsm::Lifecycle;

use super::tables::TableList;
use crate::Outcome;

/// A table whose machines are in a tree. The machines' data implements it.
///
/// `docs/children.md` has a whole program. A child that cleans up when it is cancelled:
///
/// ```
/// # use sprag_dispatcher::{Envelope, NodeOutbox};
/// # use sprag_fsm::{Event, State, table};
/// use sprag_dispatcher::{Node, Outcome};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Stage { New, Copying, Deleting, Copied, Deleted }
/// #[derive(Event)]
/// enum Input { Start, Cancel, Done }
/// enum Command { Copy, Delete }
/// struct Upload;
///
/// table! {
///     static UPLOAD: Table<Upload>;
///     type State = Stage;
///     type Event = Input;
///     type Context<'a> = NodeOutbox<'a, Upload, u32, Envelope<Upload>, Command>;
///     initial New;
///     final Copied | Deleted;
///
///     New      + Start  => Copying  : cx.command(Command::Copy);
///     Copying  + Done   => Copied;
///     Copying  + Cancel => Deleting : cx.command(Command::Delete);
///     Deleting + Done   => Deleted;
/// }
///
/// impl Node for Upload {
///     type Children = ();
///     type Command = Command;
///     type Message = ();
///     const START: Option<Input> = Some(Input::Start);
///     const CANCEL: Option<Input> = Some(Input::Cancel);
///
///     fn get_outcome(state: Stage) -> Outcome {
///         if state == Stage::Copied { Outcome::Succeeded } else { Outcome::Cancelled }
///     }
/// }
/// ```
pub trait Node: Lifecycle {
    /// The data types of its children's tables, as a tuple of at most eight: `()`, `(Job,)` or
    /// `(Job, Report)`. It implements [`Parent`] for each.
    type Children: TableList;
    /// The commands that it issues, or `()`.
    type Command;
    /// The messages that it sends to its parent, or `()`.
    type Message;

    /// The first event of a child, handled directly after it enters its initial state.
    const START: Option<Self::Event> = None;

    /// The event that asks it to clean up and finish. With `None`, cancelling it aborts it.
    const CANCEL: Option<Self::Event> = None;

    /// Returns what its parent is told when it reaches the final `state`.
    fn get_outcome(_state: Self::State) -> Outcome {
        Outcome::Succeeded
    }

    /// Returns a last message, which its parent gets [in one event](Parent::wrap_result) with the
    /// outcome. It is called once, when a child reaches a final state.
    fn take_result(&mut self) -> Option<Self::Message> {
        None
    }
}

/// A table whose machines can be roots, which their first event creates.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the table of a root",
    note = "get a child's key with `NodeKey::get_child`, or add `impl Root for {Self} {{}}`"
)]
pub trait Root: Node {}

/// A table that has children of the table `Child`, which its [`Node::Children`] lists.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no children of the table `{Child}`",
    note = "implement `Parent<{Child}>` for `{Self}`, and list `{Child}` in `Node::Children`"
)]
pub trait Parent<Child: Node>: Node {
    /// Returns the event by which it learns that the child `index` has ended.
    fn wrap_outcome(index: usize, outcome: Outcome) -> Self::Event;

    /// As [`wrap_outcome`](Self::wrap_outcome), for a child that has a [`result`](Node::take_result).
    /// By default the result is not needed.
    fn wrap_result(index: usize, outcome: Outcome, _result: Child::Message) -> Self::Event {
        Self::wrap_outcome(index, outcome)
    }

    /// Returns the event by which it receives a `message` from the child `index`. With `None`,
    /// the message is reported as [an error](crate::NodeError::UnhandledMessage).
    fn wrap_message(_index: usize, _message: Child::Message) -> Option<Self::Event> {
        None
    }
}
