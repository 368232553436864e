//! Drawing the table that runs.

mod arrows;
mod dot;
mod hierarchy;
mod mermaid;

use alloc::string::{String, ToString};

use derive_where::derive_where;

use crate::{Lifecycle, Table};
use hierarchy::Hierarchy;

/// A drawing of a table, to write as [DOT](Self::dot) or [Mermaid](Self::mermaid).
///
/// Groups are boxes. An arrow leaves a box when each state inside has it, and leaves "any state"
/// when a wildcard row gives it, with the exceptions listed. Rows that remain in their state are
/// left out unless you ask for [`self_loops`](Self::self_loops).
///
/// ```
/// # use sprag_fsm::{Event, State, table};
/// # #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// # enum Light { Off, On }
/// # #[derive(Event)]
/// # enum Input { Press }
/// # struct Lamp;
/// table! {
///     static LAMP: Table<Lamp>;
///     type State = Light;
///     type Event = Input;
///     initial Off;
///
///     Off + Press => On;
///     On  + Press => Off;
/// }
///
/// assert!(LAMP.diagram().dot().contains("s0 -> s1"));
/// assert!(LAMP.diagram().mermaid().contains("s0 --> s1: Press"));
/// ```
#[derive_where(Clone, Copy, Debug)]
#[must_use]
pub struct Diagram<'a, L: Lifecycle> {
    table: &'a Table<L>,
    shows_self_loops: bool,
    shows_hooks: bool,
}

impl<L: Lifecycle> Table<L> {
    /// A drawing of this table.
    pub fn diagram(&self) -> Diagram<'_, L> {
        Diagram { table: self, shows_self_loops: false, shows_hooks: false }
    }
}

impl<L: Lifecycle> Diagram<'_, L> {
    /// Also draws the rows that stay, re-enter, ignore or defer.
    pub fn self_loops(self) -> Self {
        Self { shows_self_loops: true, ..self }
    }

    /// Also writes each row's hook after its event.
    pub fn hooks(self) -> Self {
        Self { shows_hooks: true, ..self }
    }

    /// The diagram in Graphviz's language. An arrow has the colour of its target, and is dashed
    /// if a hook may choose another.
    pub fn dot(self) -> String {
        dot::Dot { diagram: self, hierarchy: Hierarchy::new(self.table.groups()) }.to_string()
    }

    /// The diagram as a Mermaid state diagram.
    pub fn mermaid(self) -> String {
        mermaid::Mermaid { diagram: self, hierarchy: Hierarchy::new(self.table.groups()) }
            .to_string()
    }
}
