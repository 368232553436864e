//! Names a place in a table.

use std::fmt;
use std::str::FromStr;

use sprag_fsm::{EventKind, State};

use crate::{AttemptEventKind, AttemptState, JobEventKind, JobState, TaskEventKind, TaskState};

/// One of the three tables.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum MachineKind {
    /// The job's.
    Job,
    /// The task's.
    Task,
    /// The attempt's.
    Attempt,
}

impl MachineKind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Job, Self::Task, Self::Attempt];

    fn states(self) -> Vec<&'static str> {
        fn names<S: State>() -> Vec<&'static str> {
            S::ALL.iter().map(|state| state.name()).collect()
        }
        match self {
            Self::Job => names::<JobState>(),
            Self::Task => names::<TaskState>(),
            Self::Attempt => names::<AttemptState>(),
        }
    }

    pub(crate) fn events(self) -> Vec<&'static str> {
        fn names<K: EventKind>() -> Vec<&'static str> {
            K::ALL.iter().map(|kind| kind.name()).collect()
        }
        match self {
            Self::Job => names::<JobEventKind>(),
            Self::Task => names::<TaskEventKind>(),
            Self::Attempt => names::<AttemptEventKind>(),
        }
    }
}

/// A state and an event of one table, written `job:KILLED:JOB_TASK_COMPLETED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    pub(crate) machine: MachineKind,
    pub(crate) state: &'static str,
    pub(crate) event: &'static str,
}

impl Pair {
    /// The table.
    pub fn machine(self) -> MachineKind {
        self.machine
    }

    /// The state's name.
    pub fn state(self) -> &'static str {
        self.state
    }

    /// The event's name.
    pub fn event(self) -> &'static str {
        self.event
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.machine, self.state, self.event)
    }
}

impl FromStr for Pair {
    type Err = PairError;

    fn from_str(text: &str) -> Result<Self, PairError> {
        let malformed = || PairError::Malformed(text.into());
        let parts: Vec<_> = text.split(':').map(str::trim).collect();
        let [machine, state, event] = parts[..] else { return Err(malformed()) };
        let machine: MachineKind = machine.parse().map_err(|_| malformed())?;
        let find = |name: &str, known: Vec<&'static str>| {
            let found = known.iter().copied().find(|known| known.eq_ignore_ascii_case(name));
            found.ok_or_else(|| PairError::UnknownName { machine, name: name.into(), known })
        };
        Ok(Self {
            machine,
            state: find(state, machine.states())?,
            event: find(event, machine.events())?,
        })
    }
}

/// A pair that names no row.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PairError {
    /// It does not have three parts, or the first is no table.
    #[error("{0:?} is not MACHINE:STATE:EVENT, where MACHINE is job, task or attempt")]
    Malformed(String),
    /// The table has no such state or event.
    #[error("the {machine} table has no {name:?}; choose from {}", known.join(", "))]
    UnknownName {
        /// The table.
        machine: MachineKind,
        /// The name that was given.
        name: String,
        /// The names that could stand in its place.
        known: Vec<&'static str>,
    },
    /// The event is invalid in that state already.
    #[error("{0} has no row to remove; `sprag table {machine}` lists the rows", machine = .0.machine)]
    NoRow(Pair),
}
