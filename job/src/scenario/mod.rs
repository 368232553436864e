//! Scenarios: one text format for tests, counterexamples and traces of real runs.
//!
//! A scenario sends events to one job. Replaying it gives a transcript, which is the scenario with
//! a line for each delivery (`=`) and each command (`>`), and the result (`end`).
//!
//! ```
//! use sprag_job::scenario::Scenario;
//! use sprag_job::settings::Settings;
//! use sprag_job::Tables;
//!
//! let text = "
//!     scenario killed-at-birth
//!     maps 1
//!     reduces 0
//!     send job JOB_KILL
//!     drain";
//! let scenarios = Scenario::parse_all(text)?;
//! let transcript = scenarios[0].replay(&Settings::default(), &Tables::hadoop())?;
//! assert!(transcript.to_string().ends_with(
//!     "= job JOB_KILL NEW -> KILLED\n\
//!      > master JOB_FINISHED job\n\
//!      end KILLED maps=0/0/0 reduces=0/0/0 uber=no\n"
//! ));
//! # Ok::<(), sprag_job::scenario::ScenarioError>(())
//! ```

mod arguments;
mod parse;
mod parse_event;
mod print;
mod record;
mod replay;

pub(crate) use parse_event::input_of;
pub(crate) use record::{Origin, Recorder};
pub use replay::{Difference, Transcript};

use crate::{AttemptRecord, Event, Outcome, TaskId};

/// A job's size and settings, the events to send it, and perhaps what is expected of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// The comments above its `scenario` line.
    preface: Vec<String>,
    name: String,
    /// Each with its number in the file.
    lines: Vec<(usize, Line)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Line {
    Comment(String),
    Maps(u32),
    Reduces(u32),
    Set { key: String, value: String },
    RecoverTask(TaskId, Outcome),
    RecoverAttempt(TaskId, AttemptRecord),
    Send(Event),
    Step,
    Drain,
    Expect(String),
}

impl Scenario {
    /// The word after `scenario`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A scenario that cannot be read or run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct ScenarioError {
    /// The guilty line, counted from 1.
    pub line: usize,
    /// What is wrong with it, and what would be right.
    pub cause: String,
}
