//! Names of jobs, tasks, attempts and nodes.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// A job's name, printed as `job_1700000000000_0001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobId {
    /// When the cluster started, in milliseconds since 1970.
    pub cluster: u64,
    /// Counts the cluster's jobs from 1.
    pub number: u32,
}

impl JobId {
    /// Hadoop's full name for a task of this job, such as `task_1700000000000_0001_m_000003`.
    pub fn task_name(self, task: TaskId) -> String {
        format!("task_{}", self.qualify(task))
    }

    /// Hadoop's full name for an attempt, such as `attempt_1700000000000_0001_m_000003_0`.
    pub fn attempt_name(self, attempt: AttemptId) -> String {
        format!("attempt_{}_{}", self.qualify(attempt.task), attempt.number)
    }

    fn qualify(self, task: TaskId) -> String {
        format!("{}_{:04}_{}_{:06}", self.cluster, self.number, task.kind.letter(), task.index)
    }
}

/// The job of scenarios and checks.
impl Default for JobId {
    fn default() -> Self {
        Self { cluster: 1_700_000_000_000, number: 1 }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job_{}_{:04}", self.cluster, self.number)
    }
}

/// Map or reduce. Maps sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TaskKind {
    /// Reads one split of the input.
    Map,
    /// Reads one partition of every map's output.
    Reduce,
}

impl TaskKind {
    /// Both kinds, maps first.
    pub const BOTH: [Self; 2] = [Self::Map, Self::Reduce];

    /// `m` or `r`, as in ids.
    pub(crate) fn letter(self) -> char {
        match self {
            Self::Map => 'm',
            Self::Reduce => 'r',
        }
    }
}

/// One value for maps and one for reduces, indexed by [`TaskKind`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByKind<T> {
    /// The value for maps.
    pub map: T,
    /// The value for reduces.
    pub reduce: T,
}

impl<T> Index<TaskKind> for ByKind<T> {
    type Output = T;

    fn index(&self, kind: TaskKind) -> &T {
        match kind {
            TaskKind::Map => &self.map,
            TaskKind::Reduce => &self.reduce,
        }
    }
}

impl<T> IndexMut<TaskKind> for ByKind<T> {
    fn index_mut(&mut self, kind: TaskKind) -> &mut T {
        match kind {
            TaskKind::Map => &mut self.map,
            TaskKind::Reduce => &mut self.reduce,
        }
    }
}

/// A task within its job, printed as `m3` or `r0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    /// Map or reduce.
    pub kind: TaskKind,
    /// Counts the tasks of that kind from 0.
    pub index: u32,
}

impl TaskId {
    /// The map with this index.
    pub const fn map(index: u32) -> Self {
        Self { kind: TaskKind::Map, index }
    }

    /// The reduce with this index.
    pub const fn reduce(index: u32) -> Self {
        Self { kind: TaskKind::Reduce, index }
    }

    /// This task's attempt with the given number.
    pub const fn attempt(self, number: u32) -> AttemptId {
        AttemptId { task: self, number }
    }

    /// Whether this is a map.
    pub fn is_map(self) -> bool {
        self.kind == TaskKind::Map
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.letter(), self.index)
    }
}

/// One try at a task, printed as `m3.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AttemptId {
    /// The task that is tried.
    pub task: TaskId,
    /// Counts from 0, or from 1000 in a master's second run.
    pub number: u32,
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.task, self.number)
    }
}

/// A machine that runs containers, printed as `n1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{}", self.0)
    }
}
