//! What a table asks of the context that its hooks write to.

use alloc::vec::Vec;

use crate::Action;

/// The place where hooks record what should follow, with a way to take it back.
///
/// A step marks the context before its hook runs, and rolls back to the mark if the hook fails.
/// `()` is the context of hooks that emit nothing, and a `Vec` is the simplest outbox.
///
/// ```
/// struct Outside<'a> {
///     currency: &'a str,
///     mail: &'a mut Vec<String>,
/// }
///
/// impl sprag_fsm::Context for Outside<'_> {
///     type Mark = usize;
///
///     fn mark(&self) -> usize {
///         self.mail.len()
///     }
///
///     fn roll_back(&mut self, mark: usize) {
///         self.mail.truncate(mark);
///     }
/// }
/// ```
pub trait Context {
    /// A position in what has been emitted.
    type Mark;

    /// The position now.
    fn mark(&self) -> Self::Mark;

    /// Discards all that was emitted since `mark`.
    fn roll_back(&mut self, mark: Self::Mark);

    /// Called before each deferred event is offered again. All that was emitted so far belongs to
    /// completed steps, so a driver can keep it even if a later hook panics.
    #[inline]
    fn commit(&mut self) {}

    /// Hears of every step, so that a driver can watch machines whose types it does not know.
    /// A context that does not call `describe` pays nothing.
    #[inline]
    fn observe(&mut self, _describe: impl FnOnce() -> Observation) {}
}

/// A step in words, as [`Context::observe`] hears of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Observation {
    /// The table's name.
    pub table: &'static str,
    /// The name of the state before.
    pub from: &'static str,
    /// The name of the event.
    pub event: &'static str,
    /// The name of the state after.
    pub to: &'static str,
    /// The position in [`Table::rows`](crate::Table::rows) of the row taken, or `None` if the
    /// event was refused or its hook failed.
    pub row: Option<usize>,
    /// Whether a hook failed or chose an undeclared target.
    pub hook_failed: bool,
    /// The action of the row taken.
    pub action: Option<Action>,
    /// Whether the machine exited its state and entered the same one again.
    pub is_reentry: bool,
}

impl Context for () {
    type Mark = ();

    #[inline]
    fn mark(&self) {}

    #[inline]
    fn roll_back(&mut self, (): ()) {}
}

impl<T> Context for Vec<T> {
    type Mark = usize;

    fn mark(&self) -> usize {
        self.len()
    }

    fn roll_back(&mut self, mark: usize) {
        self.truncate(mark);
    }
}
