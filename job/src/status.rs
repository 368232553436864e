//! What a running attempt says about itself.

use serde::{Deserialize, Serialize};

use crate::{AttemptId, Counters};

/// A running attempt's latest report. Each one replaces the last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Status {
    /// How much of the work is done.
    pub progress: Progress,
    /// Which part of the work is under way.
    pub phase: Phase,
    /// The attempt's totals so far.
    pub counters: Counters,
    /// Map attempts whose output this reduce could not read. A repeated one counts each time.
    pub fetch_failures: Vec<AttemptId>,
}

/// The part of its work that an attempt is in.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Phase {
    /// It has not reported yet.
    #[default]
    Starting,
    /// A map reads its split.
    Map,
    /// A reduce collects the maps' output.
    Shuffle,
    /// It sorts or merges.
    Sort,
    /// A reduce runs the reducer.
    Reduce,
    /// The work is over.
    Cleanup,
}

/// A fraction from 0 to 1. It is held in fixed point, so that it can be hashed and summed exactly.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Progress(u32);

impl Progress {
    /// All of the work.
    pub const DONE: Self = Self(1 << f32::MANTISSA_DIGITS);

    /// The nearest progress to `fraction`. Not-a-number counts as 0.
    pub fn new(fraction: f32) -> Self {
        Self((fraction.clamp(0.0, 1.0) * Self::DONE.0 as f32).round() as u32)
    }

    /// The fraction, from 0 to 1.
    pub fn fraction(self) -> f32 {
        self.0 as f32 / Self::DONE.0 as f32
    }

    pub(crate) fn units(self) -> u64 {
        self.0.into()
    }
}
