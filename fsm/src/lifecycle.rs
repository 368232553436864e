//! The traits that tie a machine's data to its states and events.

use core::fmt::{Debug, Display};
use core::hash::Hash;

use crate::Context;

/// The types of one kind of machine. The machine's data implements it.
///
/// [`table!`](crate::table) writes the implementation when its header has `type` lines.
pub trait Lifecycle: Sized + 'static {
    /// Where a machine can be.
    type State: State;
    /// What can happen to it.
    type Event: Event;
    /// What hooks may use besides the data, such as settings and an outbox. `()` if nothing.
    type Context<'a>: Context;
    /// What a hook may fail with. [`Infallible`](core::convert::Infallible) if none can.
    type Error: Debug + Display;
}

/// The kind of a lifecycle's events.
pub type KindOf<L> = <<L as Lifecycle>::Event as Event>::Kind;

/// An enum of states. [Derive it](macro@crate::State).
pub trait State: Copy + Eq + Hash + Debug + Display + Send + Sync + 'static {
    /// Every state, in the order declared.
    const ALL: &'static [Self];

    /// The variants as they are spelt in Rust, for the messages of `table!`.
    #[doc(hidden)]
    const VARIANTS: &'static [&'static str] = &[];

    /// This state's position in [`ALL`](Self::ALL).
    fn index(self) -> usize;

    /// The name under which this state is printed and saved.
    fn name(self) -> &'static str;

    /// The state that has this name.
    fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|state| state.name() == name)
    }
}

/// An enum of events, whose variants may carry payloads. [Derive it](macro@crate::Event).
pub trait Event {
    /// The same variants without their payloads.
    type Kind: EventKind;

    /// Which variant this is.
    fn kind(&self) -> Self::Kind;

    /// The name under which this event is printed.
    fn name(&self) -> &'static str {
        self.kind().name()
    }
}

/// An event without its payload. Deriving [`Event`](macro@crate::Event) defines one.
pub trait EventKind: Copy + Eq + Hash + Debug + Display + Send + Sync + 'static {
    /// Every kind, in the order declared.
    const ALL: &'static [Self];

    /// The variants as they are spelt in Rust, for the messages of `table!`.
    #[doc(hidden)]
    const VARIANTS: &'static [&'static str] = &[];

    /// This kind's position in [`ALL`](Self::ALL).
    fn index(self) -> usize;

    /// The name under which this kind is printed.
    fn name(self) -> &'static str;

    /// The kind that has this name.
    fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}
