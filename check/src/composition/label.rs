//! What the other parts of a system can observe of one part's step.

use std::ops::Index;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::result::SearchResultKey;

/// The index of a part.
pub(crate) type Part = usize;
pub(crate) type LabelId = u32;

/// A step that sends nothing and is no fault.
pub(crate) const INTERNAL: LabelId = 0;
pub(crate) const REMOTE_FAULT: LabelId = 1;

/// An event from one part to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Message {
    pub sender: Part,
    pub recipient: Part,
    /// The part whose key the event carries. For an event from a child, that is the sender.
    pub key: Part,
    /// The fingerprint of the rest of the event.
    pub payload: u64,
}

impl Message {
    pub fn rename_parts(self, rename: impl Fn(Part) -> Part) -> Self {
        let [sender, recipient, key] = [self.sender, self.recipient, self.key].map(rename);
        Self { sender, recipient, key, ..self }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Label {
    /// A step of the part itself. Create it with [`Label::new_step`].
    Step { is_fault: bool, sent: Box<[Message]> },
    /// A message joins the part's pending events.
    Receive(Message),
    /// Another part's fault takes one from the shared budget.
    RemoteFault,
    /// A fault of the numbered kind that all parts take together, such as a crash.
    SharedFault(u64),
    /// A step ends the run with this result.
    Halt(SearchResultKey),
}

impl Label {
    /// Only the messages to one recipient have an order.
    pub fn new_step(is_fault: bool, sent: impl IntoIterator<Item = Message>) -> Self {
        let mut sent = Box::from_iter(sent);
        sent.sort_by_key(|message| message.recipient);
        Self::Step { is_fault, sent }
    }

    pub fn list_messages(&self) -> &[Message] {
        match self {
            Self::Step { sent, .. } => sent,
            Self::Receive(message) => std::slice::from_ref(message),
            Self::RemoteFault | Self::SharedFault(_) | Self::Halt(_) => &[],
        }
    }

    pub fn rename_parts(&self, rename: impl Fn(Part) -> Part) -> Self {
        match self {
            Self::Step { is_fault, sent } => {
                Self::new_step(*is_fault, sent.iter().map(|it| it.rename_parts(&rename)))
            }
            Self::Receive(message) => Self::Receive(message.rename_parts(rename)),
            _ => self.clone(),
        }
    }
}

/// Numbers the labels of all parts.
pub(crate) struct Labels(IndexSet<Label, RandomState>);

impl Labels {
    pub fn new() -> Self {
        Self(IndexSet::from_iter([Label::new_step(false, []), Label::RemoteFault]))
    }

    pub fn intern_label(&mut self, label: Label) -> LabelId {
        self.0.insert_full(label).0 as LabelId
    }

    pub fn find_id(&self, label: &Label) -> Option<LabelId> {
        self.0.get_index_of(label).map(|index| index as LabelId)
    }
}

impl Index<LabelId> for Labels {
    type Output = Label;

    fn index(&self, id: LabelId) -> &Label {
        &self.0[id as usize]
    }
}
