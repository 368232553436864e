//! What a parent knows of its children.

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Outcome {
    /// It reached a final state that [means](crate::Node::get_outcome) success.
    Succeeded,
    /// It reached a final state that means failure.
    Failed,
    /// It reached a final state that means cancellation, or was aborted, or never started.
    Cancelled,
    /// One of its hooks failed or panicked, or it could not be started.
    Crashed,
}

/// The status of a child, as far as the events that its parent has handled tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ChildStatus {
    /// It waits for the [limit](crate::NodeOutbox::set_child_limit).
    Waiting,
    /// It has been told to start.
    Running,
    /// It is running, and [can outlive its parent](crate::NodeOutbox::spawn_detached).
    Detached,
    /// It has ended.
    Finished(Outcome),
}

impl ChildStatus {
    pub(super) fn is_finished(self) -> bool {
        matches!(self, Self::Finished(_))
    }
}

/// The number of a parent's children in each [`ChildStatus`]. A restarted child counts once, in its
/// latest status.
///
/// ```
/// let mut counts = sprag_dispatcher::ChildCounts::default();
/// (counts.succeeded, counts.failed, counts.running) = (1, 1, 1);
/// assert!(counts.can_reach_quorum(2) && !counts.can_reach_quorum(3));
/// assert!(!counts.are_all_finished());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ChildCounts {
    /// Those that are [`ChildStatus::Waiting`].
    pub waiting: usize,
    /// Those that are [`ChildStatus::Running`].
    pub running: usize,
    /// Those that are [`ChildStatus::Detached`].
    pub detached: usize,
    /// Those that ended with [`Outcome::Succeeded`].
    pub succeeded: usize,
    /// Those that ended with [`Outcome::Failed`].
    pub failed: usize,
    /// Those that ended with [`Outcome::Cancelled`].
    pub cancelled: usize,
    /// Those that ended with [`Outcome::Crashed`].
    pub crashed: usize,
}

impl ChildCounts {
    /// Returns the number of children that are waiting or running. Detached ones do not count.
    #[inline]
    pub fn count_unfinished(&self) -> usize {
        self.waiting + self.running
    }

    /// Whether no child is waiting or running.
    #[inline]
    pub fn are_all_finished(&self) -> bool {
        self.count_unfinished() == 0
    }

    /// Whether all children have finished, and each has succeeded. It holds if there are none.
    #[inline]
    pub fn have_all_succeeded(&self) -> bool {
        self.count_unfinished() + self.failed + self.cancelled + self.crashed == 0
    }

    /// Whether `quorum` children have succeeded, or still may.
    #[inline]
    pub fn can_reach_quorum(&self, quorum: usize) -> bool {
        self.succeeded + self.count_unfinished() + self.detached >= quorum
    }

    pub(super) fn subtract_counts(self, other: &Self) -> Self {
        Self {
            waiting: self.waiting - other.waiting,
            running: self.running - other.running,
            detached: self.detached - other.detached,
            succeeded: self.succeeded - other.succeeded,
            failed: self.failed - other.failed,
            cancelled: self.cancelled - other.cancelled,
            crashed: self.crashed - other.crashed,
        }
    }

    #[inline]
    pub(super) fn get_count_mut(&mut self, status: ChildStatus) -> &mut usize {
        match status {
            ChildStatus::Waiting => &mut self.waiting,
            ChildStatus::Running => &mut self.running,
            ChildStatus::Detached => &mut self.detached,
            ChildStatus::Finished(Outcome::Succeeded) => &mut self.succeeded,
            ChildStatus::Finished(Outcome::Failed) => &mut self.failed,
            ChildStatus::Finished(Outcome::Cancelled) => &mut self.cancelled,
            ChildStatus::Finished(Outcome::Crashed) => &mut self.crashed,
        }
    }
}
