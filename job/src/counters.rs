//! Hadoop's counters, and the user's own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A built-in counter. It prints as in Hadoop: `TOTAL_LAUNCHED_MAPS`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Counter {
    /// Map attempts that failed.
    NumFailedMaps,
    /// Reduce attempts that failed.
    NumFailedReduces,
    /// Map attempts that were killed.
    NumKilledMaps,
    /// Reduce attempts that were killed.
    NumKilledReduces,
    /// Map attempts that were launched.
    TotalLaunchedMaps,
    /// Reduce attempts that were launched.
    TotalLaunchedReduces,
    /// Map attempts placed without regard to their input.
    OtherLocalMaps,
    /// Map attempts placed on a node that has their input.
    DataLocalMaps,
    /// Milliseconds that maps ran, times the smallest containers that would fit in theirs.
    SlotsMillisMaps,
    /// Milliseconds that reduces ran, times the smallest containers that would fit in theirs.
    SlotsMillisReduces,
    /// Attempts run in the master's process.
    TotalLaunchedUbertasks,
    /// Map attempts run in the master's process.
    NumUberSubmaps,
    /// Reduce attempts run in the master's process.
    NumUberSubreduces,
    /// Attempts that failed in the master's process.
    NumFailedUbertasks,
    /// Milliseconds that maps ran.
    MillisMaps,
    /// Milliseconds that reduces ran.
    MillisReduces,
    /// Milliseconds that maps ran, times their cores.
    VcoresMillisMaps,
    /// Milliseconds that reduces ran, times their cores.
    VcoresMillisReduces,
    /// Milliseconds that maps ran, times their megabytes.
    MbMillisMaps,
    /// Milliseconds that reduces ran, times their megabytes.
    MbMillisReduces,
    /// Records that mappers read.
    MapInputRecords,
    /// Records that mappers wrote.
    MapOutputRecords,
    /// Size of the records that mappers wrote, as Hadoop would store them.
    MapOutputBytes,
    /// Records that combiners read.
    CombineInputRecords,
    /// Records that combiners wrote.
    CombineOutputRecords,
    /// Distinct keys that reducers read.
    ReduceInputGroups,
    /// Records that reducers read.
    ReduceInputRecords,
    /// Records that reducers wrote.
    ReduceOutputRecords,
    /// Records written to disk while sorting.
    SpilledRecords,
}

/// Values of counters, or increments to them. A counter that was never added to is absent.
///
/// ```
/// use sprag_job::{Counter, Counters};
///
/// let mut total = Counters::from([(Counter::MapInputRecords, 2)]);
/// total.add(Counter::MapInputRecords, 4);
/// assert_eq!(total.get(Counter::MapInputRecords), Some(6));
/// assert_eq!(total.get(Counter::NumFailedMaps), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counters {
    // Sorted. Every attempt holds a few, and a tree's first node would be several times larger.
    built_in: Vec<(Counter, i64)>,
    user: BTreeMap<String, BTreeMap<String, i64>>,
}

impl Counters {
    /// Adds to a built-in counter. Adding 0 makes it present.
    pub fn add(&mut self, counter: Counter, amount: i64) {
        match self.position(counter) {
            Ok(at) => self.built_in[at].1 = self.built_in[at].1.saturating_add(amount),
            Err(at) => self.built_in.insert(at, (counter, amount)),
        }
    }

    /// Adds to one of the user's counters.
    pub fn add_user(&mut self, group: &str, name: &str, amount: i64) {
        let value = self.user.entry(group.into()).or_default().entry(name.into()).or_default();
        *value = value.saturating_add(amount);
    }

    /// Adds every counter of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(counter, amount)| self.add(counter, amount));
        other.user().for_each(|(group, name, amount)| self.add_user(group, name, amount));
    }

    /// The value of a built-in counter.
    pub fn get(&self, counter: Counter) -> Option<i64> {
        self.position(counter).ok().map(|at| self.built_in[at].1)
    }

    /// The built-in counters that are present, in the order that Hadoop prints them.
    pub fn iter(&self) -> impl Iterator<Item = (Counter, i64)> {
        self.built_in.iter().copied()
    }

    /// The user's counters as (group, name, value), sorted.
    pub fn user(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.user.iter().flat_map(|(group, counters)| {
            counters.iter().map(move |(name, &value)| (group.as_str(), name.as_str(), value))
        })
    }

    fn position(&self, counter: Counter) -> Result<usize, usize> {
        self.built_in.binary_search_by_key(&counter, |&(counter, _)| counter)
    }
}

impl<const N: usize> From<[(Counter, i64); N]> for Counters {
    fn from(amounts: [(Counter, i64); N]) -> Self {
        let mut counters = Self::default();
        amounts.into_iter().for_each(|(counter, amount)| counters.add(counter, amount));
        counters
    }
}
