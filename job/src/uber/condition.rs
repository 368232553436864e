//! One condition of the uber decision, with what was measured.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::settings::keys;

/// What a condition tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// Uber mode is switched on.
    Enabled,
    /// The number of maps.
    Maps,
    /// The number of reduces.
    Reduces,
    /// The size of the input.
    InputBytes,
    /// The cores that a task asks for, against the master's.
    Vcores,
    /// The memory that a task asks for, against the master's.
    MemoryMb,
    /// Whether the mapper is a `ChainMapper` or the reducer a `ChainReducer`.
    ChainJob,
}

/// A condition's value or limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reading {
    /// Yes or no.
    Flag(bool),
    /// A count or a size.
    Number(i64),
    /// No limit.
    Unlimited,
}

/// A criterion, and how a job measured up to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Condition {
    /// What was tested.
    pub criterion: Criterion,
    /// What the job has.
    pub value: Reading,
    /// What a flag must equal, or a number must not exceed.
    pub limit: Reading,
    /// Whether the job passed.
    pub holds: bool,
    /// If it did not, the `key=value` that would let it. No setting helps a chain job.
    pub remedy: Option<String>,
}

impl Criterion {
    /// Hadoop's words for a job that fails this test.
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Enabled => "not enabled",
            Self::Maps => "too many maps",
            Self::Reduces => "too many reduces",
            Self::InputBytes => "too much input",
            Self::Vcores => "too much CPU",
            Self::MemoryMb => "too much RAM",
            Self::ChainJob => "chainjob",
        }
    }

    /// The key that decides what passes.
    fn key(self) -> Option<&'static str> {
        match self {
            Self::Enabled => Some(keys::UBER_ENABLE.name()),
            Self::Maps => Some(keys::UBER_MAX_MAPS.name()),
            Self::Reduces => Some(keys::UBER_MAX_REDUCES.name()),
            Self::InputBytes => Some(keys::UBER_MAX_BYTES.name()),
            Self::Vcores => Some(keys::MASTER_VCORES.name()),
            Self::MemoryMb => Some(keys::MASTER_MEMORY_MB.name()),
            Self::ChainJob => None,
        }
    }

    pub(super) fn equals(self, value: bool, wanted: bool) -> Condition {
        let (value, limit) = (Reading::Flag(value), Reading::Flag(wanted));
        self.condition(value, limit, (value != limit).then_some(limit))
    }

    pub(super) fn at_most(self, value: i64, limit: i64) -> Condition {
        let reading = Reading::Number(value);
        self.condition(reading, Reading::Number(limit), (value > limit).then_some(reading))
    }

    pub(super) fn unlimited(self, value: i64) -> Condition {
        self.condition(Reading::Number(value), Reading::Unlimited, None)
    }

    /// `needed` is what the key would have to be for the job to pass, or `None` if it does.
    fn condition(self, value: Reading, limit: Reading, needed: Option<Reading>) -> Condition {
        let remedy = self.key().zip(needed).map(|(key, needed)| format!("{key}={needed}"));
        Condition { criterion: self, value, limit, holds: needed.is_none(), remedy }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Enabled => "enabled",
            Self::Maps => "maps",
            Self::Reduces => "reduces",
            Self::InputBytes => "input bytes",
            Self::Vcores => "task cores",
            Self::MemoryMb => "task MB",
            Self::ChainJob => "chain job",
        })
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Unlimited => f.pad("none"),
        }
    }
}
